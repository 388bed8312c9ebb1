"""Classifying one clip by Active Joints: quantise, score, gate and fuse."""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import inlined, kernel, piece
from .._core.memory import aligned_copy, carve, carve_as, padded
from .._core.vectors import LANES, fma, lane, load, maximum, minimum, select, splat, store
from ..data.clips import Packed, clip_at
from ..features.windows_tiles import as_multiplier, multiply
from ..learners.hmm_scaled import NUDGE
from ..learners.ridge import to_probabilities
from .active_joints_encoder import Encoder, Prepared, encode, most_windows, prepare, prepared_size

RAREST_EMISSION = 1e-12  # so a vector of windows cannot underflow between two rescalings
CLASSES_PER_VECTOR = 8
END_PENALTY = 3.0  # in log-likelihood, for each state that a clip could have gone further
SHARPNESS = 2.0  # windows overlap, so a clip counts as this many independent ones


class Chains(NamedTuple):
    """The classes' left-to-right models, in float64 with a class in each lane."""

    staying: np.ndarray  # (groups of classes, states, lanes): the chance of not moving on
    emissions: np.ndarray  # (groups of classes, symbols, states, lanes)


class Model(NamedTuple):
    encoder: Encoder
    centres: np.ndarray  # (components, symbols) for `multiply`: -2 times the codewords
    norms: np.ndarray  # (symbols,): their squared lengths, infinite for the padding
    chains: Chains
    active_joints: np.ndarray  # (classes, joints)
    min_similarity: float
    usual_distance: float  # the mean squared distance of a training window from its codeword


def lay_out_codebook(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    multiplier = as_multiplier(-2 * centres.T)
    norms = np.full(multiplier.shape[1], np.inf, np.float32)
    norms[: len(centres)] = np.square(centres).sum(axis=1)
    return multiplier, norms


def lay_out_chains(staying: np.ndarray, emissions: np.ndarray) -> Chains:
    """From (classes, states) and (classes, states, symbols). Spare lanes repeat the last class."""
    n_lanes = len(staying) + -len(staying) % CLASSES_PER_VECTOR
    picks = np.minimum(np.arange(n_lanes), len(staying) - 1).reshape(-1, CLASSES_PER_VECTOR)
    return Chains(
        aligned_copy(staying[picks].transpose(0, 2, 1), np.float64),
        aligned_copy(emissions[picks].transpose(0, 3, 2, 1), np.float64),
    )


@piece
def workspace_size(model: Model, n_frames: int) -> int:
    tiles = LANES * (model.encoder.projection.shape[2] + len(model.norms))
    symbols = padded(most_windows(model.encoder, n_frames))
    states = 2 * CLASSES_PER_VECTOR * model.chains.staying.shape[1]
    return tiles + symbols + states + prepared_size(model.encoder, n_frames)


@piece
def _quantise(model: Model, points: np.ndarray, scores: np.ndarray, symbols: np.ndarray) -> float:
    """Write each window's nearest codeword, and return the sum of the squared distances."""
    for symbol in range(len(scores)):
        store(scores, symbol * LANES, splat(scores, model.norms[symbol]))
    multiply(model.centres, points, scores)
    best, nearest, number = splat(scores, math.inf), splat(scores, 0), splat(scores, 0)
    for symbol in range(len(scores)):
        score = load(scores, symbol * LANES)
        nearest, best = select(score < best, number, nearest), minimum(score, best)
        number += 1
    for component in range(len(points)):
        best = fma(load(points, component * LANES), load(points, component * LANES), best)
    best, summed = minimum(maximum(best, 0), 1e30), 0.0
    for place in range(len(symbols)):
        symbols[place] = lane(nearest, place)
        summed += lane(best, place)
    return summed


@piece
def _score_classes(
    chains: Chains, symbols: np.ndarray, priors: np.ndarray, scores: np.ndarray
) -> None:
    """Each class's log-likelihood per window, by the forward pass of a vector of classes."""
    n_groups, n_states, width = chains.staying.shape
    for group in range(n_groups):
        staying, own = chains.staying[group], scores[group * width : (group + 1) * width]
        store(priors, 0, splat(priors, 1))
        for place in range(len(own)):
            own[place] = 0
        scale = splat(priors, 1)
        for step in range(len(symbols)):
            emitting = chains.emissions[group, symbols[step]]
            is_last = step == len(symbols) - 1
            fading = math.exp(-END_PENALTY) if is_last else 1.0
            arriving = mass = splat(priors, 0)
            for state in range(min(n_states, step + 1)):  # those that can have been reached
                at = state * width
                alpha = fma(load(priors, at) * scale, load(emitting, at), NUDGE)
                stays = alpha * load(staying, at)
                store(priors, at, stays + arriving)
                arriving, mass = alpha - stays, fma(mass, fading, alpha)
            if step + 1 < n_states:
                store(priors, (step + 1) * width, arriving)
            scale = splat(priors, 1)
            if is_last or step % LANES == LANES - 1:
                scale /= mass
                for place in range(len(own)):
                    own[place] += math.log(lane(mass, place)) / len(symbols)


@inlined
def _is_similar(clip: Prepared, wanted: np.ndarray, min_similarity: float) -> bool:
    """Whether enough of a class's active joints, of those that can be seen, are active."""
    n_seen, n_shared = 0, 0
    for joint in range(len(wanted)):
        n_seen += wanted[joint] & (clip.energy[joint] >= 0)
        n_shared += wanted[joint] & (clip.energy[joint] >= clip.threshold)
    return n_shared / max(n_seen, 1) >= min_similarity


@piece
def _gate(model: Model, clip: Prepared, scores: np.ndarray) -> float:
    """Rule out the classes that are not similar, unless that is all. Returns the best score."""
    n_similar, best = 0, -math.inf
    for index in range(len(scores)):
        n_similar += _is_similar(clip, model.active_joints[index], model.min_similarity)
    for index in range(len(scores)):
        if n_similar and not _is_similar(clip, model.active_joints[index], model.min_similarity):
            scores[index] = -math.inf
        best = max(best, scores[index])
    return best


@piece
def classify(model: Model, clip: np.ndarray, probabilities: np.ndarray, work: np.ndarray) -> float:
    """Fill the probabilities of one checked clip, and return the confidence."""
    points, work = carve(work, (model.encoder.projection.shape[2], LANES))
    scores, work = carve(work, (len(model.norms), LANES))
    priors, work = carve_as(work, np.float64, model.chains.staying[0].shape)
    symbols, work = carve_as(work, np.int32, (most_windows(model.encoder, len(clip)),))
    prepared = prepare(model.encoder, clip, work)
    symbols, distance = symbols[: prepared.n_windows], 0.0
    for first in range(0, len(symbols), LANES):
        encode(model.encoder, prepared, first, points)
        distance += _quantise(model, points, scores, symbols[first : first + LANES])
    _score_classes(model.chains, symbols, priors, probabilities)
    best = _gate(model, prepared, probabilities)
    to_probabilities(probabilities, SHARPNESS)
    # How much of a symbol's surprise the best class explains, less for windows far from any.
    surprise = math.log(max(model.chains.emissions.shape[1], 2))
    remoteness = math.log(max(distance / len(symbols) / model.usual_distance, 1.0)) / 2
    return min(max(1 + (best - remoteness) / surprise, 0.0), 1.0)


@kernel
def classify_clips(
    model: Model,
    batch: Packed,
    probabilities: np.ndarray,
    confidences: np.ndarray,
    work: np.ndarray,
) -> None:
    for index in range(len(confidences)):
        confidences[index] = classify(model, clip_at(batch, index), probabilities[index], work)
