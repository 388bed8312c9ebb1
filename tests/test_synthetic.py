import numpy as np
import pytest

import fastskel as fs
from fastskel.data.layouts import LAYOUTS


@pytest.mark.parametrize("name", LAYOUTS)
def test_bones_keep_their_length_while_joints_move(name):
    data = fs.make_actions(2, 1, skeleton=name, noise=0)
    parents, children = np.transpose(data.skeleton.bones)
    first, second = (np.linalg.norm(c[:, parents] - c[:, children], axis=2) for c in data.clips)
    assert first.std(axis=0).max() < 1e-4
    assert not np.allclose(first[0], second[0], rtol=0.01)  # another subject
    assert data.clips[0].std(axis=0).max() > 0.01


def test_sizes_and_seed():
    data = fs.make_actions(24, 3, n_frames=(5, 9), n_subjects=4, n_dims=2)
    assert {clip.shape for clip in data.clips} <= {(n, 20, 2) for n in range(5, 10)}
    assert len(set(zip(data.labels, data.subjects, strict=True))) == 12
    np.testing.assert_equal(fs.make_actions(3).clips, fs.make_actions(3).clips)
    assert not np.array_equal(fs.make_actions(1).clips, fs.make_actions(1, random_state=1).clips)
