"""The functions that C calls to run a detector's stream."""

from typing import Any

import numpy as np

from .._core.jit import piece
from .._core.memory import carve, carve_as, padded, view, view_as
from .._core.vectors import Primitive
from ..data.clips import first_too_large
from ..detection.live import Streaming
from ..detection.tracker import MAX_EVENTS
from .entries import BAD_ARGUMENT, BAD_VALUE, Entries, take, taken_size
from .memory import Constants, address, aligned_floats, array_at, buffer_bytes


@piece
def _hand_over(found: np.ndarray, n_found: int, events: Any) -> int:
    """Write rows of floats as C's events: three int64 and a double each."""
    scores = view(array_at(events, np.float64, 4 * n_found), (n_found, 4))
    numbers = view_as(scores, np.int64, scores.shape)
    for row in range(n_found):
        for field in range(3):
            numbers[row, field] = found[row, field]
        scores[row, 3] = found[row, 3]
    return n_found


def stream_entries(constants: Constants, streaming: Streaming, layout: Primitive) -> Entries:
    """A stream's buffer holds the latest events, the detector's state and room for a frame."""
    model, (_, state_size, reset, push_frame, *_) = constants.freeze(streaming.model), streaming

    @piece
    def n_floats() -> int:
        return padded(8 * MAX_EVENTS) + padded(state_size(model())) + taken_size(layout(), 1)

    @piece
    def parts(stream: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        found, rest = carve_as(aligned_floats(stream, n_floats()), np.float64, (MAX_EVENTS, 4))
        state, rest = carve(rest, (state_size(model()),))
        return found, state, rest

    def stream_size() -> int:
        return buffer_bytes(n_floats())

    def init(stream: Any) -> int:
        if address(stream) == 0:
            return BAD_ARGUMENT
        _, state, _ = parts(stream)
        reset(model(), state)
        return 0

    def push(stream: Any, frame: Any, events: Any) -> int:
        if address(stream) == 0 or address(frame) == 0 or address(events) == 0:
            return BAD_ARGUMENT
        found, state, work = parts(stream)
        frames, _ = take(layout(), frame, 1, work)
        if first_too_large(frames) >= 0:
            return BAD_VALUE
        return _hand_over(found, push_frame(model(), state, frames[0], found), events)

    def asking(question: Any) -> Any:
        def ask(stream: Any, events: Any) -> int:
            if address(stream) == 0 or address(events) == 0:
                return BAD_ARGUMENT
            found, state, _ = parts(stream)
            return _hand_over(found, question(model(), state, found), events)

        return ask

    questions = {"flush": asking(streaming.flush), "current": asking(streaming.current)}
    return {"stream_size": stream_size, "init": init, "push": push, **questions}
