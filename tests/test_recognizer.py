import copy
import pickle

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastskel as fs
from fastskel._core.archive import write_archive
from fastskel._core.memory import aligned_empty
from fastskel.data.clips import pack
from fastskel.data.windows import cut_windows
from fastskel.features.body import MAX_JOINTS
from fastskel.features.descriptor import describe_clips
from fastskel.recognizers.action import _classify_clips, workspace_size

LOWER_BODY = [0, *range(12, 20)]
MOUSE = fs.Skeleton(
    ["snout", "neck", "Paw L", "Paw R", "rump", "tail"], [1, None, "neck", "neck", 1, 4]
)


def split(data):
    return data[data.subjects % 2 == 1], data[data.subjects % 2 == 0]


def turned(clip, angle):
    cos, sin = np.cos(angle), np.sin(angle)
    return clip @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


def without(clips, joints):
    is_lost = np.isin(np.arange(clips[0].shape[1]), joints)[:, None]
    return [np.where(is_lost, np.nan, clip) for clip in clips]


def mirrored(clip):
    return clip[:, fs.Skeleton.named("kinect20").mirror] * [-1, 1, 1]


@pytest.fixture(scope="module")
def model(actions):
    return fs.ActionRecognizer().fit(split(actions)[0])


@pytest.fixture(scope="module")
def unseen(actions):
    return split(actions)[1]


def assert_follows_the_formulas(model, clip):
    probabilities, confidence = naive.classify(model.model_, clip)
    features = describe_clips(model.model_.descriptor, pack([clip]), np.arange(1), 1)[0]
    np.testing.assert_allclose(features, naive.descriptor(model.model_.descriptor, clip), atol=2e-4)
    np.testing.assert_allclose(model.predict_proba([clip])[0], probabilities, atol=1e-3)
    assert model.confidence([clip])[0] == pytest.approx(confidence, abs=1e-3)


@given(st.integers(1, 150), st.sampled_from([0, 0.1, 0.7]), st.integers(0, 1000))
def test_any_length_and_gaps_follow_the_formulas(model, n_frames, lost, seed):
    clip = fs.make_actions(1, 1, n_frames=n_frames, random_state=seed).clips[0]
    rng = np.random.default_rng(seed)
    is_lost = (rng.random(clip.shape) < lost / 3) | (rng.random((n_frames, 1, 1)) < lost)
    is_lost[0, 0] = False
    assert_follows_the_formulas(model, np.where(is_lost, np.nan, clip))


@pytest.mark.parametrize(
    ("skeleton", "n_dims", "is_given"),
    [
        ("kinect25", 3, True),
        ("coco17", 2, True),
        ("hand21", 3, True),
        ("holistic543", 3, True),
        ("holistic543", 2, False),
        ("openni15", 3, False),
        (MOUSE, 3, True),
    ],
)
def test_any_skeleton_or_none_is_learned(skeleton, n_dims, is_given):
    data = fs.make_actions(60, 3, n_frames=(9, 20), skeleton=skeleton, n_dims=n_dims, noise=0.002)
    train, test = split(data)
    model = fs.ActionRecognizer(skeleton if is_given else None).fit(train.clips, train.labels)
    assert model.score(test.clips, test.labels) >= 0.9
    assert_follows_the_formulas(model, test.clips[0])


def test_a_face_mesh_is_thinned_and_the_hands_are_kept():
    data = fs.make_actions(6, 2, n_frames=5, skeleton="holistic543")
    model = fs.ActionRecognizer().fit(data)
    used = model.model_.descriptor.body.joints
    assert len(used) == MAX_JOINTS
    assert {*range(11, 33), *range(501, 543)} <= set(used)
    assert np.isfinite(model.predict_proba(without(data.clips, used))).all()


def test_one_point_is_told_by_its_path():
    angles = np.linspace(0, 6, 20)
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)[:, None]
    paths = [circle, circle[::-1], 0 * circle]
    model = fs.ActionRecognizer().fit([100 * path for path in paths], ["left", "right", "rest"])
    assert model.predict([80 * path + 300 for path in paths]).tolist() == ["left", "right", "rest"]


def test_place_unit_and_heading_do_not_matter(model, unseen):
    moved = [1000 * turned(clip, i) + [500, -900, 4000] for i, clip in enumerate(unseen.clips)]
    np.testing.assert_allclose(model.predict_proba(moved), model.predict_proba(unseen), atol=1e-3)


