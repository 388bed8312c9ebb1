"""A whole recording at once: a stream's votes and tracker, with more windows and no hurry."""

import numpy as np

from .._core.jit import kernel
from .._core.memory import aligned_empty
from .._core.threads import map_chunks
from .tracker import MAX_EVENTS, TABLE_SHAPE, Rules, advance, finish
from .votes import Voter, cast_vote, vote_workspace_size


def find_actions(
    voter: Voter, frames: np.ndarray, min_score: float, n_jobs: int | None
) -> np.ndarray:
    """Rows of (class index, start, stop, score) for checked frames."""
    hop = max(1, voter.hop - 1)
    rules = Rules(min_score, hop, voter.longest, voter.longest, voter.pauses)
    windows = _place_windows(voter, tracked_frames(frames), hop)
    votes = np.zeros((len(windows), 4))

    def work(start: int, stop: int) -> None:
        scratch = aligned_empty(vote_workspace_size(voter))
        _cast_votes(voter, frames, windows[start:stop], votes[start:stop], scratch)

    cost = 15_000 + voter.weights.size / 20 + voter.longest * frames[0].size / 2
    map_chunks(work, len(windows), n_jobs, cost, task="detecting")
    events = np.empty((len(votes) + MAX_EVENTS, 4))  # every action has a vote of its own
    return events[: _track(rules, votes, windows, np.zeros(TABLE_SHAPE), events)]


def tracked_frames(frames: np.ndarray) -> np.ndarray:
    """The numbers of the frames in which some joint is seen."""
    is_lost = np.isnan(frames[..., 0] + frames[..., 1] + frames[..., -1])
    return np.flatnonzero(~is_lost.all(1))


def _place_windows(voter: Voter, tracked: np.ndarray, hop: int) -> np.ndarray:
    """(start, stop, arrival) rows, one for every `hop` tracked frames; none spans an absence."""
    is_arrival = np.diff(tracked, prepend=-np.inf) > voter.absence + 1
    arrivals = np.maximum.accumulate(np.where(is_arrival, tracked, 0))[hop - 1 :: hop]
    stops = tracked[hop - 1 :: hop] + 1
    lengths = voter.lengths[np.arange(1, len(stops) + 1) % len(voter.lengths)]
    return np.stack([np.maximum(stops - lengths, arrivals), stops, arrivals], axis=1)


@kernel
def _cast_votes(
    voter: Voter, frames: np.ndarray, windows: np.ndarray, votes: np.ndarray, work: np.ndarray
) -> None:
    for row in range(len(windows)):
        start, stop, arrival = windows[row, 0], windows[row, 1], windows[row, 2]
        cast_vote(voter, frames[arrival:stop], stop - start, stop, votes[row], work)


@kernel
def _track(
    rules: Rules, votes: np.ndarray, windows: np.ndarray, table: np.ndarray, events: np.ndarray
) -> int:
    n_events = 0
    for row in range(len(votes)):
        n_events += advance(rules, table, votes[row], windows[row, 1], events[n_events:])
    return n_events + finish(rules, table, events[n_events:])
