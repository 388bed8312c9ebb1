"""JSON from pose estimators: OpenPose, AlphaPose, and lists of landmarks as from MediaPipe."""

import json
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.intake import Intake
from ..data.layouts import LAYOUTS
from ..data.skeleton import Skeleton
from .files import MISSHAPEN
from .header import RATINGS
from .joint_names import name_joints
from .missing import coordinates
from .nesting import FRAME_KEYS, Clip, clips_in, holistic_pose, poses_in
from .people import Crowd
from .recording import MIN_CONFIDENCE, Reading, Recording, Source, untracked
from .timeline import Stamp, Timeline, arrange, gather, stamp_of

_MAKERS_SKELETONS = {"openpose": ("body25", "openpose18"), "alphapose": ("coco17", "halpe26")}


def read_json(source: Source, reading: Reading) -> Recording:
    clips = clips_in(source)
    frames = [frame for clip in clips for frame in clip.frames]
    format = _format(frames)
    try:
        people = list(map(poses_in, frames))
        poses = list(chain.from_iterable(people))
        recording = _recording(source.path, format, poses)
    except MISSHAPEN as error:
        raise ValueError(_fault(source, frames, error)) from None
    if not poses:
        return untracked(source, reading)
    if recording.format in _MAKERS_SKELETONS and reading.skeleton is not None:
        recording.skeleton = None
    if format == "openpose" and any(map(_has_hands_or_face, frames[::8])):
        reading.notes.append("OpenPose's hand and face points were not read")
    owners = np.arange(len(frames)).repeat(list(map(len, people)))
    values, arranged, facts, start = recording.values, [], [], 0
    for clip in clips:
        first, last = owners.searchsorted((start, start + len(clip.frames)))
        if first == last:
            untracked(source._replace(name=clip.name), reading)
        for name, timeline, members in _timelines(source, format, clip, owners[first:last] - start):
            members = members + first
            crowd = _crowd(recording, members, timeline)
            for title, picks in arrange(name, timeline, reading, crowd):
                arranged.append((title, np.where(picks < 0, -1, members[picks])))
                facts.append(clip.facts)
        start += len(clip.frames)
    recording.values, recording.takes = gather(source.name, values, arranged)
    for take, known in zip(recording.takes, facts, strict=True):
        take.label, take.subject = known.get("label"), known.get("subject")
    return recording


def read_frame(
    text: bytes, shape: tuple[int, int], skeleton: Skeleton | None, intake: Intake | None
) -> np.ndarray | None:
    """The pose in one frame of JSON, or None for nobody, for a model with these attributes."""
    n_joints, n_dims = (len(intake.source), intake.source_dims) if intake else shape
    try:
        content = json.loads(text)
        people = poses_in(content)
        if len(people) > 1:
            raise ValueError(f"it has {len(people)} people, but a stream follows one")
        if not people:
            return None
        recording = _recording(Path("-"), _format([content]), people)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON ({error.msg}, column {error.pos + 1})") from None
    except MISSHAPEN as error:
        raise ValueError(str(error)) from None
    if recording.values.ndim == 2:
        if recording.values.size % n_joints:
            raise ValueError(f"its {recording.values.size} numbers are not {n_joints} joints")
        recording.values = recording.values.reshape(1, n_joints, -1)
    if not 2 <= recording.values.shape[2] <= 4:
        raise ValueError(f"a joint has {recording.values.shape[2]} values")
    least = recording.min_rating
    if intake and intake.min_visibility is not None:
        least = intake.min_visibility
    if recording.coords is None and least is not None and recording.values.shape[2] == n_dims + 1:
        recording.coords = "xyz"[:n_dims] + "c"
    clip, _ = coordinates(recording, least)
    if recording.skeleton is not None:
        [clip] = Dataset([clip], skeleton=recording.skeleton).clips_for(skeleton, intake)
    return clip[0]


def _crowd(recording: Recording, members: np.ndarray, timeline: Timeline) -> Crowd | None:
    if recording.format not in _MAKERS_SKELETONS and np.diff(timeline.frames).all():
        return None
    if recording.values.ndim < 3:
        raise ValueError(f"{recording.path} has several people a frame, so a joint must be [x, y]")
    return Crowd.of(recording.values[members], recording.coords or "")


def _format(frames: list[Any]) -> str:
    first = frames[0] if isinstance(frames[0], dict) else {}
    return "openpose" if "people" in first else "alphapose" if "image_id" in first else "landmarks"


def _has_hands_or_face(frame: dict[str, Any]) -> bool:
    keys = ("hand_left_keypoints_2d", "face_keypoints_2d")
    people = frame.get("people") if isinstance(frame, dict) else None
    return any(isinstance(each, dict) and any(map(each.get, keys)) for each in people or [])


