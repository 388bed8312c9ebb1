"""ActionRecognizer's inference as plain formulas, in float64."""

import numpy as np

N_STEPS = 32


def length(arrows):
    return np.linalg.norm(arrows, axis=-1, keepdims=True)


def filled(clip):
    clip = np.where(np.isnan(clip).any(2, keepdims=True), np.nan, clip.astype(float))
    clip = clip[~np.isnan(clip).all((1, 2))]
    for track in clip.reshape(len(clip), -1).T:
        if (seen := np.flatnonzero(~np.isnan(track))).size:
            track[:] = np.interp(np.arange(len(clip)), seen, track[seen])
    return clip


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
    steps = normalised(body, resampled(filled(clip[:, body.joints])))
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


def classify(model, clip):
    """The probabilities and the confidence."""
    scores = model.linear.weights @ descriptor(model.descriptor, clip)
    odds = np.exp(model.linear.sharpness * scores)
    best = scores.max()
    if not 0.1 <= best <= 0.9:
        best = 0.01 / (0.2 - best) if best < 0.1 else 1 - 0.01 / (best - 0.8)
    return odds / odds.sum(), best


def ridge_weights(rows, codes, penalty=0.1):
    rows, targets = rows.astype(float), np.eye(codes.max() + 1)[codes]
    return np.linalg.solve(rows.T @ rows + penalty * np.eye(rows.shape[1]), rows.T @ targets).T
