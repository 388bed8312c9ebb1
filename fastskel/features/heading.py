"""Learning whether to turn clips to one heading, about which axis, and by which joints."""

from collections.abc import Sequence

import numpy as np

AXES = ("x", "y", "z")
_FREE_BELOW = 0.3  # agreement in heading within classes: 1 if they face one way, 0 if any way


def twin_sides(names: Sequence[str], twins: np.ndarray) -> np.ndarray:
    """Shoulders and hips, or every pair of twins if there are neither; one side comes first."""
    names = [name.lower() for name in names]
    pairs = [(joint, twin) for joint, twin in enumerate(twins) if names[joint] < names[twin]]
    trunk = [pair for pair in pairs if any(part in names[pair[0]] for part in ("shoulder", "hip"))]
    return np.array(trunk or pairs, int).reshape(-1, 2)


def find_vertical(poses: np.ndarray, names: Sequence[str], usual_bones: np.ndarray) -> str:
    """z if the trunk, else the upper arms, else all bones clearly stand along it; otherwise y.

    Pose estimators stretch depth, most of all at the face and hands, so y wins close calls.
    """
    if poses.shape[2] == 2:
        return "z"  # the only axis about which a picture can turn

    def middle(part: str) -> np.ndarray:
        """Between the joints so named; NaN unless all are seen."""
        named = poses[:, [part in name.lower() for name in names]]
        return named.mean(1) if named.size else np.full((len(poses), 3), np.nan)

    extent = np.abs(usual_bones).sum(0)
    for part in ("elbow", "hip"):
        lines = middle("shoulder") - middle(part)
        if (is_seen := ~np.isnan(lines[:, 0])).any():
            extent = np.abs(lines[is_seen].mean(0))
    return "z" if extent[2] > 2.5 * extent[1] else "y"


def long_axis(places: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The pair of `candidates` that stays farthest apart, such as snout and tail, or no pair.

    `places` is (poses, joints): where each joint is on the ground, as a complex number.
    """
    some = places[:64, candidates]
    gaps = np.nan_to_num(np.abs(some[:, :, None] - some[:, None]))
    steady = np.sqrt(gaps).mean(0)  # the root favours a gap that is seldom small
    if not steady.any():
        return np.empty((0, 2), int)
    return candidates[np.array([divmod(steady.argmax(), len(candidates))])]


def faces_any_way(lines: np.ndarray, clips: np.ndarray, codes: np.ndarray) -> bool:
    """Whether heading is clearly no cue: clips of one class point in all directions.

    Each of the complex `lines` is from one of `clips`, whose classes are `codes[clips]`.
    """
    is_seen = np.abs(lines) > 0
    clips, firsts = np.unique(clips[is_seen], return_index=True)
    angles, classes = np.angle(lines[is_seen][firsts]), codes[clips]
    is_pair = np.triu(classes[:, None] == classes, 1)
    apart = (angles[:, None] - angles)[is_pair]
    # The doubled angle catches bodies that lie along one line, some head first and some not.
    return len(apart) >= 20 and max(np.cos(apart).mean(), np.cos(2 * apart).mean()) < _FREE_BELOW
