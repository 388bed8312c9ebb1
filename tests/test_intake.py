"""Choices made while reading travel with a model, and are applied exactly once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastskel as fs
from fastskel._core.archive import reading_archive
from fastskel.data.intake import Intake
from fastskel.recognizers.base import ClipClassifier

POSE = fs.Skeleton.named("mediapipe33")


class Witness(ClipClassifier):
    """Remembers the frames that reach it."""

    def __init__(self, skeleton=None):
        self.skeleton = skeleton

    def _fit(self, batch, codes):
        self.seen = batch.frames

    def _classify(self, batch):
        self.seen = batch.frames
        return np.eye(len(self.classes_))[np.arange(batch.n_clips) % len(self.classes_)], np.ones(
            batch.n_clips
        )


def seen_by(model, clips):
    model.predict(clips)
    return model.seen


@pytest.fixture
def raw():
    clips = np.random.default_rng(0).random((4, 6, 33, 3), np.float32)
    return fs.Dataset(clips, list("abab"), skeleton=POSE)


def taken(raw, **choices):
    intake = Intake.choose(POSE, 3, **choices)
    clips = intake.apply_to_each(raw.clips)
    return raw.replace(clips=clips, skeleton=POSE.subset(intake.joints), intake=intake, window=6)


@pytest.mark.parametrize(
    ("choices", "formula"),
    [
        ({"image_size": (640, 480)}, lambda frames: frames * (640, 480, 640)),
        ({"dims": 2}, lambda frames: frames[..., :2]),
        ({"joints": "right_wrist,11-12"}, lambda frames: frames[:, [16, 11, 12]]),
        ({"joints": list(range(32, -1, -1))}, lambda frames: frames),
        (
            {"joints": "*_wrist", "dims": 2, "image_size": (640, 480)},
            lambda frames: frames[:, 15:17, :2] * (640, 480),
        ),
    ],
)
def test_choices_are_applied_once_whatever_is_passed(raw, choices, formula, tmp_path):
    data = taken(raw, **choices)
    Witness().fit(data).save(tmp_path / "model.fsk")
    with reading_archive(tmp_path / "model.fsk") as saved:
        model = Witness.from_saved(saved)
    assert (model.window_, model.intake_, model.skeleton_) == (6, data.intake, data.skeleton)
    for given in (raw, raw.clips, np.array(raw.clips), data, data.clips):
        assert_allclose(seen_by(model, given), formula(np.concatenate(raw.clips)), rtol=1e-6)


def test_a_fourth_value_is_visibility(raw):
    model = Witness().fit(taken(raw, min_visibility=0.7))
    rated = np.full((1, 2, 33, 4), 0.7)
    rated[0, 1, 5, 3], rated[0, 1, 6, 3] = 0.69, 0
    assert np.argwhere(np.isnan(seen_by(model, rated))).tolist() == [[1, 5, i] for i in range(3)]
    with pytest.raises(ValueError, match="like=model"):
        model.predict(taken(raw, min_visibility=0.5))


def test_another_skeleton_goes_by_name_or_is_refused(raw):
    model = Witness().fit(taken(raw, joints="right_knee,nose", dims=2, image_size=(640, 480)))
    pixels = np.random.default_rng(1).uniform(50, 400, (1, 3, 25, 2)).astype(np.float32)
    body25 = fs.Dataset(pixels, skeleton="body25")
    assert_array_equal(seen_by(model, body25), pixels[0][:, [10, 0]])
    with pytest.raises(ValueError, match="kinect20 lacks nose"):
        model.predict(fs.make_actions(2))
    with pytest.raises(ValueError, match="25 joints in 2D"):
        model.predict(pixels)


def test_skeletons_of_equal_size_are_not_confused():
    model = Witness().fit(fs.make_actions(4, skeleton="kinect25"))
    with pytest.raises(ValueError, match="body25 lacks"):
        model.predict(fs.make_actions(2, skeleton="body25"))
    with pytest.raises(ValueError, match="skeleton is kinect25"):
        Witness("kinect25").fit(fs.make_actions(2, skeleton="body25"))


def test_a_dataset_brings_labels_and_a_later_fit_forgets_its_choices(raw):
    data = taken(raw, joints="0-4")
    model = Witness("mediapipe33").fit(data)
    assert (model.score(data), len(model.skeleton_)) == (1, 5)
    model.fit(raw.clips, raw.labels)
    assert (model.intake_, model.window_) == (None, None)


@pytest.mark.parametrize(
    "damage",
    [{"joints": [0, 33]}, {"joints": [0]}, {"scale": [1, 0, 1]}, {"source": "body.json"}],
)
def test_a_damaged_intake_is_refused(raw, damage, tmp_path):
    model = Witness().fit(taken(raw, joints="0-1"))
    model.intake_ = model.intake_.as_dict() | damage
    model.save(tmp_path / "model.fsk")
    with pytest.raises(ValueError, match="damaged"), reading_archive(tmp_path / "model.fsk") as s:
        Witness.from_saved(s)


@pytest.mark.parametrize(
    "choices",
    [{"dims": 4}, {"image_size": (16, 9)}, {"image_size": 640}, {"joints": "33"}, {"joints": []}],
)
def test_bad_choices_are_refused(choices):
    with pytest.raises(ValueError, match=next(iter(choices))):
        Intake.choose(POSE, 3, **choices)
