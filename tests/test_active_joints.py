import pickle

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastskel as fs
from fastskel._core.archive import write_archive
from fastskel.learners.hmm_training import left_to_right
from fastskel.recognizers import active_joints_inference as inference
from fastskel.recognizers import active_joints_training as training
from fastskel.recognizers.active_joints_space import encode_clips

pytestmark = pytest.mark.filterwarnings("error")


def fitted(data, **options):
    return fs.ActiveJointsClassifier(**{"random_state": 0} | options).fit(data)


@pytest.fixture(scope="module")
def model(actions):
    return fitted(actions[actions.subjects % 2 == 1])


@pytest.fixture(scope="module")
def unseen(actions):
    return actions[actions.subjects % 2 == 0]


def test_it_learns_and_names_each_class_s_joints(model, actions, unseen):
    assert model.score(unseen) > 0.9
    assert_allclose(model.predict_proba(unseen).sum(axis=1), 1, rtol=1e-5)
    taught = actions[actions.subjects % 2 == 1]
    wanted = fs.select_active_joints(taught.clips, 0.372, taught.labels)
    assert_array_equal(model.active_joints_, wanted)


@pytest.mark.parametrize("n_frames", [3, 16, 40])
def test_probabilities_follow_the_textbook_forward_pass(n_frames):
    data = fs.make_actions(33, 11, n_frames=40)
    model, clip = fitted(data, min_similarity=0), data.clips[0][:n_frames]
    state = model.as_dict()["state"]
    points, _ = encode_clips(model._model.encoder, model._pack([clip]), np.arange(1), 1)
    symbols = np.linalg.norm(points[:, None] - state["centres"], axis=2).argmin(axis=1)
    shortfall = np.maximum(min(n_frames, model.n_states_) - 1 - np.arange(model.n_states_), 0)
    scores = []
    for staying, emissions in zip(state["staying"], state["emissions"], strict=True):
        score, posteriors, _ = naive.log_forward_backward(
            *left_to_right(staying), emissions, symbols
        )
        scores.append(score + np.log(posteriors[-1] @ np.exp(-inference.END_PENALTY * shortfall)))
    odds = np.exp(inference.SHARPNESS * np.array(scores) / n_frames)
    assert_allclose(model.predict_proba([clip])[0], odds / odds.sum(), rtol=1e-4)


@pytest.mark.parametrize("share", [0.8, 1])
def test_the_gate_rules_out_classes_unless_it_would_rule_out_all(actions, share):
    model = fitted(actions, min_similarity=share)
    clips = fs.make_actions(60, 30, random_state=5).clips
    shared = fs.select_active_joints(clips).astype(int) @ model.active_joints_.T
    passes = shared / model.active_joints_.sum(axis=1) >= share
    assert 0 < passes.any(axis=1).mean() < 1
    assert_array_equal(model.predict_proba(clips) > 0, passes | ~passes.any(axis=1)[:, None])


def test_place_and_units_do_not_matter(model, unseen):
    moved = [1000 * (clip + np.array([2, -1, 5])) for clip in unseen.clips]
    differences = np.abs(model.predict_proba(moved) - model.predict_proba(unseen)).max(axis=1)
    assert np.mean(differences < 1e-4) > 0.9


@pytest.mark.parametrize("lost", [[1], [12, 13, 14, 15], np.s_[:4]])
def test_missing_joints_and_frames(model, unseen, lost):
    clips, rng = [clip.copy() for clip in unseen.clips], np.random.default_rng(0)
    for clip in clips:
        clip[:, lost] = clip[2] = clip[rng.random(clip.shape[:2]) < 0.1] = np.nan
    assert model.score(clips, unseen.labels) > 0.8


def test_an_untaught_action_gets_less_confidence():
    data = fs.make_actions(120, 6)
    is_taught, is_test = data.labels < "action 5", data.subjects > 6
    confidence = fitted(data[is_taught & ~is_test]).confidence(data)
    assert np.median(confidence[is_taught & is_test]) > confidence[~is_taught].max() >= 0


@pytest.mark.parametrize(("name", "n_dims"), [("coco17", 2), ("hand21", 3), ("holistic543", 2)])
@pytest.mark.parametrize("is_named", [True, False])
def test_defaults_on_a_small_set(name, n_dims, is_named):
    data = fs.make_actions(18, 3, n_frames=(10, 20), skeleton=name, n_dims=n_dims, noise=0.001)
    model = fs.ActiveJointsClassifier(name if is_named else None, random_state=0)
    assert model.fit(data.clips[:9], data.labels[:9]).score(data.clips[9:], data.labels[9:]) > 0.85


