import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastskel as fs
from fastskel._core.archive import write_archive
from fastskel._core.estimator import clone
from fastskel._core.memory import aligned_empty
from fastskel._core.vectors import LANES
from fastskel.data.intake import Intake
from fastskel.detection import offline, pace, tracker
from fastskel.detection.metrics import tally
from fastskel.detection.votes import vote_workspace_size
from fastskel.evaluation.detection import evaluate_detector, joined


@pytest.fixture(scope="module")
def clips():
    return fs.make_actions(92, 4, n_frames=(24, 40), noise=0.003)


@pytest.fixture(scope="module")
def detector(clips):
    return fs.ActionDetector().fit(clips[:80])


def with_pauses(data, pause=40):
    parts, spans = [], []
    for clip, label in zip(data.clips, data.labels.tolist(), strict=True):
        start = sum(map(len, parts)) + pause
        spans.append((label, start, start + len(clip)))
        parts += [clip[:1].repeat(pause, 0), clip, clip[-1:].repeat(pause, 0)]
    return np.concatenate(parts), spans


@pytest.fixture(scope="module")
def recording(clips):
    return with_pauses(clips[80:])


def streamed(stream, frames):
    return [each for frame in frames for each in stream.push(frame)] + stream.flush()


def assert_orderly(found, n_frames):
    edges = [0, *(edge for each in found for edge in each[1:3]), n_frames]
    assert edges == sorted(edges)
    assert all(each[1] < each[2] and 0 < each[3] <= 1 for each in found)


def test_detect_and_stream_find_the_actions(detector, recording):
    frames, truth = recording
    for found in (detector.detect(frames), streamed(detector.stream(), frames)):
        assert_orderly(found, len(frames))
        assert tally(found, truth, len(frames)).f1 > 0.8
    assert detector.score([frames], [truth]) > 0.8


def test_learns_from_recordings_with_spans(clips, recording):
    frames, spans = with_pauses(clips[:40], 15)
    numbered = [(int(label[-1]), start, stop) for label, start, stop in spans]
    model = fs.ActionDetector("kinect20").fit([frames, frames[:15]], [numbered, []])
    truth = [(int(label[-1]), start, stop) for label, start, stop in recording[1]]
    assert model.score([recording[0]], [truth]) > 0.7
    assert type(model.detect(recording[0])[0].label) is int


def test_current_shows_an_action_before_it_is_reported(detector, recording):
    stream, shown, reported = detector.stream(), [], []
    for frame in recording[0]:
        reported += [(each, shown[-1]) for each in stream.push(frame)]
        shown.append(stream.current)
    assert shown[30] is None and shown[-1] is None and len(reported) >= 10
    assert all(before.label == each.label for each, before in reported)


