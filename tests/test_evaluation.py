import json

import numpy as np
import pytest

import fastskel as fs
from fastskel.data.windows import cut_windows, window_length


class Spy:
    """Answers "a", and records the frames it is shown. A frame's value is its serial number."""

    seen = []  # noqa: RUF012

    def get_params(self, deep=True):
        return {}

    def fit(self, clips, labels):
        self.trained = set(np.concatenate(clips)[:, 0, 0].tolist())

    def predict(self, clips):
        Spy.seen.append((self.trained, set(np.concatenate(clips)[:, 0, 0].tolist())))
        return np.full(len(clips), "a")


def numbered(labels, subjects=None, n_frames=1, **more):
    frames = np.arange(len(labels) * n_frames).reshape(-1, n_frames, 1, 1).repeat(2, axis=3)
    return fs.Dataset(frames, list(labels), subjects, **more)


@pytest.fixture(autouse=True)
def nothing_both_trains_and_tests():
    Spy.seen.clear()
    yield
    assert not any(trained & tested for trained, tested in Spy.seen)


def subjects_tested(report):
    return [sorted(set(fold.test.subjects.tolist())) for fold in report.folds]


FOUR = numbered("aab" * 4, np.repeat([1, 2, 3, 6], 3))


@pytest.mark.parametrize(
    ("protocol", "options", "expected"),
    [
        (None, {}, [[2, 6]]),
        ("cross-subject", {"train_subjects": [6, "1"]}, [[2, 3]]),
        ("half-subjects", {}, [[3, 6], [1, 6], [1, 2], [2, 3]]),
        ("leave-one-subject-out", {}, [[1], [2], [3], [6]]),
    ],
)
def test_subject_protocols(protocol, options, expected):
    assert subjects_tested(fs.evaluate(Spy(), FOUR, protocol, **options)) == expected


def test_named_subjects_alternate_in_natural_order():
    assert subjects_tested(fs.evaluate(Spy(), numbered("aaa", ["s10", "s2", "s1"]))) == [["s2"]]


def test_given_splits_are_the_default():
    fs.evaluate(Spy(), numbered("aaa", splits=[[1, 0, 0], [0, 1, 1]]))
    assert [tested for _, tested in Spy.seen] == [{0}, {1, 2}]


def test_k_fold_tests_each_clip_once_in_balanced_folds():
    report = fs.evaluate(Spy(), FOUR, "k-fold", n_folds=4)
    assert sorted(clip for _, tested in Spy.seen for clip in tested) == list(range(12))
    assert all(sorted(fold.truth) == ["a", "a", "b"] for fold in report.folds)
    assert report.shuffled_accuracy is None


def test_without_subjects_the_headline_is_from_blocks_of_file_order():
    report = fs.evaluate(Spy(), numbered("aaaaaabbb"), n_folds=3)
    assert [fold.test.names.tolist() for fold in report.folds] == [
        [f"clip {i}" for i in block] for block in ([0, 1, 6], [2, 3, 7], [4, 5, 8])
    ]
    assert report.shuffled_accuracy == report.majority_baseline == pytest.approx(2 / 3)
    assert "Shuffled" in str(report)


@pytest.mark.parametrize(("protocol", "n_train"), [("test-one", 4), ("test-two", 8)])
def test_random_shares_are_repeated_with_new_draws(protocol, n_train):
    report = fs.evaluate(Spy(), numbered("aab" * 4), protocol)
    assert [len(fold.train_names) for fold in report.folds] == 10 * [n_train]
    assert len({frozenset(trained) for trained, _ in Spy.seen}) > 5


def test_the_reports_figures():
    report = fs.evaluate(Spy(), numbered("aabaac", [1, 2, 2, 3, 3, 3]), "leave-one-subject-out")
    assert report.accuracy == pytest.approx((1 + 1 / 2 + 2 / 3) / 3)
    assert report.confusion.tolist() == [[4, 0, 0], [1, 0, 0], [1, 0, 0]]
    assert report.per_class == {"a": 1, "b": 0, "c": 0}
    assert report.per_subject == pytest.approx({1: 1, 2: 1 / 2, 3: 2 / 3})
    assert report.notes[0].endswith("always wrong there: b, c")
    assert json.loads(json.dumps(report.as_dict()))["accuracy"] == report.accuracy


def test_subsets_are_evaluated_alone_and_averaged():
    report = fs.evaluate(Spy(), FOUR, subsets={"first": ["a"], "both": ["a", "b"]})
    assert report.subsets == pytest.approx({"first": 1, "both": 2 / 3})
    assert report.accuracy == report.majority_baseline == pytest.approx(5 / 6)


