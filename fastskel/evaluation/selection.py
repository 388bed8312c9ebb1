"""Narrowing a data set to listed clips, or to subsets of its classes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._core.checks import one_of
from .._core.files import PathLike
from ..data.dataset import Dataset
from ..formats.research import ACTIONS

Subsets = str | Sequence[str] | Mapping[str, Sequence[Any]] | None

# The action numbers in MSR Action3D's three subsets (Li, Zhang and Liu, 2010).
_ACTION_SETS = {
    "AS1": (2, 3, 5, 6, 10, 13, 18, 20),
    "AS2": (1, 4, 7, 8, 9, 11, 12, 14),
    "AS3": (6, 14, 15, 16, 17, 18, 19, 20),
}


def keep_listed(data: Dataset, keep: PathLike | Iterable[str]) -> tuple[Dataset, list[str]]:
    """The clips named in `keep`, or in that file (one a line), and notes on what was not found."""
    if isinstance(keep, str | os.PathLike):
        keep = Path(keep).read_text(encoding="utf-8-sig").splitlines()
    listed = {name.strip().casefold() for name in map(str, keep)} - {""}
    names = [name.casefold() for name in data.names.tolist()]
    kept = data[np.array([name in listed for name in names])]
    if not len(kept):
        raise ValueError(f"the list to keep names no clip; their names are like {names[0]!r}")
    notes = [f"kept the {len(kept)} listed clips of {len(data)}"]
    if absent := sorted(listed.difference(names)):
        notes.append(f"{len(absent)} listed names are of no clip, such as {absent[0]!r}")
    return kept, notes


def split_by_subset(data: Dataset, subsets: Subsets) -> dict[str, Dataset]:
    """Each subset's clips by its name; without subsets, all clips under ""."""
    if not subsets:
        return {"": data}
    if not isinstance(subsets, Mapping):
        names = subsets.split(",") if isinstance(subsets, str) else subsets
        names = [one_of("a subset", str(name).strip().upper(), _ACTION_SETS) for name in names]
        subsets = {
            name: [ACTIONS["msr-action3d"][n - 1] for n in _ACTION_SETS[name]] for name in names
        }
    labels = np.asarray(data.labels)
    for name, classes in subsets.items():
        if absent := [label for label in classes if label not in labels]:
            raise ValueError(f"subset {name} has the action {absent[0]!r}, which the data lack")
    return {name: data[np.isin(labels, list(classes))] for name, classes in subsets.items()}
