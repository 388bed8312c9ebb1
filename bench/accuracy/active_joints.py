"""Tables 1 and 2 of the Active Joints paper beside ours: `python -m bench.accuracy.active_joints`.

Cross-subject (odd subjects train), mean of five seeds. The paper gives the number of joints of each
column but only one alpha, so the other alphas are those that select as many joints.
"""

import functools
import timeit

import numpy as np

import fastskel as fs
from fastskel._core.text import table

from ..datasets import action3d_557, load
from ..harness import Unavailable

SEEDS = range(5)
# title, data, settings, {joints: the alpha that the paper gives}, {joints: accuracy}
TABLES = [
    (
        "Table 1: MSR Action3D",
        action3d_557,
        {"window": 8, "overlap": 7, "n_clusters": 400, "n_states": 15},
        {9.8: 0.372, 20: None},
        {4.3: 77.82, 5.45: 80.73, 7.2: 81.09, 9.8: 82.18}
        | {12.65: 82.18, 15.45: 84.0, 17.85: 84.0, 20: 84.72},
    ),
    (
        "Table 2: UTKinect",
        functools.partial(load, "utkinect"),
        {"window": 4, "overlap": 3, "n_clusters": 120, "n_states": 5},
        {9.7: 0.3, 20: None},
        {5.6: 73.74, 7.9: 80.81, 9.7: 91.92, 11.7: 91.92, 13.7: 86.87}
        | {15.9: 90.91, 17.8: 87.88, 19.3: 90.91, 20: 95.96},
    ),
]
HEADER = (
    *("alpha", "joints", "paper's", "accuracy", "std", "paper's"),
    *("us a clip", "speed-up", "paper's (not measured)"),
)


def alpha_for(n_joints, train):
    """The least alpha that gives the training classes `n_joints` active joints on average."""
    low, high = -3.0, 5.0
    for _ in range(14):
        middle = (low + high) / 2
        found = fs.select_active_joints(train.clips, middle, train.labels).sum(axis=1).mean()
        low, high = (middle, high) if found < n_joints - 1e-9 else (low, middle)
    return high


def print_table(title, data, settings, given_alphas, paper):
    train, test = data[data.subjects % 2 == 1], data[data.subjects % 2 == 0]
    alphas = [given_alphas[n] if n in given_alphas else alpha_for(n, train) for n in paper]
    models = [
        [
            fs.ActiveJointsClassifier(alpha=alpha, random_state=seed, **settings).fit(train)
            for seed in SEEDS
        ]
        for alpha in alphas
    ]
    calls = [functools.partial(own[0].set_params(n_jobs=1).predict, test.clips) for own in models]
    # The models take turns, so that a noisy moment does not fall on one alone.
    seconds = np.min([[timeit.timeit(call, number=1) for call in calls] for _ in range(7)], axis=0)
    rows = []
    for n_joints, alpha, own, time in zip(paper, alphas, models, seconds, strict=True):
        accuracies = [100 * model.score(test) for model in own]
        rows.append(
            [
                "all" if alpha is None else f"{alpha:.3f}",
                f"{own[0].active_joints_.sum(axis=1).mean():.2f}",
                f"{n_joints:.2f}",
                f"{np.mean(accuracies):.2f}",
                f"{np.std(accuracies):.2f}",
                f"{paper[n_joints]:.2f}",
                f"{1e6 * time / len(test):.0f}",
                f"{seconds[-1] / time - 1:.0%}",
                f"{20 / n_joints - 1:.0%}",
            ]
        )
    print(f"{title}\n{table([HEADER, *rows], '>' * len(HEADER))}\n")


if __name__ == "__main__":
    for title, read, *rest in TABLES:
        try:
            print_table(title, read(), *rest)
        except Unavailable as reason:
            print(f"{title}: {reason}")
