"""Reading, against the bare library call on the same files. That call does none of the rest:
layouts, labels, missing joints, people. A target of 0.67 allows 1.5 times its time."""

import functools
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np

import fastskel as fs
from fastskel.formats.writing import write

from ..datasets import data_path
from ..harness import Contest, case

RESEARCH_TARGET, TARGET = 1 / 1.2, 1 / 1.5
SIZES = {"100 frames": 100, "3,000 frames": 3000, "30,000 frames": 30_000}


def _load(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fs.DataWarning)
        return fs.load(path, **options)


def _same_sum(data, numbers):
    ours = sum(np.nansum(clip, dtype=float) for clip in data.clips)
    return np.isclose(ours, sum(np.nansum(each, dtype=float) for each in numbers), rtol=1e-5)


def _research(name, pattern, columns):
    files, cut = sorted(data_path(name).glob(pattern)), name != "utkinect"
    return Contest(
        lambda: _load(data_path(name), cut=cut),
        {"np.loadtxt": lambda: lambda: [np.loadtxt(file) for file in files]},
        lambda data, tables: _same_sum(data, [table[:, columns] for table in tables]),
    )


for _name, _files, _columns in (
    ("msr-action3d", "a*.txt", slice(0, 3)),
    ("msr-daily", "a*.txt", slice(2, 5)),
    ("kard", "a*.txt", slice(0, 3)),
    ("utkinect", "joints*.txt", slice(1, None)),
):
    case(f"load {_name}", RESEARCH_TARGET)(functools.partial(_research, _name, _files, _columns))