@pytest.mark.parametrize("axes", [np.diag([1, -1, 1]), np.eye(3)[[0, 2, 1]], np.eye(3)[[1, 2, 0]]])
def test_the_vertical_is_found(actions, axes):
    train, test = split(actions)
    model = fs.ActionRecognizer("kinect20").fit([c @ axes for c in train.clips], train.labels)
    facing, aside = ([turned(clip, angle) @ axes for clip in test.clips] for angle in (0, 1.5))
    np.testing.assert_allclose(model.confidence(aside), model.confidence(facing), atol=1e-3)


@pytest.mark.parametrize(
    "name", ["formats/mediapipe-npy", "formats/mediapipe-csv/one-file-per-class", "msr-daily"]
)
def test_stretched_depth_and_sitting_do_not_hide_the_vertical(real_data, name):
    data = real_data(name)
    assert fs.ActionRecognizer().fit(data).model_.descriptor.body.ground.tolist() == [0, 2]
    z_up = data.replace(clips=[clip[..., [0, 2, 1]] for clip in data.clips])
    if name == "msr-daily":
        assert fs.ActionRecognizer().fit(z_up).model_.descriptor.body.ground.tolist() == [0, 1]


def spun(clips, angles):
    """2D clips, each turned in its plane."""
    places = (clip @ [1, 1j] * np.exp(1j * a) for clip, a in zip(clips, angles, strict=True))
    return [np.stack([each.real, each.imag], -1) for each in places]


@pytest.mark.parametrize("skeleton", [MOUSE, None])
def test_an_animal_seen_from_above_may_face_any_way(skeleton):
    data, rng = fs.make_actions(60, 3, skeleton=MOUSE, n_dims=2), np.random.default_rng(0)
    clips, others = (spun(data.clips, rng.uniform(0, 7, 60)) for _ in range(2))
    model = fs.ActionRecognizer(skeleton).fit(clips, data.labels)
    np.testing.assert_allclose(model.confidence(others), model.confidence(clips), atol=1e-3)
    assert_follows_the_formulas(model, others[0])


def test_a_hand_that_points_four_ways_is_not_turned():
    clips = fs.make_actions(80, 1, skeleton="hand21", n_dims=2).clips
    ways = np.arange(80) % 4
    clips = spun(clips, ways * np.pi / 2)
    assert (
        fs.ActionRecognizer("hand21").fit(clips[:40], ways[:40]).score(clips[40:], ways[40:]) == 1
    )


def test_heading_is_a_cue_without_a_vertical(actions):
    clips = [turned(actions.clips[0], angle) for angle in (0, 1.5, 0.1, 1.4)]
    model = fs.ActionRecognizer("kinect20", vertical=None).fit(clips[:2], ["front", "side"])
    assert model.predict_proba(clips[2:]).diagonal().min() > 0.9


def test_the_other_hand_counts_as_the_same_action_unless_taught_apart(model, actions, unseen):
    assert model.score([mirrored(clip) for clip in unseen.clips], unseen.labels) >= 0.9
    train, test = (part[part.labels == actions.labels[0]].clips for part in split(actions))
    sided = fs.ActionRecognizer("kinect20")
    sided.fit(train + [mirrored(clip) for clip in train], np.repeat([0, 1], len(train)))
    assert sided.score(test + [mirrored(c) for c in test], np.repeat([0, 1], len(test))) == 1


def test_hips_may_be_out_of_the_picture(model, unseen):
    upper = without(unseen.clips, LOWER_BODY)
    assert model.score(upper, unseen.labels) >= 0.9
    moved = [50 * turned(clip, 1) + 7 for clip in upper]
    np.testing.assert_allclose(model.confidence(moved), model.confidence(upper), atol=1e-3)


def test_joints_that_training_never_saw_do_not_disturb():
    data = fs.make_actions(20, 2, skeleton="coco17", n_dims=2)
    upper = without(data.clips, range(11, 17))
    model = fs.ActionRecognizer("coco17").fit(upper, data.labels)
    np.testing.assert_allclose(model.confidence(data.clips), model.confidence(upper), atol=0.1)


@pytest.mark.parametrize("n_frames", [1, 7])
def test_two_still_poses_are_told_apart(actions, n_frames):
    poses = [actions.clips[0][at : at + 1].repeat(n_frames, 0) for at in (0, 5)]
    model = fs.ActionRecognizer("kinect20").fit(poses, [7, 3])
    assert model.predict_proba(poses)[:, ::-1].diagonal().min() > 0.9


