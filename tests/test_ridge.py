import naive
import numpy as np
import pytest

from fastskel.learners import ridge
from fastskel.learners.kinship import fill_supports, learn_kinship


def blobs(n_rows, n_classes, spread, width=48):
    rng = np.random.default_rng(0)
    codes = np.sort(np.arange(n_rows) % n_classes).astype(np.int32)
    rows = rng.normal(size=(n_classes, width))[codes] + spread * rng.normal(size=(n_rows, width))
    return (rows / naive.length(rows)).astype(np.float32), codes


def fit(rows, codes):
    return ridge.fit_linear(rows.__getitem__, codes, codes.max() + 1, np.random.default_rng(0))


def test_small_sets_are_solved_exactly_and_left_out_one_by_one():
    rows, codes = blobs(30, 3, 2.0)
    model, held_out = fit(rows, codes)
    np.testing.assert_allclose(model.weights, naive.ridge_weights(rows, codes), atol=1e-4)
    refits = [naive.ridge_weights(np.delete(rows, i, 0), np.delete(codes, i)) for i in range(30)]
    np.testing.assert_allclose(held_out, np.einsum("icf,if->ic", refits, rows), atol=1e-4)


@pytest.mark.parametrize("spread", [0.001, 2.0])
def test_many_rows_are_solved_exactly_even_if_nearly_alike(spread):
    rows, codes = blobs(601, 3, spread)
    expected = naive.ridge_weights(rows.astype(float), codes)
    np.testing.assert_allclose(rows @ fit(rows, codes)[0].weights.T, rows @ expected.T, atol=2e-3)


def test_runs_are_left_out_together():
    rows, codes = blobs(24, 3, 2.0)
    order = np.argsort(np.arange(24) % 8, kind="stable")  # classes take turns
    rows, codes, runs = rows[order], codes[order], np.arange(24) // 6
    _, held_out = ridge.fit_linear(rows.__getitem__, codes, 3, None, in_runs=True)
    refits = [naive.ridge_weights(rows[runs != run], codes[runs != run]) for run in runs]
    np.testing.assert_allclose(held_out, np.einsum("icf,if->ic", refits, rows), atol=1e-4)


@pytest.mark.parametrize("n_train", [120, 480])
def test_near_copies_do_not_make_probabilities_too_sure(n_train):
    rows, codes = blobs(2 * n_train, 3, 12.0, width=800)
    copies, copied = rows[::2].repeat(5, 0), codes[::2].repeat(5)
    rng = np.random.default_rng(0)
    model, _ = ridge.fit_linear(copies.__getitem__, copied, 3, rng, in_runs=True)
    odds = np.exp(model.sharpness * rows[1::2] @ model.weights.T)
    accuracy = np.mean(odds.argmax(1) == codes[1::2])
    assert np.mean(odds.max(1) / odds.sum(1)) == pytest.approx(accuracy, abs=0.1)


def test_kinship_is_what_a_class_scores_when_untaught():
    rows, codes = blobs(40, 4, 0.5, width=400)
    rows[codes == 1] += rows[codes == 0]
    rows /= naive.length(rows)
    shares = learn_kinship(fit(rows, codes)[0].weights)
    assert shares[0, 1] > 0.5
    for code in range(3):
        weights = naive.ridge_weights(rows[codes != code], codes[codes != code])
        np.testing.assert_allclose(shares[code], weights @ rows[codes == code].mean(0), atol=0.05)


def test_a_score_on_kin_supports_the_winner_and_one_on_a_stranger_does_not():
    kinship = learn_kinship(np.float32([[1, 0, 0], [-0.5, 1, 0], [0, 0, 1]]))
    scores = np.float32([[0.5, 0.3, 0], [0.5, 0, 0], [0.5, 0, 0.3]])
    fill_supports(kinship, scores, supports := np.empty(3))
    assert supports[0] > supports[1] > supports[2]


@pytest.mark.parametrize("n_classes", [1, 2, 37, 300])
def test_support_follows_the_formula(n_classes):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(n_classes, 48)).astype(np.float32)
    scores = rng.normal(0, 0.3, (20, n_classes)).astype(np.float32)
    fill_supports(learn_kinship(weights), scores, supports := np.empty(20))
    np.testing.assert_allclose(supports, [naive.support(weights, row) for row in scores], atol=1e-4)


def test_rare_classes_are_scaled_up():
    rows, codes = (part[[0, *range(10, 15), *range(20, 28)]] for part in blobs(30, 3, 2.0))
    expected = naive.ridge_weights(rows, codes) * np.array([[2], [1], [1]])
    np.testing.assert_allclose(fit(rows, codes)[0].weights, expected, atol=1e-4)


@pytest.mark.parametrize("width", [48, 1200])
def test_large_sets_stream_in_blocks_to_nearly_the_exact_answer(monkeypatch, width):
    monkeypatch.setattr(ridge, "MOST_AT_ONCE", 100)
    monkeypatch.setattr(ridge, "BLOCK_ROWS", 100)
    rows, codes = blobs(1001, 5, 2.0, width)
    asked = []

    def rows_at(picks):
        asked.append(len(picks))
        return rows[picks]

    model, _ = ridge.fit_linear(rows_at, codes, 5, np.random.default_rng(0))
    exact = rows @ naive.ridge_weights(rows, codes).T
    assert np.abs(rows @ model.weights.T - exact).mean() < 0.04
    assert max(asked) <= 100


@pytest.mark.parametrize("n_train", [600, 3000])
def test_probabilities_are_calibrated_on_overlapping_classes(n_train):
    rows, codes = blobs(2 * n_train, 6, 4.0)
    model, _ = fit(rows[::2], codes[::2])
    odds = np.exp(model.sharpness * rows[1::2] @ model.weights.T)
    accuracy = np.mean(odds.argmax(1) == codes[1::2])
    assert 0.4 < accuracy < 0.8
    assert np.mean(odds.max(1) / odds.sum(1)) == pytest.approx(accuracy, abs=0.05)
