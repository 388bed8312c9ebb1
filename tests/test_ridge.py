import naive
import numpy as np
import pytest

from fastskel.learners import ridge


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
    np.testing.assert_allclose(held_out, np.einsum("icf,if->ic", refits, rows).max(1), atol=1e-4)


def test_runs_are_left_out_together():
    rows, codes = blobs(24, 3, 2.0)
    order = np.argsort(np.arange(24) % 8, kind="stable")  # classes take turns
    rows, codes, runs = rows[order], codes[order], np.arange(24) // 6
    _, held_out = ridge.fit_linear(rows.__getitem__, codes, 3, None, in_runs=True)
    refits = [naive.ridge_weights(rows[runs != run], codes[runs != run]) for run in runs]
    np.testing.assert_allclose(held_out, np.einsum("icf,if->ic", refits, rows).max(1), atol=1e-4)


@pytest.mark.parametrize("n_train", [120, 480])
def test_near_copies_do_not_make_probabilities_too_sure(n_train):
    rows, codes = blobs(2 * n_train, 3, 12.0, width=800)
    copies, copied = rows[::2].repeat(5, 0), codes[::2].repeat(5)
    rng = np.random.default_rng(0)
    model, _ = ridge.fit_linear(copies.__getitem__, copied, 3, rng, in_runs=True)
    odds = np.exp(model.sharpness * rows[1::2] @ model.weights.T)
    accuracy = np.mean(odds.argmax(1) == codes[1::2])
    assert np.mean(odds.max(1) / odds.sum(1)) == pytest.approx(accuracy, abs=0.1)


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
