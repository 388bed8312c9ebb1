"""Defining a case and measuring it."""

import contextlib
import ctypes
import functools
import gc
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

ROUNDS = 3
SECONDS_PER_ROUND = 0.15
SLOW_CALL_SECONDS = 2.0  # a peer this slow is timed once; noise is small beside it


class Unavailable(Exception):
    """A case cannot run here, for the reason given."""


class Disagreement(Exception):
    """The named peer's result is not ours, so their times cannot be compared."""


@dataclass
class Contest:
    """Calls that do the same work.

    ours: the call to time.
    peers: {name: setup}. A setup imports and prepares its library, untimed, and returns the call
        to time. One that raises ImportError is left out.
    agree: says whether (our result, a peer's result) are equal enough.
    repeats: how many operations one call makes; times are per operation.
    is_process: whether calls run other processes, whose memory is not measured.
    """

    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    agree: Callable | None = None
    repeats: int = 1
    is_process: bool = False


@functools.cache
def scratch_folder():
    """A folder for the case of this process; `measure` removes it."""
    return Path(tempfile.mkdtemp())


CASES = {}


def case(name, target=2.0):
    """Register a function that builds a Contest. `target` is the ratio aimed at, if any."""

    def register(build):
        CASES[name] = (build, target)
        return build

    return register


def measure(name):
    """Seconds and peak megabytes of each contender in one case."""
    build, target = CASES[name]
    row = {"case": name, "target": target}
    try:
        return row | _measure(build())
    except Unavailable as reason:
        return row | {"skipped": str(reason)}
    except Disagreement as peer:
        return row | {"failed": f"the result of {peer} differs from ours"}
    finally:
        shutil.rmtree(scratch_folder())
        scratch_folder.cache_clear()


def _measure(contest):
    calls = {"fastskel": contest.ours}
    for peer, setup in contest.peers.items():
        with contextlib.suppress(ImportError):
            calls[peer] = setup()

    ours = contest.ours()  # also compiles
    times, memory = {}, {}
    for who, call in calls.items():
        result, seconds, memory[who] = _first_call(call)
        times[who] = [seconds] if seconds > SLOW_CALL_SECONDS else []
        if who != "fastskel" and not contest.agree(ours, result):
            raise Disagreement(who)
        del result
    # Contenders take turns, so that a noisy moment does not fall on one alone. A peer that may
    # be the fastest is always timed again, in case its first call was a cold one.
    peers = [who for who in calls if who != "fastskel"]
    fastest_slow = min(peers, key=times.get) if peers and all(map(times.get, peers)) else None
    repeated = [who for who in calls if not times[who] or who in ("fastskel", fastest_slow)]
    for turn in range(ROUNDS):
        for who in repeated:
            if turn == 0 or min(times[who]) < SLOW_CALL_SECONDS:
                times[who].append(_median_seconds(calls[who]))
    seconds = {who: min(each) / contest.repeats for who, each in times.items()}
    return {"seconds": seconds, "megabytes": {} if contest.is_process else memory}


def _median_seconds(call):
    time.sleep(0.12)  # lets the previous library's threads stop spinning
    samples, end = [], time.perf_counter() + SECONDS_PER_ROUND
    while not samples or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def _first_call(call):
    """A call's result, seconds, and growth of resident memory at its peak (None off Linux)."""
    gc.collect()
    try:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = _status_megabytes("VmRSS")
    except (OSError, AttributeError, TypeError):
        before = None
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    return result, seconds, None if before is None else max(0, _status_megabytes("VmHWM") - before)


def _status_megabytes(entry):
    return int(re.search(rf"{entry}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
