"""Arrays, JSON, NTU, BVH and the public sets' layouts, from files written here."""

import io
import json

import numpy as np
import pytest
from reading import (
    BVH,
    assert_clips,
    body,
    column_names,
    flat,
    load,
    ntu_text,
    rated,
    saved,
    text_of,
    without,
)

import fastskel as fs
from fastskel.data.layouts import ACTION3D_JOINTS, LAYOUTS

CLIP = body()


@pytest.mark.parametrize("n_dims", [2, 3])
@pytest.mark.parametrize("skeleton", LAYOUTS)
def test_a_skeleton_is_known_by_its_bones(skeleton, n_dims, tmp_path):
    clip = body(skeleton, n_dims=n_dims)
    np.save(path := tmp_path / "a.npy", flat(clip))
    assert load(path).skeleton.name == skeleton
    assert_clips(load(path), clip)
    np.save(path, flat(clip.transpose(0, 2, 1)))
    assert_clips(load(path, skeleton=skeleton), clip)
    with pytest.raises(ValueError, match="option skeleton"):
        load(path)
    np.save(path, np.random.default_rng(0).permutation(clip, axis=1))
    assert load(path).skeleton is None


def test_a_third_value_beside_pixels_is_a_confidence(tmp_path):
    pixels = body("coco17", n_dims=2) * 100 + 300
    np.save(tmp_path / "a.npy", np.asfortranarray(rated(pixels)))
    assert_clips(load(tmp_path / "a.npy"), pixels)


def test_frame_files_group_by_prefix_and_sort_by_number(tmp_path):
    clip = body(n_frames=12)
    for frame in set(range(12)) - {4}:
        np.save(tmp_path / f"clap_{frame}.npy", clip[frame])
        np.save(tmp_path / f"wave_{frame}.npy", clip[-frame - 1])
    data = load(tmp_path)
    assert_clips(data, without(clip, 4), without(clip[::-1], 4))
    assert data.labels.tolist() == ["clap", "wave"]


def test_holistic_vectors(tmp_path):
    clip = body("holistic543")
    values = np.hstack([flat(rated(clip[:, :33])), flat(clip[:, 33:])])
    values[2, -63:] = 0
    np.save(tmp_path / "a.npy", values)
    assert_clips(load(tmp_path / "a.npy"), without(clip, 2, slice(-21, None)))
    np.save(tmp_path / "a.npy", np.delete(values, np.s_[132:-126], 1))
    faceless = np.delete(without(clip, 2, slice(-21, None)), np.s_[33:501], 1)
    assert_clips(load(tmp_path / "a.npy"), faceless)


def test_npz_with_one_hot_labels(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", X=[flat(CLIP), flat(CLIP + 1)], y=[[0, 1], [1, 0]])
    data = load(tmp_path / "a.npz")
    assert_clips(data, CLIP, CLIP + 1)
    assert data.labels.tolist() == [1, 0]


def test_pickles_and_false_headers_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([CLIP, None], object))
    with pytest.raises(ValueError, match="pickled"):
        load(tmp_path / "a.npy")
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 20, 3)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    for name, content in {
        "a.npy": file.getvalue(),
        "a.skeleton": "1000000000\n0\n",
        "a.bvh": BVH.replace("Frames: 3", "Frames: 1000000000"),
        "a01_s01_e01_skeleton.txt": "1000000000 20\n0\n",
    }.items():
        with pytest.raises(ValueError, match="claims"):
            load(saved(tmp_path / name, content))


def landmarks(pose, rating=0.9):
    return [dict(zip("xyz", point, strict=True), visibility=rating) for point in pose.tolist()]


@pytest.mark.parametrize(
    "frame",
    [
        lambda pose: {"keypoints": landmarks(pose)},
        lambda pose: {"pose_landmarks": [landmarks(pose)] if len(pose) else None},
        lambda pose: landmarks(pose, rating=0),
        lambda pose: dict(zip(LAYOUTS["mediapipe33"], landmarks(pose), strict=False)),
        lambda pose: [landmarks(pose)] * bool(len(pose)),
        lambda pose: {"people": [{"landmarks": landmarks(pose)}]},
        lambda pose: pose.tolist(),
        lambda pose: pose.ravel().tolist(),
    ],
)
def test_landmarks_in_one_file_in_lines_or_in_a_file_a_frame(frame, tmp_path):
    clip = body("mediapipe33")
    frames = [frame(pose if index else pose[:0]) for index, pose in enumerate(clip)]
    for index, content in enumerate(frames):
        saved(tmp_path / "frames" / f"{index}.json", json.dumps(content))
    saved(tmp_path / "a.json", json.dumps(frames))
    saved(tmp_path / "a.jsonl", "\n".join(map(json.dumps, frames)))
    for name in ("frames", "a.json", "a.jsonl"):
        assert_clips(load(tmp_path / name), without(clip, 0))


