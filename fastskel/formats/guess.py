"""Which skeleton a file holds: by its joints' names, or by their number and plausible bones."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..data.dataset import MAX_COORDINATE
from ..data.intake import holds_shares
from ..data.layouts import ACTION3D_JOINTS, LAYOUTS
from ..data.skeleton import Skeleton, plain_name
from .recording import (
    MAX_JOINTS,
    MIN_CONFIDENCE,
    MIN_VISIBILITY,
    Reading,
    Recording,
)

COORDS = ("xy", "xyz", "xyc", "xyzc")
# MediaPipe Holistic as one vector, with or without the face. Only the body has a visibility.
_HOLISTIC_JOINTS = {1662: range(543), 258: [*range(33), *range(501, 543)]}
_SAMPLE_FRAMES = 48
_MAX_ODDNESS = 0.8
_SURE_ODDNESS = 0.95  # above every real clip that was tried, and below every shuffled one
_FLAT_SKELETONS = ("coco17", "openpose18", "body25", "halpe26")  # from 2D pose estimators
_SYNONYMS = {
    "pelvis": "mid_hip hip_center hip_centre spine_base hip hips",
    "spine": "spine_mid torso belly",
    "neck": "shoulder_center shoulder_centre",
    "head": "face",
    "mouth_left": "left_mouth",
    "mouth_right": "right_mouth",
}
_STANDARD_NAMES = {other: name for name, others in _SYNONYMS.items() for other in others.split()}
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}


def name_joints(path: Path, names: Sequence[str]) -> tuple[Skeleton | None, list[int]]:
    """The skeleton for named joints (None if they are only numbered), and their order in it."""
    try:
        return _name_joints(tuple(names))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@functools.lru_cache(8)
def _name_joints(names: tuple[str, ...]) -> tuple[Skeleton | None, list[int]]:
    matches = [re.fullmatch(r"(\D*)(\d{1,9})(?:\.0)?", name) for name in names]
    if all(matches) and len({match[1] for match in matches if match}) == 1:
        numbers = [int(match[2]) for match in matches if match]
        order = np.argsort(numbers).tolist()
        if min(numbers) <= 1 and sorted(numbers) == list(range(min(numbers), max(numbers) + 1)):
            return None, order
        return Skeleton([f"joint_{numbers[i]}" for i in order]), order
    standard = [_standard_name(name) for name in names]
    for known in sorted(map(Skeleton.named, LAYOUTS), key=len):
        if len(set(standard) & set(known.joints)) == len(names):
            places = [known.index(name) for name in standard]
            part = known.subset(sorted(places))
            skeleton = part if part is known else Skeleton(part.joints, part.parents)
            return skeleton, np.argsort(places).tolist()
    return Skeleton(names), list(range(len(names)))


def _standard_name(joint: str) -> str:
    """`LShoulder` and `ShoulderLeft` become `left_shoulder`."""
    words = re.sub("^((joint|type|pose|landmark)_)+", "", plain_name(joint)).split("_")
    sides = [_SIDES[word] for word in words if word in _SIDES]
    name = "_".join(sides + [word for word in words if word not in _SIDES])
    return _STANDARD_NAMES.get(name, name)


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
            _impose(reading.skeleton, recording)
    for group in alike.values():
        layout = _best_layout(group, reading)
        for recording in group:
            _lay_out(recording, layout)
    for recording in recordings:
        if recording.values.shape[1] > MAX_JOINTS:
            raise ValueError(f"{recording.path} has more than {MAX_JOINTS:,} joints, the limit")


def _is_holistic(values: np.ndarray, reading: Reading) -> bool:
    if values.ndim != 2 or values.shape[1] not in _HOLISTIC_JOINTS:
        return False
    is_overruled = reading.coords or (reading.skeleton and reading.skeleton.name not in LAYOUTS)
    return not is_overruled and _could_rate(values[:, 3:132:4], 2)


def _could_rate(values: np.ndarray, highest: float) -> bool:
    return not ((values < 0) | (values > highest)).any()


def _unpack_holistic(recording: Recording) -> None:
    flat = recording.values
    skeleton = Skeleton.named("holistic543").subset(_HOLISTIC_JOINTS[flat.shape[1]])
    values = np.full((len(flat), len(skeleton), 4), np.nan, np.float32)
    values[:, :33] = flat[:, :132].reshape(-1, 33, 4)
    for axis in range(3):
        values[:, 33:, axis] = flat[:, 132 + axis :: 3]
    recording.values, recording.skeleton = values, skeleton
    recording.coords, recording.min_rating = "xyzc", MIN_VISIBILITY


def _impose(wanted: Skeleton, recording: Recording) -> None:
    """Apply the skeleton option to joints that have names: they are matched, never renamed."""
    assert recording.skeleton is not None
    known = Skeleton([_standard_name(joint) for joint in recording.skeleton.joints])
    places = [known.find(_standard_name(joint)) for joint in wanted.joints]
    if len(wanted) != len(known) or None in places:
        raise ValueError(
            f"{recording.path} names its own {len(known)} joints, which are not those of skeleton "
            f"{wanted.name}; leave that option out, or use the option joints to keep some"
        )
    recording.values, recording.skeleton = recording.values[:, np.array(places)], wanted


def _best_layout(group: list[Recording], reading: Reading) -> _Layout:
    first, shape = group[0], group[0].values.shape[1:]
    coords = first.coords or reading.coords
    layouts = sorted(_layouts(group, _candidates(reading), coords), key=lambda each: each.oddness)
    expected = reading.expected.source if reading.expected else None
    trusted = [each for each in layouts if each.skeleton is (reading.skeleton or expected)]
    # Too much else looks like a row that is grouped by axis for that to be assumed.
    plausible = [each for each in layouts if each.oddness <= _MAX_ODDNESS and not each.is_by_axis]
    if plausible and not (trusted and trusted[0].skeleton.name not in LAYOUTS):
        return plausible[0]
    if trusted:
        name, oddness = trusted[0].skeleton.name, trusted[0].oddness
        if reading.skeleton is None and name in LAYOUTS and _SURE_ODDNESS < oddness < np.inf:
            raise ValueError(
                f"{first.path}: the bones are not those of {name}, which the model learned from; "
                "say what the joints are with the option skeleton"
            )
        if _MAX_ODDNESS < oddness < np.inf:
            reading.notes.append(f"the bones do not look like those of {name}")
        return trusted[0]
    n_joints = shape[0] if len(shape) == 2 else shape[0] // len(coords) if coords else 0
    if reading.skeleton is None and 1 < n_joints <= MAX_JOINTS:
        for layout in _layouts(group, [Skeleton.numbered(n_joints)], coords):
            if layouts:
                name = layouts[0].skeleton.name
                reading.notes.append(f"the bones are not those of {name}, so no skeleton is set")
            return layout
    raise ValueError(f"{first.path}: {_complaint(first.values.shape, reading)}")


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
    shape = group[0].values.shape[1:]
    for skeleton in skeletons:
        size, rest = (shape[1], shape[0] - len(skeleton)) if shape[1:] else (0, 0)
        if len(shape) == 1:
            size, rest = divmod(shape[0], len(skeleton))
        elif shape[0] == 1:
            rest = any(len(recording.values) % len(skeleton) for recording in group)
        if not rest and size in ([len(coords)] if coords else [2, 3, 4]):
            sample = _sample(group, len(skeleton), size)
            # Read joint by joint, rows that are grouped by axis could pass for a hand.
            if len(shape) == 1 and _is_by_axis(sample, skeleton):
                layout = _judged(_regrouped(sample), skeleton, coords)
                if layout and layout.oddness <= _MAX_ODDNESS:
                    yield layout._replace(is_by_axis=True)
                    continue
            if layout := _judged(sample, skeleton, coords):
                yield layout


def _is_by_axis(sample: np.ndarray, skeleton: Skeleton) -> bool:
    """Whether bones come out shorter if a row has all x, then all y."""
    if skeleton.name not in LAYOUTS:
        return False
    parents, children = np.array(skeleton.bones).T
    with np.errstate(all="ignore"):
        by_axis, by_joint = (
            np.nansum(np.abs(frames[:, children] - frames[:, parents]))
            for frames in (_regrouped(sample), sample)
        )
    return bool(by_axis < by_joint)


def _regrouped(frames: np.ndarray) -> np.ndarray:
    """(frames, joints, values) anew, for rows that were in fact grouped by axis."""
    n_frames, n_joints, size = frames.shape
    return frames.reshape(n_frames, size, n_joints).transpose(0, 2, 1)


def _judged(sample: np.ndarray, skeleton: Skeleton, coords: str | None) -> _Layout | None:
    is_seen = sample[..., :3].any(2) & (np.abs(sample[..., :2]) < MAX_COORDINATE).all(2)
    sample = np.where(is_seen[..., None], sample, np.float32(np.nan))
    coords = coords or _meaning(sample, skeleton)
    return _Layout(skeleton, coords, _oddness(sample, coords, skeleton)) if coords else None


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


def _meaning(sample: np.ndarray, skeleton: Skeleton) -> str | None:
    """What a joint's values are, or None if they cannot be a joint's."""
    size, last = sample.shape[2], sample[..., -1]
    could_rate = _could_rate(last, 2 if size == 4 else 1.5)
    is_flat = skeleton.name in _FLAT_SKELETONS
    if size == 3 and could_rate and (is_flat or _holds_pixels(sample) or _piles_up_at_one(last)):
        return "xyc"
    return {2: "xy", 3: "xyz", 4: "xyzc" if could_rate else None}[size]


def _piles_up_at_one(values: np.ndarray) -> bool:
    """As ratings do, and depths do not."""
    return not (values > 1).any() and bool((values > 0.95).sum() > (values >= 0).sum() / 5)


def _holds_pixels(sample: np.ndarray) -> bool:
    return not holds_shares(sample / 10)  # a room's worth of metres must not pass for pixels


def _oddness(sample: np.ndarray, coords: str, skeleton: Skeleton) -> float:
    """About 0.5 for a body and 1.3 for shuffled joints: real bones are short, and twins alike."""
    if skeleton.name == "holistic543":  # its parts have different origins
        sample, skeleton = sample[:, :33], Skeleton.named("mediapipe33")
    points = sample[..., : len(coords.rstrip("c"))].T.copy()  # (axes, joints, frames)
    joints, parents = np.arange(len(skeleton)), np.array(skeleton.parents)
    shifts = np.linspace(1, len(joints) - 1, 8).astype(int)
    others = np.vstack([np.where(parents < 0, joints, parents), joints - shifts[:, None]])
    with np.errstate(all="ignore"):
        gaps = np.sqrt(np.square(points[:, others] - points[:, None]).sum(0))
        is_known = gaps > 0
        lengths = np.where(is_known, gaps, 0).sum(2) / is_known.sum(2)  # NaN if never seen together
        bones, spans = lengths[0], lengths[1:]
        usual_bone, usual_span = (np.nansum(each) / (each > 0).sum() for each in (bones, spans))
        asymmetry = np.nansum(np.abs(bones - bones[list(skeleton.mirror)])) / np.nansum(bones)
        oddness = usual_bone / usual_span + asymmetry
    return float(oddness) if np.isfinite(oddness) else np.inf


def _lay_out(recording: Recording, layout: _Layout) -> None:
    skeleton, n_rows = layout.skeleton, len(recording.values)
    recording.values = recording.values.reshape(-1, len(skeleton), len(layout.coords))
    if layout.is_by_axis:
        recording.values = _regrouped(recording.values)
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
