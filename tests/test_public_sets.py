"""Reading the public data sets, and real files of each format."""

import numpy as np
import pytest
from reading import assert_clips, load

from fastskel.formats.writing import write


@pytest.mark.parametrize(
    ("name", "skeleton", "n_clips", "n_classes", "n_subjects"),
    [
        ("msr-action3d", "kinect20", 566, 20, 10),
        ("msr-daily", "kinect20", 320, 16, 10),
        ("kard", "openni15", 540, 18, 10),
        ("utkinect", "kinect20", 199, 10, 10),
        ("jhmdb14.npz", "jhmdb15", 609, 14, 0),
        ("formats/openpose", "body25", 2, 0, 0),
        ("formats/alphapose", "coco17", 17, 0, 0),
        ("formats/mediapipe-csv/one-file-per-class", "mediapipe33", 3, 3, 0),
        ("formats/mediapipe-csv/label-column", "custom", 10, 2, 0),
        ("formats/mediapipe-npy", "holistic543", 9, 3, 0),
        ("formats/mediapipe-json", "mediapipe33", 4, 2, 0),
        ("formats/deeplabcut", "custom", 1, 0, 0),
        ("formats/bvh", "bvh", 1, 0, 0),
    ],
)
def test_read_without_options(real_data, tmp_path, name, skeleton, n_clips, n_classes, n_subjects):
    data = real_data(name)
    counts = [0 if each is None else len(set(each)) for each in (data.labels, data.subjects)]
    assert (data.skeleton.name, len(data), *counts) == (skeleton, n_clips, n_classes, n_subjects)
    for path in (tmp_path / "a.npz", tmp_path / "a.csv"):
        write(data[:2], path)
        assert_clips(load(path), *data.clips[:2])
        assert load(path).skeleton == data.skeleton


@pytest.mark.parametrize("name", ["msr-action3d", "msr-daily", "kard", "utkinect"])
def test_heads_are_above_hips_above_knees(real_data, name):
    data = real_data(name)
    heights = np.nanmedian(np.concatenate(data.clips)[..., 1], axis=0)
    parts = ["head", "left_shoulder", "right_hip", "left_knee", "right_foot"]
    assert np.all(np.diff(heights[list(data.skeleton.select(parts))]) < 0)


@pytest.mark.parametrize(
    ("other", "name", "metres"),
    [("msr-action3d-screen", "msr-action3d", 0.02), ("msr-daily-original", "msr-daily", 0.001)],
)
def test_two_releases_of_a_set_agree(real_data, other, name, metres):
    ours, theirs = real_data(f"formats/{other}")[0], real_data(name)[0]
    assert (ours.names, ours.labels, ours.format) == (theirs.names, theirs.labels, name)
    np.testing.assert_allclose(ours.clips[0], theirs.clips[0], atol=metres)


def test_utkinect_spans_are_mended(real_data):
    whole = real_data("utkinect", cut=False)
    assert (len(whole), sum(map(len, whole.segments)), len(whole.notes)) == (20, 199, 4)
    for segments in whole.segments:
        assert np.all(np.diff([end for _, *ends in segments for end in ends]) >= 0)


def test_jhmdb_brings_its_splits(real_data):
    assert real_data("jhmdb14.npz").splits.sum(1).tolist() == [176, 176, 175]


def test_the_one_who_falls_is_followed(real_data):
    """Bystanders pass high in the picture. Two of the stretches show nobody else."""
    clips = real_data("formats/alphapose").clips
    heights = [np.nanmean(clip[~np.isnan(clip).all((1, 2)), :, 1], axis=1) for clip in clips]
    falls = [each for each in heights if len(each) > 25]
    assert len(falls) == 15
    assert all(280 < each[0] < 330 and each.min() > 270 and each[-1] > 400 for each in falls)