def _frames(n_frames, skeleton):
    clips = fs.make_actions(n_frames // 100, 1, n_frames=100, skeleton=skeleton).clips
    return np.concatenate(clips).astype(float)


def _rated(frames):
    return np.dstack([frames, np.random.default_rng(0).uniform(0.6, 1, frames.shape[:2])])


# Each writes a file into a folder, and gives: its path, the peer's name and call, and the
# coordinates in the peer's result.


def _wide(folder, n_frames):
    path, joints = folder / "wide.csv", fs.Skeleton.named("mediapipe33").joints
    names = ["frame"] + [f"{joint}_{axis}" for joint in joints for axis in "xyzv"]
    rows = np.c_[range(n_frames), _rated(_frames(n_frames, "mediapipe33")).reshape(n_frames, -1)]
    np.savetxt(path, rows, "%.16g", ",", header=",".join(names), comments="")
    peer = functools.partial(np.loadtxt, path, delimiter=",", skiprows=1)
    return path, "np.loadtxt", peer, lambda rows: rows[:, 1:].reshape(-1, 4)[:, :3]


def _long(folder, n_frames):
    path = folder / "long.csv"
    rows = np.c_[
        (*np.divmod(range(n_frames * 25), 25), _frames(n_frames, "kinect25").reshape(-1, 3))
    ]
    np.savetxt(path, rows, "%.7g", ",", header="frame,joint,x,y,z", comments="")
    peer = functools.partial(np.loadtxt, path, delimiter=",", skiprows=1)
    return path, "np.loadtxt", peer, lambda rows: rows[:, 2:]


def _landmarks(folder, n_frames):
    path, keys = folder / "landmarks.json", ("x", "y", "z", "visibility")
    frames = _rated(_frames(n_frames, "mediapipe33")).tolist()
    frames = [{"keypoints": [dict(zip(keys, at, strict=True)) for at in each]} for each in frames]
    path.write_text(json.dumps(frames))

    def coordinates(frames):
        return [[point[key] for key in "xyz"] for frame in frames for point in frame["keypoints"]]

    return path, "json.loads", lambda: json.loads(path.read_bytes()), coordinates


def _couple(n_frames, skeleton):
    """Each frame's keypoints of a large person and a small one."""
    near = _frames(n_frames, skeleton)[..., :2] * 200
    near -= near.mean(1, keepdims=True) - 400
    return np.stack([_rated(near), _rated(near / 3 + 900)], 1).reshape(n_frames, 2, -1).tolist()


def _nearer(poses):
    return np.reshape(poses[::2], (-1, 3))[:, :2]


def _alphapose(folder, n_frames):
    path = folder / "alphapose.json"
    entries = [
        {"image_id": f"{frame}.jpg", "category_id": 1, "keypoints": pose, "score": 2.9}
        for frame, poses in enumerate(_couple(n_frames, "coco17"))
        for pose in poses
    ]
    path.write_text(json.dumps(entries))
    return (
        *(path, "json.loads", lambda: json.loads(path.read_bytes())),
        lambda entries: _nearer([entry["keypoints"] for entry in entries]),
    )


def _openpose(folder, n_frames):
    paths = [folder / f"walk_{frame:012}_keypoints.json" for frame in range(n_frames)]
    for path, poses in zip(paths, _couple(n_frames, "body25"), strict=True):
        people = [{"pose_keypoints_2d": np.round(pose, 3).tolist()} for pose in poses]
        path.write_text(json.dumps({"version": 1.3, "people": people}))
    return (
        *(folder, "json.loads", lambda: [json.loads(path.read_bytes()) for path in paths]),
        lambda files: _nearer(
            [one["pose_keypoints_2d"] for file in files for one in file["people"]]
        ),
    )


def _frame_files(folder, n_frames):
    paths = [folder / f"{frame}.npy" for frame in range(n_frames)]
    for path, frame in zip(paths, _frames(n_frames, "mediapipe33"), strict=True):
        np.save(path, frame.ravel())
    return folder, "np.load", lambda: [np.load(path) for path in paths], np.array


def _npy(folder, n_frames):
    np.save(path := folder / "walk.npy", _frames(n_frames, "kinect25").astype(np.float32))
    return path, "np.load", lambda: np.load(path), np.array


def _native(folder, n_frames):
    write(fs.make_actions(n_frames // 50, n_frames=50), path := folder / "native.npz")
    return path, "np.load", lambda: dict(np.load(path)), lambda arrays: arrays["frames"]


def _ntu(folder, n_frames):
    path, lines = folder / "S001C001P001R001A001.skeleton", [str(n_frames)]
    rest = " 277.419 191.8218 1036.233 519.1677 -0.2059419 0.05349901 0.9692109 -0.1239193 2"
    for frame in _frames(n_frames, "kinect25").tolist():
        lines += ["1", "72057594037931101 0 1 1 1 1 0 0.0276 0.0574 2", "25"]
        lines += [f"{x:.7g} {y:.7g} {z:.7g}{rest}" for x, y, z in frame]
    path.write_text("\n".join(lines))

    def peer():
        return np.loadtxt([line for line in path.read_text().split("\n") if len(line) > 60])

    return path, "np.loadtxt", peer, lambda rows: rows[:, :3]


def _bvh(folder, n_frames):
    """Every joint lies at the root, so its places can be checked without the angles."""
    path, turns = folder / "walk.bvh", "Zrotation Yrotation Xrotation"
    lines = ["HIERARCHY", "ROOT j", "{", f"CHANNELS 6 Xposition Yposition Zposition {turns}"]
    for joint in range(30):
        lines += [f"JOINT j{joint}", "{", "OFFSET 0 0 0", f"CHANNELS 3 {turns}"]
    lines += ["}"] * 31 + ["MOTION", f"Frames: {n_frames}", "Frame Time: 0.01"]
    rows = np.random.default_rng(0).uniform(-30, 90, (n_frames, 96))
    np.savetxt(path, rows, "%.6f", header="\n".join(lines), comments="")
    peer = functools.partial(np.loadtxt, path, skiprows=len(lines))
    return path, "np.loadtxt", peer, lambda rows: rows[:, :3] * 31


def _written(writer, n_frames):
    folder = tempfile.TemporaryDirectory()
    path, name, peer, coordinates = writer(Path(folder.name), n_frames)
    return Contest(
        lambda kept=folder: _load(path),
        {name: lambda: peer},
        lambda data, result: _same_sum(data, [coordinates(result)]),
    )


for _name, _writer in {
    "wide CSV": _wide,
    "long CSV": _long,
    "landmark JSON": _landmarks,
    "AlphaPose, 2 people": _alphapose,
    "OpenPose, 2 people": _openpose,
    "a .npy a frame": _frame_files,
    "one .npy": _npy,
    "native .npz": _native,
    "NTU": _ntu,
    "BVH": _bvh,
}.items():
    for _size, _n_frames in SIZES.items():
        case(f"load {_name}, {_size}", TARGET)(functools.partial(_written, _writer, _n_frames))