@pytest.mark.parametrize("noise", [0, 0.01, 0.03])
def test_standing_still_raises_nothing(detector, clips, noise):
    rng = np.random.default_rng(0)
    for clip in clips.clips[:8]:
        frames = clip[len(clip) // 2] + rng.normal(0, noise, (100, 20, 3))
        assert detector.detect(frames) == streamed(detector.stream(), frames) == []


def test_an_action_that_goes_on_is_one_action(clips):
    def repeated(clip, n_frames):
        return np.resize(np.concatenate([clip, clip[::-1]]), (n_frames, 20, 3))

    model = fs.ActionDetector().fit([repeated(c, 400) for c in clips.clips[:3]], list("abc"))
    frames, stream = repeated(clips.clips[1], 2000), model.stream()
    assert not any(map(stream.push, frames[:60])) and stream.current.label == "b"
    for found in (model.detect(frames), streamed(stream, frames[60:])):
        assert [each.label for each in found] == ["b"] and found[0].stop - found[0].start > 1950


def test_spans_far_longer_than_an_action_outlast_a_lull():
    wandering = np.random.default_rng(0).normal(size=(2, 200, 20, 3)).cumsum(1)
    model = fs.ActionDetector(action_frames=20).fit(wandering, ["a", "b"])
    assert model.voter_.pauses.tolist() == [20, 20]


def test_pace_has_a_fixed_length_and_sees_only_the_frames_just_before():
    frames = np.random.default_rng(0).standard_normal((200, 20, 3), np.float32).cumsum(0)
    window = np.array([[150, 180]])
    before = pace.paces(frames, window, 50, 1.0)
    frames[: 150 - pace.half(30)] = frames[180:] = np.nan
    assert (pace.paces(frames, window, 50, 1.0) == before).all()
    frames[:150] = np.nan
    assert (pace.paces(frames, window, 50, 1.0) != before).any()
    odd = np.array([[0, 1], [0, 200], [10, 40], [170, 190], [199, 200]])
    squares = (pace.paces(frames, odd, 50, 1.0) ** 2).sum(1)
    np.testing.assert_allclose(squares, pace.PACE_SQUARED_LENGTH, rtol=1e-5)


def test_a_stream_casts_the_votes_of_the_whole_recording(detector, recording):
    frames, model = recording[0].copy(), detector._streaming().model
    frames[300:400] = np.nan
    voter, stream = model.voter, detector.stream()
    windows = offline._place_windows(voter, offline.tracked_frames(frames), voter.hop)
    votes = np.zeros((len(windows), 4))
    offline._cast_votes(voter, frames, windows, votes, aligned_empty(vote_workspace_size(voter)))
    latest, cast = stream._state[LANES:].view(np.float64)[:4], []  # it follows the clock
    for frame in frames:
        stream.push(frame)
        cast.append(latest[3])
    assert votes[:, 3].max() > 0.4
    np.testing.assert_allclose(np.array(cast)[windows[:, 1] - 1], votes[:, 3], atol=1e-5)


def test_survives_missing_frames_and_joints(detector, recording):
    frames, rng = recording[0].copy(), np.random.default_rng(0)
    frames[::3] = frames[rng.random(frames.shape[:2]) < 0.1] = np.nan
    for found in (detector.detect(frames), streamed(detector.stream(), frames)):
        assert tally(found, recording[1], len(frames)).f1 > 0.7
    assert detector.detect(frames * np.nan) == detector.detect(frames[:0]) == []


def test_leaving_ends_the_action(detector, clips):
    clip, stream = clips.clips[0], detector.stream()
    found = [each for frame in [*clip, *[None] * 100] for each in stream.push(frame)]
    assert len(found) == 1 and found[0].stop <= len(clip) and stream.current is None
    assert streamed(stream, clip)[0].start >= len(clip) + 100
    both = detector.detect(np.concatenate([clip, np.full((100, 20, 3), np.nan), clip]))
    assert len(both) == 2 and both[0].stop <= len(clip) <= both[1].start - 100


def test_streams_are_independent_and_ignore_stale_memory(detector, recording):
    frames, streams = recording[0], [detector.stream() for _ in range(4)]
    live = detector._streaming()
    streams[0]._state.fill(np.nan)
    live.reset(live.model, streams[0]._state)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(streamed, streams, [frames] * 4))
    assert results == [streamed(detector.stream(), frames)] * 4


def test_frame_numbers_stay_exact_after_years(detector, recording):
    late, offset = detector.stream(), 10**11 + 1
    late._state.view(np.int64)[0] = offset
    late.flush()
    moved = [(s.label, s.start - offset, s.stop - offset) for s in streamed(late, recording[0])]
    assert moved == [each[:3] for each in streamed(detector.stream(), recording[0])]


def test_a_refused_frame_changes_nothing(detector, recording):
    frames, stream = recording[0][:200], detector.stream()
    for bad, message in ((np.full((20, 3), np.inf), "joint 0"), (np.zeros((19, 3)), "shape")):
        with pytest.raises(ValueError, match=message):
            stream.push(bad)
    assert streamed(stream, frames.astype(float)) == streamed(detector.stream(), frames)


def test_honours_the_intake_and_joint_names(clips, recording):
    intake = Intake.choose(clips.skeleton, 3, dims=2)
    model = fs.ActionDetector().fit(
        clips.replace(clips=intake.apply_to_each(clips.clips), intake=intake)
    )
    frames = recording[0]
    assert model.detect(frames) == model.detect(frames[..., :2]) != []
    assert streamed(model.stream(), frames) == streamed(model.stream(), frames[..., :2])
    backwards = fs.Dataset([frames[:, ::-1]], skeleton=fs.Skeleton(clips.skeleton.joints[::-1]))
    assert model.detect(backwards) == model.detect(frames)


def test_saving_pickling_cloning_and_threads(detector, clips, recording, tmp_path):
    detector.save(tmp_path / "model.fsk")
    for model in (
        fs.load_model(tmp_path / "model.fsk"),
        pickle.loads(pickle.dumps(detector)),
        clone(detector).set_params(n_jobs=1).fit(clips[:80]),
    ):
        assert model.detect(recording[0]) == detector.detect(recording[0])
        assert streamed(model.stream(), recording[0]) == streamed(detector.stream(), recording[0])


