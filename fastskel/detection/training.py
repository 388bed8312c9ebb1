"""Teaching windows to vote: a window's score should be how well it frames an action."""

import numpy as np

from ..data.clips import Packed, pack
from ..data.dataset import Dataset
from ..data.skeleton import Skeleton
from ..data.windows import window_length
from ..features.descriptor import Descriptor, describe_clips, learn_descriptor
from .motion import motions
from .pace import PACE_SIZE, PACE_SQUARED_LENGTH, paces
from .reel import Reel, stage
from .solver import fit_intervals
from .votes import LONGEST_WINDOW, SHORTEST_WINDOW, Voter

N_PATTERNS = 64  # half the recognizer's: a stream describes a window every few frames
LEAST_WINDOWS, WINDOWS_PER_SPAN = 6000, 6
NEAR_SHARE = 0.2  # of training windows are spans with their ends moved; the rest fall anywhere
NEAR_SPREAD = 0.3
POOR_FIT, GOOD_FIT = 0.2, 0.8  # where scores reach 0 and 1
TRIMMED_FIT = 0.3  # windows that fit better than this teach what to trim
TRIM = 0.6  # of what lies outside the action; trimming too much costs more than too little

STILL = 0.3  # of a class's usual motion
POSE_MOTION = 0.03  # a class that moves less is a held pose
N_LENGTHS, LENGTH_STEP = 21, 13  # Fibonacci numbers, so any few turns cover the range
SHORTER, LONGER = 0.8, 1.4
HOPS_PER_ACTION = 24
LONGEST_REPEATED = 30
CYCLIC = 0.55  # a class whose early and late parts are this alike repeats, as a wave does
PAUSE = 0.45  # of its usual length: the lull that it outlasts