@pytest.mark.parametrize("value", [0, 1e-30, 1e12])
def test_a_collapsed_body_gets_probabilities(model, value):
    clips = np.full((2, 5, 20, 3), value * 0.99)
    np.testing.assert_allclose(model.predict_proba(clips).sum(1), 1, atol=1e-5)
    alike = fs.ActionRecognizer("kinect20").fit(clips, [0, 1])
    np.testing.assert_allclose(alike.predict_proba(clips), 0.5, atol=1e-3)


@pytest.mark.parametrize("n_taught", [1, 2, 3])
def test_untaught_actions_are_answered_unknown(actions, n_taught):
    train, test = split(actions)
    taught = np.unique(actions.labels)[:n_taught]
    model = fs.ActionRecognizer(min_confidence="auto").fit(train[np.isin(train.labels, taught)])
    expected = np.where(np.isin(test.labels, taught), test.labels.astype(object), "unknown")
    assert np.mean(model.predict(test) == expected) >= 0.9


@pytest.mark.parametrize("gain", [-3, 3])
def test_confidence_keeps_the_order_of_scores_beyond_0_and_1(actions, gain):
    clips = actions[actions.labels == actions.labels[0]]
    model = fs.ActionRecognizer().fit(clips)
    order = model.confidence(clips).argsort()
    model.model_.linear.weights[:] *= gain
    stretched = model.confidence(clips)[order]
    assert (np.diff(stretched) * gain >= 0).all()
    assert len(np.unique(stretched)) > len(clips) / 2
    assert 0 < stretched.min() < stretched.max() < 1


def first_clips(data, counts):
    """So many clips of each class in turn."""
    members = (np.flatnonzero(data.labels == label) for label in np.unique(data.labels))
    return data[np.concatenate([each[:n] for each, n in zip(members, counts, strict=False)])]


def test_one_clip_each_of_two_actions_is_enough_to_know_them(real_data):
    train, test = split(real_data("kard"))
    model = fs.ActionRecognizer(min_confidence="auto").fit(first_clips(train, [1, 1]))
    assert model.score(test[np.isin(test.labels, model.classes_)]) >= 0.8


def test_one_clip_a_class_gives_probabilities_near_the_accuracy(real_data):
    train, test = split(real_data("utkinect"))
    model = fs.ActionRecognizer().fit(first_clips(train, [1] * 10))
    assert model.predict_proba(test).max(1).mean() == pytest.approx(model.score(test), abs=0.15)


def test_rare_classes_are_not_drowned_by_common_ones(real_data):
    train, test = split(real_data("kard"))
    model = fs.ActionRecognizer().fit(first_clips(train, [1, 15] * 9))
    assert model.score(test[np.isin(test.labels, model.classes_[::2])]) >= 0.9


def test_windows_of_one_recording_do_not_vouch_for_each_other(real_data):
    train, test = split(real_data("utkinect"))
    model = fs.ActionRecognizer().fit(cut_windows(train, 1, 3))
    poses = cut_windows(test, 1, 3)
    assert model.predict_proba(poses).max(1).mean() == pytest.approx(model.score(poses), abs=0.05)


def test_labels_keep_their_type_beside_unknown(actions):
    model = fs.ActionRecognizer("kinect20", min_confidence=0.6).fit(actions.clips[:2], [5, 9])
    clips = [actions.clips[0], np.zeros((3, 20, 3))]
    assert model.predict(clips).tolist() == [5, "unknown"]
    answers = model.set_params(unknown_label=-1).predict(clips)
    assert answers.tolist() == [5, -1]
    assert answers.dtype.kind == "i"


