"""The skeleton of joints that a file names, however it spells them."""

import functools
import re

import numpy as np

from ..data.layouts import LAYOUTS
from ..data.skeleton import Skeleton, plain_name
from .recording import Recording

_SYNONYMS = {
    "pelvis": "mid_hip hip_center hip_centre spine_base hip hips",
    "spine": "spine_mid torso belly",
    "neck": "shoulder_center shoulder_centre",
    "head": "face",
    "mouth_left": "left_mouth",
    "mouth_right": "right_mouth",
}
_STANDARD_NAMES = {other: name for name, others in _SYNONYMS.items() for other in others.split()}
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}


@functools.lru_cache(8)
def name_joints(names: tuple[str, ...]) -> tuple[Skeleton | None, list[int]]:
    """The skeleton for named joints (None if they are only numbered), and their order in it."""
    matches = [re.fullmatch(r"(\D*)(\d{1,9})(?:\.0)?", name) for name in names]
    if all(matches) and len({match[1] for match in matches if match}) == 1:
        numbers = [int(match[2]) for match in matches if match]
        order = np.argsort(numbers).tolist()
        if min(numbers) <= 1 and sorted(numbers) == list(range(min(numbers), max(numbers) + 1)):
            return None, order
        return Skeleton([f"joint_{numbers[i]}" for i in order]), order
    standard = [_standard_name(name) for name in names]
    for known in sorted(map(Skeleton.named, LAYOUTS), key=len):
        if len(set(standard) & set(known.joints)) == len(names):
            places = [known.index(name) for name in standard]
            part = known.subset(sorted(places))
            skeleton = part if part is known else Skeleton(part.joints, part.parents)
            return skeleton, np.argsort(places).tolist()
    return Skeleton(names), list(range(len(names)))


def _standard_name(joint: str) -> str:
    """`LShoulder` and `ShoulderLeft` become `left_shoulder`."""
    words = re.sub("^((joint|type|pose|landmark)_)+", "", plain_name(joint)).split("_")
    sides = [_SIDES[word] for word in words if word in _SIDES]
    name = "_".join(sides + [word for word in words if word not in _SIDES])
    return _STANDARD_NAMES.get(name, name)


def impose(wanted: Skeleton, recording: Recording) -> None:
    """Apply the skeleton option to joints that have names: they are matched, never renamed."""
    assert recording.skeleton is not None
    known = Skeleton([_standard_name(joint) for joint in recording.skeleton.joints])
    places = [known.find(_standard_name(joint)) for joint in wanted.joints]
    if len(wanted) != len(known) or None in places:
        raise ValueError(
            f"{recording.path} names its own {len(known)} joints, which are not those of skeleton "
            f"{wanted.name}; leave that option out, or use the option joints to keep some"
        )
    recording.values, recording.skeleton = recording.values[:, np.array(places)], wanted
