"""How JSON nests its poses: which lists are clips, which frames, which people and which joints."""

import json
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..data.dataset import MAX_COORDINATE
from .columns import Columns, Words, select
from .files import read_bytes, read_lines
from .header import roles_of
from .labels import typed_text
from .recording import FEW_POSES, Source

_POSE_KEYS = (
    *("people", "pose_keypoints_2d", "keypoints", "pose_keypoints", "pose_landmarks"),
    *("poseLandmarks", "landmarks", "landmark", "hand_landmarks", "pose", "joints"),
)
_FRAME_KEYS = ("frame", "frame_id", "frame_idx", "frame_index", "frame_number")
_PLAIN = (str, int, float)
_CLIP_KEYS = ("frames", "sequence")
_HOLISTIC = {"pose": 33, "face": 468, "left_hand": 21, "right_hand": 21}
_HANDS = frozenset(part + end for part in ("left_hand", "right_hand") for end in ("", "_landmarks"))


def count_poses(path: Path) -> int:
    """How many frames or people a file holds. What is plainly a frame counts as one."""
    content = _parse(path)
    if (frames := _frames_of(content)) is None:
        return int(bool(content))
    is_bare_list = frames is content and not any(isinstance(each, dict) for each in frames)
    return len(frames) if is_bare_list else FEW_POSES + 1


def frames_in(source: Source) -> tuple[list[Any], Columns]:
    """All frames, with the name, label and subject of the clip around each, where there is one."""
    if source.frame_files:
        return list(map(_parse, source.frame_files)), {}
    content = _parse(source.path)
    entries = _frames_of(content) or [content]
    if entries[0] is content or not _are_clips(entries):
        clips, columns = [entries], _of_clips([content])
    else:
        clips, columns = [_frames_of(entry, 0) or [entry] for entry in entries], _of_clips(entries)
        columns["clip"] = Words.of([f"{source.name}/{index}" for index in range(len(clips))])
    owners = np.arange(len(clips)).repeat(list(map(len, clips)))
    return list(chain.from_iterable(clips)), select(columns, owners)


def _are_clips(entries: list[Any]) -> bool:
    if "label" in _of_clips(entries[:1]):
        return any(map(_frames_of, entries[:20]))  # the first few may be empty
    is_long = (len(_frames_of(entry) or ()) > FEW_POSES for entry in entries if entry)
    return any(entries) and all(is_long) and not _are_crowds([*filter(None, entries[:9])])


def _are_crowds(entries: list[Any]) -> bool:
    """Whether poses are far more like one in the next entry than like the next in their own."""
    try:
        groups = [
            np.array([_numbers(pose) for pose in _frames_of(e) or () if pose]) for e in entries
        ]
        within = [np.abs(group[1] - group[0]).sum() for group in groups]
        across = [np.abs(later - group[0]).sum(1).min() for group, later in pairwise(groups)]
    except (ValueError, IndexError, RecursionError):
        return False
    # Overlapping windows of one recording share poses exactly.
    return bool(across) and 0 < np.median(across) < np.median(within) / 4


def _numbers(value: Any) -> list[float]:
    if type(value) in (list, dict):
        parts = value.values() if type(value) is dict else value
        return [number for part in parts for number in _numbers(part)]
    return [float(value) if type(value) in (int, float) and abs(value) <= MAX_COORDINATE else 0]


def _of_clips(clips: list[Any]) -> Columns:
    columns = columns_of(clips, ("label", "subject"))
    return {
        role: Words(codes, list(map(typed_text, words))) for role, (codes, words) in columns.items()
    }


def columns_of(entries: list[Any], roles: tuple[str, ...]) -> Columns:
    """The plain values of objects. An empty one repeats its neighbour's, but for the frame."""
    plain = [entry if type(entry) is dict else {} for entry in entries]
    keys = list(dict.fromkeys(chain.from_iterable(plain)))
    keys = [key for key in keys if any(type(entry.get(key)) in _PLAIN for entry in plain)]
    columns = {}
    for role, at in roles_of(keys).items():
        if role.split()[0] in roles:
            cells, cell = [], next(entry[keys[at]] for entry in plain if keys[at] in entry)
            for entry in plain:
                cell = entry.get(keys[at], cell if not entry and role != "frame" else None)
                cells.append(str(cell) if type(cell) in _PLAIN else "")
            if any(cells):
                columns[role] = Words.of(cells)
    return columns


def unread_keys(frame: Any) -> list[str]:
    """The keys of lists, in a frame or its first person, that `poses_in` passes over."""
    if type(frame) is list and frame:
        return unread_keys(frame[0])
    if type(frame) is not dict or not _HANDS.isdisjoint(frame):
        return []
    used = next((key for key in _POSE_KEYS if key in frame), None)
    lists = [key for key, value in frame.items() if type(value) is list and len(value) > 4]
    return [key for key in lists if key != used] + unread_keys(frame.get(used))


def _parse(path: Path | str) -> Any:
    frames, n_lines_above = [], 0
    try:
        if str(path).lower().endswith(".json"):
            return json.loads(read_bytes(path))
        for line in read_lines(Path(path)):
            if line.strip():
                frames.append(json.loads(line))
            n_lines_above += 1
        return frames
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{path}, line {n_lines_above + error.lineno}, column {error.colno}: not valid JSON "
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


def _has_x(value: Any) -> bool:
    return isinstance(value, dict) and "x" in value


def poses_in(frame: Any) -> list[Any]:
    """The poses in a frame: each a list of numbers or of points."""
    if not frame:
        return []
    if isinstance(frame, dict):
        if not _HANDS.isdisjoint(frame):
            return holistic_pose(frame)
        for key in _POSE_KEYS:
            if key in frame:
                pose = frame[key]
                is_flat = type(pose) is list and pose and type(pose[0]) is float
                return [pose] if is_flat else poses_in(pose)
        named = [point | {"name": name} for name, point in frame.items() if _has_x(point)]
        if len(named) < min(2, len(frame)):
            raise ValueError(f"it has no keypoints or landmarks, only {', '.join(frame)[:80]}")
        return [named]
    if not isinstance(frame, list):
        raise ValueError(f"{str(frame)[:40]!r} is not a list of keypoints")
    if _is_point(frame[0]) or frame[0] is None or _is_number(frame[0]):
        return [frame]
    return [pose for person in frame for pose in poses_in(person)]


def holistic_pose(frame: dict[str, Any]) -> list[Any]:
    """Body, face and hands as one pose, if any of them was seen."""
    pose: list[Any] = []
    for part, count in _HOLISTIC.items():
        points, *_ = poses_in(frame.get(f"{part}_landmarks") or frame.get(part)) or [[{}] * count]
        if _is_number(points[0]):
            points = np.reshape(points, (count, -1)).tolist()
        if isinstance(points[0], list):
            points = [dict(zip(("x", "y", "z", "visibility"), at, strict=False)) for at in points]
        if len(points) not in (count, 478 if part == "face" else count):  # with irises
            raise ValueError(f"its {part} has {len(points)} points, not {count}")
        pose += points[:count]
    return [pose] if any(pose) else []
