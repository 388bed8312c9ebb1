"""`fastskel info`."""

import argparse
import hashlib
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from .._core.text import table
from ..data.dataset import Dataset
from ..data.intake import Intake
from ..data.skeleton import Skeleton
from . import console, reading

_LISTED = 40  # entries of a list that people are shown; --json has them all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    console.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    path = Path(args.path)
    if path.suffix.lower() == ".fsk" or (
        path.suffix.lower() != ".npz" and zipfile.is_zipfile(path)
    ):
        from ..models import load_model  # needs Numba, which data do not

        facts = _model_facts(load_model(path))
        console.show(args, facts, table([(key, _words(value)) for key, value in facts.items()]))
    else:
        facts = _data_facts(reading.read(args))
        console.show(args, facts, _data_text(facts))


def _model_facts(model: Any) -> dict[str, Any]:
    facts = {"model": repr(model)}
    if hasattr(model, "classes_"):
        facts["classes"] = model.classes_.tolist()
    if hasattr(model, "n_joints_"):
        facts |= _frame_facts(model.skeleton_, model.n_joints_, model.n_dims_)
    return facts | _choices(getattr(model, "intake_", None), getattr(model, "window_", None))


def _frame_facts(skeleton: Skeleton | None, n_joints: int, n_dims: int) -> dict[str, Any]:
    joints = list(skeleton.joints) if skeleton else list(range(n_joints))
    return {"skeleton": skeleton and skeleton.name, "joints": joints, "dims": n_dims}


def _choices(intake: Intake | None, window: int | None) -> dict[str, Any]:
    choices = {
        "image_size": list(intake.scale[:2]) if intake and intake.is_scaled else None,
        "min_visibility": intake and intake.min_visibility,
        "window": window,
    }
    return {name: value for name, value in choices.items() if value is not None}


def _data_facts(data: Dataset) -> dict[str, Any]:
    lengths = [len(clip) for clip in data.clips]
    is_missing = np.concatenate([np.isnan(clip[..., 0]) for clip in data.clips])
    is_empty = is_missing.all(1)
    rarely_seen = np.flatnonzero(is_missing[~is_empty].mean(0) > 0.5)
    facts = {"format": data.format} | _frame_facts(data.skeleton, *data.clips[0].shape[1:])
    facts |= _choices(data.intake, data.window)
    return facts | {
        "clips": len(data),
        "frames": sum(lengths),
        "lengths": {"min": min(lengths), "median": np.median(lengths), "max": max(lengths)},
        "classes": _counts(data.labels),
        "subjects": _counts(data.subjects),
        "splits": 0 if data.splits is None else len(data.splits),
        "missing": is_missing.mean(),
        "empty_frames": int(is_empty.sum()),
        "mostly_missing": [facts["joints"][joint] for joint in rarely_seen],
        "duplicates": _duplicates(data),
        "tracks": [track._asdict() for track in data.tracks],
        "notes": list(data.notes),
    }


def _counts(values: np.ndarray | None) -> dict[Any, int]:
    return {} if values is None else dict(sorted(Counter(values.tolist()).items()))


def _duplicates(data: Dataset) -> list[list[str]]:
    """The names of clips that hold the same frames."""
    alike: dict[bytes, list[str]] = {}
    for name, clip in zip(data.names.tolist(), data.clips, strict=True):
        alike.setdefault(hashlib.sha1(clip.data).digest(), []).append(name)
    return [names for names in alike.values() if len(names) > 1]


def _data_text(facts: dict[str, Any]) -> str:
    lengths = "{min} to {max} frames, median {median:g}".format(**facts["lengths"])
    mostly = f"; mostly {_words(facts['mostly_missing'])}" * bool(facts["mostly_missing"])
    rows = [
        ("format", facts["format"]),
        (
            "skeleton",
            f"{_words(facts['skeleton'])}, {len(facts['joints'])} joints in {facts['dims']}D",
        ),
        ("joints", _words(facts["joints"])),
        *((key, _words(facts[key])) for key in ("image_size", "min_visibility") if key in facts),
        ("clips", f"{facts['clips']:,}, of {lengths}"),
        ("classes", len(facts["classes"]) or "none"),
        ("subjects", _words(list(facts["subjects"]))),
        *([("given splits", facts["splits"])] if facts["splits"] else []),
        ("missing", f"{facts['missing']:.1%} of joint readings{mostly}"),
        ("frames", f"{facts['frames']:,}, of which {facts['empty_frames']:,} show nobody"),
        ("duplicates", _words([" = ".join(names) for names in facts["duplicates"]])),
    ]
    parts = [table(rows)]
    if facts["classes"]:
        parts.append(_listing(("class", "clips"), list(facts["classes"].items())))
    if facts["tracks"]:
        columns = ("recording", "person", "from", "to", "seen in", "size", "motion")
        parts.append(_listing(columns, [list(map(_words, t.values())) for t in facts["tracks"]]))
    return "\n\n".join(parts)


def _listing(columns: tuple[str, ...], rows: list[Any]) -> str:
    more = f"\nand {len(rows) - 2 * _LISTED} more; see --json" * (len(rows) > 2 * _LISTED)
    return table([columns, *rows[: 2 * _LISTED]], "<" + ">" * len(columns)) + more


def _words(value: Any) -> str:
    if isinstance(value, list):
        more = f" and {len(value) - _LISTED} more" * (len(value) > _LISTED)
        return ", ".join(map(_words, value[:_LISTED])) + more or "none"
    return "none" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
