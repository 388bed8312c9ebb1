import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastskel as fs


def moving(*speeds):
    """A clip whose joints go in straight lines."""
    return np.arange(5.0)[:, None, None] * np.array(speeds)[:, None] * [0.6, 0.8]


@given(st.integers(1, 300), st.integers(1, 22), st.integers(2, 3), st.sampled_from([0, 0.02, 0.6]))
def test_energy_follows_its_formula(n_frames, n_joints, n_dims, missing):
    rng = np.random.default_rng(n_frames)
    clip = rng.normal(size=(n_frames, n_joints, n_dims)).astype(np.float32)
    clip.flat[n_dims:] = np.where(
        rng.random(clip.size - n_dims) < missing, np.nan, clip.flat[n_dims:]
    )
    found = fs.joint_energy([clip[:1], clip])
    assert_allclose(found, [np.zeros(n_joints), naive.joint_energy(clip)], rtol=1e-5)


@pytest.mark.parametrize("alpha", [-0.5, 0, 0.372, 1])
def test_the_threshold_is_mean_minus_alpha_std(actions, alpha):
    def above(energy):
        return energy >= energy.mean(axis=1, keepdims=True) - alpha * energy.std(1, keepdims=True)

    energy = fs.joint_energy(actions.clips)
    assert_array_equal(fs.select_active_joints(actions.clips, alpha), above(energy))
    means = np.array([energy[actions.labels == each].mean(0) for each in np.unique(actions.labels)])
    assert_array_equal(fs.select_active_joints(actions.clips, alpha, actions.labels), above(means))


def test_a_missing_joint_is_inactive_and_leaves_the_others_alone():
    clip = moving(1, 3, 4, np.nan, np.nan)
    assert_array_equal(fs.select_active_joints([clip], 0), [[0, 1, 1, 0, 0]])
    assert_array_equal(fs.select_active_joints([clip, clip[:1]], None), [[1, 1, 1, 0, 0]] * 2)
    assert_array_equal(fs.select_active_joints([clip], None, ["a"]), [[1, 1, 1, 0, 0]])


def test_some_joint_is_always_active():
    assert_array_equal(fs.select_active_joints([moving(1, 3, 2)], -9), [[0, 1, 0]])
    assert fs.select_active_joints([moving(0, 0, 0), moving(1, 1, 1)], 0).all()


def test_bad_alpha():
    with pytest.raises(ValueError, match="alpha"):
        fs.select_active_joints([moving(1)], np.nan)
