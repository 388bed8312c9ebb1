"""BVH motion capture: a tree of bones and their angles, turned into joint positions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..data.skeleton import Skeleton, plain_name
from .files import blaming, require_size
from .numbers import Parser
from .recording import MAX_JOINTS, Reading, Recording, Source, Take

_MOTION = re.compile(
    r"^[ \t]{0,80}MOTION\s+Frames:\s*(\d{1,18})\s+Frame Time:.*\n(?=\s*\S)", re.I | re.M
)
_FRAME = re.compile(r"\s*[-+.0-9]")
_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]
_FRAMES_PER_BLOCK = 2048  # keeps the axes of all joints in the cache
# The usual rig calls a joint after the bone that starts there, so its LeftShoulder is a collar.
_RIG = {"up_leg": "hip", "leg": "knee", "foot": "ankle", "toe_base": "foot"} | {
    "shoulder": "collar",
    "arm": "shoulder",
    "fore_arm": "elbow",
    "hand": "wrist",
}
_RIG_NAMES = {"hips": "pelvis"} | {
    side + bone: side + joint for bone, joint in _RIG.items() for side in ("left_", "right_")
}


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    channels: list[int] = field(default_factory=list)  # indices into _CHANNELS


def read_bvh(source: Source, reading: Reading) -> Recording:
    path = source.path
    text = "".join(_head(path))
    if not (motion := _MOTION.search(text)):
        raise ValueError(f"{path} lacks MOTION, Frames, Frame Time or frames; is it cut off?")
    joints, n_above = _hierarchy(path, text[: motion.start()]), text.count("\n", 0, motion.end())
    width = sum(len(joint.channels) for joint in joints)
    rows = Parser(path, width, range(width)).parse_file(n_above)
    if len(rows) != int(motion[1]) or not len(rows):
        raise ValueError(
            f"{path}, line {n_above - 1}: it claims {int(motion[1]):,} frames but has {len(rows):,}"
        )
    require_size(path, len(rows) * len(joints) * 12)
    frames = np.empty((len(rows), len(joints), 3), np.float32)
    with np.errstate(all="ignore"):  # infinities are refused later
        for start in range(0, len(rows), _FRAMES_PER_BLOCK):
            part = slice(start, start + _FRAMES_PER_BLOCK)
            frames[part] = _positions(joints, rows[part].T.copy()).transpose(2, 0, 1)
    takes, skeleton = [Take(source.name, 0, len(frames))], _skeleton(path, joints)
    return Recording(path, "bvh", frames, takes, skeleton, "xyz", is_exact=True)


def _head(path: Path) -> Iterator[str]:
    """The lines up to the first frame."""
    require_size(path)
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            yield line
            if _FRAME.match(line):
                return


def _hierarchy(path: Path, text: str) -> list[_Joint]:
    """Joints in the file's order, parents first. End sites are not joints."""
    joints: list[_Joint] = []
    nest: list[int] = []  # the joints whose braces are open; -1 for an end site
    opening = -1
    for number, line in enumerate(text.split("\n"), 1):
        words = iter(line.replace("{", " { ").replace("}", " } ").split())
        try:
            for word in map(str.upper, words):
                if word in ("ROOT", "JOINT"):
                    opening = len(joints)
                    name = line.split(None, 1)[1].partition("{")[0].strip()
                    joints.append(_Joint(name, nest[-1] if nest else -1))
                    _take(words, len(name.split()))
                elif word == "{":
                    nest.append(opening)
                    opening = -1
                elif word == "}":
                    nest.pop()
                elif word in ("OFFSET", "CHANNELS"):
                    _fill(joints[nest[-1]] if nest[-1] >= 0 else _Joint("", -1), word, words)
                elif word not in ("HIERARCHY", "END", "SITE"):
                    raise ValueError(word)
        except (ValueError, IndexError, StopIteration):
            raise ValueError(f"{path}, line {number}: {line.strip()[:60]!r} is not BVH") from None
        if len(joints) > MAX_JOINTS:
            raise ValueError(f"{path} has more than {MAX_JOINTS:,} joints, the limit")
    if nest or not any(joint.channels for joint in joints):
        raise ValueError(f"{path}: the hierarchy has no channels, or a brace is not closed")
    return joints


def _take(words: Iterator[str], count: int) -> list[str]:
    return [next(words) for _ in range(count)]


def _fill(joint: _Joint, keyword: str, words: Iterator[str]) -> None:
    if keyword == "OFFSET":
        joint.offset = [float(word) for word in _take(words, 3)]
    else:
        joint.channels = [_CHANNELS.index(word.lower()) for word in _take(words, int(next(words)))]


def _positions(joints: list[_Joint], channels: np.ndarray) -> np.ndarray:
    """(joints, xyz, frames) from (channels, frames), by forward kinematics."""
    angles = channels * np.float32(np.pi / 180)
    columns = zip(channels, np.cos(angles), np.sin(angles), strict=True)
    places = np.zeros((len(joints) + 1, 3, channels.shape[1]), np.float32)  # roots hang from [-1]
    axes = {-1: list(np.eye(3, dtype=np.float32)[..., None])}  # each joint's own x, y and z
    for index, joint in enumerate(joints):
        offset: list[float | np.ndarray] = list(joint.offset)
        own = axes[index] = list(axes[joint.parent])
        for channel, (value, cos, sin) in zip(joint.channels, columns, strict=False):
            if channel < 3:
                offset[channel] = value
            else:
                first, second = own[(channel + 1) % 3], own[(channel + 2) % 3]
                own[(channel + 1) % 3] = cos * first + sin * second
                own[(channel + 2) % 3] = cos * second - sin * first
        places[index] = places[joint.parent]
        for length, axis in zip(offset, axes[joint.parent], strict=True):
            if isinstance(length, np.ndarray) or length:
                places[index] += length * axis
    return places[:-1]


def _skeleton(path: Path, joints: list[_Joint]) -> Skeleton:
    names = [joint.name for joint in joints]
    plain = [plain_name(name.rpartition(":")[2]) for name in names]
    if {"left_up_leg", "left_fore_arm"} <= set(plain):
        names = [_RIG_NAMES.get(name, name) for name in plain]
    with blaming(path):
        return Skeleton(names, [joint.parent for joint in joints], "bvh")
