"""Tables of poses: a row a frame (wide) or a row a joint (long), with or without names."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.layouts import LAYOUTS
from ..data.skeleton import Skeleton
from .arrays import of_frame_files
from .columns import (
    Columns,
    Words,
    group_rows,
    in_roles,
    read_clock,
    resolved,
    run_starts,
    select,
    tidied,
)
from .files import blaming, read_lines, require_size
from .header import Header, column_names, understand
from .joint_names import name_joints
from .layout import could_be_a_frame
from .recording import FEW_POSES, MAX_JOINTS, Reading, Recording, Source, untracked
from .table_text import Table, is_number_cell
from .takes import divide

_LONGEST_NAME = 200
_LONGEST_JOINT_ROW = 200  # characters
_COUNT = re.compile("[0-9]{1,6}")
_LARGEST_COUNT = 2**24  # that float32 holds exactly
_POSE_KEYS = ("clip", "file", "subject", "label", "segment", "person", "track", "frame", "time")


def read_table(source: Source, reading: Reading) -> Recording:
    if not source.frame_files:
        table = Table(source.path)
        return _read(source, table, reading) if table.has_rows else untracked(source, reading)
    frames = [_read_frame_file(Path(path), reading) for path in source.frame_files]
    recording = of_frame_files(source, "table", [frame.values for frame in frames], reading)
    named = max(frames, key=lambda frame: frame.values.size)
    return replace(named, values=recording.values, takes=recording.takes)


def count_poses(path: Path) -> int:
    """1 if a table is one frame without a label or subject, 0 if it is empty, or else many."""
    try:
        if sum(len(line) > _LONGEST_JOINT_ROW for line in read_lines(path)) > FEW_POSES + 1:
            return FEW_POSES + 1  # a clip, which need not be parsed twice
        frame = _read_frame_file(path, Reading())
    except ValueError:  # which reading it will report
        return FEW_POSES + 1
    is_labelled = any(take.label or take.spans or take.subject for take in frame.takes)
    return FEW_POSES + 1 if len(frame.values) > 1 or is_labelled else len(frame.values)


def _read_frame_file(path: Path, reading: Reading) -> Recording:
    if not path.stat().st_size or not (table := Table(path)).has_rows:
        return Recording(path, "table", np.empty(0), [])
    frame = _read(Source(path.stem, path), table, reading)
    if frame.values.shape[1:2] == (1,) and len(frame.values) in map(len, LAYOUTS.values()):
        frame.values = frame.values.swapaxes(0, 1)  # a row a joint
    return frame


def _read(source: Source, table: Table, reading: Reading) -> Recording:
    header, names = _header(table, reading)
    recording = Recording(source.path, "table", np.empty(0), [], coords=header.coords)
    recording.min_rating, recording.is_exact = header.min_rating, "parent" in header.roles
    if header.joints:
        columns = _read_named(table, header, recording, reading)
        if unused := [names[column] for column in header.others]:
            reading.notes.append(f"columns that were not used: {', '.join(unused[:8])}")
    else:
        columns = _read_unnamed(table, header, recording, reading)
    columns = tidied(columns, reading)
    if "joint" in columns and recording.values.shape[1:2] == (1,):
        columns = _pivot(recording, columns)
    elif recording.values.shape[1:2] == (1,):  # frames are told apart once the skeleton is known
        columns = _stack(recording, columns)
    if any(row[0].lower() == "bodyparts" for row in table.header):
        recording.format = "deeplabcut"
    clock = read_clock(columns)
    divide(source.name, recording, resolved(columns, clock), clock, reading)
    return recording


def _header(table: Table, reading: Reading) -> tuple[Header, list[str]]:
    names = column_names(table.header or [[str(column + 1) for column in range(table.width)]])
    names = [name[:_LONGEST_NAME] for name in names]
    owners = next((row for row in table.header if row[0].lower() == "individuals"), [])
    with blaming(f"{table.path}, line {max(table.start, 1)}"):
        wishes = reading.label_column, reading.subject_column
        return understand(tuple(names), tuple(owners), *wishes), names


def _read_named(table: Table, header: Header, recording: Recording, reading: Reading) -> Columns:
    roles, n_joints = header.roles, len(header.joints) // header.people
    names = [name for name, _ in header.joints]
    if names != names[:n_joints] * header.people:
        raise ValueError(f"{table.path}: the individuals have different joints; export one alone")
    layout = np.array([columns for _, columns in header.joints]).reshape(
        header.people, n_joints, -1
    )
    if names != [""]:
        with blaming(table.path):
            recording.skeleton, order = name_joints(tuple(names[:n_joints]))
        layout = layout[:, order]
    numbers = np.where(layout < 0, layout[..., :1], layout).ravel().tolist()
    # A table with a row a joint is mostly counters, which parse faster as numbers than as text.
    counters = [role for role in ("frame", "joint") if "joint" in roles and role in roles]
    counters = [role for role in counters if _COUNT.fullmatch(table.example[roles[role]])]
    others = {role: column for role, column in roles.items() if role not in counters}
    rows, texts = table.read(
        [*numbers, *(roles[role] for role in counters)], [*others.values()], reading
    )
    columns = {role: texts[column] for role, column in others.items()}
    if counters:
        rows, counts = rows[:, : len(numbers)], rows[:, len(numbers) :].T.copy()
        is_count = (counts >= 0) & (counts <= _LARGEST_COUNT) & (counts == counts.round())
        if not is_count.all() and not (is_count | np.isnan(rows[:, 0])).all():
            raise ValueError(
                f"{table.path}: every row needs a whole {' and '.join(counters)} number"
            )
        columns |= {role: Words.of_whole_numbers(counts[at]) for at, role in enumerate(counters)}
    if (layout < 0).any():
        rows[:, layout.ravel() < 0] = np.nan
    recording.values = rows.reshape(-1, *layout.shape[1:])
    if header.people > 1:
        columns = {"frame": Words.of_whole_numbers(np.arange(len(rows)))} | columns
        columns = select(columns, np.arange(len(rows)).repeat(header.people))
        columns["track"] = Words.of_whole_numbers(np.tile(np.arange(header.people), len(rows)))
    return columns


def _read_unnamed(table: Table, header: Header, recording: Recording, reading: Reading) -> Columns:
    """Columns are told by what they hold: text is a label, and a leading counter is the frame."""
    cells = {column: table.example[column] for column in header.others}
    if cells and table.example[-1] == "" and not (table.header and table.header[-1][-1]):
        cells.pop(table.width - 1, None)  # rows end in a separator
    numbers = [at for at, cell in cells.items() if is_number_cell(cell)]
    if len(numbers) < 2:
        raise ValueError(
            f"{table.path} has no columns of coordinates, with a number a cell and commas, "
            "semicolons, tabs or spaces between them; if it lists files and their labels, "
            "call it manifest.csv and those columns file and label"
        )
    words = [column for column in cells if column not in set(numbers)]
    rows, texts = table.read(numbers, [*header.roles.values(), *words], reading)
    columns = {role: texts[column] for role, column in header.roles.items()}
    # Text that differs in most rows is a time or the name of an image.
    repeated = [at for at in words if len(texts[at].words) <= max(1, len(rows) // 2)]
    if len(repeated) == 1 and "label" not in columns:
        columns["label"] = texts[repeated[0]]
    elif repeated:
        reading.notes.append(f"columns of text were not used: {[at + 1 for at in repeated]}")
    recording.values = _without_counters(rows, columns, reading)
    return columns


def _without_counters(rows: np.ndarray, columns: Columns, reading: Reading) -> np.ndarray:
    """The coordinates among `rows`. Frame and joint numbers move to `columns`."""
    steps = np.diff(rows[:, :2], axis=0)
    is_whole = np.all(rows[:, :2] == rows[:, :2].round(), axis=0)
    if rows.shape[1] <= 6 and is_whole[0] and np.count_nonzero(steps[:, 0]) < len(steps) / 2:
        if rows.shape[1] >= 4 and is_whole[1] and np.mean(steps[:, 1] == 1) > 0.5:
            columns["frame"], columns["joint"] = (
                Words.of_whole_numbers(rows[:, 0]),
                Words.of_whole_numbers(rows[:, 1]),
            )
            return rows[:, None, 2:]
        if 3 <= rows.shape[1] <= 5 and steps[:, 0].any() and np.isin(steps[:, 0], (0, 1)).all():
            columns["frame"] = Words.of_whole_numbers(rows[:, 0])
            return rows[:, None, 1:]
    # An x that only ever rises is rare, and is kept if the rest could not be a frame without it.
    is_clock = rows[0, :2] > _LARGEST_COUNT  # whose steps are lost in rounding
    rises = np.all(steps >= 0, axis=0) & (is_clock | (2 * (steps > 0).sum(0) > len(steps)))
    n_rising = int(rises.cumprod().sum())
    for n_counters in range(n_rising, -1, -1):
        if could_be_a_frame(rows.shape[1] - n_counters, reading):
            if n_counters and is_whole[0] and not is_clock[0] and steps[:, 0].all():
                columns.setdefault("frame", Words.of_whole_numbers(rows[:, 0]))
            return rows[:, n_counters:]
    return rows[:, None] if rows.shape[1] <= 4 else rows


def _pivot(recording: Recording, columns: Columns) -> Columns:
    """Turn a row a joint into a row a pose."""
    rows, (joints, names) = recording.values[:, 0], columns.pop("joint")
    if len(names) > 1 and (nameless := [i for i, name in enumerate(names) if name in ("", "nan")]):
        # A row without a joint stands for a frame with nobody in it.
        is_named = ~np.isin(joints, nameless)
        if not np.isnan(rows[~is_named, 0]).all():
            raise ValueError(f"{recording.path}: some rows have coordinates but no joint")
        joints = np.where(is_named, joints - np.searchsorted(nameless, joints), 0)
        names = [name for name in names if name not in ("", "nan")] or ["joint"]
    if len(names) > MAX_JOINTS:
        raise ValueError(f"{recording.path} has {len(names):,} joints; the limit is {MAX_JOINTS:,}")
    if "frame" not in columns and "time" not in columns:
        columns["frame"] = Words.of_whole_numbers(np.cumsum(joints == joints[0]))
    keys = tuple(key for key in _POSE_KEYS if key != "time" or "frame" not in columns)
    poses = group_rows(in_roles(columns, keys), len(rows))
    n_poses = int(poses.max()) + 1
    require_size(recording.path, n_poses * len(names) * rows[0].nbytes)
    with blaming(recording.path):
        recording.skeleton, order = _joints_of_rows(names, joints, columns)
    cells = poses * len(names) + np.argsort(order)[joints]
    if (counts := np.bincount(cells)).max() > 1:
        row = np.flatnonzero(cells == counts.argmax())[1]
        raise ValueError(
            f"{recording.path}, data row {row + 1}: joint {names[joints[row]]} comes twice in one "
            "frame; add a column called clip or track to tell the two apart"
        )
    values = np.full((n_poses * len(names), rows.shape[1]), np.nan, np.float32)
    values[cells] = rows
    recording.values = values.reshape(n_poses, len(names), -1)
    examples = np.empty(n_poses, int)
    examples[poses] = np.arange(len(rows))
    return select(columns, examples)


def _joints_of_rows(
    names: list[str], joints: np.ndarray, columns: Columns
) -> tuple[Skeleton | None, list[int]]:
    if "parent" not in columns or all(name.isdecimal() for name in names):
        return name_joints(tuple(names))
    codes, words = columns["parent"]
    parents = np.zeros(len(names), int)
    parents[joints] = codes
    return Skeleton(names, [words[code] or None for code in parents]), list(range(len(names)))


def _stack(recording: Recording, columns: Columns) -> Columns:
    """Rows of joints that have no name: a frame column, if any, says how many make a frame."""
    key = columns.get("frame") or columns.get("time")
    starts = np.arange(len(recording.values)) if key is None else run_starts([key.codes])
    counts = np.diff(starts, append=len(recording.values))
    if (counts != counts[0]).any() or (key is None and columns):
        raise ValueError(
            f"{recording.path} has a row a joint, but frames differ in length or have no number; "
            "add columns called frame and joint"
        )
    recording.values = recording.values.reshape(len(starts), counts[0], -1)
    return select(columns, starts)