def _recording(path: Path, format: str, poses: list[Any]) -> Recording:
    """All poses as an array, not yet in order of time."""
    recording = Recording(path, format, np.empty((0, 0), np.float32), [])
    if len(lengths := set(map(len, poses))) > 1 and 543 in lengths:  # hands may go unmentioned
        poses = [pose if len(pose) == 543 else holistic_pose({"pose": pose})[0] for pose in poses]
    elif len(lengths) > 1:
        raise ValueError(f"poses have from {min(lengths)} to {max(lengths)} values")
    # A first joint, if there is one, since MediaPipe rates the body but not the hands.
    point = next(filter(None, chain(map(itemgetter(0), poses), chain.from_iterable(poses))), None)
    with np.errstate(over="ignore"):  # becomes infinity, which is refused
        if isinstance(point, dict):
            _read_points(recording, poses, point)
        elif isinstance(point, list):
            if not 2 <= len(point) <= 4:
                raise ValueError(f"a joint has {len(point)} values")
            unseen = [None] * len(point)
            poses = [pose if all(pose) else [at or unseen for at in pose] for pose in poses]
            recording.values = np.array(poses, np.float32).reshape(len(poses), -1, len(point))
        elif poses:
            numbers = np.fromiter(chain.from_iterable(poses), float, len(poses) * len(poses[0]))
            recording.values = numbers.astype(np.float32).reshape(len(poses), -1)
    if recording.values.ndim == 3:  # those makers write flat lists
        recording.format = "landmarks"
    elif format in _MAKERS_SKELETONS and poses:
        recording.values = recording.values.reshape(len(poses), -1, 3)
        recording.coords, recording.min_rating = "xyc", MIN_CONFIDENCE
        for name in _MAKERS_SKELETONS[format]:
            if len(LAYOUTS[name]) == recording.values.shape[1]:
                recording.skeleton = Skeleton.named(name)
    return recording


def _read_points(recording: Recording, poses: list[Any], example: dict[str, Any]) -> None:
    rating = next((key for key in RATINGS if key in example), None)
    keys = ["x", "y"] + ["z"] * ("z" in example) + ([rating] if rating else [])
    points = list(chain.from_iterable(poses))
    values = np.empty((len(points), len(keys)), np.float32)
    for column, key in enumerate(keys):
        try:
            values[:, column] = np.fromiter(map(itemgetter(key), points), float, len(points))
        except (KeyError, TypeError):  # some points are null, or have no rating
            values[:, column] = [point.get(key) if point else None for point in points]
    recording.values = values.reshape(len(poses), -1, len(keys))
    recording.coords = "xyz"[: len(keys) - bool(rating)] + "c" * bool(rating)
    recording.min_rating = RATINGS.get(rating or "")
    if all(point and isinstance(point.get("name"), str) for point in poses[0]):
        names = [point["name"] for point in poses[0]]
        if [point["name"] for point in points] != names * len(poses):
            raise ValueError("the joints come in different orders")
        recording.skeleton, order = name_joints(tuple(names))
        recording.values = recording.values.take(order, axis=1)


def _fault(source: Source, frames: list[Any], error: Exception) -> str:
    """Find the first frame that cannot be read beside the first pose."""
    format = _format(frames)
    first: list[Any] = []
    for index, frame in enumerate(frames):
        try:
            first = first or poses_in(frame)[:1]
            _recording(source.path, format, first + poses_in(frame))
        except MISSHAPEN as cause:
            place = source.frame_files[index] if source.times else f"{source.path}, entry {index}"
            return f"{place} is not a pose: {cause}"
    return f"{source.path} does not hold poses: {error}"


def _frame_numbers(frames: list[Any]) -> list[Any]:
    """The numbers that the entries carry, if they never fall; otherwise their places."""
    for key in FRAME_KEYS:
        if type(frames[0]) is dict and key in frames[0]:
            numbers: list[Any] = [
                frame.get(key) if type(frame) is dict else None for frame in frames
            ]
            are_whole = all(type(n) is int and abs(n) < 2**53 for n in numbers)
            if are_whole and numbers == sorted(numbers):
                return numbers
    return list(range(len(frames)))


def _timelines(
    source: Source, format: str, clip: Clip, owners: np.ndarray
) -> list[tuple[str, Timeline, np.ndarray]]:
    """Each clip's name, times and poses. `owners` is the entry that each pose came from."""
    frames, everyone = clip.frames, np.arange(len(owners))
    if not len(owners):
        return []
    if source.frame_files:
        return [(source.name, Timeline(np.array(source.times), owners, source.is_count), everyone)]
    if format != "alphapose":
        times, places, _ = Timeline.of(_frame_numbers(frames), True)
        return [(clip.name, Timeline(times, places[owners], True), everyone)]
    images = [str(frame.get("image_id")) if type(frame) is dict else "" for frame in frames]
    shots = {image: place for place, image in enumerate(dict.fromkeys(images))}
    stamps = [
        stamp_of(image.rpartition(".")[0] or image) or Stamp("", place, False)
        for image, place in shots.items()
    ]
    prefixes, moments, are_counts = zip(*stamps, strict=True)
    videos = {prefix: number for number, prefix in enumerate(dict.fromkeys(prefixes))}
    shown_in = np.array([shots[image] for image in images])[owners]
    video_of = np.array([videos[prefix] for prefix in prefixes])[shown_in]
    order, pose_times = np.argsort(video_of, kind="stable"), np.array(moments)[shown_in]
    timelines = []
    for poses in np.split(order, np.flatnonzero(np.diff(video_of[order])) + 1):
        first = shown_in[poses[0]]
        name = clip.name + f"/{prefixes[first].strip(' _-/')}" * (len(videos) > 1)
        timelines.append((name, Timeline.of(pose_times[poses], are_counts[first]), poses))
    return timelines
