"""Tables of poses: a row a frame (wide) or a row a joint (long), with or without names."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..data.skeleton import Skeleton
from .guess import could_be_a_frame, name_joints
from .header import Header, column_names, understand
from .labels import is_test_split, typed_labels, typed_text
from .numbers import MISSING, as_number
from .people import Crowd
from .recording import MAX_JOINTS, Reading, Recording, Source, Span, Take, require_size
from .table import Table, Words, numbers_in
from .timeline import Timeline, arrange, gather, stamp_of

Columns = dict[str, Words]  # by role; each has an entry a pose
_POSE_KEYS = ("clip", "file", "subject", "label", "segment", "person", "track", "frame", "time")


def read_table(source: Source, table: Table, reading: Reading) -> Recording:
    header, names = _header(table, reading)
    roles = header.roles | {f"split {i}": column for i, column in enumerate(header.splits)}
    recording = Recording(source.path, "table", np.empty(0), [], coords=header.coords)
    recording.min_rating, recording.zero_is_missing = header.min_rating, "parent" not in roles
    if header.joints:
        columns = _read_named(table, header, roles, recording, reading)
        if unused := [names[column] for column in header.others]:
            reading.notes.append(f"columns that were not used: {', '.join(unused[:8])}")
    else:
        columns = _read_unnamed(table, header, roles, recording, reading)
    if "joint" in columns and recording.values.shape[1:2] == (1,):
        columns = _pivot(recording, columns)
    elif recording.values.shape[1:2] == (1,):  # frames are told apart once the skeleton is known
        columns = _stack(recording, columns)
    if any(row[0].lower() == "bodyparts" for row in table.header):
        recording.format = "deeplabcut"
    _divide(source.name, recording, columns, reading)
    return recording


def _header(table: Table, reading: Reading) -> tuple[Header, list[str]]:
    names = column_names(table.header or [[str(column + 1) for column in range(table.width)]])
    owners = next((row for row in table.header if row[0].lower() == "individuals"), [])
    try:
        wishes = reading.label_column, reading.subject_column
        return understand(tuple(names), tuple(owners), *wishes), names
    except ValueError as error:
        raise ValueError(f"{table.path}, line {max(table.start, 1)}: {error}") from None


def _read_named(
    table: Table, header: Header, roles: dict[str, int], recording: Recording, reading: Reading
) -> Columns:
    n_joints = len(header.joints) // header.people
    names = [name for name, _ in header.joints]
    if names != names[:n_joints] * header.people:
        raise ValueError(f"{table.path}: the individuals have different joints; export one alone")
    layout = np.array([columns for _, columns in header.joints]).reshape(
        header.people, n_joints, -1
    )
    if names != [""]:
        recording.skeleton, order = name_joints(table.path, names[:n_joints])
        layout = layout[:, order]
    numbers = np.where(layout < 0, layout[..., :1], layout).ravel().tolist()
    rows, texts = table.read(numbers, list(roles.values()), reading)
    if (layout < 0).any():
        rows[:, layout.ravel() < 0] = np.nan
    recording.values = rows.reshape(-1, *layout.shape[1:])
    columns = {role: texts[column] for role, column in roles.items()}
    if header.people > 1:
        columns = {"frame": _as_words(np.arange(len(rows)))} | columns
        columns = _select(columns, np.arange(len(rows)).repeat(header.people))
        columns["track"] = _as_words(np.tile(np.arange(header.people), len(rows)))
    return columns


def _read_unnamed(
    table: Table, header: Header, roles: dict[str, int], recording: Recording, reading: Reading
) -> Columns:
    """Columns are told by what they hold: text is a label, and a leading counter is the frame."""
    cells = {column: table.example[column] for column in header.others}
    if cells and table.example[-1] == "" and not (table.header and table.header[-1][-1]):
        cells.pop(table.width - 1, None)  # rows end in a separator
    numbers = [at for at, cell in cells.items() if cell in MISSING or numbers_in([cell])]
    if len(numbers) < 2:
        raise ValueError(
            f"{table.path} has no columns of coordinates; "
            "if it lists files and their labels, call it manifest.csv or load it by itself"
        )
    words = [column for column in cells if column not in set(numbers)]
    rows, texts = table.read(numbers, [*roles.values(), *words], reading)
    columns = {role: texts[column] for role, column in roles.items()}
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
    is_per_joint = len(steps) and np.mean((steps[:, 0] == 0) & (steps[:, 1] == 1)) > 0.5
    if 4 <= rows.shape[1] <= 6 and is_whole.all() and is_per_joint:
        columns["frame"], columns["joint"] = _as_words(rows[:, 0]), _as_words(rows[:, 1])
        return rows[:, None, 2:]
    # An x that only ever rises is rare, and is kept if the rest could not be a frame without it.
    n_rising = int(np.cumprod(np.all(steps >= 0, axis=0) & np.any(steps > 0, axis=0)).sum())
    for n_counters in range(n_rising, -1, -1):
        if could_be_a_frame(rows.shape[1] - n_counters, reading):
            if n_counters and is_whole[0] and steps[:, 0].all():
                columns.setdefault("frame", _as_words(rows[:, 0]))
            return rows[:, n_counters:]
    return rows[:, None] if rows.shape[1] <= 4 else rows


def _as_words(numbers: np.ndarray) -> Words:
    distinct, codes = np.unique(numbers, return_inverse=True)
    return Words(codes, [str(int(number)) for number in distinct.tolist()])


def _select(columns: Columns, rows: np.ndarray) -> Columns:
    return {role: Words(codes[rows], words) for role, (codes, words) in columns.items()}


def _groups(columns: Columns, roles: tuple[str, ...], n_rows: int) -> np.ndarray:
    """Numbers rows that agree in all `roles` alike, in order of first appearance."""
    keys = [columns[role].codes for role in roles if role in columns]
    if not keys:
        return np.zeros(n_rows, int)
    starts = _run_starts(keys)  # sorting runs rather than rows is far less work
    order = np.lexsort([key[starts] for key in keys])
    firsts = _run_starts([key[starts[order]] for key in keys])
    groups = np.empty(len(starts), int)
    groups[order] = order[firsts].argsort().argsort().repeat(np.diff(firsts, append=len(order)))
    return groups.repeat(np.diff(starts, append=n_rows))


def _run_starts(keys: list[np.ndarray]) -> np.ndarray:
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.concatenate([[0], np.flatnonzero(changes) + 1])


def _pivot(recording: Recording, columns: Columns) -> Columns:
    """Turn a row a joint into a row a pose."""
    rows, (joints, words) = recording.values[:, 0], columns.pop("joint")
    names = [typed_text(word) for word in words]
    if len(names) > MAX_JOINTS:
        raise ValueError(f"{recording.path} has {len(names):,} joints; the limit is {MAX_JOINTS:,}")
    if "frame" not in columns and "time" not in columns:
        columns["frame"] = _as_words(np.cumsum(joints == joints[0]))
    keys = tuple(key for key in _POSE_KEYS if key != "time" or "frame" not in columns)
    poses = _groups(columns, keys, len(rows))
    n_poses = int(poses.max()) + 1
    require_size(recording.path, n_poses * len(names) * rows[0].nbytes)
    recording.skeleton, order = _joints_of_rows(recording, names, joints, columns)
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
    return _select(columns, examples)


def _joints_of_rows(
    recording: Recording, names: list[str], joints: np.ndarray, columns: Columns
) -> tuple[Skeleton | None, list[int]]:
    if "parent" not in columns or all(name.isdecimal() for name in names):
        return name_joints(recording.path, names)
    codes, words = columns["parent"]
    parents = np.zeros(len(names), int)
    parents[joints] = codes
    try:
        skeleton = Skeleton(names, [typed_text(words[code]) or None for code in parents])
    except ValueError as error:
        raise ValueError(f"{recording.path}: {error}") from None
    return skeleton, list(range(len(names)))


def _stack(recording: Recording, columns: Columns) -> Columns:
    """Rows of joints that have no name: a frame column, if any, says how many make a frame."""
    key = columns.get("frame") or columns.get("time")
    starts = np.arange(len(recording.values)) if key is None else _run_starts([key.codes])
    counts = np.diff(starts, append=len(recording.values))
    if (counts != counts[0]).any() or (key is None and columns):
        raise ValueError(
            f"{recording.path} has a row a joint, but frames differ in length or have no number; "
            "add columns called frame and joint"
        )
    recording.values = recording.values.reshape(len(starts), counts[0], -1)
    return _select(columns, starts)


def _divide(name: str, recording: Recording, columns: Columns, reading: Reading) -> None:
    """Order the poses in time and divide them into takes, each with its label or spans."""
    poses = recording.values
    times, is_count = _times(columns, len(poses))
    if "person" in columns:  # someone in a crowd if frames are shared, otherwise who performs
        is_shared = (np.diff(times) == 0) & (np.diff(columns["person"].codes) != 0)
        columns.setdefault("track" if is_shared.any() else "subject", columns["person"])
    if "file" in columns and len(columns["file"].words) <= len(poses) // 2:  # not one a frame
        columns.setdefault("clip", columns["file"])
    ids = columns["track"].codes if "track" in columns else None
    crowd, arranged = None, []
    for title, rows in _sequences(name, columns, times):
        timeline = Timeline.of(times[rows], is_count)
        is_crowd = len(timeline.times) < len(rows) or (ids is not None and np.ptp(ids[rows]) > 0)
        if is_crowd and recording.coords and (ids is not None or is_count):
            crowd = Crowd.of(poses[rows], recording.coords, None if ids is None else ids[rows])
        elif is_crowd:  # a coarse clock
            crowd, timeline = None, Timeline.of(np.arange(len(rows)), True)
        for part, picks in arrange(title, timeline, reading, crowd if is_crowd else None):
            arranged.append((part, np.where(picks < 0, -1, rows[picks])))
    recording.values, recording.takes = gather(name, poses, arranged)
    _describe(recording, [picks for _, picks in arranged], columns, reading)


def _times(columns: Columns, n_poses: int) -> tuple[np.ndarray, bool]:
    """Each pose's frame number or time, or else its row; and whether that is a count."""
    for role in ("frame", "time"):
        if role in columns:
            times = np.array(list(map(_time, columns[role].words)))[columns[role].codes]
            if np.all(np.abs(times) < 1e19) and (role == "frame" or np.ptp(times) > 0):
                return times, role == "frame"
    return np.arange(n_poses), True


