"""What every reader takes and gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..data.skeleton import Skeleton


@dataclass
class Recording:
    """One person's frames, with what the file says about them."""

    frames: np.ndarray  # float32 (frames, joints, 2 or 3)
    name: str
    format: str
    skeleton: Skeleton | None = None
    label: Any = None
    subject: Any = None
    segments: list[tuple[Any, int, int]] | None = None
    segment_names: list[str] | None = None
    is_test: np.ndarray | None = None


@dataclass
class Reading:
    """One call of `load`: its options, and the notes that readers leave."""

    notes: list[str] = field(default_factory=list)