@pytest.mark.parametrize(
    "damage",
    [
        {"longest": 3},
        {"longest": 10**9},
        {"hop": 0},
        {"lengths": np.zeros(0, np.int32)},
        {"weights": np.zeros((6, 16), np.float32)},
        {"least_motion": np.zeros(9, np.float32)},
    ],
)
def test_damaged_models_are_refused(detector, tmp_path, damage):
    broken = copy.copy(detector)
    broken.voter_ = detector.voter_._replace(**damage)
    write_archive(tmp_path / "model.fsk", broken.as_dict())
    with pytest.raises(ValueError, match="damaged"):
        fs.load_model(tmp_path / "model.fsk")


@pytest.mark.parametrize(
    "y", [None, ["a", "b"], [[]], [[("a", 5, 5)]], [[("a", 0, 999)]], [[("a", 0.5, 9)]], [[3]]]
)
def test_bad_spans_are_refused(clips, y):
    with pytest.raises(ValueError, match=r"label"):
        fs.ActionDetector().fit(clips.clips[:1], y)


@given(
    st.lists(st.tuples(st.integers(0, 2), st.floats(0.6, 60), st.floats(0, 1), st.floats(0, 2))),
    st.integers(0, 30),
)
def test_any_votes_give_orderly_actions(cast, wait):
    stops = 100 + 2 * np.arange(len(cast))
    votes = [(c, t - 9 * lag - n, t - 9 * lag, s) for (c, n, lag, s), t in zip(cast, stops)]  # noqa: B905
    events = np.zeros((len(cast) + tracker.MAX_EVENTS, 4))
    n_events = offline._track(
        tracker.Rules(0.4, 2, wait, 60, np.array([0, 0, 9], np.float32)),
        np.reshape(votes, (-1, 4)).astype(float),
        np.stack([stops, stops], 1),
        np.zeros(tracker.TABLE_SHAPE),
        events,
    )
    assert_orderly(events[:n_events].tolist(), 100 + 2 * len(cast))
    assert bool(n_events) == any(score >= 0.4 for *_, score in cast)


def test_a_cyclic_action_goes_on_through_weaker_votes():
    stops = 40 + 2 * np.arange(500)
    votes = np.array([(0, stop - 30, stop, 0.7 if stop % 100 else 1) for stop in stops], float)
    rules = tracker.Rules(0.4, 2, 4, 60, np.array([10], np.float32))
    windows, events = np.stack([stops, stops], 1), np.zeros((600, 4))
    assert offline._track(rules, votes, windows, np.zeros(tracker.TABLE_SHAPE), events) == 1


def test_tally_by_hand():
    truth = [("a", 0, 10), ("b", 20, 30), ("a", 40, 50)]
    found = [("a", 0, 5), ("a", 5, 10), ("a", 20, 30), ("a", 46, 50)]
    counts = tally(found, truth, 100, [13, 14, 33, 53])
    assert (counts.f1, counts.false_alarms, counts.delays) == (2 / 7, 3, (3,))
    assert counts.frame_accuracy == 0.84 and (counts + counts).f1 == 2 / 7


def test_evaluation_joins_trimmed_clips_and_splits_one_recording(clips):
    report = evaluate_detector(fs.ActionDetector(), clips[:40])
    assert report.detect.true.total() == 20 and report.as_dict()["stream"]["f1"] > 0.5
    assert "False alarms" in str(report) and "joined" in str(report)
    report = evaluate_detector(fs.ActionDetector(), joined(clips[:24]), n_folds=2)
    assert report.n_folds == 2 and report.stream.true.total() == 24


def test_evaluation_seeds_a_detector_that_has_no_seed(clips):
    unseeded, seeded = (
        fs.evaluate(fs.ActionDetector(random_state=seed), clips[:24], random_state=5)
        for seed in (None, 5)
    )
    assert (unseeded.detect, unseeded.stream) == (seeded.detect, seeded.stream)


def test_utkinect(real_data):
    report = evaluate_detector(fs.ActionDetector(), real_data("utkinect", cut=False))
    assert report.detect.f1 >= 0.8 and report.stream.f1 >= 0.72
    assert report.stream.median_delay <= 10


@pytest.mark.parametrize(("n_frames", "n_joints"), [(1, 20), (2, 1), (700, 3)])
def test_one_odd_clip_is_enough_to_fit(n_frames, n_joints):
    clip = np.random.default_rng(0).normal(size=(n_frames, n_joints, 2)).cumsum(0)
    model = fs.ActionDetector().fit([clip], ["only"])
    assert_orderly(model.detect(clip), n_frames)
    assert_orderly(streamed(model.stream(), clip), n_frames)
