import pickle

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastskel as fs
from fastskel._core.archive import write_archive


def random_parameters(rng, n_states, n_symbols, zeros=0.0):
    def rows(*shape):
        weights = rng.random(shape) * (rng.random(shape) >= zeros)
        weights[..., 0] += weights.sum(axis=-1) == 0
        return weights / weights.sum(axis=-1, keepdims=True)

    return rows(n_states), rows(n_states, n_states), rows(n_states, n_symbols)


def parameters_of(model):
    return model.startprob_, model.transmat_, model.emissionprob_


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 6), st.sampled_from([0, 0.5]))
def test_against_all_paths(seed, n_states, length, zeros):
    rng = np.random.default_rng(seed)
    parameters, symbols = random_parameters(rng, n_states, 3, zeros), rng.integers(3, size=length)
    model = fs.DiscreteHMM.from_parameters(*parameters)
    paths, joint = naive.path_probabilities(*parameters, symbols)
    assert_allclose(np.exp(model.score_samples([symbols])), joint.sum())
    (score,), (path,) = model.decode([symbols])
    assert_allclose([np.exp(score), *joint[(paths == path).all(axis=1)]], joint.max())
    occupied = np.tensordot(joint, np.eye(n_states)[paths], 1) / (joint.sum() or 1)
    assert_allclose(model.predict_proba([symbols])[0], occupied, atol=1e-12)