def test_numbered_json_frames_may_skip(tmp_path):
    frames = {number: landmarks(CLIP[number]) for number in (0, 1, 3, 4, 5)}
    listed = {"frames": [{"frame": number, "landmarks": pose} for number, pose in frames.items()]}
    for content in (frames, listed):
        assert_clips(load(saved(tmp_path / "a.json", json.dumps(content))), without(CLIP, 2))


@pytest.mark.parametrize("joint", [0, 5])
def test_a_null_joint_is_missing(joint, tmp_path):
    frames = CLIP.tolist()
    frames[0][joint] = None
    assert_clips(load(saved(tmp_path / "a.json", json.dumps(frames))), without(CLIP, 0, joint))


def test_holistic_landmarks(tmp_path):
    clip = body("holistic543")
    frames = [
        {"pose_landmarks": landmarks(pose[:33]), "left_hand_landmarks": landmarks(pose[501:522], 0)}
        for pose in clip
    ]
    data = load(saved(tmp_path / "a.json", json.dumps(frames)))
    assert_clips(data, without(clip, slice(None), np.r_[33:501, 522:543]))


def test_json_faults_are_placed(tmp_path):
    frames = [{"keypoints": landmarks(pose)} for pose in CLIP]
    with pytest.raises(ValueError, match=r"a\.json, line \d+"):
        load(saved(tmp_path / "a.json", json.dumps(frames, indent=1)[:-50]))
    frames[3]["keypoints"].pop()
    with pytest.raises(ValueError, match=r"a\.json, entry 3"):
        load(saved(tmp_path / "a.json", json.dumps(frames)))


def test_ntu_follows_body_ids(tmp_path):
    actor = body("kinect25")
    other = (actor[:1].repeat(6, 0) / 2).round(4)
    first, second = 72057594037931101, 72057594037931102  # equal as floats
    frames = [{second: b, first: a} for a, b in zip(actor, other, strict=True)]
    frames[1], frames[2] = {}, dict(reversed(frames[2].items()))
    path = saved(tmp_path / "S001C002P013R002A050.skeleton", ntu_text(frames).replace("\n", "\r\n"))
    data = load(path, person="all")
    assert_clips(data, without(actor, 1), without(other, 1))
    assert (data.format, data.labels[0], data.subjects[0]) == ("ntu", "A050", 13)
    with pytest.raises(ValueError, match=r"line \d+.*cut off"):
        load(saved(path, ntu_text(frames)[:-300]))


def test_bvh_by_forward_kinematics(tmp_path):
    data = load(saved(tmp_path / "a.bvh", BVH))
    assert data.skeleton == fs.Skeleton(["Base", "Upper Arm", "Tip"], [-1, 0, 1])
    places = [
        [[0, 0, 0], [0, 2, 0], [1, 2, 0]],
        [[1, 2, 3], [-1, 2, 3], [-2, 2, 3]],
        [[0, 0, 0], [0, 0, 2], [0, 0, 3]],
    ]
    np.testing.assert_allclose(data.clips[0], places, atol=1e-6)


def test_action3d_order_and_lost_frames(tmp_path):
    rows = rated(CLIP[:, ACTION3D_JOINTS], 0)
    rows[2] = 0
    text = text_of(rows.reshape(-1, 4).tolist(), " ")
    saved(tmp_path / "a02_s07_e01_skeleton3D.txt", text)
    saved(tmp_path / "a02_s07_e02_skeleton3D.txt", "0 0 0 0\n" * 40)
    with pytest.warns(fs.DataWarning, match="a02_s07_e02 has no tracked frame"):
        data = fs.load(tmp_path)
    assert_clips(data, without(CLIP, 2))
    assert (data.labels[0], data.subjects[0]) == ("horizontal arm wave", 7)
    assert_clips(load(saved(tmp_path / "renamed.txt", text)), without(CLIP, 2))
    with pytest.raises(ValueError, match="line 119: the last frame has 19"):
        load(saved(tmp_path / "a02_s07_e01_skeleton3D.txt", text.rsplit("\n", 2)[0]))


