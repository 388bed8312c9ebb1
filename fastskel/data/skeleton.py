"""Which joints a clip has, and how they are joined."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from .layouts import LAYOUTS

_SIDES = {"left": "right", "right": "left", "l": "r", "r": "l"}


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
            raise ValueError(f"no joint is called {joint!r}; there are {', '.join(self.joints)}")
        return found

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


SkeletonLike = Skeleton | str | Mapping[str, Any] | None


def as_skeleton(skeleton: SkeletonLike) -> Skeleton | None:
    """A Skeleton from itself, a built-in name or the result of `as_dict`."""
    if skeleton is None or isinstance(skeleton, Skeleton):
        return skeleton
    if isinstance(skeleton, str):
        return Skeleton.named(skeleton)
    if isinstance(skeleton, Mapping) and "joints" in skeleton:
        return Skeleton(skeleton["joints"], skeleton.get("parents"), skeleton.get("name", "custom"))
    raise ValueError(f"skeleton must be a Skeleton or a built-in name, not {skeleton!r}")
