"""Finding the recordings under a path, and the reader for each."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from . import arrays, keypoints
from .bvh import read_bvh
from .kinect import is_daily, read_daily, read_ntu
from .recording import Reading, Recording, Source, natural_key
from .research import CLIP_FILE, UTKINECT_FILE, UTKINECT_LABELS, read_clip, read_utkinect
from .table import Table
from .tables import read_table
from .timeline import stamp_of

SKELETON_FILE = "skeleton.json"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
_NOT_DATA = re.compile(r"\.|~\$|__|(readme|licen[cs]e|notes)(\.|$)", re.IGNORECASE)
_FRAME_TESTS = {".npy": arrays.is_frame_file, ".json": keypoints.is_frame_file}


def _read_text_file(source: Source, reading: Reading) -> Recording:
    if CLIP_FILE.fullmatch(source.path.name):
        return read_clip(source, reading)
    if UTKINECT_FILE.fullmatch(source.path.name):
        return read_utkinect(source, reading)
    table = Table(source.path)
    if is_daily(table.lines):
        return read_daily(source, table.lines, reading)
    return read_table(source, table, reading)


READERS: dict[str, Callable[[Source, Reading], Recording]] = (
    dict.fromkeys(TABLE_SUFFIXES, _read_text_file)
    | dict.fromkeys([".json", ".jsonl", ".ndjson"], keypoints.read_json)
    | {".npy": arrays.read_npy, ".npz": arrays.read_npz, ".skeleton": read_ntu, ".bvh": read_bvh}
)


def read_source(source: Source, reading: Reading) -> Recording:
    reader = READERS.get(source.path.suffix.lower())
    if reader is None:
        raise ValueError(f"{source.path} is not in a known format: {', '.join(READERS)}")
    return reader(source, reading)


def find_sources(root: Path, reading: Reading) -> list[Source]:
    """In natural order, each named by its path below `root` without the suffix."""
    if not root.is_dir():
        root.stat()
        return [Source(root.stem, [root])]
    sources: list[Source] = []
    skipped: Counter[str] = Counter()
    for folder, names in _walk(root, set()):
        paths = []
        for name in names:
            path = folder / name
            # KARD has each clip twice.
            is_twin = name.endswith("_screen.txt") and name[:-10] + "realworld.txt" in names
            if is_twin or path.suffix.lower() not in READERS:
                skipped["_screen.txt" if is_twin else path.suffix or name] += 1
            else:
                paths.append(path)
        sources += _group_frames(paths, folder.relative_to(root).parts, root)
    if not sources:
        raise ValueError(f"{root} holds no file in a known format: {', '.join(READERS)}")
    if skipped:
        kinds = ", ".join(f"{count} {kind}" for kind, count in skipped.most_common(5))
        reading.notes.append(f"files that were not read: {kinds}")
    return sorted(sources, key=lambda source: (natural_key(source.name), source.path.name))


def _walk(folder: Path, seen: set[str]) -> Iterator[tuple[Path, set[str]]]:
    """Each folder and the names of its files. Links are followed, but never in a circle."""
    if (real := os.path.realpath(folder)) not in seen:
        seen.add(real)
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not _NOT_DATA.match(entry.name)]
        files = {entry.name for entry in entries if entry.is_file()}
        yield folder, files - {SKELETON_FILE, UTKINECT_LABELS}
        for name in sorted(entry.name for entry in entries if entry.is_dir()):
            yield from _walk(folder / name, seen)


def _group_frames(paths: list[Path], folders: tuple[str, ...], root: Path) -> Iterator[Source]:
    """Files that each hold a frame and differ only in their number make one recording."""
    series: dict[tuple[str | None, str], list[tuple[float, Path]]] = defaultdict(list)
    for path in paths:
        suffix = path.suffix.lower()
        stamp = stamp_of(path.stem) if suffix in _FRAME_TESTS else None
        series[stamp and stamp.prefix, suffix].append((stamp.time if stamp else 0, path))
    for (prefix, suffix), members in series.items():
        files = [path for _, path in sorted(members)]
        if prefix is None or len(files) == 1 or not _FRAME_TESTS[suffix](files[0]):
            yield from (Source("/".join([*folders, path.stem]), [path]) for path in files)
        elif len({time for time, _ in members}) < len(files):
            raise ValueError(f"{files[0].parent}: two files named {prefix}... have the same number")
        else:
            own = [prefix.strip(" _-.") or "frames"] if len(series) > 1 else []
            yield Source("/".join([*folders, *own]) or root.resolve().name, files)