def test_daily_with_nobody_and_with_two_people(tmp_path):
    lines = [[6, 20]]
    for frame, count in enumerate([1, 0, 2, 1, 1, 1]):
        bodies = [CLIP[frame] / 2 + 5, CLIP[frame]][2 - count :]
        lines.append([40 * count])
        lines += [row for each in bodies for xyz in each for row in ([*xyz, 1], [0.5, 0.5, 9, 0])]
    data = load(saved(tmp_path / "a13_s01_e01_skeleton.txt", text_of(lines, " ")))
    assert_clips(data, without(CLIP, 1))
    assert (data.format, data.labels[0]) == ("msr-daily", "walk")


def test_utkinect_spans_go_by_frame_number(tmp_path):
    rows = [
        [number, *row] for number, row in zip([10, 10, 14, 16, 20, 22], flat(CLIP), strict=True)
    ]
    saved(tmp_path / "joints_s04_e02.txt", text_of(rows, "  "))
    saved(tmp_path / "actionLabel.txt", "s04_e02\nsitDown: 10 16\ncarry: NaN NaN\npush: 15 20\n")
    assert_clips(load(tmp_path), CLIP[:3], CLIP[3:5])
    assert load(tmp_path, cut=False).segments == [[("sit down", 0, 3), ("push", 3, 5)]]


@pytest.mark.parametrize("shape", [(6, 1, 20, 3), (6, 1, 1, 20, 3), (6, 1, 60)])
def test_axes_of_length_one_are_not_clips(shape, tmp_path):
    np.save(tmp_path / "a.npy", CLIP.reshape(shape))
    assert_clips(load(tmp_path / "a.npy"), CLIP)
    (tmp_path / "frames").mkdir()
    for index, frame in enumerate(CLIP.reshape(shape)):
        np.save(tmp_path / "frames" / f"{index}.npy", frame)
    assert_clips(load(tmp_path / "frames"), CLIP)


def test_a_short_second_axis_is_people(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([CLIP / 2 + 5, CLIP], 1))
    assert_clips(load(tmp_path / "a.npy", person="all"), CLIP, CLIP / 2 + 5)


@pytest.mark.parametrize("n_first", [0, 1])
@pytest.mark.parametrize("suffix", ["npy", "json"])
def test_a_failed_first_take_does_not_turn_clips_into_frames(n_first, suffix, tmp_path):
    clips = [CLIP[:n_first], CLIP, CLIP + 1]
    for index, clip in enumerate(clips):
        if suffix == "npy":
            np.save(tmp_path / f"take{index}.npy", clip.tolist())
        else:
            saved(tmp_path / f"take{index}.json", json.dumps(clip.tolist()))
    assert_clips(load(tmp_path), *clips[1 - n_first :])


def test_npz_labels_a_frame(tmp_path):
    np.savez(path := tmp_path / "a.npz", X=flat(CLIP), y=[7, 7, 3, 3, 3, 3])
    assert_clips(load(path), CLIP[:2], CLIP[2:])
    assert load(path).labels.tolist() == [7, 3]
    np.savez(path, X=[CLIP, CLIP], y=[[7] * 6, [3] * 6])
    assert load(path).labels.tolist() == [7, 3]
    np.savez(path, X=[CLIP, CLIP], y=[range(6), range(6)])
    with pytest.raises(ValueError, match="one value a clip"):
        load(path)


@pytest.mark.parametrize("key", ["frames", "keypoints", "landmarks"])
def test_json_objects_that_are_clips(key, tmp_path):
    wave = {"label": "wave", "subject": 4, "fps": 30, key: list(map(landmarks, CLIP))}
    assert_clips(load(saved(tmp_path / "a.json", json.dumps(wave))), CLIP)
    clap = wave | {"label": "clap", key: list(map(landmarks, CLIP[:2]))}
    data = load(saved(tmp_path / "a.json", json.dumps([wave, wave | {key: []}, clap])))
    assert_clips(data, CLIP, CLIP[:2])
    assert (data.labels.tolist(), data.subjects.tolist()) == (["wave", "clap"], [4, 4])


@pytest.mark.parametrize("points", [landmarks, np.ndarray.tolist, lambda at: at.ravel().tolist()])
def test_holistic_parts_may_come_and_go(points, tmp_path):
    clip = without(body("holistic543"), slice(None), slice(33, 522))
    frames = [{"pose": points(pose[:33]), "right_hand": points(pose[522:])} for pose in clip]
    frames[0], clip[0] = {"pose": None, "right_hand": []}, np.nan
    del frames[2]["right_hand"]
    data = load(saved(tmp_path / "a.json", json.dumps(frames)))
    assert_clips(data, without(clip, 2, slice(522, None)))


