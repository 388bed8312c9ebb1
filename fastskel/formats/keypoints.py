"""JSON from pose estimators: OpenPose, AlphaPose, and lists of landmarks as from MediaPipe."""

import json
from itertools import chain, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.intake import Intake
from ..data.skeleton import Skeleton
from .columns import Clock, Columns, Words, read_clock, resolved, select, tidied
from .files import MISSHAPEN
from .header import RATINGS
from .joint_names import name_joints
from .missing import coordinates
from .nesting import columns_of, frames_in, holistic_pose, poses_in, unread_keys
from .recording import FEW_POSES, MIN_CONFIDENCE, Reading, Recording, Source, untracked
from .takes import divide
from .timeline import Stamp, stamp_of

_MAKERS_SKELETONS = {"openpose": ("body25", "openpose18"), "alphapose": ("coco17", "halpe26")}
_SURELY_PIXELS = 30


def read_json(source: Source, reading: Reading) -> Recording:
    frames, of_clips = frames_in(source)
    format = _format(frames)
    try:
        poses, n_people = _all_poses(frames)
        recording = _recording(source.path, frames, poses)
    except MISSHAPEN as error:
        raise ValueError(_fault(source, frames, error)) from None
    if not poses:
        return untracked(source, reading)
    if recording.format in _MAKERS_SKELETONS and reading.skeleton is not None:
        recording.skeleton = None
    _note_unread(frames, n_people, reading)
    entries = _add_empty_frames(recording, n_people)
    columns, clock = _facts(source, format, frames, reading)
    recording.has_weak_labels = "label" in columns and "label" not in of_clips
    columns |= of_clips
    if format == "alphapose" and "clip" in columns:  # its images may come in any order
        order = np.lexsort((clock.times[entries], columns["clip"].codes[entries]))
        entries, recording.values = entries[order], recording.values[order]
    clock = clock._replace(times=clock.times[entries])
    is_shared = np.diff(clock.times, append=np.nan) == 0
    in_crowd = is_shared | (recording.format in _MAKERS_SKELETONS)
    divide(source.name, recording, select(columns, entries), clock, reading, in_crowd)
    return recording


def _all_poses(frames: list[Any]) -> tuple[list[Any], np.ndarray]:
    """Keeping a list for each frame would make Python search all that was parsed for cycles."""
    poses, n_people = [], []
    for people in map(poses_in, frames):
        poses += people
        n_people.append(len(people))
    return poses, np.array(n_people)


def _add_empty_frames(recording: Recording, n_people: np.ndarray) -> np.ndarray:
    """Give each entry that shows nobody a pose of NaN, and say which entry each pose is from."""
    entries = np.arange(len(n_people)).repeat(np.maximum(n_people, 1))
    if not n_people.all():
        values = np.full((len(entries), *recording.values.shape[1:]), np.nan, np.float32)
        values[n_people[entries] > 0] = recording.values
        recording.values = values
    return entries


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
        recording = _recording(Path("-"), [content], people)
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


def _format(frames: list[Any]) -> str:
    first = frames[0] if isinstance(frames[0], dict) else {}
    return "openpose" if "people" in first else "alphapose" if "image_id" in first else "landmarks"


def _note_unread(frames: list[Any], n_people: np.ndarray, reading: Reading) -> None:
    """Name the lists, such as hands or scores, that some frames have beside their poses."""
    step = len(frames) // 8 + 1
    for frame, count in zip(frames[::step], n_people[::step], strict=True):
        if count and (keys := unread_keys(frame)):
            reading.notes.append(f"keys that were not read: {', '.join(keys[:8])}")


def _recording(path: Path, frames: list[Any], poses: list[Any]) -> Recording:
    """Poses from `frames` as an array, not yet in order of time."""
    format = _format(frames)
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
    if format in _MAKERS_SKELETONS and poses:
        _as_its_maker_writes(recording, frames)
    return recording


def _as_its_maker_writes(recording: Recording, frames: list[Any]) -> None:
    """OpenPose and AlphaPose write flat lists of x, y and confidence. Others borrow their keys."""
    values = recording.values
    known = map(Skeleton.named, _MAKERS_SKELETONS[recording.format])
    skeleton = next((each for each in known if values.shape[1:] == (3 * len(each),)), None)
    is_triples = values.ndim == 2 and values.shape[1] % 3 == 0
    if skeleton or (is_triples and (_says_2d(frames) or (np.abs(values) > _SURELY_PIXELS).any())):
        recording.values, recording.skeleton = values.reshape(len(values), -1, 3), skeleton
        recording.coords, recording.min_rating = "xyc", MIN_CONFIDENCE
    else:
        recording.format = "landmarks"


def _says_2d(frames: list[Any]) -> bool:
    people = next(filter(None, (frame.get("people") for frame in frames if type(frame) is dict)), 0)
    return type(people) is list and type(people[0]) is dict and "pose_keypoints_2d" in people[0]


def _read_points(recording: Recording, poses: list[Any], example: dict[str, Any]) -> None:
    rating = next((key for key in RATINGS if key in example), None)
    keys = ["x", "y"] + ["z"] * ("z" in example) + ([rating] if rating else [])
    points = [point or {} for pose in poses for point in pose]
    values = np.empty((len(points), len(keys)), np.float32)
    for column, key in enumerate(keys):
        values[:, column] = np.fromiter(map(dict.get, points, repeat(key)), float, len(points))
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
    first: list[Any] = []
    for index, frame in enumerate(frames):
        try:
            first = first or poses_in(frame)[:1]
            _recording(source.path, frames, first + poses_in(frame))
        except MISSHAPEN as cause:
            place = source.frame_files[index] if source.times else f"{source.path}, entry {index}"
            return f"{place} is not a pose: {cause}"
    return f"{source.path} does not hold poses: {error}"


def _facts(
    source: Source, format: str, frames: list[Any], reading: Reading
) -> tuple[Columns, Clock]:
    """What the entries say besides their poses, and the time of each."""
    if format == "alphapose" and not source.frame_files:
        return _facts_of_images(source, frames)
    columns = (
        tidied(columns_of(frames, ("frame", "count", "label", "subject", "clip")), reading)
        if format == "landmarks"
        else {}
    )
    if "label" in columns and {*columns["label"].words} <= {"person", ""}:  # a detector's class
        del columns["label"]
    for role in ("frame", "clip"):  # one value throughout is a fact of the file, such as its length
        if role in columns and len(columns[role].words) == 1 and len(frames) > FEW_POSES:
            del columns[role]
    clock = Clock(np.array(source.times), source.is_count) if source.times else read_clock(columns)
    return resolved(columns, clock), clock or Clock(np.arange(len(frames)), True)


def _facts_of_images(source: Source, frames: list[Any]) -> tuple[Columns, Clock]:
    """AlphaPose's `image_id` gives the video, and the frame number or time."""
    images = Words.of(
        [str(frame.get("image_id")) if type(frame) is dict else "" for frame in frames]
    )
    stamps = [
        stamp_of(image.rpartition(".")[0] or image) or Stamp("", place, False)
        for place, image in enumerate(images.words)
    ]
    prefixes, times, are_counts = zip(*stamps, strict=True)
    codes, videos = Words.of(list(prefixes))
    names = [source.name + f"/{video.strip(' _-/')}" * (len(videos) > 1) for video in videos]
    clock = Clock(np.array(times)[images.codes], all(are_counts))
    return {"clip": Words(codes[images.codes], names)}, clock
