"""A live stream, for Python."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import as_numbers
from .._core.entries import call
from .._core.jit import kernel
from .._core.memory import aligned_empty
from ..data.clips import first_too_large
from ..data.dataset import MAX_COORDINATE, Segment
from ..data.intake import Intake
from . import live
from .live import LiveModel
from .tracker import MAX_EVENTS


def as_segments(events: np.ndarray, labels: Sequence[Any]) -> list[Segment]:
    return [
        Segment(labels[int(label)], int(start), int(stop), score)
        for label, start, stop, score in events.tolist()
    ]


class Stream:
    """Follows one person, frame by frame, in constant memory. `ActionDetector.stream` makes one.

    Frames are numbered from 0, missing ones included. Streams share nothing that changes, so each
    may have a thread of its own; one stream takes one call at a time.
    """

    def __init__(self, model: LiveModel, labels: Sequence[Any], intake: Intake | None) -> None:
        self._model, self._labels, self._intake = model, labels, intake
        self._shape = (model.n_joints, model.n_dims)
        self._is_scaled = intake is not None and intake.is_scaled
        self._events = np.empty((MAX_EVENTS, 4))
        self._state = aligned_empty(live.state_size(model))
        live.reset(model, self._state)

    def push(self, frame: ArrayLike | None) -> list[Segment]:
        """Take the next (joints, coordinates) frame, and return the actions that are now over.

        None, like a frame of NaN, means that nobody was seen. A refused frame changes nothing.
        """
        pose = np.full(self._shape, np.nan, np.float32) if frame is None else frame
        pose = as_numbers("the frame", pose)
        if pose.shape != self._shape or self._is_scaled:
            pose = self._take_in(pose)
        n_events = call(_check_and_push, None, self._model, self._state, pose, self._events)
        if n_events == 0:
            return []
        if n_events < 0:
            raise ValueError(
                f"joint {~n_events // self._shape[1]} of the frame is infinite or beyond "
                f"{MAX_COORDINATE:g}; mark a missing joint with NaN"
            )
        return as_segments(self._events[:n_events], self._labels)

    def flush(self) -> list[Segment]:
        """Return the actions that are not yet reported, as at the end of a recording."""
        n_events = call(_flush, None, self._model, self._state, self._events)
        return as_segments(self._events[:n_events], self._labels)

    @property
    def current(self) -> Segment | None:
        """The action under way, as far as it has come, or None. Later frames may revise it."""
        pending = self.pending
        return pending[-1] if pending else None

    @property
    def pending(self) -> list[Segment]:
        """`current`, preceded by any action that it followed too closely to be reported yet."""
        n_events = call(_pending, None, self._model, self._state, self._events)
        if n_events == 0:
            return []
        return sorted(as_segments(self._events[:n_events], self._labels), key=attrgetter("stop"))

    def _take_in(self, raw: np.ndarray) -> np.ndarray:
        pose = raw if self._intake is None else self._intake.apply(raw[None])[0]
        if pose.shape != self._shape:
            raise ValueError(
                f"the frame has shape {raw.shape}, but the model learned from {self._shape[0]} "
                f"joints in {self._shape[1]}D; push one frame of that skeleton, or None"
            )
        return pose


@kernel
def _check_and_push(
    model: LiveModel, state: np.ndarray, pose: np.ndarray, events: np.ndarray
) -> int:
    """`push`; or, for a bad value, the complement of its flat index."""
    bad = first_too_large(pose)
    return ~bad if bad >= 0 else live.push(model, state, pose, events)


_flush, _pending = kernel(live.flush), kernel(live.pending)