def test_people_whose_poses_are_flat(tmp_path):
    couple = np.stack([flat(CLIP / 2 + 5), flat(CLIP)], 1)
    np.save(tmp_path / "a.npy", couple)
    for path in (tmp_path / "a.npy", saved(tmp_path / "a.json", json.dumps(couple.tolist()))):
        assert_clips(load(path, person="all"), CLIP, CLIP / 2 + 5)


@pytest.mark.parametrize(
    "mixed_up",
    [
        lambda clip: clip.transpose(1, 0, 2),
        lambda clip: clip.reshape(-1, 3),
        lambda clip: np.stack([clip, 0 * clip]).transpose(3, 1, 2, 0),
    ],
)
def test_axes_in_another_order_are_refused(mixed_up, tmp_path):
    np.save(tmp_path / "a.npy", mixed_up(body(n_frames=40)))
    with pytest.raises(ValueError, match=r"\(frames, (people, )?joints, values\)"):
        load(tmp_path / "a.npy")


def test_a_joint_may_start_with_its_number(tmp_path):
    pixels = (body("mediapipe33", n_dims=2) * 100 + 300).round()
    frames = [[[joint, *at] for joint, at in enumerate(pose)] for pose in pixels.tolist()]
    assert_clips(load(saved(tmp_path / "a.json", json.dumps(frames))), pixels)


@pytest.mark.parametrize("names", [["X"], ["X_test", "X_train"]])
def test_labels_in_a_file_beside_x(names, tmp_path):
    for name in names:
        np.save(tmp_path / name, [CLIP, CLIP + 1])
        np.save(tmp_path / name.replace("X", "y"), ["wave", "clap"])
    data = load(tmp_path)
    assert_clips(data, *[CLIP, CLIP + 1] * len(names))
    assert data.labels.tolist() == ["wave", "clap"] * len(names)
    assert len(names) == 1 or data.splits.tolist() == [[True, True, False, False]]


@pytest.mark.parametrize("rows", [lambda pose: pose, lambda pose: pose.reshape(1, -1)])
def test_tables_that_each_hold_a_frame(rows, tmp_path):
    for index, pose in enumerate(CLIP):
        saved(tmp_path / f"{index}.txt", rows(pose).tolist() if index != 2 else "")
    assert_clips(load(tmp_path), without(CLIP, 2))


def entries(key, values):
    return [{key: each, "landmarks": landmarks(CLIP[i])} for i, each in enumerate(values)]


@pytest.mark.parametrize(
    ("key", "values", "parts"),
    [
        ("label", "aaabbb", [[0, 1, 2], [3, 4, 5]]),
        ("video", "aaabbb", [[0, 1, 2], [3, 4, 5]]),
        ("frame", [0, 1, 2, 0, 1, 2], [[0, 1, 2], [3, 4, 5]]),
        ("frameNumber", [0.0, 5.0, 1.0, 2.0, 3.0, 4.0], [[0, 2, 3, 4, 5, 1]]),
    ],
)
def test_values_beside_json_frames_are_read_as_columns(key, values, parts, tmp_path):
    data = load(saved(tmp_path / "a.json", json.dumps(entries(key, values))))
    assert_clips(data, *(CLIP[part] for part in parts))
    assert data.labels.tolist() == ["a", "b"] if key == "label" else data.labels is None


def test_an_empty_json_frame_keeps_its_label_and_a_detectors_class_is_none(tmp_path):
    frames = entries("label", "aaabbb")
    frames[1] = None
    assert_clips(
        load(saved(tmp_path / "a.json", json.dumps(frames))), without(CLIP, 1)[:3], CLIP[3:]
    )
    frames = entries("class", ["person"] * 6)
    assert load(saved(tmp_path / "a.json", json.dumps(frames))).labels is None


@pytest.mark.parametrize("clip", [np.ndarray.tolist, flat, lambda clip: {"frames": clip.tolist()}])
def test_a_json_list_of_clips_is_no_crowd(clip, tmp_path):
    path = saved(tmp_path / "a.json", json.dumps([clip(CLIP), clip(CLIP + 1)]))
    assert_clips(load(path), CLIP, CLIP + 1)


@pytest.mark.parametrize("frame", [np.ndarray.tolist, lambda crowd: {"keypoints": flat(crowd)}])
def test_a_json_crowd_is_no_list_of_clips(frame, tmp_path):
    people = [body(n_frames=30) / 2**number + [3 * number, 0, 0] for number in range(6)]
    path = saved(tmp_path / "a.json", json.dumps([*map(frame, np.stack(people, 1))]))
    assert_clips(load(path, person="all"), *people)


