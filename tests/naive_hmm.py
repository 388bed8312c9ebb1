"""Hidden Markov models by listing every path."""

import itertools

import numpy as np


def path_probabilities(start, transitions, emissions, symbols):
    """Every path of states, and its probability together with the symbols."""
    paths = np.array(list(itertools.product(range(len(start)), repeat=len(symbols))))
    moving = transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    return paths, start[paths[:, 0]] * moving * emissions[paths, symbols].prod(axis=1)


def log_forward_backward(start, transitions, emissions, symbols):
    """Log-likelihood, posteriors and expected transitions, by the textbook recursions."""
    with np.errstate(divide="ignore"):
        start, moves, emitted = np.log(start), np.log(transitions), np.log(emissions.T[symbols])
    alphas, betas = [start + emitted[0]], [np.zeros(len(start))]
    for step in range(1, len(symbols)):
        alphas.append(np.logaddexp.reduce(alphas[-1][:, None] + moves, axis=0) + emitted[step])
        betas.append(np.logaddexp.reduce(moves + emitted[-step] + betas[-1], axis=1))
    alphas, betas = np.array(alphas), np.array(betas[::-1])
    score = np.logaddexp.reduce(alphas[-1])
    pairs = alphas[:-1, :, None] + moves + (emitted + betas)[1:, None, :]
    return score, np.exp(alphas + betas - score), np.exp(pairs - score).sum(axis=0)