def require_textbook_step(parameters, sequences):
    model = fs.DiscreteHMM.from_parameters(*parameters, n_iter=1, smoothing=0)
    results = [naive.log_forward_backward(*parameters, each) for each in sequences]
    scores, posteriors, moves = zip(*results, strict=True)
    assert_allclose(model.score_samples(sequences), scores, rtol=1e-10)
    assert_allclose(np.vstack(model.predict_proba(sequences)), np.vstack(posteriors), atol=1e-7)
    emitted = np.vstack(posteriors).T @ np.eye(model.n_symbols)[np.concatenate(sequences)]
    counts = (sum(each[0] for each in posteriors), sum(moves), emitted)
    for found, wanted in zip(parameters_of(model.fit(sequences)), counts, strict=True):
        assert_allclose(found * wanted.sum(axis=-1, keepdims=True), wanted, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("n_states", [1, 3, 8, 15, 33])
@pytest.mark.parametrize("zeros", [0, 0.3])
def test_a_step_over_short_and_long_sequences(n_states, zeros):
    parameters = random_parameters(np.random.default_rng(n_states), n_states, 7, zeros)
    source = fs.DiscreteHMM.from_parameters(*parameters)
    require_textbook_step(parameters, [source.sample(n, n)[0] for n in (1, 40, 4500, 2, 300)])


def test_a_state_far_behind_can_still_win():
    parameters = np.array([0.5, 0.5]), np.eye(2), np.array([[0.99, 0.01], [0.01, 0.99]])
    sequences = [np.repeat([0, 1, 0], [n, 3 * n, n]) for n in (3, 300, 3500)]
    require_textbook_step(parameters, sequences)


def test_a_long_path_is_the_best():
    rng = np.random.default_rng(0)
    parameters = random_parameters(rng, 20, 5)
    symbols = rng.integers(5, size=5000)
    scores, paths = fs.DiscreteHMM.from_parameters(*parameters).decode([[1], symbols, [2, 3]])
    start, moves, emitted = map(np.log, parameters)
    best, path = start + emitted[:, symbols[0]], paths[1]
    for symbol in symbols[1:]:
        best = (best[:, None] + moves).max(axis=0) + emitted[:, symbol]
    along = start[path[0]] + moves[path[:-1], path[1:]].sum() + emitted[path, symbols].sum()
    assert_allclose([scores[1], along], best.max())


@given(st.integers(0, 999), st.sampled_from(["ergodic", "left-to-right"]), st.sampled_from([0, 1]))
def test_baum_welch_never_gets_worse(seed, topology, smoothing):
    rng = np.random.default_rng(seed)
    sequences = [rng.integers(5, size=n) for n in rng.integers(1, 20, 4)]
    model = fs.DiscreteHMM(4, 6, 25, 0, topology=topology, smoothing=smoothing, random_state=seed)
    assert np.diff(model.fit(sequences).history_).min() > -1e-9
    assert model.n_iter_ == 25
    for rows in parameters_of(model):
        assert_allclose(rows.sum(axis=-1), 1)
    if topology == "left-to-right":
        assert model.startprob_[0] == 1
        assert not np.tril(model.transmat_, -1).any() and not np.triu(model.transmat_, 2).any()


def test_samples_follow_the_model_and_fit_recovers_it():
    moves, emissions = [[0.9, 0.1], [0.2, 0.8]], [[0.7, 0.3, 0, 0], [0, 0.1, 0.9, 0]]
    symbols, states = fs.DiscreteHMM.from_parameters([0, 1], moves, emissions).sample(70_000, 0)
    assert states[0] == 1 and symbols.max() == 2
    assert_allclose(np.mean(states[1:][states[:-1] == 0]), 0.1, atol=0.01)
    model = fs.DiscreteHMM(2, 4, random_state=0).fit(symbols.reshape(700, 100))
    order = model.emissionprob_[:, 2].argsort()
    assert_allclose(model.emissionprob_[order], emissions, atol=0.02)
    assert_allclose(model.transmat_[order][:, order], moves, atol=0.02)


def test_a_state_never_left_keeps_a_distribution():
    model = fs.DiscreteHMM(5, topology="left-to-right", smoothing=0).fit([[0, 1], [0, 1]])
    for rows in parameters_of(model):
        assert_allclose(rows.sum(axis=-1), 1)


def test_an_unseen_symbol_is_impossible_only_without_smoothing():
    sequences, unseen = [[0, 1, 1, 0, 1]], [[0, 2, 1], [2] * 9000]
    assert np.isfinite(fs.DiscreteHMM(2, 3).fit(sequences).score_samples(unseen)).all()
    strict = fs.DiscreteHMM(2, 3, smoothing=0).fit(sequences)
    assert_array_equal([strict.score_samples(unseen), strict.decode(unseen)[0]], -np.inf)
    assert not np.vstack(strict.predict_proba(unseen)).any()


def test_an_impossible_order():
    model = fs.DiscreteHMM.from_parameters([1, 0], [[0.5, 0.5], [0, 1]], np.eye(2))
    sequences = [[0, 1], [0, 1, 0], [0] * 9000 + [1, 0]]
    assert_allclose(model.score_samples(sequences), [np.log(0.5), -np.inf, -np.inf])
    assert not model.predict_proba(sequences)[2].any()
    with pytest.raises(ValueError, match="sequence 1 is impossible"):
        model.fit(sequences)


def test_a_million_steps():
    model = fs.DiscreteHMM.from_parameters([1, 0], [[0.5, 0.5], [0, 1]], np.full((2, 4), 0.25))
    symbols = np.arange(10**6) % 4
    assert_allclose(model.score([symbols]), 10**6 * np.log(0.25))
    assert_allclose(model.decode([symbols])[0], 10**6 * np.log(0.25) + np.log(0.5))
    assert_allclose(model.predict_proba([symbols])[0].sum(axis=1), 1)


def test_threads_change_nothing():
    sequences = np.random.default_rng(0).integers(30, size=(900, 40))
    one, three = (fs.DiscreteHMM(9, 30, 3, random_state=1, n_jobs=n).fit(sequences) for n in (1, 3))
    assert_array_equal(one.emissionprob_, three.emissionprob_)
    assert_array_equal(one.score_samples(sequences), three.score_samples(list(sequences)))


def test_replaced_parameters_are_checked_and_used():
    model = fs.DiscreteHMM(1).fit([[0, 1]])
    model.emissionprob_ = [[0.2, 0.3, 0.5]]
    assert_allclose(model.score([[2]]), np.log(0.5))
    model.transmat_ = np.eye(2)
    with pytest.raises(ValueError, match="transmat must have shape"):
        model.score([[0]])


def test_saving_and_pickling(tmp_path):
    sequences = [[0, 1, 2, 2], [2, 1]]
    model = fs.DiscreteHMM(3, random_state=0).fit(sequences)
    model.save(tmp_path / "hmm.fsk")
    for twin in (fs.load_model(tmp_path / "hmm.fsk"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.score_samples(sequences), model.score_samples(sequences))
    for name, wrong in [("transmat", np.eye(4)), ("startprob", np.full(3, np.nan))]:
        content = model.as_dict()
        content["state"][name] = wrong
        write_archive(tmp_path / "bad.fsk", content)
        with pytest.raises(ValueError, match=f"damaged.*{name}"):
            fs.load_model(tmp_path / "bad.fsk")


@pytest.mark.parametrize(
    ("options", "sequences", "message"),
    [
        ({"n_symbols": 3}, [[0], [1, 3]], "sequence 1, step 1 is 3"),
        ({}, [[0, -1]], "step 1 is -1"),
        ({}, [[0, 2**32]], "step 1 is 4294967296"),
        ({}, [[0.5]], "step 0 is 0.5"),
        ({}, [[0, np.nan]], "step 1 is nan"),
        ({}, [["a"]], "whole numbers"),
        ({}, [0, 1], "single sequence in a list"),
        ({}, [[0], []], "sequence 1 has shape"),
        ({}, [], "at least one"),
        ({"n_states": 0}, [[0]], "n_states"),
        ({"topology": "ring"}, [[0]], "topology"),
        ({"smoothing": -1}, [[0]], "smoothing"),
        ({"n_states": 2, "transmat": [[1, 0], [1, 1]]}, [[0]], "row 1 of transmat sums to 2"),
    ],
)
def test_bad_input(options, sequences, message):
    with pytest.raises(ValueError, match=message):
        fs.DiscreteHMM(**options).fit(sequences)


def test_use_before_fit():
    with pytest.raises(fs.NotFittedError):
        fs.DiscreteHMM().score([[0]])


@pytest.mark.peers
def test_agrees_with_hmmlearn():
    hmm = pytest.importorskip("hmmlearn.hmm")
    rng = np.random.default_rng(0)
    parameters, sequences = random_parameters(rng, 5, 12), rng.integers(12, size=(20, 30))
    ours = fs.DiscreteHMM.from_parameters(*parameters, n_iter=8, tol=0, smoothing=0).fit(sequences)
    theirs = hmm.CategoricalHMM(5, n_features=12, n_iter=8, tol=-np.inf, init_params="")
    theirs.startprob_, theirs.transmat_, theirs.emissionprob_ = parameters
    stacked = sequences.reshape(-1, 1), [30] * 20
    for found, wanted in zip(parameters_of(ours), parameters_of(theirs.fit(*stacked)), strict=True):
        assert_allclose(found, wanted, atol=1e-10)
    assert_allclose(ours.score(sequences), theirs.score(*stacked))
    assert_allclose(ours.decode(sequences)[0].sum(), theirs.decode(*stacked)[0])
    assert_allclose(np.vstack(ours.predict_proba(sequences)), theirs.predict_proba(*stacked))


def test_a_long_impossible_sequence_has_no_posteriors():
    model = fs.DiscreteHMM.from_parameters([1, 0], [[0.9, 0.1], [0, 1]], [[1, 0], [0, 1]])
    assert not model.predict_proba([np.r_[0, 1, 0, np.ones(5000, int)]])[0].any()


def test_a_column_with_lengths_is_not_taken_for_one_step_sequences():
    with pytest.raises(ValueError, match="list of sequences"):
        fs.DiscreteHMM(2).fit(np.arange(6)[:, None] % 2, [3, 3])
