"""ActiveJointsClassifier's method, built from NumPy, PyWavelets, SciPy, scikit-learn and hmmlearn.

It takes the same steps with the same sizes, but skips the handling of missing joints and the
penalty for stopping short of the last state.
"""

import logging

import numpy as np
import pywt
import scipy.fft
from hmmlearn.hmm import CategoricalHMM
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from fastskel.recognizers import active_joints_space as space
from fastskel.recognizers import active_joints_training as training

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def window_groups(windows, torso):
    """The feature groups of (..., dims, window) positions, each as (..., dims or 1, values)."""
    spectrum = scipy.fft.rfft(windows, workers=-1)
    centred = windows - windows.mean(axis=-1, keepdims=True)
    rows, columns = np.triu_indices(windows.shape[-2])
    covariances = (centred @ centred.swapaxes(-1, -2))[..., None, rows, columns]
    by_time = np.ascontiguousarray(np.moveaxis(windows, -1, 0))
    return [
        np.concatenate(pywt.wavedec(windows, "haar", "periodization"), axis=-1),
        scipy.fft.dct(windows, norm="ortho", workers=-1),
        np.abs(spectrum),
        np.angle(spectrum),
        windows - torso,
        covariances / (windows.shape[-1] - 1),
        windows[..., 1:2] - windows[..., :1],
        np.ptp(by_time, axis=0)[..., None],
    ]


def joint_energy(clips):
    travelled = np.array([np.linalg.norm(np.diff(c, axis=0), axis=2).sum(0) for c in clips])
    return travelled / travelled.sum(axis=1, keepdims=True)


def active(energy, alpha):
    return energy >= energy.mean(1, keepdims=True) - alpha * energy.std(1, keepdims=True)


def _compressed(group):
    return group / np.sqrt(np.sqrt(np.einsum("naw,naw->nw", group, group) + 1e-9))[:, None]