def _time(word: str) -> float:
    if (number := as_number(word.replace(",", "."))) is not None:
        return number
    stamp = stamp_of(word) if ":" not in word or "-" in word else None
    return stamp.time if stamp else np.nan


def _sequences(name: str, columns: Columns, times: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The name and rows of each clip. Where times repeat, a step back starts another clip."""
    groups = _groups(columns, ("clip", "subject"), len(times))
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, _run_starts([groups[order]])[1:]):
        naming = columns.get("clip") or (columns["subject"] if groups.any() else None)
        title = name if naming is None else typed_text(naming.words[naming.codes[rows[0]]])
        restarts = np.flatnonzero(np.diff(times[rows]) < 0) + 1
        if len(restarts):
            ids = columns["track"].codes[rows] if "track" in columns else 0
            if len(np.unique(times[rows] + 1j * ids)) < len(rows):
                parts = enumerate(np.split(rows, restarts), 1)
                yield from ((f"{title}#{number}", part) for number, part in parts)
                continue
        yield title, rows


def _describe(
    recording: Recording, rows: list[np.ndarray], columns: Columns, reading: Reading
) -> None:
    """Give each take, whose frames came from `rows`, its subject, splits and label or spans."""
    typed = {
        role: np.array(typed_labels(columns[role].words, reading), object)[columns[role].codes]
        for role in ("label", "subject")
        if role in columns
    }
    splits = [column for role, column in columns.items() if role.startswith("split ")]
    for take, picks in zip(recording.takes, rows, strict=True):
        frames = np.flatnonzero(picks >= 0)
        first = picks[frames[0]]
        take.subject = typed["subject"][first] if "subject" in typed else None
        take.is_test = [bool(is_test_split(words[codes[first]])) for codes, words in splits] or None
        if "label" in typed:
            keys = [typed["label"][picks[frames]]]
            keys += [columns["segment"].codes[picks[frames]]] if "segment" in columns else []
            _label(take, frames, keys)
    if any(take.spans for take in recording.takes):
        recording.format = "labelled-rows"


def _label(take: Take, frames: np.ndarray, keys: list[np.ndarray]) -> None:
    """`keys` holds the label of each of `frames`, and perhaps the number of its segment."""
    labels, starts = keys[0], _run_starts(keys).tolist()
    if len(starts) == 1 and len(keys) == 1:
        take.label = labels[0]
    else:
        take.spans = [
            Span(labels[first], int(frames[first]), int(frames[after - 1]) + 1)
            for first, after in pairwise([*starts, len(frames)])
            if labels[first] is not None
        ]