def test_a_lone_point():
    turns = np.linspace(0, 6, 30)[:, None, None]
    circle = np.concatenate([np.cos(turns), np.sin(turns)], axis=2)
    model = fs.ActiveJointsClassifier(random_state=0).fit([circle, circle[::-1]], ["ccw", "cw"])
    assert_array_equal(model.predict([9 * circle[::-2], circle[1:] / 9]), ["cw", "ccw"])


ODD_CLIPS = [
    np.zeros((1, 20, 3)),
    np.full((9, 20, 3), 1e12),
    np.random.default_rng(0).normal(size=(2, 20, 3)) * 1e-30,
    np.random.default_rng(0).normal(size=(3000, 20, 3)) * 1e11,
    np.where(np.arange(20)[:, None] == 7, np.arange(5.0)[:, None, None] * [1, 2, 3], np.nan),
]


@pytest.mark.parametrize("options", [{}, {"window": 5, "overlap": 0}, {"window": 2, "alpha": None}])
@pytest.mark.parametrize("picks", [[0], [0, 1], [2, 4], [0, 1, 2, 3, 4]])
def test_odd_clips_give_finite_answers(model, options, picks, tmp_path):
    odd = fs.ActiveJointsClassifier(**options).fit([ODD_CLIPS[i] for i in picks], picks)
    odd.save(tmp_path / "odd.fsk")
    for each in (model, fs.load_model(tmp_path / "odd.fsk")):
        assert_allclose(each.predict_proba(ODD_CLIPS).sum(axis=1), 1, rtol=1e-5)
        assert np.all(np.abs(each.confidence(ODD_CLIPS) - 0.5) <= 0.5)


def test_a_set_too_large_to_hold_at_once(actions, monkeypatch):
    monkeypatch.setattr(training, "_WINDOWS_AT_ONCE", 700)
    assert fitted(actions[:60]).score(actions[60:]) > 0.9


def test_threads_and_batches_change_nothing(actions):
    one, three = (fitted(actions, n_jobs=n) for n in (1, 3))
    assert_array_equal(one.predict_proba(actions), three.predict_proba(actions))
    assert_array_equal(one.predict_proba(actions)[7:8], one.predict_proba(actions[7]))


def test_inference_ignores_its_workspace_and_stays_inside_it(model, unseen):
    arrays, _, workspace_size = model._inference()
    clip = np.repeat(unseen.clips[0], 5, axis=0)
    clip[4, 3] = np.nan
    size = workspace_size(arrays, len(clip))
    work, found = np.full(size + 999, np.nan, np.float32), np.empty((1, 4), np.float32)
    inference.classify_clips(
        arrays, model._pack([clip]), found, np.empty(1, np.float32), work[:size]
    )
    assert_array_equal(found, model.predict_proba([clip]))
    assert np.isnan(work[size:]).all()


def test_saving_and_pickling(model, unseen, tmp_path):
    model.save(tmp_path / "model.fsk")
    for twin in (fs.load_model(tmp_path / "model.fsk"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.predict_proba(unseen), model.predict_proba(unseen))
        assert_array_equal(twin.confidence(unseen), model.confidence(unseen))


def test_every_saved_value_is_checked(model, tmp_path):
    for name, value in model._learned.items():
        is_array = isinstance(value, np.ndarray)
        for wrong in (value[..., 1:], value[:0], value * np.nan) if is_array else (np.inf, "1"):
            content = model.as_dict()
            content["state"][name] = wrong
            write_archive(tmp_path / "bad.fsk", content)
            with pytest.raises(ValueError, match="damaged"):
                fs.load_model(tmp_path / "bad.fsk")


@pytest.mark.parametrize(
    "options",
    [
        {"overlap": 8},
        {"window": 10**6},
        {"n_clusters": 0},
        {"n_states": 2.5},
        {"alpha": "all"},
        {"min_similarity": 50},
        {"max_windows": 1},
    ],
)
def test_bad_parameters(actions, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fitted(actions, **options)


@pytest.mark.parametrize(("alpha", "paper"), [(None, 0.9596), (0.3, 0.9192)])
def test_utkinect_reaches_the_paper(real_data, alpha, paper):
    model = fs.ActiveJointsClassifier(alpha=alpha, window=4, n_clusters=120, n_states=5)
    assert fs.evaluate(model, real_data("utkinect"), repeats=5).accuracy >= paper


@pytest.mark.parametrize(("alpha", "paper"), [(None, 0.8472), (0.372, 0.8218)])
def test_action3d_reaches_the_paper(real_data, data_path, alpha, paper):
    model, listed = fs.ActiveJointsClassifier(alpha=alpha), data_path("msr-action3d-557.txt")
    assert fs.evaluate(model, real_data("msr-action3d"), keep=listed, repeats=5).accuracy >= paper