@pytest.mark.parametrize(
    "setting",
    [
        {"vertical": "up"},
        {"min_confidence": 2},
        {"min_confidence": "high"},
        {"unknown_label": ["a", "b"]},
        {"n_jobs": 0},
        {"random_state": -1},
    ],
)
def test_bad_settings_are_named(actions, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        fs.ActionRecognizer(**setting).fit(actions)


def test_a_clip_with_nobody_in_it_is_refused(model, unseen):
    with pytest.raises(ValueError, match="clip 1 has no tracked frame"):
        model.predict([unseen.clips[0], np.full((4, 20, 3), np.nan)])


def test_threads_and_batching_change_nothing(actions):
    one, two = (fs.ActionRecognizer(n_jobs=n_jobs).fit(actions) for n_jobs in (1, 2))
    singly = np.vstack([one.predict_proba([clip]) for clip in actions.clips])
    np.testing.assert_array_equal(two.predict_proba(actions), singly)


@pytest.mark.parametrize("n_frames", [1, 2, 33, 700])
def test_inference_keeps_to_a_workspace_of_any_content(model, n_frames):
    batch = pack(fs.make_actions(1, 1, n_frames=n_frames).clips)
    size = workspace_size(model.model_, n_frames)
    work, probabilities = aligned_empty(size + 4096), np.empty((1, 4), np.float32)
    work[:size], work[size:] = np.nan, 7
    _classify_clips(model.model_, batch, probabilities, np.empty(1, np.float32), work)
    np.testing.assert_array_equal(probabilities, model.predict_proba([batch.frames]))
    assert (work[size:] == 7).all()


def test_saving_and_pickling_keep_every_answer(model, unseen, tmp_path):
    model.save(tmp_path / "model.fsk")
    for twin in (fs.load_model(tmp_path / "model.fsk"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(twin.predict_proba(unseen), model.predict_proba(unseen))
        assert twin.threshold_ == model.threshold_


def test_a_model_saved_without_kinship_goes_by_its_best_score(model, unseen, tmp_path):
    content = copy.deepcopy(model.as_dict())
    del content["state"]["kinship"]
    write_archive(tmp_path / "old.fsk", content)
    fs.load_model(tmp_path / "old.fsk").save(tmp_path / "again.fsk")
    clips = without(unseen.clips, range(4, 12))  # lower scores, which are not squeezed
    rows = describe_clips(model.model_.descriptor, pack(clips), np.arange(len(clips)), 1)
    best = (rows @ model.model_.linear.weights.T).max(1)
    is_plain = (best > 0.1) & (best < 0.9)
    assert is_plain.any()
    for name in ("old.fsk", "again.fsk"):
        confidences = fs.load_model(tmp_path / name).confidence(clips)
        np.testing.assert_allclose(confidences[is_plain], best[is_plain], atol=1e-5)


@pytest.mark.parametrize(
    ("place", "damage"),
    [
        ("descriptor.body.joints", lambda a: a + 1),
        ("descriptor.body.joints", lambda a: a[:0]),
        ("descriptor.body.bones", lambda a: a - 1),
        ("descriptor.body.lengths", lambda a: a[1:]),
        ("descriptor.body.sides", lambda a: a + 20),
        ("descriptor.body.ground", lambda a: a * 0),
        ("descriptor.body.ground", lambda a: a + 1),
        ("descriptor.body.heading", lambda a: a * 0),
        ("descriptor.body.unit", lambda a: 0.0),
        ("descriptor.channel_means", lambda a: a[1:]),
        ("descriptor.patterns", lambda a: a[:, :100]),
        ("descriptor.patterns", lambda a: a[:, :96]),
        ("descriptor.centre", lambda a: a * np.nan),
        ("descriptor.weights", lambda a: a[16:]),
        ("linear.weights", lambda a: a[1:]),
        ("linear.sharpness", lambda a: -a),
        ("kinship", lambda a: a[:, 1:]),
        ("kinship", lambda a: a + 2),
    ],
)
def test_damaged_arrays_are_refused(model, tmp_path, place, damage):
    content = copy.deepcopy(model.as_dict())
    holder, (*parts, name) = content["state"], place.split(".")
    for part in parts:
        holder[part] = holder[part] if isinstance(holder[part], dict) else holder[part].as_dict()
        holder = holder[part]
    holder[name] = damage(holder[name])
    write_archive(tmp_path / "model.fsk", content)
    with pytest.raises(ValueError, match="damaged"):
        fs.load_model(tmp_path / "model.fsk")


@pytest.mark.parametrize(
    ("name", "protocol", "least"),
    [
        ("utkinect", "half-subjects", 0.965),
        ("msr-daily", "half-subjects", 0.76),
        ("kard", "half-subjects", 0.993),
        ("jhmdb14.npz", "given-splits", 0.84),
    ],
)
def test_accuracy_on_public_sets(real_data, name, protocol, least):
    assert fs.evaluate(fs.ActionRecognizer(), real_data(name), protocol).accuracy >= least


def test_accuracy_on_action3d(real_data, data_path):
    data, listed = real_data("msr-action3d"), data_path("msr-action3d-557.txt")
    assert fs.evaluate(fs.ActionRecognizer(), data, "half-subjects", keep=listed).accuracy >= 0.935
