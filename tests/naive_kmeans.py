"""k-means by its definition."""

import numpy as np


def squared_distances(rows, centres):
    return np.square(rows.astype(float)[:, None] - centres.astype(float)).sum(2)


def lloyd(rows, centres, n_iter):
    """Centres and labels after `n_iter` updates, for starts from which no cluster empties."""
    for _ in range(n_iter):
        labels = squared_distances(rows, centres).argmin(1)
        means = [rows[labels == cluster].mean(0, dtype=float) for cluster in range(len(centres))]
        centres = np.array(means, rows.dtype)
    return centres, squared_distances(rows, centres).argmin(1)


def greedy_plus_plus(rows, n_clusters, rng):
    """Indices of starting centres, with a fresh draw for each."""
    distances, chosen = squared_distances(rows, rows), [rng.integers(len(rows))]
    while len(chosen) < n_clusters:
        closest = distances[chosen].min(0)
        trials = rng.choice(len(rows), 2 + int(np.log(n_clusters)), p=closest / closest.sum())
        chosen.append(trials[np.minimum(closest, distances[trials]).sum(1).argmin()])
    return chosen
