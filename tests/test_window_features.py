import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastskel as fs


def random_clip(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@given(st.integers(2, 17), st.integers(0, 16), st.integers(0, 70), st.integers(2, 3))
def test_every_group_follows_its_formula(window, overlap, extra, n_dims):
    overlap, clip = min(overlap, window - 1), random_clip(window + extra, 2, n_dims)
    wanted = naive.window_features(clip, window, window - overlap, [0, 1])
    assert_allclose(fs.window_features(clip, window, overlap), wanted, atol=2e-4)


@pytest.mark.parametrize(("name", "torso"), [("kinect20", [1]), ("coco17", [5, 6, 11, 12])])
def test_the_skeleton_names_the_torso(name, torso):
    clip = random_clip(9, len(fs.Skeleton.named(name)), 3)
    found = fs.window_features(clip, skeleton=name)
    assert found.shape == (2, 114 * clip.shape[1])
    assert_allclose(found, naive.window_features(clip, 8, 1, torso), atol=2e-4)


def test_inactive_and_unseen_joints_are_zero():
    clip = random_clip(40, 4, 3)
    clip[:, 2, 1] = np.nan
    found = fs.window_features(clip, active=[True, False, True, True]).reshape(33, 4, 114)
    assert not found[:, 1:3].any()
    assert_array_equal(found[:, 3], fs.window_features(clip[:, [0, 1, 3]])[:, -114:])


def test_gaps_are_bridged():
    clip = np.arange(12.0)[:, None, None] * random_clip(1, 3, 2).round(0)
    broken = clip.copy()
    broken[3:6, 1] = np.nan
    assert_allclose(fs.window_features(broken, 4), fs.window_features(clip, 4), atol=1e-5)


def test_a_short_clip_holds_its_last_pose():
    clip = random_clip(3, 2, 3)
    assert_array_equal(fs.window_features(clip, 5), fs.window_features(clip[[0, 1, 2, 2, 2]], 5))


def test_a_still_joint_far_away_has_no_phase():
    found = fs.window_features(np.full((8, 1, 3), 1234.567))[0]
    assert not found[63:78].any() and not found[102:].any()


def test_threads_change_nothing():
    clip = random_clip(900, 20, 3)
    found = fs.window_features(clip, n_jobs=3)
    assert_array_equal(found, fs.window_features(clip, n_jobs=1))
    assert_array_equal(found[-1:], fs.window_features(clip[-8:]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 4, "overlap": 4}, r"overlap \(4\) must be less than window"),
        ({"window": 1}, "window"),
        ({"overlap": -1}, "overlap"),
        ({"active": [0, 1]}, "2 booleans"),
        ({"skeleton": "kinect20"}, "2 joints"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fs.window_features(random_clip(9, 2, 3), **options)
