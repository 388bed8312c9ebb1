"""A stream as pieces over one flat float32 buffer, which Python and exported models both run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.jit import inlined, piece
from .._core.memory import carve, carve_as, flat, padded, view
from ..data.clips import is_tracked
from .pace import half
from .tracker import TABLE_SHAPE, Rules, advance, finish, under_way
from .votes import Voter, cast_vote, vote_workspace_size

# The clock's int64 entries: counts of frames, and the frame at which the person last came.
_PUSHED, _TRACKED, _MISSED, _ARRIVAL = range(4)
_HEAD_SIZE = 2 * padded(2 * 4) + padded(2 * TABLE_SHAPE[0] * TABLE_SHAPE[1])  # clock, vote, table


class LiveModel(NamedTuple):
    voter: Voter
    rules: Rules
    n_joints: int
    n_dims: int


class Streaming(NamedTuple):
    """A detector's arrays, and the pieces that run a stream with them and allocate nothing.

    `state` is float32, starts on a multiple of 8 bytes and holds `state_size(model)` values;
    `reset(model, state)` begins a stream in it. `push(model, state, frame, events)` takes a
    checked float32 (joints, dims) frame, which may hold NaN. It, `flush(model, state, events)`
    and `current(model, state, events)` write rows of (class index, start, stop, score) to
    `events`, float64 (MAX_EVENTS, 4), and return how many.
    """

    model: Any
    state_size: Callable[..., int]
    reset: Callable[..., None]
    push: Callable[..., int]
    flush: Callable[..., int]
    current: Callable[..., int]


@piece
def _lap(voter: Voter) -> int:
    """The frames that a vote may look at."""
    return voter.longest + half(voter.longest)


@piece
def state_size(model: LiveModel) -> int:
    ring = 2 * _lap(model.voter) * model.n_joints * model.n_dims
    return _HEAD_SIZE + padded(ring) + vote_workspace_size(model.voter)


@piece
def reset(model: LiveModel, state: np.ndarray) -> None:
    """Plain Python can run this too. Only the head is read before it is written."""
    for index in range(_HEAD_SIZE):
        state[index] = 0


@inlined
def _head(state: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The clock, room for a vote, the table of candidates, and the rest of the state."""
    clock, state = carve_as(state, np.int64, (4,))
    vote, state = carve_as(state, np.float64, (4,))
    table, state = carve_as(state, np.float64, TABLE_SHAPE)
    return clock, vote, table, state


@piece
def push(model: LiveModel, state: np.ndarray, frame: np.ndarray, events: np.ndarray) -> int:
    """At most one window is described, so no frame takes much longer than another."""
    voter, hop, lap = model.voter, model.rules.hop, _lap(model.voter)
    clock, vote, table, state = _head(state)
    ring, work = carve(state, (2 * lap, model.n_joints, model.n_dims))
    # Each frame is kept twice, a lap apart, so that every window is one unbroken slice.
    place = clock[_PUSHED] % lap
    source, first, second = flat(frame), flat(ring[place]), flat(ring[place + lap])
    for index in range(len(source)):
        first[index] = second[index] = source[index]
    now = clock[_PUSHED] = clock[_PUSHED] + 1

    if not is_tracked(view(frame, (1, model.n_joints, model.n_dims)), 0):
        clock[_MISSED] += 1
        if clock[_MISSED] <= voter.absence and clock[_ARRIVAL] < now - 1:
            return 0
        clock[_ARRIVAL] = now
        return finish(model.rules, table, events)
    clock[_MISSED] = 0
    clock[_TRACKED] += 1
    if clock[_TRACKED] % hop:
        return 0
    stop, n_known = place + lap + 1, min(now - clock[_ARRIVAL], lap)
    length = min(voter.lengths[clock[_TRACKED] // hop % len(voter.lengths)], n_known)
    cast_vote(voter, ring[stop - n_known : stop], length, now, vote, work)
    return advance(model.rules, table, vote, now, events)


@piece
def flush(model: LiveModel, state: np.ndarray, events: np.ndarray) -> int:
    """Report what is left. Later frames are numbered on, but share no window with these."""
    clock, _, table, _ = _head(state)
    clock[_ARRIVAL] = clock[_PUSHED]
    return finish(model.rules, table, events)


@piece
def current(model: LiveModel, state: np.ndarray, events: np.ndarray) -> int:
    return min(pending(model, state, events), 1)


@piece
def pending(model: LiveModel, state: np.ndarray, events: np.ndarray) -> int:
    _, _, table, _ = _head(state)
    return under_way(model.rules, table, events)
