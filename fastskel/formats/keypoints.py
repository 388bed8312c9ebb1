"""JSON from pose estimators: OpenPose, AlphaPose, and lists of landmarks as from MediaPipe."""

import json
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..data.layouts import LAYOUTS
from ..data.skeleton import Skeleton
from .guess import name_joints
from .header import RATINGS, roles_of
from .labels import typed_text
from .people import Crowd
from .recording import (
    FEW_POSES,
    MIN_CONFIDENCE,
    Reading,
    Recording,
    Source,
    read_bytes,
    read_lines,
    untracked,
)
from .timeline import Stamp, Timeline, arrange, gather, stamp_of

_POSE_KEYS = (
    *("people", "pose_keypoints_2d", "keypoints", "pose_keypoints", "pose_landmarks"),
    *("poseLandmarks", "landmarks", "landmark", "hand_landmarks", "pose", "joints"),
)
_FRAME_KEYS = ("frame", "frame_id", "frame_idx", "frame_index", "frame_number")
_CLIP_KEYS = ("frames", "sequence")
_HOLISTIC = {"pose": 33, "face": 468, "left_hand": 21, "right_hand": 21}
_HANDS = frozenset(part + end for part in ("left_hand", "right_hand") for end in ("", "_landmarks"))
_MAKERS_SKELETONS = {"openpose": ("body25", "openpose18"), "alphapose": ("coco17", "halpe26")}
_LARGEST_FRAME_FILE = 2**18
_MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class _Clip(NamedTuple):
    name: str
    frames: list[Any]
    facts: dict[str, Any]  # its label and subject, if the file gives them


def count_poses(path: Path) -> int:
    """How many frames or people a file holds. What is plainly a frame counts as one."""
    if path.stat().st_size >= _LARGEST_FRAME_FILE:
        return FEW_POSES + 1
    content = _parse(path)
    if (frames := _frames_of(content)) is None:
        return int(bool(content))
    is_bare_list = frames is content and not any(isinstance(each, dict) for each in frames)
    return len(frames) if is_bare_list else FEW_POSES + 1


def read_json(source: Source, reading: Reading) -> Recording:
    clips = _clips(source)
    frames = [frame for clip in clips for frame in clip.frames]
    format = _format(frames)
    try:
        people = list(map(_people, frames))
        poses = list(chain.from_iterable(people))
        recording = _recording(source.path, format, poses)
    except _MISSHAPEN as error:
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


def _crowd(recording: Recording, members: np.ndarray, timeline: Timeline) -> Crowd | None:
    if recording.format not in _MAKERS_SKELETONS and np.diff(timeline.frames).all():
        return None
    if recording.values.ndim < 3:
        raise ValueError(f"{recording.path} has several people a frame, so a joint must be [x, y]")
    return Crowd.of(recording.values[members], recording.coords or "")


def _clips(source: Source) -> list[_Clip]:
    """One clip; or several, from a list of objects that each have a label and frames."""
    if source.frame_files:
        return [_Clip(source.name, list(map(_parse, source.frame_files)), {})]
    content = _parse(source.path)
    entries = _frames_of(content) or [content]
    if entries[0] is content or not (
        "label" in _facts(entries[0]) and any(map(_frames_of, entries))
    ):
        return [_Clip(source.name, entries, _facts(content))]
    return [
        _Clip(f"{source.name}/{index}", _frames_of(entry, 0) or [entry], _facts(entry))
        for index, entry in enumerate(entries)
    ]


def _facts(content: Any) -> dict[str, Any]:
    if not isinstance(content, dict):
        return {}
    plain = {key: value for key, value in content.items() if type(value) in (str, int)}
    values, roles = list(plain.values()), roles_of(list(plain))
    facts = {role: typed_text(str(values[roles[role]])) for role in {"label", "subject"} & {*roles}}
    return {role: text for role, text in facts.items() if text}


def _parse(path: Path | str) -> Any:
    number = 0
    try:
        if str(path).lower().endswith(".json"):
            return json.loads(read_bytes(path))
        frames = []
        for number, line in enumerate(read_lines(path)):  # noqa: B007
            frames += [json.loads(line)] if line.strip() else []
        return frames
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{path}, line {number + error.lineno}, column {error.colno}: not valid JSON "
            f"({error.msg}); is the file cut off or edited?"
        ) from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def _frames_of(content: Any, most_people: int = FEW_POSES) -> list[Any] | None:
    """The frames in a file, or None if the file is one frame."""
    if isinstance(content, dict) and _is_numbered(content):
        return [{"frame": int(number), "pose": pose} for number, pose in content.items()]
    if isinstance(content, dict):
        key = next(
            (key for key in (*_CLIP_KEYS, *_POSE_KEYS) if type(content.get(key)) is list), ""
        )
        if not key or (key not in _CLIP_KEYS and not _lists_frames(content, key, most_people)):
            return None
        content = content[key] or [None]
    if not isinstance(content, list) or not content:
        return None
    first = next(filter(None, content), None)
    return None if _is_number(first) or _is_point(first) else content


