"""What the names above a table's columns mean."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, pairwise
from typing import NamedTuple

from ..data.skeleton import plain_name
from .recording import MIN_CONFIDENCE, MIN_LIKELIHOOD, MIN_VISIBILITY

# A role goes to the first of its names that a table has. Names may end in id, index, name and such.
_ROLES = {
    "label": "label labels class action activity gesture behavior behaviour target category "
    "exercise pose sign",
    "subject": "subject participant user actor performer signer",
    "person": "person individual",
    "track": "track tracking body",
    "clip": "clip sequence seq video recording take trial sample",
    "file": "file filename path filepath",
    "id": "id",
    "frame": "frame frames",
    "time": "time timestamp t seconds time_stamp datetime",
    "joint": "joint landmark keypoint bodypart body_part node marker point",
    "parent": "parent",
    "segment": "segment",
    "start": "start_frame frame_start start",
    "stop": "stop_frame end_frame frame_stop frame_end stop end",
    "split": "split",
}
_ENDINGS = re.compile(r"_?(id|idx|index|name|number|num|no)$|_(s|ms|sec|m|mm|cm|px)$")
_UNITS = re.compile(r"[(\[][^()\[\]]*[a-zA-Z][^()\[\]]*[)\]]\s*$")
_INDEX = re.compile(r"(unnamed_\d+|index|idx|id|row|scorer|bodyparts|coords)?")
RATINGS = (
    dict.fromkeys(["visibility", "vis", "v"], MIN_VISIBILITY)
    | dict.fromkeys(["likelihood"], MIN_LIKELIHOOD)
    | dict.fromkeys(["confidence", "conf", "score", "prob", "c", "p"], MIN_CONFIDENCE)
)
_AXES = "|".join(["x", "y", "z", *RATINGS])
_BARE_AXIS = re.compile(rf"({_AXES})(\.\d+)?", re.IGNORECASE)
_COORDINATES = [
    re.compile(rf"(?P<joint>.*?)(?:^|_|(?<=\d))(?P<axis>{_AXES})"),
    re.compile(rf"(?P<axis>{_AXES})(?:_|(?=\d))(?P<joint>.+)"),
]
_RUN_TOGETHER = re.compile(r"(?P<joint>.+)(?P<axis>[xyz])")
_NOT_A_JOINT = re.compile(r"(^|_)(b?box|rot|rotation|orientation|quat|q|vel|velocity|acc)(_|$)")


class Header(NamedTuple):
    """What each column is for.

    Attributes:
        roles: the column of each role that the table has, as in `Columns`.
        joints: each joint's columns, in the order of `coords`; -1 for a rating that it lacks.
            The one joint of a table with a row a joint is called "".
        people: how many individuals have columns of their own; `joints` has each in turn.
        others: the columns that are none of these, nor a row index.
    """

    roles: dict[str, int]
    joints: list[tuple[str, list[int]]]
    coords: str | None
    min_rating: float | None
    people: int
    others: list[int]


def is_axis_row(cells: list[str]) -> bool:
    return sum(cell.lower() in ("x", "y") for cell in cells) >= 4


def column_names(rows: list[list[str]]) -> list[str]:
    """One name a column, from any number of header rows."""
    for above, row in pairwise(rows):
        if is_axis_row(above) and len(set(row)) > len(set(above)):  # as pandas pivots a long table
            above, row = row, above
        if is_axis_row(row):
            names, joint = [], ""
            for name, axis in zip(above, row, strict=True):
                joint = name or joint  # a name may stand over its first column only
                names.append(
                    f"{joint} {axis}" if re.fullmatch(_AXES, axis.lower()) else axis or name
                )
            return names
    return _with_joint_numbers(max(rows, key=lambda row: len(set(row))))  # others: units or groups


def _with_joint_numbers(names: list[str]) -> list[str]:
    """For `x,y,x,y`, which pandas turns into `x,y,x.1,y.1`."""
    axes = [match[1].lower() if (match := _BARE_AXIS.fullmatch(name)) else "" for name in names]
    if axes.count("x") < 2:
        return names
    seen: dict[str, Iterator[int]] = defaultdict(count)
    return [
        f"{next(seen[axis])}_{axis}" if axis else name
        for axis, name in zip(axes, names, strict=True)
    ]


@functools.lru_cache(8)  # the files of a folder mostly share one header
def understand(
    names: tuple[str, ...], owners: tuple[str, ...], label: str | None, subject: str | None
) -> Header:
    """`owners` names each column's individual, if any. `label` and `subject` name columns."""
    plain = [plain_name(_UNITS.sub("", name)) for name in names]
    roles = roles_of(names)
    for role, wanted in (("label", label), ("subject", subject)):
        if wanted is not None:
            if plain_name(wanted) not in plain:
                raise ValueError(f"no column is called {wanted!r}")
            column = plain.index(plain_name(wanted))
            roles = {key: at for key, at in roles.items() if at != column} | {role: column}
    roles.pop("split", None)
    roles |= {
        f"split {i}": i for i, name in enumerate(plain) if re.fullmatch(r"split(_\d+)?", name)
    }
    free = {i: name for i, name in enumerate(plain) if i not in roles.values()}
    axes = _axes(free, owners, _COORDINATES) or _axes(free, owners, [_RUN_TOGETHER])
    if ("", "") in axes:  # with a row a joint, it may be the joint's
        roles.pop("id", None)
    rating = next((key for key in RATINGS if any(key in each for each in axes.values())), None)
    keys = ["x", "y"] + ["z"] * any("z" in each for each in axes.values())
    for (_, joint), each in axes.items():
        if len(keys) == 3 and "z" not in each:
            raise ValueError(f"{joint} has no z column, though other joints have")
    keys += [rating] if rating else []
    joints = [
        (_as_written(joint, names[each["x"]]), [each.get(key, -1) for key in keys])
        for (_, joint), each in axes.items()
    ]
    used = {column for _, columns in joints for column in columns}
    return Header(
        roles,
        joints,
        "".join(key if key in ("x", "y", "z") else "c" for key in keys) if joints else None,
        RATINGS.get(rating or ""),
        len({owner for owner, _ in axes}),
        [i for i, name in free.items() if i not in used and not _INDEX.fullmatch(name)],
    )