@pytest.mark.parametrize("as_numbers", [False, True])
def test_a_rejected_clip_counts_as_wrong(as_numbers, actions):
    data = actions.replace(labels=np.arange(80) % 4) if as_numbers else actions
    report = fs.evaluate(fs.ActionRecognizer(min_confidence=1), data)
    assert report.classes[-1] == "unknown"
    assert 20 < report.confusion[:, -1].sum() == round(40 * (1 - report.accuracy))
    assert "unknown (" in str(report)


def test_a_list_of_clips_to_keep(tmp_path):
    (tmp_path / "keep.txt").write_bytes(b"\xef\xbb\xbfclip 0\r\n\r\nCLIP 3 \r\nclip 99\r\n")
    report = fs.evaluate(Spy(), FOUR, keep=tmp_path / "keep.txt")
    assert Spy.seen == [({0}, {3})]
    assert "clip 99" in report.notes[1]


def test_one_long_recording_a_class_is_split_in_time():
    report = fs.evaluate(Spy(), numbered("ab", n_frames=300))
    assert report.folds[1].test.names.tolist() == [
        f"clip {i}[{start}:{start + 30}]" for i in (0, 1) for start in (60, 90)
    ]
    assert "windows of 30 frames" in report.notes[0]


@pytest.mark.parametrize("n_runs", [2, 5])
def test_rows_are_tested_by_whole_runs(n_runs):
    fs.evaluate(Spy(), numbered("ab" * n_runs, n_frames=7), window_frames=1)
    assert all(len({frame // 7 for frame in tested}) * 7 == len(tested) for _, tested in Spy.seen)


@pytest.mark.parametrize(
    ("labels", "n_frames", "expected"),
    [
        ("abc", 600, 30),
        ("abc", 150, 30),
        ("abc", 120, None),
        ("aabb", 90, None),
        ("ab" * 9, 600, None),
    ],
)
def test_only_long_and_few_recordings_are_cut(labels, n_frames, expected):
    assert window_length(numbered(labels, n_frames=n_frames)) == expected


def test_windows_cover_every_tracked_frame():
    data = numbered("a", n_frames=13)
    data.clips[0][4:8] = np.nan
    assert cut_windows(data, 4).names.tolist() == ["clip 0[0:4]", "clip 0[8:12]", "clip 0[9:13]"]


def test_a_detector_is_not_tested_on_windows_of_its_training_recordings(actions):
    with pytest.raises(ValueError, match="windows of one recording"):
        fs.evaluate(fs.ActionDetector(), cut_windows(actions, 10, 2), "k-fold")


def test_the_model_is_copied_and_seeded(actions):
    model = fs.Mean3DJClassifier(n_estimators=3)
    first, again = (fs.evaluate(model, actions, repeats=2).folds for _ in range(2))
    np.testing.assert_array_equal(first[1].probability, again[1].probability)
    assert not np.array_equal(first[0].probability, first[1].probability)
    assert model.random_state is None
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FOUR, {"protocol": "loso"}, "protocol must be one of"),
        (FOUR, {"train_subjects": [4]}, "no subject 4"),
        (FOUR, {"train_subjects": [1, 2, 3, 6]}, "no clip to test"),
        (FOUR, {"protocol": "k-fold", "train_subjects": [1]}, "goes with cross-subject"),
        (FOUR, {"subsets": "AS1"}, "which the data lack"),
        (FOUR, {"subsets": "AS4"}, "AS1, AS2, AS3"),
        (FOUR, {"keep": ["nobody"]}, "names no clip"),
        (FOUR, {"protocol": "given-splits"}, "no splits"),
        (numbered("ab"), {"protocol": "half-subjects"}, "two or more subjects"),
        (cut_windows(numbered("ab", n_frames=9), 4, 1), {}, "windows of one recording"),
        (fs.Dataset(FOUR.clips), {}, "labels"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        fs.evaluate(Spy(), data, **options)


@pytest.mark.parametrize(
    "name", ["ActionRecognizer", "Mean3DJClassifier", "ActiveJointsClassifier"]
)
def test_a_model_of_windows_averages_over_a_longer_clip(name, actions):
    model = getattr(fs, name)().fit(cut_windows(actions, 10))
    clip = np.concatenate(actions.clips[:4])[:44]
    clip[10:20] = np.nan
    windows = [clip[:10], clip[10:30], clip[30:]]  # a gap and a short rest join their neighbours
    for method in (model.predict_proba, model.confidence):
        np.testing.assert_allclose(method([clip])[0], method(windows).mean(axis=0), atol=1e-6)
