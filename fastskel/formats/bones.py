"""Whether a sample of frames, (frames, joints, values), looks like a skeleton's body."""

import functools

import numpy as np

from ..data.intake import holds_shares
from ..data.layouts import LAYOUTS
from ..data.skeleton import Skeleton

MAX_ODDNESS = 0.8
SURE_ODDNESS = 0.95  # above every real clip that was tried, and below every shuffled one
_FLAT_SKELETONS = ("coco17", "openpose18", "body25", "halpe26")  # from 2D pose estimators


def oddness(sample: np.ndarray, coords: str, skeleton: Skeleton) -> float:
    """About 0.5 for a body and 1.3 for shuffled joints: real bones are short, and twins alike."""
    if skeleton.name == "holistic543":  # its parts have different origins
        sample, skeleton = sample[:, :33], Skeleton.named("mediapipe33")
    points = sample[..., : len(coords.rstrip("c"))].T.copy()  # (axes, joints, frames)
    partners, twins = _partners(skeleton)
    with np.errstate(all="ignore"):
        steps = points.take(partners, axis=1) - points[:, None]
        gaps = np.fmax(np.sqrt(np.einsum("apjf,apjf->pjf", steps, steps)), 0)  # NaN becomes 0
        lengths = gaps.sum(2) / (gaps > 0).sum(2)  # NaN if never seen together
        bones, spans = lengths[0], lengths[1:]
        usual_bone, usual_span = (
            _sum(each) / np.count_nonzero(each > 0) for each in (bones, spans)
        )
        score = usual_bone / usual_span + _sum(np.abs(bones - bones[twins])) / _sum(bones)
    return float(score) if np.isfinite(score) else np.inf


@functools.lru_cache(32)
def _partners(skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """(9, joints): each joint's parent and eight joints from all over; and each joint's twin."""
    joints, parents = np.arange(len(skeleton)), np.array(skeleton.parents)
    shifts = np.linspace(1, len(joints) - 1, 8).astype(int)
    partners = np.vstack([np.where(parents < 0, joints, parents), joints - shifts[:, None]])
    return partners, np.array(skeleton.mirror)


def _sum(lengths: np.ndarray) -> float:
    """Of those that are not NaN."""
    return np.fmax(lengths, 0).sum()


def is_by_axis(sample: np.ndarray, skeleton: Skeleton) -> bool:
    """Whether bones come out shorter if a row has all x, then all y."""
    if skeleton.name not in LAYOUTS:
        return False
    parents, children = np.array(skeleton.bones).T
    with np.errstate(all="ignore"):
        by_axis, by_joint = (
            _sum(np.abs(frames[:, children] - frames[:, parents]))
            for frames in (regrouped(sample), sample)
        )
    return bool(by_axis < by_joint)


def regrouped(frames: np.ndarray) -> np.ndarray:
    """(frames, joints, values) anew, for rows that were in fact grouped by axis."""
    n_frames, n_joints, size = frames.shape
    return frames.reshape(n_frames, size, n_joints).transpose(0, 2, 1)


def meaning(sample: np.ndarray, skeleton: Skeleton) -> str | None:
    """What a joint's values are, or None if they cannot be a joint's."""
    size, last = sample.shape[2], sample[..., -1]
    is_in_range = could_rate(last, 2 if size == 4 else 1.5)
    is_flat = skeleton.name in _FLAT_SKELETONS
    if size == 3 and is_in_range and (is_flat or holds_pixels(sample) or _piles_up_at_one(last)):
        return "xyc"
    return {2: "xy", 3: "xyz", 4: "xyzc" if is_in_range else None}[size]


def is_in_doubt(sample: np.ndarray, skeleton: Skeleton) -> bool:
    """Whether a third value could as well be a depth as a rating, perhaps in percent."""
    last = sample[..., -1]
    if sample.shape[2] != 3 or skeleton.name not in _FLAT_SKELETONS:
        return False
    if holds_pixels(sample):
        return could_rate(last, 100) and not could_rate(last, 1.5)
    return could_rate(last, 1.5) and not _piles_up_at_one(last)


def _piles_up_at_one(values: np.ndarray) -> bool:
    """As ratings do, and depths do not."""
    return not (values > 1).any() and bool((values > 0.95).sum() > (values >= 0).sum() / 5)


def holds_pixels(sample: np.ndarray) -> bool:
    return not holds_shares(sample / 10)  # a room's worth of metres must not pass for pixels


def could_rate(values: np.ndarray, highest: float) -> bool:
    return not ((values < 0) | (values > highest)).any()