def test_overlapping_json_clips_are_no_crowd(tmp_path):
    windows = [body(n_frames=30)[start : start + 8] for start in range(6)]
    assert_clips(load(saved(tmp_path / "a.json", json.dumps(np.array(windows).tolist()))), *windows)


@pytest.mark.parametrize("skeleton", ["jhmdb15", "hand21"])
def test_openposes_2d_key_means_a_confidence_in_any_unit(skeleton, tmp_path):
    clip = body(skeleton, n_dims=2)
    frames = [{"people": [{"pose_keypoints_2d": pose}]} for pose in flat(rated(clip))]
    path = saved(tmp_path / "a.json", json.dumps([{"people": []}, *frames]))
    assert_clips(load(path), [clip[0] * np.nan, *clip])


@pytest.mark.parametrize("keys", [("frame", "frame_id"), ("frame_id", "frame")])
def test_a_frames_number_is_found_beside_its_name(keys, tmp_path):
    facts = {
        frame: dict(zip(keys, (f"{'abcdef'[frame]}.jpg", frame), strict=True))
        for frame in (0, 1, 2, 4, 5)
    }
    entries = [fact | {"keypoints": CLIP[frame].tolist()} for frame, fact in facts.items()]
    rows = [[*fact.values(), *CLIP[frame].ravel()] for frame, fact in facts.items()]
    assert_clips(load(saved(tmp_path / "a.json", json.dumps(entries))), without(CLIP, 3))
    table = saved(tmp_path / "a.csv", [[*keys, *column_names()], *rows])
    assert_clips(load(table), without(CLIP, 3))


@pytest.mark.parametrize("n_dims", [2, 3])
def test_alphaposes_keys_do_not_make_every_third_value_a_confidence(n_dims, tmp_path):
    clip = body("mediapipe33", n_dims=n_dims)
    frames = [{"image_id": i, "keypoints": pose} for i, pose in enumerate(flat(clip))]
    assert_clips(load(saved(tmp_path / "a.json", json.dumps(frames))), clip)


def test_json_that_is_not_read_is_named(tmp_path):
    frames = entries("scores", [[1] * 20] * 6)
    assert load(saved(tmp_path / "a.json", json.dumps(frames))).notes == (
        "keys that were not read: scores",
    )
    frames = [{"keypoints": [{"part": "nose", "position": {"x": 1, "y": 2}}] * 17}] * 6
    with pytest.raises(ValueError, match="only part, position"):
        load(saved(tmp_path / "a.json", json.dumps(frames)))


@pytest.mark.parametrize(("unit", "highest", "read"), [(640, 100, "depth"), (1, 0.8, "confidence")])
def test_a_third_value_that_could_be_depth_or_confidence_is_announced(
    tmp_path, unit, highest, read
):
    clip = fs.make_actions(1, skeleton="coco17").clips[0]
    shares = (clip - clip.min()) / np.ptp(clip)
    np.save(tmp_path / "clip.npy", shares * [unit, unit, highest])
    with pytest.warns(fs.DataWarning, match=f"was read as {read}; the option coords"):
        fs.load(tmp_path / "clip.npy")
    for coords in ("xyz", "xyc"):
        data = fs.load(tmp_path / "clip.npy", coords=coords, min_visibility=0)
        assert data.clips[0].shape[2] == len(coords.rstrip("c")) and not data.notes


@pytest.mark.parametrize("facts", [{"pose": "tree"}, {"labels": ["nose"], "action": "tree"}])
def test_a_json_clips_label_is_a_plain_value(facts, tmp_path):
    path = saved(tmp_path / "a.json", json.dumps(facts | {"frames": CLIP.tolist()}))
    assert load(path).labels.tolist() == ["tree"]


@pytest.mark.parametrize(("key", "value"), [("frames", 6), ("video", "b.mp4")])
def test_a_value_that_all_json_frames_share_is_no_frame_number_or_name(key, value, tmp_path):
    data = load(saved(tmp_path / "a.json", json.dumps(entries(key, [value] * 6))))
    assert_clips(data, CLIP)
    assert data.names.tolist() == ["a"]


def test_an_array_that_is_not_known_is_only_named(tmp_path):
    np.savez(tmp_path / "a.npz", X=[CLIP, CLIP], subject="ann")
    assert load(tmp_path / "a.npz").notes == ("arrays that were not used: subject",)
