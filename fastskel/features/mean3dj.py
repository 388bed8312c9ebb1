"""The Mean3DJ descriptor (Ben Tamou, Ballihi and Aboutajdine).

The paper averages joint differences over selected frames. Differences are linear, so they are
taken here from the mean selected pose, and the paper's matrix of all frames is never built.
"""

import numpy as np

from .._core.checks import whole_number
from .._core.jit import inlined, kernel, piece
from .._core.memory import carve, flat, padded, view
from .._core.threads import map_chunks
from .._core.vectors import LANES, load_part, splat, store_part
from ..data.clips import Clips, Packed, clip_at, is_seen, pack
from ..data.gaps import fill_gaps, has_gaps

MAX_JOINTS = 1000  # the descriptor is quadratic in joints: 18 MB a clip at this limit


def mean3dj(clips: Clips, n_frames: int = 10, *, n_jobs: int | None = None) -> np.ndarray:
    """One float32 row a clip: mean differences between joints, over `n_frames` selected frames.

    A row has joint i minus joint j for each i < j, then joint i minus the first frame's joint j
    for each i and j; each difference has all coordinates. That is 1,770 values for 20 joints in
    3D. Untracked frames are skipped and missing joints are filled from their neighbours in time;
    a joint that is never seen is put at the centre of the others.
    """
    return describe_batch(pack(clips), whole_number("n_frames", n_frames), n_jobs)


def describe_batch(batch: Packed, n_selected: int, n_jobs: int | None) -> np.ndarray:
    _, n_joints, n_dims = batch.frames.shape
    if n_joints > MAX_JOINTS:
        raise ValueError(f"Mean3DJ takes at most {MAX_JOINTS} joints, not {n_joints}; pick some")
    out = np.empty((batch.n_clips, descriptor_size(n_joints, n_dims)), np.float32)

    def describe_some(start: int, stop: int) -> None:
        work = np.empty(workspace_size(batch.longest(start, stop), n_joints, n_dims), np.float32)
        _describe_clips(batch, start, n_selected, out[start:stop], work)

    map_chunks(describe_some, len(out), n_jobs, 0.2 * (out.shape[1] + batch.frames.size / len(out)))
    return out


def joint_pairs(n_joints: int) -> tuple[np.ndarray, np.ndarray]:
    """The two joints of each difference in a descriptor."""
    posture, dynamics = np.triu_indices(n_joints, 1), np.indices((n_joints, n_joints))
    return np.append(posture[0], dynamics[0]), np.append(posture[1], dynamics[1])


@inlined
def descriptor_size(n_joints: int, n_dims: int) -> int:
    return n_dims * (n_joints * (n_joints - 1) // 2 + n_joints * n_joints)


@inlined
def workspace_size(n_frames: int, n_joints: int, n_dims: int) -> int:
    return padded(n_frames * n_joints * n_dims) + 3 * padded(n_joints * n_dims)


@kernel
def _describe_clips(
    batch: Packed, first: int, n_selected: int, out: np.ndarray, work: np.ndarray
) -> None:
    for row in range(len(out)):
        describe(clip_at(batch, first + row), n_selected, out[row], work)


@piece
def describe(clip: np.ndarray, n_selected: int, out: np.ndarray, work: np.ndarray) -> None:
    """Write the descriptor of a clip that has a tracked frame."""
    _, n_joints, n_dims = clip.shape
    size = n_joints * n_dims
    mean, work = carve(work, (size,))
    repeated, work = carve(work, (size,))
    if has_gaps(clip):
        mended = view(work, clip.shape)
        clip = mended[: fill_gaps(clip, mended)]
        _centre_unseen_joints(clip)
    _mean_selected_pose(clip, n_selected, mean)
    first, posture, dynamics = flat(clip[0]), 0, len(out) - n_joints * size
    for joint in range(n_joints):
        for other in range(n_joints):
            for axis in range(n_dims):
                repeated[other * n_dims + axis] = mean[joint * n_dims + axis]
        later = mean[(joint + 1) * n_dims :]
        _subtract(repeated, later, out[posture:])
        _subtract(repeated, first, out[dynamics + joint * size :])
        posture += len(later)


@inlined
def _subtract(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, len(b), LANES):
        n = len(b) - start
        store_part(out, start, n, load_part(a, start, n) - load_part(b, start, n))


@piece
def _mean_selected_pose(clip: np.ndarray, n_selected: int, mean: np.ndarray) -> None:
    """Frames lie T // (n_selected + 1) apart, from that far in. Where that is 0, all are used."""
    jump = len(clip) // (n_selected + 1)
    first, step, n_used = (jump, jump, n_selected) if jump else (0, 1, len(clip))
    for start in range(0, len(mean), LANES):
        n, total = len(mean) - start, splat(mean, 0)
        for k in range(n_used):
            total += load_part(clip, (first + k * step) * len(mean) + start, n)
        store_part(mean, start, n, total / n_used)


@piece
def _centre_unseen_joints(clip: np.ndarray) -> None:
    for frame in range(len(clip)):
        pose, x, y, z, n_seen = clip[frame], 0.0, 0.0, 0.0, 0
        for joint in range(len(pose)):
            if is_seen(clip, frame, joint):
                x, y, z = x + pose[joint, 0], y + pose[joint, 1], z + pose[joint, -1]
                n_seen += 1
        for joint in range(len(pose)):
            if not is_seen(clip, frame, joint):  # in 2D, z is y over again
                pose[joint, 0], pose[joint, 1], pose[joint, -1] = x / n_seen, y / n_seen, z / n_seen
