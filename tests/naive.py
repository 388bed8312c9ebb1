"""Plain, slow formulas that the kernels are tested against."""

import itertools

import numpy as np

# Mean3DJ and the forest


def fill_gaps(clip):
    """Tracked frames only, with each missing joint interpolated in time."""
    clip = np.array(clip, float)
    clip[np.isnan(clip).any(axis=2)] = np.nan
    clip = clip[~np.isnan(clip).all(axis=(1, 2))]
    for series in clip.reshape(len(clip), -1).T:
        if (seen := np.flatnonzero(~np.isnan(series))).size:
            series[:] = np.interp(np.arange(len(series)), seen, series[seen])
    return clip


def mean3dj(clip, n_selected):
    """Equations 1 to 3 of the paper, with the whole matrix Mc."""
    clip = fill_gaps(clip)
    clip = np.where(np.isnan(clip), np.nanmean(clip, axis=1, keepdims=True), clip)
    jump, joints = len(clip) // (n_selected + 1), range(clip.shape[1])
    selected = [clip[k * jump] for k in range(1, n_selected + 1)] if jump else clip
    columns = []
    for pose in selected:
        posture = [pose[i] - pose[j] for i in joints for j in joints if j > i]
        dynamics = [pose[j] - clip[0][k] for j in joints for k in joints]
        columns.append(np.ravel(posture + dynamics))
    return np.mean(columns, axis=0)


def gini(y, weights):
    """Impurity times weight."""
    totals = np.bincount(y, weights)
    return totals.sum() * (1 - np.sum((totals / totals.sum()) ** 2))


def split_impurity(goes_left, y, weights):
    return sum(gini(y[side], weights[side]) for side in (goes_left, ~goes_left))


def best_split_impurity(X, y, weights, min_leaf=1):
    """The least impurity of any split, by trying them all; None if there is no split."""
    sides = (column <= value for column in X.T for value in np.unique(column))
    allowed = (left for left in sides if min_leaf <= left.sum() <= len(y) - min_leaf)
    return min((split_impurity(left, y, weights) for left in allowed), default=None)


def forest_probabilities(trees, row):
    """Follow a row down each saved tree, one node at a time."""
    leaves = np.vstack([np.eye(trees["mixtures"].shape[1]), trees["mixtures"]])
    votes = []
    for link in trees["roots"]:
        while link >= 0:
            link = trees["children"][
                link, int(row[trees["features"][link]] > trees["thresholds"][link])
            ]
        votes.append(leaves[~link])
    return np.mean(votes, axis=0)


# Hidden Markov models, by listing every path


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


# k-means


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


# Transforms, by their defining sums along the last axis