def _lists_frames(content: dict[str, Any], key: str, most_people: int) -> bool:
    """Whether poses under a key such as `keypoints` would be frames rather than people."""
    is_frame = any(key in content for key in ("people", "image_id", *_FRAME_KEYS, *_HANDS))
    return not is_frame and len(content[key]) > most_people


def _is_numbered(content: dict[str, Any]) -> bool:
    """Whether an object maps frame numbers to frames."""
    are_numbers = all(key.isdecimal() and len(key) < 16 for key in content)
    return bool(content) and are_numbers and not any(map(_is_point, content.values()))


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, str))


def _is_point(value: Any) -> bool:
    if isinstance(value, list):
        return 2 <= len(value) <= 4 and (_is_number(value[0]) or value[0] is None)
    return _has_x(value)


def _format(frames: list[Any]) -> str:
    first = frames[0] if isinstance(frames[0], dict) else {}
    return "openpose" if "people" in first else "alphapose" if "image_id" in first else "landmarks"


def _people(frame: Any) -> list[Any]:
    """The poses in a frame: each a list of numbers or of points."""
    if not frame:
        return []
    if isinstance(frame, dict):
        if not _HANDS.isdisjoint(frame):
            return _holistic(frame)
        for key in _POSE_KEYS:
            if key in frame:
                pose = frame[key]
                is_flat = type(pose) is list and pose and type(pose[0]) is float
                return [pose] if is_flat else _people(pose)
        named = [point | {"name": name} for name, point in frame.items() if _has_x(point)]
        if not named:
            raise ValueError(f"it has no keypoints or landmarks, only {', '.join(frame)[:80]}")
        return [named]
    if not isinstance(frame, list):
        raise ValueError(f"{str(frame)[:40]!r} is not a list of keypoints")
    if _is_point(frame[0]) or frame[0] is None or _is_number(frame[0]):
        return [frame]
    return [pose for person in frame for pose in _people(person)]


def _holistic(frame: dict[str, Any]) -> list[Any]:
    """Body, face and hands as one pose, if any of them was seen."""
    pose: list[Any] = []
    for part, count in _HOLISTIC.items():
        points, *_ = _people(frame.get(f"{part}_landmarks") or frame.get(part)) or [[{}] * count]
        if _is_number(points[0]):
            points = np.reshape(points, (count, -1)).tolist()
        if isinstance(points[0], list):
            points = [dict(zip(("x", "y", "z", "visibility"), at, strict=False)) for at in points]
        if len(points) not in (count, 478 if part == "face" else count):  # with irises
            raise ValueError(f"its {part} has {len(points)} points, not {count}")
        pose += points[:count]
    return [pose] if any(pose) else []


def _has_x(value: Any) -> bool:
    return isinstance(value, dict) and "x" in value


def _has_hands_or_face(frame: dict[str, Any]) -> bool:
    keys = ("hand_left_keypoints_2d", "face_keypoints_2d")
    people = frame.get("people") if isinstance(frame, dict) else None
    return any(isinstance(each, dict) and any(map(each.get, keys)) for each in people or [])


def _recording(path: Path, format: str, poses: list[Any]) -> Recording:
    """All poses as an array, not yet in order of time."""
    recording = Recording(path, format, np.empty((0, 0), np.float32), [])
    if len(lengths := set(map(len, poses))) > 1 and 543 in lengths:  # hands may go unmentioned
        poses = [pose if len(pose) == 543 else _holistic({"pose": pose})[0] for pose in poses]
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
        recording.skeleton, order = name_joints(recording.path, names)
        recording.values = recording.values.take(order, axis=1)


def _fault(source: Source, frames: list[Any], error: Exception) -> str:
    """Find the first frame that cannot be read beside the first pose."""
    format = _format(frames)
    first: list[Any] = []
    for index, frame in enumerate(frames):
        try:
            first = first or _people(frame)[:1]
            _recording(source.path, format, first + _people(frame))
        except _MISSHAPEN as cause:
            place = source.frame_files[index] if source.times else f"{source.path}, entry {index}"
            return f"{place} is not a pose: {cause}"
    return f"{source.path} does not hold poses: {error}"


def _frame_numbers(frames: list[Any]) -> list[Any]:
    """The numbers that the entries carry, if they never fall; otherwise their places."""
    for key in _FRAME_KEYS:
        if type(frames[0]) is dict and key in frames[0]:
            numbers: list[Any] = [
                frame.get(key) if type(frame) is dict else None for frame in frames
            ]
            are_whole = all(type(n) is int and abs(n) < 2**53 for n in numbers)
            if are_whole and numbers == sorted(numbers):
                return numbers
    return list(range(len(frames)))


def _timelines(
    source: Source, format: str, clip: _Clip, owners: np.ndarray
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
