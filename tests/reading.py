"""What the tests of readers share."""

import warnings

import numpy as np

import fastskel as fs


def load(path, **options):
    """`fs.load`, for which any warning but its own is a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", fs.DataWarning)
        warnings.filterwarnings("ignore", "Reading `.npy`")  # NumPy's, about old headers
        return fs.load(path, **options)


def body(skeleton="kinect20", n_frames=6, n_dims=3, seed=0):
    """A clip of values that four decimals hold exactly."""
    options = {"n_frames": n_frames, "skeleton": skeleton, "n_dims": n_dims, "random_state": seed}
    return fs.make_actions(1, 1, **options).clips[0].astype(float).round(4)


def rated(frames, rating=0.9):
    return np.dstack([frames, np.broadcast_to(rating, frames.shape[:2])])


def flat(frames):
    return frames.reshape(len(frames), -1).tolist()


def column_names(skeleton="kinect20", axes="xyz", pattern="{joint}_{axis}"):
    joints = fs.Skeleton.named(skeleton).joints if isinstance(skeleton, str) else skeleton
    return [pattern.format(joint=joint, axis=axis) for joint in joints for axis in axes]


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = text_of(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def assert_clips(data, *clips):
    assert len(data) == len(clips)
    for ours, wanted in zip(data.clips, clips, strict=True):
        np.testing.assert_array_equal(ours, np.float32(wanted), strict=True)


def without(frames, *place):
    """A copy with NaN at an index."""
    frames = frames.copy()
    frames[place] = np.nan
    return frames


def ntu_text(frames):
    """`frames` holds a {body id: (25, 3)} a frame."""
    lines = [[len(frames)]]
    for bodies in frames:
        lines.append([len(bodies)])
        for number, joints in bodies.items():
            lines += [[number, *[0] * 9], [25], *([*xyz, *[0.5] * 8, 2] for xyz in joints)]
    return text_of(lines, " ")


BVH = """HIERARCHY
ROOT Base
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper Arm {
    OFFSET 0 2 0
    CHANNELS 3 Yrotation Zrotation Xrotation
    JOINT Tip
    {
      OFFSET 1 0 0
      CHANNELS 0
      End Site
      {
        OFFSET 5 5 5
      }
    }
  }
}
MOTION
Frames: 3
Frame Time: 0.01
0 0 0 0 0 0 0 0 0
1 2 3 90 0 0 0 90 0
0 0 0 90 90 0 90 90 0
"""
