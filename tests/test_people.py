"""Following one person among several."""

import json

import numpy as np
from reading import assert_clips, body, load, rated, saved, without

N_FRAMES = 40


def person(x, height=100, speed=0.0, skeleton="coco17"):
    pose = body(skeleton, 1, 2)[0]
    path = np.arange(N_FRAMES)[:, None, None] * (speed, 0)
    return ((pose - pose.mean(0)) * height + (x, 300) + path).round(2)


def filmed(path, *people, numbers=range(N_FRAMES)):
    """An AlphaPose file in which the people come in a different order in every frame."""
    rng = np.random.default_rng(0)
    entries = [
        {"image_id": f"{number}.jpg", "keypoints": pose.ravel().tolist(), "idx": 0}
        for frame, number in enumerate(numbers)
        for pose in rng.permutation([rated(each)[frame] for each in people])
        if not np.isnan(pose).any()
    ]
    return saved(path / "poses.json", json.dumps(entries))


def test_a_mover_outranks_a_somewhat_larger_bystander(tmp_path):
    mover, bystander = person(100, speed=9), person(300, height=130)
    path = filmed(tmp_path, mover, bystander)
    assert_clips(load(path), mover)
    assert_clips(load(path, person=1), bystander)
    assert [(track.person, track.n_seen) for track in load(path).tracks] == [(0, 40), (1, 40)]


def test_someone_who_leaves_is_not_replaced(tmp_path):
    actor = without(person(200, speed=2), slice(25, None))
    beside, newcomer = person(330, height=90), without(person(170), slice(None, 28))
    data = load(filmed(tmp_path, actor, beside, newcomer))
    assert_clips(data, actor)
    assert_clips(load(tmp_path, person="all"), actor[:25], beside, newcomer[28:])


def test_a_person_is_found_again_after_a_short_absence(tmp_path):
    actor = without(person(200, speed=1), slice(10, 20))
    assert_clips(load(filmed(tmp_path, actor, person(600, height=40))), actor)


def test_a_gap_in_time_splits(tmp_path):
    actor = person(200, speed=1)
    path = filmed(tmp_path, actor, numbers=[*range(15), *range(900, 925)])
    assert_clips(load(path), actor[:15], actor[15:])
    assert [len(clip) for clip in load(path, max_gap=1000).clips] == [925]


def test_frame_arrays_with_an_axis_for_people(tmp_path):
    actor, far = person(200, speed=2), person(900, 30)
    for frame in range(N_FRAMES):
        np.save(tmp_path / f"{frame}.npy", [actor[frame], far[frame]][:frame][:: (-1) ** frame])
    assert_clips(load(tmp_path), without(actor, 0))


def test_openpose_frames(tmp_path):
    actor, far = person(200, speed=2, skeleton="body25"), person(900, 30, skeleton="body25")
    for frame in range(N_FRAMES):
        poses = [rated(actor)[frame], rated(far)[frame]][:: (-1) ** frame] if frame else []
        for pose in poses:
            pose[4] = 0
        people = [{"person_id": [-1], "pose_keypoints_2d": pose.ravel().tolist()} for pose in poses]
        saved(tmp_path / f"kick_1_{frame:012}_keypoints.json", json.dumps({"people": people}))
    data = load(tmp_path)
    assert_clips(data, without(without(actor, 0), slice(None), 4))
    assert (data.format, data.skeleton.name) == ("openpose", "body25")