def _features(clips, is_active, model):
    """Rows of the active joints alone, where they belong, each group's width, clips' lengths."""
    window, parts, lengths = model.window, [], []
    torso = model.skeleton.index("spine")
    for clip, joints in zip(clips, is_active, strict=True):
        if len(clip) > model.max_windows:
            at = np.linspace(0, len(clip) - 1.001, model.max_windows, dtype=np.float32)
            before = at.astype(int)
            clip = clip[before] + (clip[before + 1] - clip[before]) * (at % 1)[:, None, None]
        lengths.append(len(clip))
        clip = np.pad(clip, ((window // 2, (window - 1) // 2), (0, 0), (0, 0)), "edge")
        clip = clip / np.linalg.norm(clip - clip[:, torso, None], axis=2).mean()
        own = clip[:, joints]
        views = sliding_window_view(
            np.stack([own - own.mean(0), clip[:, torso, None] - own.mean(0)]), window, axis=1
        )
        parts.append(views.reshape(2, -1, *views.shape[-2:]))
    groups = window_groups(*np.concatenate(parts, axis=1))
    for index in (0, 1, 2, 6, 7):
        groups[index] = _compressed(groups[index])
    groups[5] = groups[5] / np.sqrt(np.abs(groups[5]) + 1e-9)
    groups = [group.reshape(len(group), -1) for group in groups]
    widths = [group.shape[1] for group in groups]
    return np.hstack(groups), is_active.repeat(lengths, axis=0), widths, np.array(lengths)


def _spread_out(rows, mask, means, scales):
    full = np.zeros((*mask.shape, rows.shape[1]), np.float32)
    full[mask] = (rows - means[mask.nonzero()[1]]) * scales
    return full.reshape(len(mask), -1)


def _discriminants(points, stages):
    points = points - points.mean(axis=0)
    members = np.eye(stages.max() + 1, dtype=np.float32)[stages]
    sums = members.T @ points
    between = sums.T @ (sums / np.maximum(members.sum(axis=0), 1)[:, None])
    spreads, turn = np.linalg.eigh(points.T @ points - between)
    whitening = turn / np.sqrt(spreads + space.SHRINKAGE * spreads.mean())
    axes = np.linalg.eigh(whitening.T @ between @ whitening)[1][:, -space.N_COMPONENTS :]
    return (whitening @ axes * len(points) ** 0.5).astype(np.float32)


def _class_model(symbols, stages, lengths, kernel, model):
    n_states = model.n_states
    hmm = CategoricalHMM(
        n_states, n_features=len(kernel), n_iter=1, init_params="", implementation="scaling"
    )
    leaving = min(n_states / lengths.mean(), 0.5)
    hmm.startprob_ = np.eye(n_states)[0]
    hmm.transmat_ = (1 - leaving) * np.eye(n_states) + leaving * np.eye(n_states, k=1)
    hmm.transmat_[-1, -1] = 1
    hmm.transmat_prior = 1 + (hmm.transmat_ > 0)
    hmm.emissionprob_ = np.zeros((n_states, len(kernel)))
    np.add.at(hmm.emissionprob_, (stages, symbols), 1)
    beside = np.eye(n_states) + training.NEXT_STATE * (
        np.eye(n_states, k=1) + np.eye(n_states, k=-1)
    )
    for iteration in range(model.n_iter + 1):
        if iteration:
            hmm.fit(symbols[:, None], lengths)
        spread = beside @ hmm.emissionprob_ @ kernel
        spread *= (1 - training.UNIFORM_SHARE) / spread.sum(axis=1, keepdims=True)
        hmm.emissionprob_ = spread + training.UNIFORM_SHARE / len(kernel)
    return hmm


def fit_and_predict(model, train, test):
    """The labels of `test`, with the settings of the unfitted `model`."""
    classes, codes = np.unique(train.labels, return_inverse=True)
    energy = joint_energy(train.clips)
    by_class = np.array([energy[codes == code].mean(axis=0) for code in range(len(classes))])
    wanted = active(by_class, model.alpha)
    rows, mask, widths, lengths = _features(train.clips, active(energy, model.alpha), model)
    joints = mask.nonzero()[1]
    members = np.eye(mask.shape[1], dtype=np.float32)[joints]
    means = members.T @ rows / np.maximum(members.sum(axis=0), 1)[:, None]
    variances = (rows[::5] - means[joints[::5]]).var(axis=0) + 1e-6
    spreads = np.sqrt(np.add.reduceat(np.sqrt(variances), np.cumsum(widths) - widths))
    scales = (variances**-0.25 * (space.GROUP_WEIGHTS / spreads).repeat(widths)).astype(np.float32)
    full = _spread_out(rows, mask, means, scales)
    sample = full[:: 1 + len(full) // 2048]
    axes = randomized_svd(sample, space.N_PRINCIPAL, n_oversamples=0, n_iter=1, random_state=0)[2].T
    stages = np.concatenate([np.arange(n) * model.n_states // n for n in lengths])
    points, owners = full @ axes, codes.repeat(lengths)
    turn = _discriminants(points, owners * model.n_states + stages)
    kmeans = KMeans(model.n_clusters, max_iter=training.LLOYD_ITERATIONS, random_state=0)
    symbols, kernel = kmeans.fit_predict(points @ turn), training.codeword_kernel(kmeans)
    hmms = [
        _class_model(symbols[owners == c], stages[owners == c], lengths[codes == c], kernel, model)
        for c in range(len(classes))
    ]

    is_active = active(joint_energy(test.clips), model.alpha)
    rows, mask, _, lengths = _features(test.clips, is_active, model)
    symbols = kmeans.predict(_spread_out(rows, mask, means, scales) @ (axes @ turn))
    passes = is_active.astype(int) @ wanted.T / wanted.sum(axis=1) >= model.min_similarity
    best = []
    for sequence, allowed in zip(np.split(symbols, lengths.cumsum()[:-1]), passes, strict=True):
        candidates = allowed.nonzero()[0] if allowed.any() else range(len(classes))
        best.append(max(candidates, key=lambda code: hmms[code].score(sequence[:, None])))
    return classes[best]
