"""Which joints a clip has, and how they are joined."""

import fnmatch
import functools
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

from .layouts import LAYOUTS

_SIDES = {"left": "right", "right": "left", "l": "r", "r": "l"}
Joints = str | Sequence[str | int]


@functools.lru_cache(4096)
def plain_name(joint: str) -> str:
    """`LeftHip`, `left hip` and `LEFT_HIP` all become `left_hip`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", joint)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower())) or joint


@dataclass(frozen=True, init=False, repr=False)
class Skeleton:
    """Joint names, in a clip's order, and each joint's parent.

    A parent is an index or a name; -1 or None marks a root, and there may be several. Without
    `parents` the joints are loose points. Sides are read from the names (`left_hip`, `Paw R`).
    """

    joints: tuple[str, ...]
    parents: tuple[int, ...]
    name: str = field(compare=False)

    def __init__(
        self,
        joints: Sequence[str],
        parents: Sequence[int | str | None] | None = None,
        name: str = "custom",
    ) -> None:
        if (
            isinstance(joints, str)
            or not len(joints)
            or not all(isinstance(j, str) for j in joints)
        ):
            raise ValueError("joints must be a list of names; for a built-in use Skeleton.named")
        object.__setattr__(self, "joints", tuple(map(str, joints)))
        object.__setattr__(self, "name", str(name))
        if len(self._positions) != len(joints):
            raise ValueError("joint names must differ in more than case and punctuation")
        if parents is None:
            parents = [-1] * len(joints)
        if len(parents) != len(joints):
            raise ValueError(f"{len(joints)} joints need as many parents, not {len(parents)}")
        object.__setattr__(self, "parents", tuple(map(self._parent_index, parents)))
        self._require_no_loop()

    def _parent_index(self, parent: int | str | None) -> int:
        if isinstance(parent, str):
            return self.index(parent)
        if parent is None or (isinstance(parent, Integral) and -1 <= parent < len(self)):
            return -1 if parent is None else int(parent)
        raise ValueError(f"parent {parent!r} is not one of the {len(self)} joints; a root has -1")

    def _require_no_loop(self) -> None:
        rooted = {-1}
        for joint in range(len(self)):
            path = set()
            while joint not in rooted:
                if joint in path:
                    raise ValueError(f"{self.joints[joint]} is its own ancestor; a root has -1")
                path.add(joint)
                joint = self.parents[joint]
            rooted |= path

    @staticmethod
    @functools.cache
    def named(name: str) -> "Skeleton":
        """A built-in skeleton, such as `kinect20`."""
        if name.lower() not in LAYOUTS:
            raise ValueError(f"unknown skeleton {name!r}; built in are {', '.join(LAYOUTS)}")
        layout = LAYOUTS[name.lower()]
        return Skeleton(list(layout), list(layout.values()), name.lower())

    @staticmethod
    def numbered(n_joints: int) -> "Skeleton":
        """Loose points, for joints that have no names."""
        return Skeleton([f"joint_{index}" for index in range(n_joints)], name="numbered")

    @staticmethod
    def from_file(path: str | os.PathLike[str]) -> "Skeleton":
        """A skeleton from JSON: `{"joints": [names], "parents": [names, indices or null]}`."""
        try:
            content = json.loads(Path(path).read_bytes())
            joints, parents = content["joints"], content.get("parents")
            return Skeleton(joints, parents, content.get("name", Path(path).stem))
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}") from None
        except (KeyError, TypeError, RecursionError):
            raise ValueError(f'{path}: expected {{"joints": [...], "parents": [...]}}') from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def __len__(self) -> int:
        return len(self.joints)

    def __repr__(self) -> str:
        return f"<Skeleton {self.name}: {len(self)} joints>"

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {plain_name(joint): index for index, joint in enumerate(self.joints)}

    def find(self, joint: str) -> int | None:
        """A joint's index, whatever the case and punctuation of its name, or None."""
        return self._positions.get(plain_name(joint))

    def index(self, joint: str) -> int:
        if (found := self.find(joint)) is None:
            raise ValueError(f"no joint is called {joint!r}; there are {_some(self.joints, 40)}")
        return found

    def select(self, joints: Joints) -> Sequence[int]:
        """Indices for names, patterns (`left_*`), indices, ranges (`11-16`) and built-in skeletons.

        Give a list, or one string with commas.
        """
        wishes = joints.split(",") if isinstance(joints, str) else joints
        chosen = dict.fromkeys(
            index for wish in wishes for index in self._select(str(wish).strip())
        )
        if not chosen:
            raise ValueError("joints must name at least one joint")
        return tuple(chosen)

    def _select(self, wish: str) -> Sequence[int]:
        if span := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", wish):
            first, last = int(span[1]), int(span[2] or span[1])
            if not first <= last < len(self):
                raise ValueError(f"joints count from 0 to {len(self) - 1}, so {wish} is not one")
            return range(first, last + 1)
        if wish.lower() in LAYOUTS:
            return self.locate(Skeleton.named(wish))
        matches = fnmatch.filter(self._positions, wish.lower())
        return [self._positions[name] for name in matches] or [self.index(wish)]

    def locate(self, other: "Skeleton") -> tuple[int, ...]:
        """Where each joint of `other` is in this skeleton, by name."""
        if lacking := [joint for joint in other.joints if self.find(joint) is None]:
            raise ValueError(f"skeleton {self.name} lacks {_some(lacking, 8)}")
        return tuple(map(self.index, other.joints))

    def subset(self, indices: Sequence[int]) -> "Skeleton":
        """The given joints, each hanging from its nearest ancestor among them."""
        if list(indices) == list(range(len(self))):
            return self
        places = {joint: place for place, joint in enumerate(indices)} | {-1: -1}
        parents = []
        for joint in indices:
            while (joint := self.parents[joint]) not in places:
                pass
            parents.append(places[joint])
        return Skeleton([self.joints[i] for i in indices], parents, f"part of {self.name}")

    @functools.cached_property
    def bones(self) -> tuple[tuple[int, int], ...]:
        """(parent, child) pairs."""
        return tuple((parent, child) for child, parent in enumerate(self.parents) if parent >= 0)

    @functools.cached_property
    def mirror(self) -> tuple[int, ...]:
        """Each joint's twin on the other side of the body, or itself."""
        return tuple(
            self._positions.get("_".join(_SIDES.get(word, word) for word in name.split("_")), index)
            for name, index in self._positions.items()
        )

    def as_dict(self) -> dict[str, Any]:
        return {"name": self.name, "joints": list(self.joints), "parents": list(self.parents)}


def _some(names: Sequence[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" * (len(names) > limit))


SkeletonLike = Skeleton | str | os.PathLike[str] | Mapping[str, Any] | None


def as_skeleton(skeleton: SkeletonLike) -> Skeleton | None:
    """A Skeleton from itself, a built-in name, a JSON file or the result of `as_dict`."""
    if skeleton is None or isinstance(skeleton, Skeleton):
        return skeleton
    if isinstance(skeleton, os.PathLike) or (
        isinstance(skeleton, str) and skeleton.lower().endswith(".json")
    ):
        return Skeleton.from_file(skeleton)
    if isinstance(skeleton, str):
        return Skeleton.named(skeleton)
    if isinstance(skeleton, Mapping) and "joints" in skeleton:
        return Skeleton(skeleton["joints"], skeleton.get("parents"), skeleton.get("name", "custom"))
    raise ValueError(f"skeleton must be a Skeleton, a built-in name or a file, not {skeleton!r}")


def saved_skeleton(saved: Any) -> Skeleton | None:
    """Undo `as_dict`. Unlike `as_skeleton`, it opens no file that a model file might name."""
    if saved is not None and not isinstance(saved, Mapping):
        raise ValueError("the skeleton is not a list of joints")
    return as_skeleton(saved)