def roles_of(names: tuple[str, ...] | list[str]) -> dict[str, int]:
    plain = [plain_name(_UNITS.sub("", name)) for name in names]
    columns = {_ENDINGS.sub("", name): column for column, name in reversed(list(enumerate(plain)))}
    columns |= {name: column for column, name in enumerate(plain)}
    roles: dict[str, int] = {}
    for role, words in _ROLES.items():
        found = [columns[word] for word in words.split() if word in columns]
        keys = [role, *(f"clip {n}" for n in range(2, len(found) + 1) if role == "clip")]
        roles |= dict(zip(keys, found, strict=False))
    for column, name in enumerate(plain):  # `frame` beside `frame_id` may name an image
        if _ENDINGS.sub("", name) == "frame" and column != roles["frame"]:
            roles.setdefault("count", column)
    return roles


def _axes(
    names: dict[int, str], owners: tuple[str, ...], patterns: list[re.Pattern[str]]
) -> dict[tuple[str, str], dict[str, int]]:
    """{(individual, joint): {axis: column}}, for the joints that have x and y."""
    found: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for column, name in names.items():
        name = re.sub(r"_(m|mm|cm|px)$", "", name)
        match = next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None)
        if match and not _NOT_A_JOINT.search(match["joint"]):
            joint = re.sub(r"(^|_)(pos|position|coord)$", "", match["joint"])
            axes = found[owners[column] if owners else "", joint]
            if axes.setdefault(match["axis"], column) != column:
                raise ValueError(f"two columns are called {name}")
    joints = {key: axes for key, axes in found.items() if "x" in axes and "y" in axes}
    # Beside names, a bare x, y or x1, y1, x2, y2 is its box; DeepLabCut's `single` is the arena.
    box = [key for key in joints if key[1] in ("", "1", "2") or key[0] == "single"]
    body = {key: axes for key, axes in joints.items() if key not in box}
    return joints if not body or any(joint.isdecimal() for _, joint in body) else body


def _as_written(joint: str, x_column: str) -> str:
    """A joint's name as the file spells it, where that can be told."""
    written = x_column[:-1].rstrip(" _.-:")
    return written if plain_name(written) == joint else joint
