"""Skeleton and Dataset."""

import pickle

import numpy as np
import pytest

import fastskel as fs
from fastskel.data.layouts import LAYOUTS
from fastskel.data.skeleton import as_skeleton

# Indices from each maker's own list of joints.
LANDMARKS = {
    "kinect20": {"pelvis": 0, "head": 3, "left_hand": 7, "right_shoulder": 8, "left_foot": 15},
    "kinect25": {"neck": 2, "spine_shoulder": 20, "left_thumb": 22, "right_hand_tip": 23},
    "openni15": {"head": 0, "left_shoulder": 2, "right_hand": 7, "spine": 8, "right_hip": 12},
    "jhmdb15": {"head": 2, "right_shoulder": 3, "left_hip": 6, "right_knee": 9, "left_wrist": 12},
    "coco17": {"left_eye": 1, "right_ear": 4, "left_wrist": 9, "right_hip": 12, "left_ankle": 15},
    "openpose18": {"right_shoulder": 2, "right_hip": 8, "left_ankle": 13, "left_ear": 17},
    "body25": {"pelvis": 8, "left_hip": 12, "right_eye": 15, "left_heel": 21, "right_big_toe": 22},
    "halpe26": {"head": 17, "neck": 18, "pelvis": 19, "right_big_toe": 21, "left_heel": 24},
    "mediapipe33": {"right_eye": 5, "mouth_left": 9, "left_index": 19, "right_heel": 30},
    "hand21": {"thumb_tip": 4, "index_finger_dip": 7, "ring_finger_mcp": 13, "pinky_tip": 20},
    "holistic543": {"face_0": 33, "left_hand_wrist": 501, "right_thumb_tip": 526},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_built_in_skeletons(name):
    skeleton = fs.Skeleton.named(name)
    assert name.endswith(str(len(skeleton)))
    assert {joint: skeleton.index(joint) for joint in LANDMARKS[name]} == LANDMARKS[name]
    assert len(skeleton.bones) == len(skeleton) - 1
    assert {(skeleton.mirror[a], skeleton.mirror[b]) for a, b in skeleton.bones} == {
        *skeleton.bones
    }
    assert pickle.loads(pickle.dumps(skeleton)) == as_skeleton(skeleton.as_dict()) == skeleton


def test_a_subset_keeps_its_line_of_descent():
    whole = fs.Skeleton.named("kinect20")
    part = whole.subset(whole.select("LeftHand, 2-3, *_foot"))
    assert part.joints == ("left_hand", "neck", "head", "left_foot", "right_foot")
    assert part.parents == (1, -1, 1, -1, -1)


@pytest.mark.parametrize(
    "text",
    [
        *('{"joints": ["a", "A"]}', '{"joints": ["a", "b"], "parents": [1, 0]}', "[1]", "{"),
        *('{"joints": ["a"], "parents": [3]}', '{"joints": ["a"], "parents": 3}', '{"joints": 3}'),
    ],
)
def test_a_bad_skeleton_file_is_named(text, tmp_path):
    (tmp_path / "body.json").write_text(text)
    with pytest.raises(ValueError, match=r"body\.json"):
        as_skeleton(str(tmp_path / "body.json"))


def test_selecting_clips_keeps_what_belongs_to_them(actions):
    data = actions.replace(splits=[actions.subjects > 5], window=7)
    part = data[data.subjects == 6][1:]
    assert (len(part), part.window, part.splits.all()) == (7, 7, True)
    assert part.clips[0] is data.clips[21]
    assert (part.names[0], part.labels[0]) == (data.names[21], data.labels[21])


@pytest.mark.parametrize(
    "fault",
    [
        *({"labels": [1]}, {"subjects": [1]}, {"splits": [[True]]}, {"segments": [[]]}),
        *(
            {"skeleton": "coco17"},
            {"window": 0},
            {"clips": [np.ones((2, 20, 3)), np.ones((2, 20))]},
        ),
    ],
)
def test_a_dataset_refuses_parts_that_do_not_fit(fault):
    with pytest.raises(ValueError, match=r"must|expected|not"):
        fs.make_actions(2).replace(**fault)
