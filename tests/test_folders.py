"""Labels and subjects from folders and manifests, and the options of `load`."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from reading import assert_clips, body, column_names, flat, load, saved

import fastskel as fs

CLIP = body(n_frames=10)


def folder_of(root, names):
    for name in names.split():
        saved(root / f"{name}.csv", flat(CLIP))
    return root


@pytest.mark.parametrize(
    ("names", "labels", "subjects"),
    [
        ("clap/1 clap/2 wave/1", ["clap", "clap", "wave"], None),
        ("data/0/a data/1/a", [0, 1], None),
        ("s01/clap/a s02/wave/a", ["clap", "wave"], [1, 2]),
        ("clap/person3/a wave/person10/a", ["clap", "wave"], [3, 10]),
        ("clap/0/pose clap/1/pose wave/0/pose", ["clap", "clap", "wave"], None),
        ("__idle__/a license/a", ["__idle__", "license"], None),
        ("day1/clap day1/wave day2/clap", ["clap", "wave", "clap"], None),
        ("clap wave", ["clap", "wave"], None),
        ("clap_s1_1 clap_s2_1 wave_s1_take2", ["clap", "clap", "wave"], [1, 2, 1]),
        ("clip1 clip2", None, None),
        ("01_clap 02_wave 03_clap 04_wave", ["clap", "wave"] * 2, None),
        ("2_fingers 3_fingers fist", ["2_fingers", "3_fingers", "fist"], None),
        ("clap1_01 clap2_01 wave1_01", ["clap", "clap", "wave"], None),
        ("1_finger 2_fingers", ["1_finger", "2_fingers"], None),
        ("clap_1 Clap_2 clap_3 wave_1", ["clap", "clap", "clap", "wave"], None),
        ("clap_2024-01-02T10-00-00 wave_2024-01-02T10-00-09", ["clap", "wave"], None),
        ("groom1DLC_resnet50_shuffle1_100 rear1DLC_resnet50_shuffle1_100", ["groom", "rear"], None),
    ],
)
def test_labels_and_subjects_from_paths(names, labels, subjects, tmp_path):
    data = load(folder_of(tmp_path, names))
    assert data.names.tolist() == names.split()
    assert [None if x is None else x.tolist() for x in (data.labels, data.subjects)] == [
        labels,
        subjects,
    ]


def test_clips_come_in_natural_order_and_strays_are_named(tmp_path):
    folder_of(tmp_path, "a/take10 a/take2 a/Take1")
    for stray in ("a/take2.mp4", "a/._take2.csv", "README.txt"):
        saved(tmp_path / stray, "not a table")
    (tmp_path / "a" / "again").symlink_to(tmp_path)
    data = load(tmp_path)
    assert data.names.tolist() == ["a/Take1", "a/take2", "a/take10"]
    assert data.notes == ("files that were not read: 1 .mp4",)


def test_unclear_folders_are_not_guessed(tmp_path):
    folder_of(tmp_path, "ann/clap/1 ann/wave/1 bob/clap/1")
    with pytest.raises(ValueError, match="option folders"):
        load(tmp_path)
    data = load(tmp_path, folders="subject/label")
    assert (data.subjects[2], data.labels[1]) == ("bob", "wave")
    with pytest.raises(ValueError, match="different depths"):
        load(folder_of(tmp_path, "loose"))


def test_train_and_test_folders_are_a_split_that_selection_keeps(tmp_path):
    data = load(folder_of(tmp_path, "test/a/1 train/a/1 train/b/1"))
    assert data.labels.tolist() == ["a", "a", "b"]
    assert data[[2, 0]].splits.tolist() == [[False, True]]


def test_a_manifest_of_files(tmp_path):
    folder_of(tmp_path, "poses/x poses/y")
    saved(tmp_path / "manifest.csv", "File;Label;Subject\nposes\\y.mp4;wave;2\nposes/x;clap;1\n")
    data = load(tmp_path)
    assert (data.labels.tolist(), data.subjects.tolist()) == (["wave", "clap"], [2, 1])


def test_a_manifest_of_spans(tmp_path):
    folder_of(tmp_path, "x")
    listing = "file,label,start,stop\nx.csv,wave,6,\nx.csv,clap,1,4\n"
    path = saved(tmp_path / "spans.csv", listing)
    assert_clips(load(path), CLIP[1:4], CLIP[6:])
    assert load(path, cut=False).segments == [[("clap", 1, 4), ("wave", 6, 10)]]
    for row in ("x.csv,clap,8,11", "z.csv,clap,1,2", "x.csv,clap,0.5,2", "x.csv,,1,2"):
        with pytest.raises(ValueError, match=r"spans\.csv, line 4"):
            load(saved(path, listing + row))


def test_files_must_agree_on_their_joints(tmp_path):
    saved(tmp_path / "a.csv", [column_names([*"pq"], "xy", "{joint}aw_{axis}"), [1, 2, 3, 4]])
    saved(tmp_path / "b.csv", [column_names([*"qp"], "xy", "{joint}aw_{axis}"), [3, 4, 1, 2]])
    assert_clips(load(tmp_path), *[[[[1, 2], [3, 4]]]] * 2)
    with pytest.raises(ValueError, match=r"c\.csv has 20 joints in 3D.*a\.csv has 2"):
        load(folder_of(tmp_path, "c"))


def test_a_skeleton_file_names_the_joints(tmp_path):
    saved(tmp_path / "skeleton.json", json.dumps({"joints": ["a", "b"], "parents": [None, "a"]}))
    saved(tmp_path / "x.csv", "1.5,2,3,4\n1,2,3,5\n")
    for path in (tmp_path, tmp_path / "x.csv"):
        assert load(path).skeleton == fs.Skeleton(["a", "b"], [-1, 0])


def test_choices_travel_from_load_through_a_model_file(tmp_path):
    raw = fs.make_actions(8, 2, n_frames=8, skeleton="mediapipe33")
    for index, (clip, label) in enumerate(zip(raw.clips, raw.labels, strict=True)):
        saved(tmp_path / "data" / label / f"{index}.csv", flat(clip / 4))
    data = load(tmp_path / "data", joints="coco17", dims=2, image_size=(640, 480))
    first = raw.clips[0][:, raw.skeleton.select("coco17"), :2] / 4
    np.testing.assert_allclose(data.clips[0], first * (640, 480), rtol=1e-6)
    fs.Mean3DJClassifier(n_estimators=5).fit(data).save(tmp_path / "model.fsk")
    model, plain = fs.load_model(tmp_path / "model.fsk"), load(tmp_path / "data")
    assert_clips(load(tmp_path / "data", like=model), *data.clips)
    for given in (plain, plain.clips, data):
        np.testing.assert_array_equal(model.predict_proba(given), model.predict_proba(data.clips))


@pytest.mark.parametrize(
    "option",
    [
        *({"person": -1}, {"coords": "yx"}, {"dims": 1}, {"like": 3}, {"folders": "a/b"}),
        *({"joints": "tail"}, {"min_visibility": "high"}, {"skeleton": "hand21"}),
    ],
)
def test_bad_options_are_refused(option, tmp_path):
    with pytest.raises(ValueError, match=r"joint|must"):
        load(folder_of(tmp_path, "a"), **option)


def test_loading_does_not_import_numba(tmp_path):
    code = "import sys, fastskel; fastskel.load(sys.argv[1]); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, folder_of(tmp_path, "a")], check=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", "Recorded on 3 May, in room 12"),
        ("a/map.json", '{"a": 0, "b": 1}'),
        ("a/nobody.csv", [column_names()]),
    ],
)
def test_what_holds_no_poses_is_named_but_damage_stops_the_load(name, content, tmp_path):
    saved(folder_of(tmp_path, "a/1 b/1") / name, content)
    data = load(tmp_path)
    assert data.names.tolist() == ["a/1", "b/1"]
    assert name.split(".")[0] in data.notes[0]
    saved(tmp_path / "b/2.csv", "Recorded on 3 May, in room 12")
    with pytest.raises(ValueError, match=r"2\.csv"):
        load(tmp_path)


def test_folders_that_may_be_subjects_are_pointed_out(tmp_path):
    data = load(folder_of(tmp_path, "ann/clap ann/wave bob/clap bob/wave"))
    assert "subject/label" in data.notes[0]
    assert load(tmp_path, folders="subject/label").labels.tolist() == ["clap", "wave"] * 2


@pytest.mark.parametrize("last", ["squat", "rest"])
def test_the_option_folders_overrules_a_column(last, tmp_path):
    rows = [["exercise", *column_names()], *(["squat", *row] for row in flat(CLIP))]
    rows[-1][0] = last
    for name in ("good", "poor"):
        saved(tmp_path / name / "1.csv", rows)
    assert load(tmp_path, folders="label").labels.tolist() == ["good", "poor"]


@pytest.mark.parametrize("names", ["start_s,end_s", "start_time,end_time", "begin,end"])
def test_spans_that_may_not_be_frames_are_refused(names, tmp_path):
    saved(folder_of(tmp_path, "x") / "manifest.csv", f"file,label,{names}\nx.csv,wave,1,3\n")
    with pytest.raises(ValueError, match="line 1: cannot use the column"):
        load(tmp_path)


def test_files_that_a_manifest_omits_are_counted(tmp_path):
    saved(folder_of(tmp_path, "x y z") / "labels.csv", "file,label\nx,wave\n")
    assert load(tmp_path).notes == (
        "2 files, such as y.csv, are not in labels.csv and were not read",
    )


def test_a_recording_may_be_called_skeleton_json(tmp_path):
    saved(tmp_path / "skeleton.json", json.dumps({"joints": CLIP.tolist()}))
    assert_clips(load(tmp_path), CLIP)


def fitted(classes):
    skeleton = fs.Skeleton.named("kinect20")
    return SimpleNamespace(classes_=classes, skeleton_=skeleton, n_joints_=20, n_dims_=3)


def test_labels_stay_text_for_a_model_of_text(tmp_path):
    folder_of(tmp_path, "01/a 2/a")
    assert load(tmp_path, like=fitted(["01", "2", "A"])).labels.tolist() == ["01", "2"]
    assert load(tmp_path, like=fitted([1, 2])).labels.tolist() == [1, 2]


def test_a_model_refuses_its_number_of_joints_in_another_order(tmp_path):
    saved(tmp_path / "a.csv", flat(np.random.default_rng(0).permutation(CLIP, axis=1)))
    with pytest.raises(ValueError, match="not those of kinect20, which the model"):
        load(tmp_path, like=fitted([1, 2]))


def test_train_and_test_files_are_a_split_and_no_classes(tmp_path):
    data = load(folder_of(tmp_path, "test train"))
    assert data.labels is None and data.splits.tolist() == [[True, False]]


def test_copies_of_a_file_keep_its_label(tmp_path):
    for name in ("clap", "clap - Copy", "clap copy 2", "wave"):
        saved(tmp_path / f"{name}.csv", flat(CLIP))
    assert load(tmp_path).labels.tolist() == ["clap"] * 3 + ["wave"]


def test_numbered_classes_are_not_merged(tmp_path):
    data = load(folder_of(tmp_path, "rest_01 swipe1_01 swipe2_01"))
    assert data.labels is None and "swipe1 may be a class" in data.notes[0]


@pytest.mark.parametrize("header", ["", "name,kind\n"])
def test_a_list_of_labels_that_cannot_be_used_is_not_passed_over(header, tmp_path):
    saved(folder_of(tmp_path, "a1 b2") / "labels.txt", header + "a1.csv,clap\nb2.csv,wave\n")
    with pytest.raises(ValueError, match="call its columns file and label"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["{}/1.json", "{}_1.json"])
@pytest.mark.parametrize("hands", [["Left"] * 10, ["Left"] * 6 + [None] + ["Right"] * 3])
def test_labels_in_json_frames_yield_to_paths(name, hands, tmp_path):
    frames = [{"label": a, "keypoints": b} for a, b in zip(hands, CLIP.tolist(), strict=True)]
    for label in ("clap", "wave"):
        path = saved(tmp_path / name.format(label), json.dumps(frames))
    data = load(tmp_path)
    assert_clips(data, CLIP, CLIP)
    assert data.labels.tolist() == ["clap", "wave"] and "yielded" in data.notes[0]
    assert load(path).labels[0] == load(tmp_path, folders="*").labels[0] == "Left"


@pytest.mark.parametrize(("take", "listing"), [("{}/1", "labels.txt"), ("{}_1", "metadata.txt")])
def test_a_list_of_recordings_may_be_a_stray(take, listing, tmp_path):
    names = [take.format(label) for label in ("clap", "wave")]
    saved(tmp_path / listing, "".join(f"{name}.csv 30\n" for name in names))
    assert load(folder_of(tmp_path, " ".join(names))).labels.tolist() == ["clap", "wave"]


@pytest.mark.parametrize(
    ("column", "options", "read"),
    [("kind", {"label_column": "kind"}, "labels"), ("subject", {}, "subjects")],
)
def test_stills_with_a_label_or_subject_are_not_one_recording(column, options, read, tmp_path):
    for index, row in enumerate(flat(CLIP[:3])):
        saved(tmp_path / f"{index}.csv", [[column, *column_names()], ["abc"[index], *row]])
    assert getattr(load(tmp_path, **options), read).tolist() == [*"abc"]
