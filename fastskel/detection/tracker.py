"""From windows' votes to actions, each reported once, in order and without overlap.

Overlapping votes for one class gather in a candidate. It is reported once votes have stopped
extending it, unless a rival for the same frames has more evidence.

Candidates are rows of a float64 table, which starts as zeros. A row with a score of 0 is free.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import inlined, piece
from .votes import LABEL, SCORE, START, STOP

MAX_EVENTS = 16  # as many as there can be candidates
EVIDENCE, START_WEIGHT, STOP_WEIGHT, IDLE = range(4, 8)
REPORTED = MAX_EVENTS  # a further row, whose STOP is that of the latest report
TABLE_SHAPE = (MAX_EVENTS + 1, 8)

FAINT = 0.6  # of the least score: votes down to this still shape and extend a candidate
STRONG = 0.85  # of a candidate's score: such a vote shows that the action was still going on
STRONG_IF_CYCLIC = 0.6  # a wave is at its clearest only now and then
JOINING = 0.15  # overlaps, as shares of the shorter span
RIVALRY = 0.35
MOST_STALE = 0.35  # the share of a vote that may lie in what is already reported
OUTWARD = 1.5  # how much more a vote counts for an edge, the farther out it puts it
PATIENCE = 0.13  # of a candidate's length


class Rules(NamedTuple):
    min_score: float
    hop: int  # tracked frames from one vote to the next
    least_wait: int  # tracked frames from an action's end to its report
    most_wait: int
    pauses: np.ndarray  # float32 (classes,): a vote joins a candidate across so many frames


@piece
def advance(rules: Rules, table: np.ndarray, vote: np.ndarray, now: int, events: np.ndarray) -> int:
    """Count the vote of a window that ends at `now`, and write the actions that are over."""
    for row in range(MAX_EVENTS):
        table[row, IDLE] += rules.hop
    is_fresh = table[REPORTED, STOP] - vote[START] <= MOST_STALE * _length(vote)
    if vote[SCORE] > FAINT * rules.min_score and is_fresh:
        _gather(rules, table[_row_for(rules, table, vote)], vote, now)
    return _report(rules, table, events)


@piece
def finish(rules: Rules, table: np.ndarray, events: np.ndarray) -> int:
    """Write every action that is left, without waiting for more votes."""
    for row in range(MAX_EVENTS):
        table[row, IDLE] = math.inf
    return _report(rules, table, events)


@piece
def under_way(rules: Rules, table: np.ndarray, events: np.ndarray) -> int:
    """Write the actions that would be reported if no more votes came, the latest one first."""
    n_events = 0
    for row in range(MAX_EVENTS):
        if _is_winning(rules, table, row):
            _write(table, row, events[n_events])
            if events[n_events, STOP] > events[0, STOP]:
                for column in range(events.shape[1]):
                    events[n_events, column] = events[0, column]
                _write(table, row, events[0])
            n_events += 1
    return n_events


@piece
def _row_for(rules: Rules, table: np.ndarray, vote: np.ndarray) -> int:
    """The candidate that a vote joins; else a new one, in place of the weakest."""
    joined, most, weakest = -1, JOINING, 0
    for row in range(MAX_EVENTS):
        if table[row, SCORE] < table[weakest, SCORE]:
            weakest = row
        if table[row, SCORE] > 0 and table[row, LABEL] == vote[LABEL]:
            overlap = _overlap(table[row], vote) + rules.pauses[int(vote[LABEL])] / _length(vote)
            if overlap > most:
                joined, most = row, overlap
    if joined >= 0:
        return joined
    for column in range(table.shape[1]):
        table[weakest, column] = vote[column] if column <= SCORE else 0.0
    table[weakest, IDLE] = math.inf
    return weakest


@piece
def _gather(rules: Rules, candidate: np.ndarray, vote: np.ndarray, now: int) -> None:
    """Move each edge to a weighted mean of the votes for it.

    Weights grow outwards, so an action that goes on and on keeps its start and drags its stop.
    """
    weight = (vote[SCORE] * vote[SCORE]) * (vote[SCORE] * vote[SCORE])
    for edge, held, outward in ((START, START_WEIGHT, -OUTWARD), (STOP, STOP_WEIGHT, OUTWARD)):
        offset = vote[edge] - candidate[edge]
        pull = weight * math.exp(outward * offset / _length(vote))
        move = offset * pull / (pull + candidate[held])
        candidate[edge] += move
        candidate[held] = (candidate[held] + pull) * math.exp(-outward * move / _length(vote))
    is_cyclic = rules.pauses[int(vote[LABEL])] > 0
    is_strong = vote[SCORE] >= (STRONG_IF_CYCLIC if is_cyclic else STRONG) * candidate[SCORE]
    ended = max(vote[STOP], candidate[STOP]) if is_strong else candidate[STOP]
    candidate[IDLE] = min(candidate[IDLE], now - ended)
    candidate[SCORE] = max(candidate[SCORE], vote[SCORE])
    candidate[EVIDENCE] += weight


@piece
def _report(rules: Rules, table: np.ndarray, events: np.ndarray) -> int:
    """While any winning candidate is over, write the earliest winning one."""
    n_events = 0
    while True:
        earliest, is_any_over = -1, False
        for row in range(MAX_EVENTS):
            if _is_winning(rules, table, row):
                wait = rules.least_wait + PATIENCE * _length(table[row])
                wait = min(max(wait, rules.pauses[int(table[row, LABEL])]), rules.most_wait)
                is_any_over |= table[row, IDLE] >= wait
                if earliest < 0 or table[row, START] < table[earliest, START]:
                    earliest = row
        if not is_any_over:
            break
        _write(table, earliest, events[n_events])
        table[REPORTED, STOP] = events[n_events, STOP]
        n_events += 1
        _drop_overtaken(table, earliest)
    for row in range(MAX_EVENTS):
        if table[row, IDLE] > 2 * rules.most_wait and table[row, SCORE] < rules.min_score:
            table[row, SCORE] = 0
    return n_events


@piece
def _is_winning(rules: Rules, table: np.ndarray, row: int) -> bool:
    if table[row, SCORE] < rules.min_score:
        return False
    for rival in range(MAX_EVENTS):
        if (
            table[rival, SCORE] >= rules.min_score
            and table[rival, EVIDENCE] > table[row, EVIDENCE]
            and _overlap(table[rival], table[row]) > RIVALRY
        ):
            return False
    return True


@piece
def _drop_overtaken(table: np.ndarray, reported: int) -> None:
    """Free a reported candidate, its rivals, and whatever came before it."""
    for row in range(MAX_EVENTS):
        behind = table[reported, STOP] - table[row, START]
        is_rival = behind > RIVALRY * min(_length(table[row]), _length(table[reported]))
        if is_rival or row == reported or table[row, STOP] < table[REPORTED, STOP] + 1:
            table[row, SCORE] = 0


@piece
def _write(table: np.ndarray, row: int, event: np.ndarray) -> None:
    event[LABEL], event[SCORE] = table[row, LABEL], min(table[row, SCORE], 1.0)
    event[STOP] = math.floor(table[row, STOP] + 0.5)
    start = min(math.floor(table[row, START] + 0.5), event[STOP] - 1)
    event[START] = max(start, table[REPORTED, STOP])


@inlined
def _length(span: np.ndarray) -> float:
    return span[STOP] - span[START]


@inlined
def _overlap(one: np.ndarray, other: np.ndarray) -> float:
    shared = min(one[STOP], other[STOP]) - max(one[START], other[START])
    return shared / min(_length(one), _length(other))
