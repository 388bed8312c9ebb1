import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastskel as fs
from fastskel.recognizers import mean3dj as recognizer


@st.composite
def batches(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    pose = draw(st.integers(1, 12)), draw(st.sampled_from([2, 3]))
    missing = draw(st.sampled_from([0, 0, 0.1, 0.4]))
    clips = [
        rng.normal(size=(n, *pose))
        for n in draw(st.lists(st.integers(1, 40), min_size=1, max_size=3))
    ]
    for clip in clips:
        clip[rng.random(clip.shape) < missing] = np.nan
        clip[rng.random(len(clip)) < missing] = np.nan
        clip[:, rng.random(pose[0]) < missing] = np.nan
        clip[rng.integers(len(clip)), 0] = 1
    return clips


@given(batches(), st.integers(1, 15))
def test_descriptor_matches_the_papers_equations(clips, n_frames):
    expected = [naive.mean3dj(clip, n_frames) for clip in clips]
    np.testing.assert_allclose(fs.mean3dj(clips, n_frames), expected, atol=1e-5)


def test_any_layout_gives_the_same_1770_values_and_is_left_alone():
    clips = np.random.default_rng(0).integers(100, size=(300, 25, 20, 3)).astype(np.float32)
    clips[0, 3, 2] = np.nan
    before, expected = clips.copy(), fs.mean3dj(clips, n_jobs=1)
    assert expected.shape == (300, 1770)
    for same in (
        list(clips),
        clips.astype(float),
        np.asfortranarray(clips),
        np.ma.masked_invalid(clips),
    ):
        np.testing.assert_array_equal(fs.mean3dj(same), expected)
    np.testing.assert_array_equal(fs.mean3dj(clips[:2].tolist()), expected[:2])
    np.testing.assert_array_equal(clips, before)


def with_value(value):
    clip = np.zeros((5, 4, 3))
    clip[3, 2, 1] = value
    return [np.zeros((2, 4, 3)), clip]


@pytest.mark.parametrize(
    ("clips", "message"),
    [
        ([], "no clips"),
        (np.zeros((0, 5, 4, 3)), "no clips"),
        (None, "list of arrays"),
        (np.zeros((5, 4, 3)), r"as \[clip\]"),
        ([np.zeros((5, 4, 4))], "2 or 3"),
        ([np.zeros((5, 4, 3)), np.zeros((0, 4, 3))], "clip 1 .* at least one frame"),
        ([np.zeros((5, 4, 3)), np.zeros((5, 5, 3))], "clip 1 .* same skeleton"),
        ([[[[0, 0], [0]]]], "regular array"),
        ([np.full((5, 4, 3), "x")], "real numbers"),
        ([np.full((5, 4, 3), np.nan)], "clip 0 has no tracked frame"),
        (with_value(np.inf), "clip 1, frame 3, joint 2 is infinite"),
        (with_value(-1e300), "clip 1, frame 3, joint 2 is infinite"),
        ([np.zeros((1, 1001, 2))], "at most 1000 joints"),
    ],
)
def test_bad_clips_are_refused(clips, message):
    with pytest.raises(ValueError, match=message):
        fs.mean3dj(clips)


def test_the_classifier_is_a_forest_on_the_descriptor(actions, monkeypatch):
    model = fs.Mean3DJClassifier(5, 20, random_state=0).fit(actions.clips, actions.labels)
    descriptors = fs.mean3dj(actions.clips, 5)
    forest = fs.RandomForestClassifier(20, 25, random_state=0).fit(descriptors, actions.labels)
    np.testing.assert_array_equal(
        model.predict_proba(actions.clips), forest.predict_proba(descriptors)
    )
    monkeypatch.setattr(recognizer, "_VALUES_PER_PASS", 7 * 1770)
    np.testing.assert_array_equal(
        model.predict_proba(actions.clips), forest.predict_proba(descriptors)
    )


def test_the_joint_that_tells_classes_apart_is_the_most_important():
    clips, labels = np.random.default_rng(0).normal(0, 0.1, (60, 12, 6, 3)), np.arange(60) % 2
    clips[:, :, 4] += labels[:, None, None]
    importances = fs.Mean3DJClassifier(random_state=0).fit(clips, labels).joint_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[4] == pytest.approx(0.5, abs=0.02)


def test_a_failed_fit_leaves_the_model_as_it_was(actions):
    model = fs.Mean3DJClassifier(n_estimators=5).fit(actions)
    before = model.predict_proba(actions)
    with pytest.raises(ValueError, match="max_depth"):
        model.set_params(max_depth=-1).fit([np.zeros((3, 2, 2))], ["other"])
    np.testing.assert_array_equal(model.predict_proba(actions), before)
    with pytest.raises(ValueError, match="19 joints in 3D, but the model learned from 20"):
        model.predict([actions.clips[0][:, 1:]])


def test_accuracy_on_action3d(real_data):
    model = fs.Mean3DJClassifier()
    report = fs.evaluate(model, real_data("msr-action3d"), subsets="AS1,AS2,AS3", repeats=2)
    assert 0.715 < report.accuracy < 0.8


def test_accuracy_on_daily_activity(real_data):
    report = fs.evaluate(fs.Mean3DJClassifier(), real_data("msr-daily"), "leave-one-subject-out")
    assert report.accuracy > 0.655
