"""DiscreteHMM against hmmlearn's scaling implementation, from the same first parameters."""

import functools
import logging

import numpy as np

import fastskel as fs

from ..harness import Contest, case

N_ITER = 5
# (states, symbols, sequences, steps): the ratio aimed at in Baum-Welch and scoring
SHAPES = {
    (15, 400, 300, 33): 10,
    (15, 400, 1, 200_000): 4,
    (4, 6, 1, 20): 2,
    (3, 5, 1, 100_000): 2,
    (3, 5, 1_000, 101): 2,
    (64, 50, 40, 499): 2,
}


def _models(n_states, n_symbols):
    """Our model, and a function that makes hmmlearn's."""
    rng = np.random.default_rng(0)
    shapes = [(n_states, None), (n_states, n_states), (n_symbols, n_states)]
    parameters = [rng.dirichlet(np.ones(width), rows) for width, rows in shapes]

    def theirs():
        from hmmlearn.hmm import CategoricalHMM

        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        options = {"n_iter": N_ITER, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
        model = CategoricalHMM(n_states, n_features=n_symbols, **options)
        model.startprob_, model.transmat_, model.emissionprob_ = parameters
        return model

    return fs.DiscreteHMM.from_parameters(*parameters, n_iter=N_ITER, tol=0, smoothing=0), theirs


# name: (our call, hmmlearn's call)
TASKS = {
    "Baum-Welch": (
        lambda model, sequences: model.fit(sequences).transmat_,
        lambda make, stacked: make().fit(*stacked).transmat_,
    ),
    "score": (
        lambda model, sequences: model.score(sequences),
        lambda make, stacked: make().score(*stacked),
    ),
    "decode": (
        lambda model, sequences: model.decode(sequences)[0].sum(),
        lambda make, stacked: make().decode(*stacked)[0],
    ),
    "posteriors": (
        lambda model, sequences: model.predict_proba(sequences)[-1][-1],
        lambda make, stacked: make().predict_proba(*stacked)[-1],
    ),
    "score_samples": (
        lambda model, sequences: model.score_samples(sequences).sum(),
        lambda make, stacked: make().score(*stacked),
    ),
    "predict": (
        lambda model, sequences: model.predict(sequences)[-1][-1],
        lambda make, stacked: make().predict(*stacked)[-1],
    ),
}
# These share their kernels with `score` and `decode`, so a few shapes suffice.
THIN = ("score_samples", "predict")
SHAPES_OF_THIN = ((4, 6, 1, 20), (15, 400, 300, 33), (3, 5, 1_000, 101))


def _register(task, shape, target):
    n_states, n_symbols, n_sequences, n_steps = shape
    our_call, their_call = TASKS[task]

    @case(
        f"hmm {task}: {n_states} states, {n_symbols} symbols, {n_sequences:,} x {n_steps:,}", target
    )
    def _():
        model, make_theirs = _models(n_states, n_symbols)
        sequences = [model.sample(n_steps, seed)[0] for seed in range(n_sequences)]
        stacked = np.concatenate(sequences)[:, None], [n_steps] * n_sequences

        def hmmlearn():
            ready = make_theirs()
            make = make_theirs if task == "Baum-Welch" else lambda: ready
            return lambda: their_call(make, stacked)

        return Contest(lambda: our_call(model, sequences), {"hmmlearn": hmmlearn}, np.allclose)


for _shape, _target in SHAPES.items():
    for _task in TASKS:
        if _task not in THIN or _shape in SHAPES_OF_THIN:
            _register(_task, _shape, _target if _task in ("Baum-Welch", "score") else 2)


def _sampling(n_steps):
    model, make_theirs = _models(15, 400)

    def hmmlearn():
        theirs = make_theirs()
        return lambda: theirs.sample(n_steps, 0)[1]

    def visit_states_alike(*paths):
        ours, theirs = (np.bincount(path, minlength=15) for path in paths)
        return np.allclose(ours, theirs, atol=1.7 * n_steps**0.5)

    return Contest(lambda: model.sample(n_steps, 0)[1], {"hmmlearn": hmmlearn}, visit_states_alike)


for _n_steps in (53, 5_000, 50_000):
    case(f"hmm sample: 15 states, 400 symbols, {_n_steps:,} steps")(
        functools.partial(_sampling, _n_steps)
    )
