"""Active Joints and its features, against the same steps built from other libraries."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import fastskel as fs

from ..datasets import action3d_557
from ..harness import Contest, case


def _whole_method(data, **settings):
    train, test = data[data.subjects % 2 == 1], data[data.subjects % 2 == 0]
    model = fs.ActiveJointsClassifier(data.skeleton, random_state=0, **settings)

    def libraries():
        from ..active_joints_peer import fit_and_predict

        tracked = [
            part.replace(clips=[clip[~np.isnan(clip).any(axis=(1, 2))] for clip in part.clips])
            for part in (train, test)
        ]
        return lambda: fit_and_predict(model, *tracked)

    def as_accurate(ours, theirs):
        return abs(np.mean(ours == test.labels) - np.mean(theirs == test.labels)) < 0.05

    return Contest(lambda: model.fit(train).predict(test), {"libraries": libraries}, as_accurate)


@case("active joints fit and predict: Action3D", target=10)
def _():
    return _whole_method(action3d_557())


@case("active joints fit and predict: 30 clips, 3 classes")
def _():
    return _whole_method(fs.make_actions(30, 3), n_clusters=50, n_states=5)


@case("active joints fit and predict: 600 clips, 60 classes, 2D")
def _():
    return _whole_method(fs.make_actions(600, 60, skeleton="kinect25", n_dims=2), window=4)


def _register_energy(n_clips, skeleton, n_dims):
    @case(f"active joints joint_energy: {n_clips:,} clips, {skeleton}, {n_dims}D")
    def _():
        clips = fs.make_actions(n_clips, skeleton=skeleton, n_dims=n_dims).clips

        def numpy():
            from ..active_joints_peer import joint_energy

            return lambda: joint_energy(clips)

        return Contest(lambda: fs.joint_energy(clips), {"numpy": numpy}, np.allclose)

    @case(f"active joints select_active_joints: {n_clips:,} clips, {skeleton}, {n_dims}D")
    def _():
        clips = fs.make_actions(n_clips, skeleton=skeleton, n_dims=n_dims).clips

        def numpy():
            from ..active_joints_peer import active, joint_energy

            return lambda: active(joint_energy(clips), 0.372)

        def agree(ours, theirs):
            return np.mean(ours == theirs) > 0.9999

        return Contest(lambda: fs.select_active_joints(clips), {"numpy": numpy}, agree)


def _register_windows(n_frames, skeleton, n_dims, window, step):
    @case(f"active joints window_features: {n_frames:,} frames, {skeleton}, window {window}")
    def _():
        clip = fs.make_actions(1, n_frames=n_frames, skeleton=skeleton, n_dims=n_dims).clips[0]

        def libraries():
            from ..active_joints_peer import window_groups

            def describe():
                windows = sliding_window_view(clip, window, axis=0)[::step]
                groups = window_groups(windows, windows.mean(axis=1, keepdims=True))
                flattened = [group.reshape(*group.shape[:2], -1) for group in groups]
                return np.concatenate(flattened, axis=2).reshape(len(windows), -1)

            return describe

        def agree(ours, theirs):  # the phase of a coefficient near zero is anyone's
            return np.isclose(ours, theirs, atol=1e-3).mean() > 0.999

        return Contest(
            lambda: fs.window_features(clip, window, window - step), {"libraries": libraries}, agree
        )


for _shape in [(1, "kinect20", 3), (500, "kinect20", 3), (5_000, "mediapipe33", 2)]:
    _register_energy(*_shape)
for _shape in [(8, "coco17", 2, 4, 1), (40, "kinect20", 3, 8, 1), (9_973, "hand21", 3, 32, 5)]:
    _register_windows(*_shape)