def learn_voter(
    reel: Reel,
    skeleton: Skeleton | None,
    vertical: str | None,
    reach: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Voter:
    """A window that covers `reach` frames of a longer action counts as framing it."""
    reach = reach or _choose_reach(reel)
    n_classes = reel.codes.max() + 1
    samples, codes = _sample_actions(reel, reach, rng)
    clips = pack([reel.frames[start:stop] for start, stop in samples], allow_untracked=True)
    descriptor = learn_descriptor(
        clips, skeleton, vertical, rng, n_jobs, codes, max_patterns=N_PATTERNS
    )
    moved, lengths = motions(reel.frames, samples, descriptor.body.unit), np.diff(samples)[:, 0]
    usual_motion = _medians(moved, codes)
    schedule = _schedule(lengths)
    pauses = _pauses(descriptor, reel, reach, n_jobs)

    n_windows = max(LEAST_WINDOWS, WINDOWS_PER_SPAN * len(reel.spans))
    staged = stage(reel, reach, usual_motion < POSE_MOTION, rng)
    reel = reel.followed_by(staged) if reel.has_background else staged
    windows = _draw_windows(reel, reach, schedule, n_windows, rng)
    longest, to_unit_length = int(schedule.max()), (1 + PACE_SQUARED_LENGTH) ** -0.5
    pace = paces(reel.frames, windows, longest, descriptor.body.unit)

    def rows_at(picks: np.ndarray) -> np.ndarray:
        rows = _describe_windows(descriptor, reel.frames, windows[picks], n_jobs)
        rows = np.hstack([rows, pace[picks]])
        rows *= to_unit_length
        return rows

    targets = _targets(reel, windows, reach, n_classes)
    weights = fit_intervals(rows_at, targets, len(descriptor.centre) + PACE_SIZE, rng)
    weights *= to_unit_length
    weights[n_classes:] *= TRIM
    usual = float(np.median(lengths))
    return Voter(
        descriptor,
        weights,
        least_motion=(STILL * usual_motion).astype(np.float32),
        durations=np.array([_durations(lengths[codes == c]) for c in range(n_classes)], np.float32),
        lengths=schedule,
        longest=longest,
        hop=max(2, round(usual / HOPS_PER_ACTION)),
        absence=max(5, round(usual / 2)),
        pauses=pauses.astype(np.float32),
    )


def _describe_windows(
    descriptor: Descriptor, frames: np.ndarray, windows: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    # Windows are packed as every other clip; the clips between them are never picked.
    batch = Packed(frames, windows.ravel())
    return describe_clips(descriptor, batch, np.arange(len(windows)) * 2, n_jobs)


def _pauses(descriptor: Descriptor, reel: Reel, reach: int, n_jobs: int | None) -> np.ndarray:
    """The lull that each class outlasts: none, unless its spans repeat a movement."""
    lengths = _medians(np.diff(reel.spans)[:, 0], reel.codes)
    likeness = _medians(_likeness_of_parts(descriptor, reel, n_jobs), reel.codes)
    is_cyclic = (likeness > CYCLIC) | (lengths >= 2 * reach)
    return np.where(is_cyclic, np.minimum(PAUSE * lengths, reach), 0)


def _likeness_of_parts(descriptor: Descriptor, reel: Reel, n_jobs: int | None) -> np.ndarray:
    """For each span, the cosine between its early and its late part, lead-in and lead-out aside."""
    cosines = []
    for spans in np.array_split(reel.spans, len(reel.spans) // 1024 + 1):
        first, middle, last = (spans[:, :1] + np.diff(spans) * (0.15, 0.5, 0.85)).astype(np.int64).T
        early, late = (
            _describe_windows(descriptor, reel.frames, np.stack([start, stop + 1], 1), n_jobs)
            for start, stop in ((first, middle), (middle, last))
        )
        cosines.append(np.einsum("sf,sf->s", early, late))
    return np.concatenate(cosines)


def _medians(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.array([np.median(values[codes == code]) for code in range(codes.max() + 1)])


def _choose_reach(reel: Reel) -> int:
    """Short where each span looks like an action repeated at length; else beyond most spans."""
    repeated = window_length(Dataset(reel.clips(), reel.codes))
    usual = round(np.median(np.diff(reel.spans)))
    if repeated:
        return min(max(usual // 4, repeated), LONGEST_REPEATED)
    return int(np.clip(3 * usual, SHORTEST_WINDOW, LONGEST_WINDOW // 2))


def _within_reach(spans: np.ndarray, reach: int, rng: np.random.Generator) -> np.ndarray:
    """Each span or, of a longer one, a random stretch of `reach` frames."""
    starts = rng.integers(spans[:, 0], np.maximum(spans[:, 1] - reach, spans[:, 0]) + 1)
    return np.stack([starts, np.minimum(starts + reach, spans[:, 1])], axis=1)


def _sample_actions(
    reel: Reel, reach: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Stretches that are an action each, and their classes. A long span gives several."""
    counts = np.clip(np.diff(reel.spans)[:, 0] // reach, 1, 64)
    return _within_reach(reel.spans.repeat(counts, 0), reach, rng), reel.codes.repeat(counts)


def _schedule(lengths: np.ndarray) -> np.ndarray:
    """Window lengths over the range of the actions'. Short ones come more often, as they must."""
    shortest, longest = np.quantile(lengths, [0.05, 0.95]) * (SHORTER, LONGER)
    shares = (np.arange(N_LENGTHS) * LENGTH_STEP % N_LENGTHS + 0.5) / N_LENGTHS
    schedule = (shortest**-0.5 * (1 - shares) + longest**-0.5 * shares) ** -2
    return schedule.round().clip(SHORTEST_WINDOW, LONGEST_WINDOW).astype(np.int32)


def _durations(lengths: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(lengths, SHORTEST_WINDOW))
    return np.exp(logs.mean() + np.array([-1.2, 1.2]) * (logs.std() + 0.2))


def _draw_windows(
    reel: Reel, reach: int, schedule: np.ndarray, n_windows: int, rng: np.random.Generator
) -> np.ndarray:
    """Sorted (start, stop) rows."""
    n_near, n_frames = round(NEAR_SHARE * n_windows), len(reel.frames)
    near = _within_reach(
        reel.spans[np.resize(rng.permutation(len(reel.spans)), n_near)], reach, rng
    )
    near = near + rng.normal(0, NEAR_SPREAD * rng.random((n_near, 1)) * np.diff(near), near.shape)
    stops = rng.integers(1, n_frames + 1, n_windows - n_near)
    anywhere = np.stack([stops - rng.choice(schedule, len(stops)), stops], axis=1)
    starts, stops = np.vstack([near.round().astype(np.int64), anywhere]).T
    starts = starts.clip(0, n_frames - 1)
    windows = np.stack([starts, stops.clip(starts + 1, n_frames)], axis=1)
    return windows[np.argsort(starts, kind="stable")]


def _targets(reel: Reel, windows: np.ndarray, reach: int, n_classes: int) -> np.ndarray:
    """(windows, classes + 2, 2): the interval in which each output should lie."""
    starts, stops = windows[:, :1], windows[:, 1:]
    # Only the spans that start around a window's middle can fill a fair share of it.
    nearby = np.searchsorted(reel.spans[:, 0], (starts + stops) // 2) + np.arange(-3, 2)
    nearby = nearby.clip(0, len(reel.spans) - 1)
    firsts, afters = reel.spans[nearby, 0], reel.spans[nearby, 1]
    shared = np.maximum(np.minimum(stops, afters) - np.maximum(starts, firsts), 0)
    needed = np.minimum(afters - firsts, reach)
    fits = shared / (stops - starts) * np.minimum(shared / needed, 1)
    rows = np.arange(len(windows))
    fit, best = fits.max(1), nearby[rows, fits.argmax(1)]

    targets = np.empty((len(windows), n_classes + 2, 2), np.float32)
    targets[:, :n_classes], targets[:, n_classes:] = (-np.inf, 0), (-np.inf, np.inf)
    score = ((fit - POOR_FIT) / (GOOD_FIT - POOR_FIT)).clip(0, 1)
    targets[rows, reel.codes[best], 0] = np.where(score > 0, score, -np.inf)
    targets[rows, reel.codes[best], 1] = np.where(score < 1, score, np.inf)
    outside = ((reel.spans[best] - windows) * (1, -1) / (stops - starts)).clip(-0.6, 0.6)
    targets[fit > TRIMMED_FIT, n_classes:] = outside[fit > TRIMMED_FIT, :, None]
    return targets