def rfft(x):
    n = x.shape[-1]
    return x @ np.exp(-2j * np.pi * (np.outer(np.arange(n), np.arange(n // 2 + 1)) % n) / n)


def _cosines(n):
    matrix = np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(n)) / n) * np.sqrt(2 / n)
    matrix[:, 0] /= np.sqrt(2)
    return matrix


def dct(x):
    return x @ _cosines(x.shape[-1])


def idct(x):
    return x @ _cosines(x.shape[-1]).T


def haar(x, levels=np.inf):
    if levels == 0 or x.shape[-1] == 1:
        return x
    paired = x.shape[-1] // 2 * 2
    a, b = x[..., 0:paired:2] / np.sqrt(2), x[..., 1:paired:2] / np.sqrt(2)
    approximation = np.concatenate([a + b, x[..., paired:]], -1)
    return np.concatenate([haar(approximation, levels - 1), a - b], -1)


def ihaar(x):
    return x @ haar(np.eye(x.shape[-1])).T


# Joint energy and window features


def joint_energy(clip):
    travelled = np.zeros(clip.shape[1])
    for joint, track in enumerate(clip.astype(float).transpose(1, 0, 2)):
        seen = track[~np.isnan(track).any(axis=1)]
        travelled[joint] = np.linalg.norm(np.diff(seen, axis=0), axis=1).sum()
    return travelled / (travelled.sum() or 1)


def window_groups(frames, torso):
    """The groups of one joint's (window, dims) positions, by name."""
    n = np.arange(len(frames))
    cosines = np.cos(np.pi * n[:, None] * (n + 0.5) / len(n))
    spectrum = np.exp(-2j * np.pi * n[: len(n) // 2 + 1, None] * n / len(n)) @ frames
    return {
        "haar": haar(frames.T),
        "dct": (cosines / np.linalg.norm(cosines, axis=1, keepdims=True) @ frames).T,
        "magnitude": np.abs(spectrum).T,
        "phase": np.angle(spectrum.round(12) + 0).T,
        "torso": (frames - torso).T,
        "covariance": np.cov(frames.T)[np.triu_indices(frames.shape[1])],
        "displacement": frames[1] - frames[0],
        "range": np.ptp(frames, axis=0),
    }


def window_features(clip, window, step, torso):
    clip, rows = clip.astype(float), []
    for start in range(0, len(clip) - window + 1, step):
        frames = clip[start : start + window]
        centre = frames[:, torso].mean(axis=1)
        groups = [window_groups(track, centre) for track in frames.transpose(1, 0, 2)]
        rows.append(np.concatenate([part.ravel() for each in groups for part in each.values()]))
    return np.array(rows)


# ActionRecognizer's inference, in float64

N_STEPS = 32


def length(arrows):
    return np.linalg.norm(arrows, axis=-1, keepdims=True)


def resampled(clip):
    """The mean of the path over equal stretches of time plus distance, by dense sampling."""
    if len(clip) == 1:
        return clip.repeat(N_STEPS, 0)
    moves = np.sqrt(np.nansum(np.diff(clip, axis=0) ** 2, axis=(1, 2)))
    by_time = np.linspace(0, 1, len(clip))
    by_distance = np.r_[0, moves.cumsum()] / moves.sum() if moves.any() else by_time
    times = (np.arange(N_STEPS * 200) + 0.5) / (N_STEPS * 200)
    tracks = clip.reshape(len(clip), -1).T
    dense = np.transpose([np.interp(times, (by_time + by_distance) / 2, t) for t in tracks])
    return dense.reshape(N_STEPS, -1, *clip.shape[1:]).mean(1)


def normalised(body, steps):
    lengths = length(steps[:, body.bones[:, 1]] - steps[:, body.bones[:, 0]]).mean((0, 2))
    seen = (lengths > 0) & (body.lengths > 0)
    steps = steps * (body.lengths[seen].sum() / lengths[seen].sum() if seen.any() else 1)
    across = np.nansum(steps[:, body.sides[:, 1]] - steps[:, body.sides[:, 0]], axis=(0, 1))
    heading = across[body.ground] if across[body.ground].any() else body.heading
    cos, sin = heading / length(heading)
    steps[..., body.ground] = steps[..., body.ground] @ [[cos, -sin], [sin, cos]]
    return steps / body.unit


def channels(body, clip):
    """(steps, channels)"""
    steps = normalised(body, resampled(fill_gaps(clip[:, body.joints])))
    bones = steps[:, body.bones[:, 1]] - steps[:, body.bones[:, 0]]
    ends_repeated = np.concatenate([steps[:1], steps, steps[-1:]])
    moves = ends_repeated[2:] - ends_repeated[:-2]
    ranges = length(steps - steps.mean(0)).mean(0) + 0.025
    emphasis = np.sqrt(ranges / np.nanmean(ranges))
    arrows = np.hstack(
        [0.8 * bones / (length(bones) + 0.03), emphasis * moves / (length(moves) + 0.3)]
    )
    return np.maximum(np.stack([arrows, -arrows], -1), 0).reshape(N_STEPS, -1)


def moments(steps):
    second = steps.T @ steps / len(steps)
    saturated = second @ np.linalg.inv(second + 0.15 * np.eye(len(second)))
    return saturated[np.triu_indices(len(second))]


def descriptor(model, clip):
    centred = np.nan_to_num(channels(model.body, clip) - model.channel_means)
    steps = np.c_[centred, np.linspace(-1, 1, N_STEPS), np.ones(N_STEPS)] @ model.patterns
    blocks = [moments(steps)] + [moments(steps[start : start + 16, :32]) for start in (0, 8, 16)]
    features = (np.concatenate(blocks) - model.centre) * model.weights
    whole, halves = np.split(features, [len(blocks[0])])
    return np.r_[0.75**0.5 * whole / length(whole), 0.25**0.5 * halves / length(halves)]


def support(weights, scores):
    winner, best = scores.argmax(), scores.max()
    own, others = weights[winner].astype(float), np.delete(scores, winner)
    shares = np.clip(-np.delete(weights, winner, 0) @ own / (own @ own), -1, 1)
    credit = 0.9 * best * (shares @ others) + 0.12 * min(shares[shares > 0].sum(), 1)
    return best + credit - 0.45 * np.sum((others - shares * (1 - best)) ** 2)


def classify(model, clip):
    """The probabilities and the confidence."""
    scores = model.linear.weights @ descriptor(model.descriptor, clip)
    odds = np.exp(model.linear.sharpness * scores)
    best = support(model.linear.weights, scores)
    if not 0.1 <= best <= 0.9:
        best = 0.01 / (0.2 - best) if best < 0.1 else 1 - 0.01 / (best - 0.8)
    return odds / odds.sum(), best


def ridge_weights(rows, codes, penalty=0.1):
    rows, targets = rows.astype(float), np.eye(codes.max() + 1)[codes]
    return np.linalg.solve(rows.T @ rows + penalty * np.eye(rows.shape[1]), rows.T @ targets).T
