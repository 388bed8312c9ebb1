"""Learning Active Joints' codebook, and a hidden Markov model for each class."""

from typing import NamedTuple

import numpy as np

from .._core import progress
from ..data.clips import Packed
from ..features.windows_tiles import as_multiplier
from ..learners.hmm_sequences import Sequences
from ..learners.hmm_training import (
    Parameters,
    count_equal_stages,
    equal_stages,
    expected_counts,
    left_to_right,
)
from ..learners.kmeans import KMeans
from .active_joints_encoder import Encoder
from .active_joints_space import discriminant_axes, encode_clips, principal_projection

LLOYD_ITERATIONS = 10
NEIGHBOUR, REACH = 5, 0.175  # smoothing spreads over this share of the way to that neighbour
NEXT_STATE = 0.5  # how much a state learns from those beside it
UNIFORM_SHARE = 0.02  # of each state's emissions
WINDOWS_PER_CLUSTER = 4  # at least, on average
_STATES_AT_ONCE = 512  # smoothed in one matrix product
_WINDOWS_AT_ONCE = 100_000  # the space and the codebook are learned from this many at most


class Sizes(NamedTuple):
    n_clusters: int
    n_states: int
    n_iter: int


class LearnedCodebook(NamedTuple):
    projection: np.ndarray  # (joints, features + 1, components)
    kmeans: KMeans
    sequences: list[np.ndarray]  # each training clip's symbols


def learn_codebook(
    encoder: Encoder,
    batch: Packed,
    codes: np.ndarray,
    sizes: Sizes,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> LearnedCodebook:
    order = rng.permutation(batch.n_clips)
    n_windows = -(-np.minimum(np.diff(batch.offsets)[order], encoder.max_frames) // encoder.step)
    rounds = (n_windows.cumsum() - 1) // _WINDOWS_AT_ONCE
    picks, *later = np.split(order, np.flatnonzero(np.diff(rounds)) + 1)
    projection = principal_projection(encoder, batch, picks, rng, n_jobs)
    encoder = encoder._replace(projection=as_multiplier(projection))
    points, lengths = encode_clips(encoder, batch, picks, n_jobs)
    stages = codes[picks].repeat(lengths) * np.int64(sizes.n_states)
    axes = discriminant_axes(points, stages + equal_stages(lengths, sizes.n_states))
    points, projection = points @ axes, projection @ axes

    n_distinct = len(np.unique(points[:, -1].round(3)))
    n_clusters = max(1, min(sizes.n_clusters, len(points) // WINDOWS_PER_CLUSTER, n_distinct))
    kmeans = KMeans(n_clusters, max_iter=LLOYD_ITERATIONS, random_state=rng, n_jobs=n_jobs)
    sequences = np.split(kmeans.fit(points).labels_, lengths.cumsum()[:-1])
    encoder = encoder._replace(projection=as_multiplier(projection))
    for done, picks in enumerate(later, 1):
        points, lengths = encode_clips(encoder, batch, picks, n_jobs)
        progress.report("quantising", done, len(later))
        sequences += np.split(kmeans.predict(points), lengths.cumsum()[:-1])
    return LearnedCodebook(projection, kmeans, [sequences[place] for place in order.argsort()])


def codeword_kernel(kmeans: KMeans) -> np.ndarray:
    """(symbols, symbols): how a count of one codeword is shared with those near it."""
    squares = np.square(kmeans.transform(kmeans.cluster_centers_))
    rank = min(NEIGHBOUR, len(squares) - 1)
    widths = REACH * np.partition(squares, rank, axis=1)[:, rank, None] + 1e-12
    shares = np.exp(-np.minimum(squares / widths, 40))  # beyond that lie slow, subnormal numbers
    return shares / shares.sum(axis=1, keepdims=True)


def _smoothed(counts: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Emission probabilities from (classes, states, symbols) counts."""
    shared = counts.astype(np.float32) + np.float32(1e-9)
    shared[:, 1:] += NEXT_STATE * counts[:, :-1]
    shared[:, :-1] += NEXT_STATE * counts[:, 1:]
    spread = (shared.reshape(-1, len(kernel)) @ kernel).reshape(counts.shape).astype(float)
    spread *= (1 - UNIFORM_SHARE) / spread.sum(axis=2, keepdims=True)
    return spread + UNIFORM_SHARE / len(kernel)


def learn_chains(
    codebook: LearnedCodebook, codes: np.ndarray, sizes: Sizes, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's chances of staying in a state, and its emissions.

    Baum-Welch starts from every clip cut into equal stages, and smooths after each iteration.
    """
    kernel = codeword_kernel(codebook.kmeans)
    members = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    staying = np.empty((len(members), sizes.n_states))
    emissions = np.empty((*staying.shape, len(kernel)))
    at_once = max(1, _STATES_AT_ONCE // sizes.n_states)
    for start in range(0, len(members), at_once):
        some = slice(start, start + at_once)
        batches = [_joined(codebook.sequences, picks) for picks in members[some]]
        staying[some], emissions[some] = _learn_classes(batches, kernel, sizes, n_jobs)
        progress.report("Baum-Welch", start + len(batches), len(members))
    return staying, emissions


def _learn_classes(
    batches: list[Sequences], kernel: np.ndarray, sizes: Sizes, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    staying = np.ones((len(batches), sizes.n_states))
    counts = np.zeros((*staying.shape, len(kernel)))
    for index, batch in enumerate(batches):
        staying[index, :-1] = count_equal_stages(batch, counts[index])
    for _ in range(sizes.n_iter):
        for index, emissions in enumerate(_smoothed(counts, kernel)):
            model = Parameters(*left_to_right(staying[index]), emissions)
            _, transitions, counts[index] = expected_counts(model, batches[index], n_jobs)
            stays, moves = transitions.diagonal()[:-1], transitions.diagonal(1)
            staying[index, :-1] = (stays + 1) / (stays + moves + 2)
    return staying, _smoothed(counts, kernel)


def _joined(sequences: list[np.ndarray], picks: np.ndarray) -> Sequences:
    own = [sequences[pick] for pick in picks]
    return Sequences(np.concatenate(own).astype(np.int32), np.cumsum([0, *map(len, own)]))
