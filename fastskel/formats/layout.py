"""How a frame's values divide among joints that have no names: by their number and bones."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..data.dataset import MAX_COORDINATE
from ..data.layouts import ACTION3D_JOINTS, LAYOUTS
from ..data.skeleton import Skeleton
from .bones import (
    MAX_ODDNESS,
    SURE_ODDNESS,
    could_rate,
    is_by_axis,
    is_in_doubt,
    meaning,
    oddness,
    regrouped,
)
from .joint_names import impose
from .missing import is_marked
from .recording import MAX_JOINTS, MIN_CONFIDENCE, MIN_VISIBILITY, Reading, Recording

COORDS = ("xy", "xyz", "xyc", "xyzc")
# MediaPipe Holistic as one vector, with or without the face. Only the body has a visibility.
_HOLISTIC_JOINTS = {1662: range(543), 258: [*range(33), *range(501, 543)]}
_SAMPLE_FRAMES = 48
_MOST_LOOSE_POINTS_IN_A_STILL = 150  # more are likelier the joints of many frames, end to end


def could_be_a_frame(width: int, reading: Reading) -> bool:
    """Whether a row of so many numbers can be a frame of the given skeleton, or of a known one."""
    sizes = [len(reading.coords)] if reading.coords else [2, 3, 4]
    if reading.skeleton is None and reading.coords:
        return width > 4 and width % len(reading.coords) == 0
    counts = {len(skeleton) for skeleton in _candidates(reading)}
    return width in _HOLISTIC_JOINTS or any(width / size in counts for size in sizes)


def _candidates(reading: Reading) -> list[Skeleton]:
    if reading.skeleton is not None:
        return [reading.skeleton]
    expected = [reading.expected.source] if reading.expected else []
    return [*map(Skeleton.named, LAYOUTS), _action3d(), *expected]


@functools.cache
def _action3d() -> Skeleton:
    return Skeleton.named("kinect20").subset(ACTION3D_JOINTS)


class _Layout(NamedTuple):
    skeleton: Skeleton
    coords: str
    oddness: float
    is_by_axis: bool = False  # a row has all x, then all y


def settle(recordings: list[Recording], reading: Reading) -> None:
    """Give every recording its coords, its skeleton if any, and values (frames, joints, values).

    Recordings of one shape are judged together, so that one poor clip cannot go its own way.
    """
    alike: dict[tuple[tuple[int, ...], str | None], list[Recording]] = {}
    for recording in recordings:
        if _is_holistic(recording.values, reading):
            _unpack_holistic(recording)
        if recording.is_exact and reading.skeleton is None and reading.expected is None:
            continue
        if recording.skeleton is None:
            alike.setdefault((recording.values.shape[1:], recording.coords), []).append(recording)
        elif reading.skeleton is not None:
            impose(reading.skeleton, recording)
    for group in alike.values():
        _drop_joint_numbers(group)
        layout = _best_layout(group, reading)
        is_guessed = not (group[0].coords or reading.coords)
        for recording in group:
            _lay_out(recording, layout)
        if is_guessed and is_in_doubt(_sample(group, *group[0].values.shape[1:]), layout.skeleton):
            read, other = ("depth", "xyc") if layout.coords == "xyz" else ("confidence", "xyz")
            reading.notes.append(
                f"a joint's third value could be depth or confidence, and was read as {read}; "
                f"the option coords says which ({layout.coords} or {other})"
            )
    for recording in recordings:
        if recording.values.shape[1] > MAX_JOINTS:
            raise ValueError(f"{recording.path} has more than {MAX_JOINTS:,} joints, the limit")


def _drop_joint_numbers(group: list[Recording]) -> None:
    """Tutorials often save each joint as [id, x, y]."""
    _, *shape = group[0].values.shape
    if len(shape) < 2 or shape[0] < 5 or shape[1] < 3 or group[0].coords:
        return
    if (_sample(group, *shape)[..., 0] == np.arange(shape[0])).all(1).any():
        for recording in group:
            recording.values = recording.values[..., 1:]


def _is_holistic(values: np.ndarray, reading: Reading) -> bool:
    if values.ndim != 2 or values.shape[1] not in _HOLISTIC_JOINTS:
        return False
    is_overruled = reading.coords or (reading.skeleton and reading.skeleton.name not in LAYOUTS)
    return not is_overruled and could_rate(values[:, 3:132:4], 2)


def _unpack_holistic(recording: Recording) -> None:
    flat = recording.values
    skeleton = Skeleton.named("holistic543").subset(_HOLISTIC_JOINTS[flat.shape[1]])
    values = np.full((len(flat), len(skeleton), 4), np.nan, np.float32)
    values[:, :33] = flat[:, :132].reshape(-1, 33, 4)
    for axis in range(3):
        values[:, 33:, axis] = flat[:, 132 + axis :: 3]
    recording.values, recording.skeleton = values, skeleton
    recording.coords, recording.min_rating = "xyzc", MIN_VISIBILITY


def _best_layout(group: list[Recording], reading: Reading) -> _Layout:
    first, shape = group[0], group[0].values.shape[1:]
    coords = first.coords or reading.coords
    layouts = sorted(_layouts(group, _candidates(reading), coords), key=lambda each: each.oddness)
    expected = reading.expected.source if reading.expected else None
    trusted = [each for each in layouts if each.skeleton is (reading.skeleton or expected)]
    # Too much else looks like a row that is grouped by axis for that to be assumed.
    plausible = [each for each in layouts if each.oddness <= MAX_ODDNESS and not each.is_by_axis]
    if plausible and not (trusted and trusted[0].skeleton.name not in LAYOUTS):
        return plausible[0]
    if trusted:
        name, score = trusted[0].skeleton.name, trusted[0].oddness
        if reading.skeleton is None and name in LAYOUTS and SURE_ODDNESS < score < np.inf:
            raise ValueError(
                f"{first.path}: the bones are not those of {name}, which the model learned from; "
                "say what the joints are with the option skeleton"
            )
        if MAX_ODDNESS < score < np.inf:
            reading.notes.append(f"the bones do not look like those of {name}")
        return trusted[0]
    n_joints = shape[0] if len(shape) == 2 else shape[0] // len(coords) if coords else 0
    if reading.skeleton is None and 1 < n_joints <= MAX_JOINTS:
        _require_frames_then_joints(group)
        for layout in _layouts(group, [Skeleton.numbered(n_joints)], coords):
            if layouts:
                name = layouts[0].skeleton.name
                reading.notes.append(f"the bones are not those of {name}, so no skeleton is set")
            return layout
    raise ValueError(f"{first.path}: {_complaint(first.values.shape, reading)}")


def _require_frames_then_joints(group: list[Recording]) -> None:
    """Before joints are taken for loose points, rule out a known body whose axes are mixed up."""
    values, lengths = group[0].values, {len(recording.values) for recording in group}
    is_flattened = lengths == {1} and values.shape[1] > _MOST_LOOSE_POINTS_IN_A_STILL
    is_swapped = False
    if lengths == {len(values)} and len(values) in map(len, LAYOUTS.values()):
        with np.errstate(all="ignore"):
            by_frame, by_joint = (np.nansum(np.abs(np.diff(values, axis=at))) for at in (0, 1))
        is_swapped = by_joint < by_frame / 2
    if values.ndim == 3 and (is_flattened or is_swapped):
        raise ValueError(
            f"{group[0].path}: {values.shape} does not look like (frames, joints, values); put the "
            f"axes in that order or, if they are, give the option skeleton={values.shape[1]}"
        )


def _complaint(shape: tuple[int, ...], reading: Reading) -> str:
    found = f"frames of {' x '.join(map(str, shape[1:]))} values"
    found = f"{shape[0]:,} rows of {shape[2]} values" if shape[1:-1] == (1,) else found
    if reading.skeleton is not None:
        return f"{found} do not fit the {len(reading.skeleton)} joints of {reading.skeleton.name}"
    mend = "give the option skeleton (a name, a JSON file or the number of joints)"
    if len(shape) == 2:
        ways = [f"{shape[1] // size} x {size}" for size in (2, 3, 4) if shape[1] % size == 0]
        found += f" ({' or '.join(ways)}?)" * bool(ways)
        mend += f" or coords ({', '.join(COORDS)}), and label_column if a column holds labels"
    return f"{found} match no known skeleton; {mend}"


def _layouts(
    group: list[Recording], skeletons: list[Skeleton], coords: str | None
) -> Iterator[_Layout]:
    """Each way in which the recordings' values divide among a skeleton's joints."""
    for skeleton in skeletons:
        size = _values_per_joint(group, len(skeleton))
        if size in ([len(coords)] if coords else [2, 3, 4]):
            sample = _sample(group, len(skeleton), size)
            # Read joint by joint, rows that are grouped by axis could pass for a hand.
            if group[0].values.ndim == 2 and is_by_axis(sample, skeleton):
                layout = _judged(regrouped(sample), skeleton, coords)
                if layout and layout.oddness <= MAX_ODDNESS:
                    yield layout._replace(is_by_axis=True)
                    continue
            if layout := _judged(sample, skeleton, coords):
                yield layout


def _values_per_joint(group: list[Recording], n_joints: int) -> int:
    """Or 0, if the recordings cannot have so many joints."""
    shape = group[0].values.shape[1:]
    if len(shape) == 1:  # a row a frame
        return 0 if shape[0] % n_joints else shape[0] // n_joints
    if shape[0] == 1:  # a row a joint
        return 0 if any(len(each.values) % n_joints for each in group) else shape[1]
    return shape[1] if shape[0] == n_joints else 0


def _judged(sample: np.ndarray, skeleton: Skeleton, coords: str | None) -> _Layout | None:
    sizes = np.maximum(np.abs(sample[..., 0]), np.abs(sample[..., 1]))
    is_seen = (sizes < MAX_COORDINATE) & ~is_marked(sample[..., :2])
    sample = np.where(is_seen[..., None], sample, np.float32(np.nan))
    coords = coords or meaning(sample, skeleton)
    return _Layout(skeleton, coords, oddness(sample, coords, skeleton)) if coords else None


def _sample(group: list[Recording], n_joints: int, size: int) -> np.ndarray:
    """Frames from all over the recordings."""
    chosen = group[:: -(-len(group) // 8)]
    parts = []
    for recording in chosen:
        frames = recording.values
        frames = frames.reshape(-1, n_joints, size) if frames.shape[1] == 1 else frames
        step = max(1, len(frames) * len(chosen) // _SAMPLE_FRAMES)
        parts.append(frames[::step].reshape(-1, n_joints, size))
    return np.concatenate(parts)


def _lay_out(recording: Recording, layout: _Layout) -> None:
    skeleton, n_rows = layout.skeleton, len(recording.values)
    recording.values = recording.values.reshape(-1, len(skeleton), len(layout.coords))
    if layout.is_by_axis:
        recording.values = regrouped(recording.values)
    if len(recording.values) != n_rows:
        recording.takes[0].stop = len(recording.values)
    if skeleton is _action3d():
        skeleton = Skeleton.named("kinect20")
        recording.values = recording.values.take(np.argsort(ACTION3D_JOINTS), axis=1)
    recording.coords = layout.coords
    recording.skeleton = None if skeleton.name == "numbered" else skeleton
    if recording.min_rating is None and not skeleton.name.startswith(("kinect", "openni")):
        # A depth camera's guesses are good, so its confidence is not used.
        is_visibility = layout.coords == "xyzc" or skeleton.name == "mediapipe33"
        recording.min_rating = MIN_VISIBILITY if is_visibility else MIN_CONFIDENCE
