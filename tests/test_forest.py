import pickle

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastskel as fs
from fastskel.learners import tree_growth

Forest = fs.RandomForestClassifier


def one_tree(**params):
    return Forest(1, **{"bootstrap": False, "max_features": None, "random_state": 0} | params)


def arrays(forest):
    return forest._ensemble.as_dict()


def blobs(n_rows=300, n_features=8, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.normal(size=(n_rows, n_features))
    X[:, :2] += 2 * np.c_[np.cos(y * 2), np.sin(y * 2)]
    return X.astype(np.float32), y


@st.composite
def tables(draw):
    """Small and large enough for both split searches, with few or many ties."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_rows = draw(st.sampled_from([2, 3, 7, 16, 17, 50, 130, 400]))
    X = rng.integers(
        draw(st.sampled_from([2, 5, 40, 10**6])), size=(n_rows, draw(st.integers(1, 6)))
    )
    y = rng.integers(draw(st.integers(2, 5)), size=n_rows)
    weights = rng.uniform(0.1, 5, n_rows) if draw(st.booleans()) else np.ones(n_rows)
    return (X - 3).astype(np.float32), y, weights


@given(tables(), st.sampled_from([1, 1, 2, 9]))
def test_every_split_is_the_best_by_brute_force(table, min_leaf):
    X, y, weights = table
    tree = arrays(one_tree(max_depth=2, min_samples_leaf=min_leaf).fit(X, y, weights))
    pending = [(tree["roots"][0], np.arange(len(y)), 0)]
    while pending:
        link, rows, depth = pending.pop()
        best = naive.best_split_impurity(X[rows], y[rows], weights[rows], min_leaf)
        if link < 0:
            assert depth == 2 or best is None or len(set(y[rows])) == 1
            continue
        left = X[rows, tree["features"][link]] <= tree["thresholds"][link]
        assert min(left.sum(), (~left).sum()) >= min_leaf
        assert naive.split_impurity(left, y[rows], weights[rows]) == pytest.approx(best, 1e-5, 1e-5)
        pending += zip(
            tree["children"][link], (rows[left], rows[~left]), 2 * [depth + 1], strict=True
        )


@given(tables(), st.sampled_from([None, 1, 3]), st.sampled_from([1, 7, 8, 65, 200]))
def test_probabilities_follow_the_trees(table, max_depth, n_rows):
    X, y, weights = table
    forest = Forest(3, max_depth, random_state=0).fit(X, y, weights)
    rng = np.random.default_rng(0)
    rows = rng.choice(X.ravel(), (n_rows, X.shape[1])) + rng.choice(
        np.float32([0, 0.5]), (n_rows, 1)
    )
    expected = [naive.forest_probabilities(arrays(forest), row) for row in rows]
    np.testing.assert_allclose(forest.predict_proba(rows), expected, atol=1e-6)


def test_deep_trees_give_one_answer_in_a_batch_and_row_by_row():
    X, y = blobs(6000)
    forest = Forest(5, min_samples_leaf=2, random_state=0).fit(X[:5000], y[:5000])
    batch = forest.predict_proba(X[5000:])
    np.testing.assert_array_equal(batch, [forest.predict_proba([row])[0] for row in X[5000:]])
    np.testing.assert_allclose(batch[0], naive.forest_probabilities(arrays(forest), X[5000]))


def test_leaves_hold_weighted_class_shares():
    forest = one_tree().fit([[0], [0], [0], [1]], ["a", "b", "b", "a"], [6, 1, 1, 1])
    np.testing.assert_allclose(forest.predict_proba([[0], [1]]), [[0.75, 0.25], [1, 0]], atol=1e-7)


LARGEST = np.finfo(np.float32).max


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (0, 1e-7),
        (0, 1e-45),
        (1, np.nextafter(np.float32(1), np.float32(2))),
        (np.nextafter(np.float32(2), np.float32(1)), 2),
        (3e38, LARGEST),
        (-LARGEST, LARGEST),
        (-LARGEST, -3e38),
    ],
)
def test_close_and_huge_values_are_split(low, high):
    X = np.array([[low], [high]], np.float32)
    forest = one_tree().fit(X, [0, 1])
    assert X[0, 0] <= arrays(forest)["thresholds"][0] < X[1, 0]
    assert forest.predict(X).tolist() == [0, 1]


def test_the_two_zeros_are_one_value():
    assert one_tree().fit([[-0.0], [0.0]], [0, 1]).predict_proba([[0.0]]).tolist() == [[0.5, 0.5]]


def test_features_are_drawn_until_one_varies():
    X, y = np.zeros((20, 200)), np.arange(20) % 2
    X[:, 137] = y
    forest = Forest(10, max_features=1, bootstrap=False, random_state=0).fit(X, y)
    np.testing.assert_array_equal(forest.predict_proba(X)[:, 1], y)
    assert forest.feature_importances_[137] == pytest.approx(1)


def test_a_binned_tree_still_isolates_rare_samples_under_a_heavy_tail():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=50_000), rng.lognormal(0, 6, 50_000)].astype(np.float32)
    y = np.isin(np.arange(len(X)), np.argsort(X[:, 1])[30_000:30_003])
    forest = one_tree().fit(X, y)
    assert forest.score(X, y) == 1
    assert len(arrays(forest)["features"]) <= 6


def test_growth_that_pauses_gives_the_same_tree():
    X, y = blobs(40_000, 60)  # over the visits of one call
    tree = one_tree().fit(X, y)
    assert arrays(tree)["sizes"].sum() * X.shape[1] > tree_growth._VISITS_PER_CALL
    assert tree.score(X, y) == 1


@pytest.mark.parametrize("n_leaves", [2, 3, 10])
def test_the_leaf_limit_keeps_the_most_useful_splits(n_leaves):
    X, y = blobs()
    tree = arrays(one_tree(max_leaf_nodes=n_leaves).fit(X, y))
    assert (tree["children"] < 0).sum() == n_leaves
    if n_leaves == 3:
        left, ones = X[:, tree["features"][0]] <= tree["thresholds"][0], np.ones(len(y))
        gains = [
            naive.gini(y[side], ones[side])
            - naive.best_split_impurity(X[side], y[side], ones[side])
            for side in (left, ~left)
        ]
        assert tree["children"][0, np.argmax(gains)] == 1


def test_leaves_hold_their_share_of_the_weight():
    X, y = np.arange(6)[:, None], [0, 1, 1, 1, 1, 1]
    for weights, threshold in (([1, 1, 1, 1, 1, 1], 1.5), ([3, 1, 1, 1, 1, 1], 0.5)):
        tree = one_tree(min_weight_fraction_leaf=0.3).fit(X, y, weights)
        assert arrays(tree)["thresholds"].tolist() == [threshold]


def test_nodes_below_min_samples_split_stay_whole():
    assert arrays(one_tree(min_samples_split=0.1).fit(*blobs()))["sizes"].min() >= 30


def test_importances_are_shares_of_the_fall_in_impurity():
    X = np.array([[0, 0], [0, 0], [0, 1], [1, 0], [1, 0], [1, 1], [1, 1]])
    y, ones = np.array([0, 0, 1, 2, 2, 2, 2]), np.ones(7)
    second = naive.gini(y[:3], ones[:3])
    expected = np.array([naive.gini(y, ones) - second, second]) / naive.gini(y, ones)
    np.testing.assert_allclose(one_tree().fit(X, y).feature_importances_, expected, rtol=1e-5)


def test_a_weight_counts_as_that_many_copies():
    X, y = blobs(60)
    copies = np.arange(60) % 3
    weighted = one_tree(max_depth=2).fit(X, y, copies)
    repeated = one_tree(max_depth=2).fit(X.repeat(copies, axis=0), y.repeat(copies))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    ("class_weight", "share"), [(None, 0.1), ("balanced", 0.5), ({1: 27}, 0.75)]
)
def test_class_weights(class_weight, share):
    forest = one_tree(class_weight=class_weight).fit(np.zeros((10, 1)), [1] + 9 * [0])
    assert forest.predict_proba([[0]])[0, 1] == pytest.approx(share)


@pytest.mark.parametrize(("max_samples", "distinct"), [(None, 1 - 1 / np.e), (0.1, 0.095)])
def test_a_bootstrap_sees_the_expected_share(max_samples, distinct):
    forest = Forest(50, 1, max_samples=max_samples, random_state=0).fit(*blobs(1000))
    assert arrays(forest)["sizes"].mean() == pytest.approx(1000 * distinct, rel=0.01)


def test_out_of_bag_score_is_like_a_held_out_one():
    X, y = blobs(3000)
    forest = Forest(70, oob_score=True, random_state=0).fit(X[:1500], y[:1500])
    assert forest.oob_score_ == pytest.approx(forest.score(X[1500:], y[1500:]), abs=0.025)
    assert forest.oob_score_ == np.mean(forest.oob_decision_function_.argmax(1) == y[:1500])
    noise = np.random.default_rng(1).integers(2, size=1500)
    assert forest.fit(X[:1500], noise).oob_score_ == pytest.approx(0.5, abs=0.05)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_growth_stops_at_the_first_tree_with_a_low_out_of_bag_error():
    X, y = blobs()
    X[:, 0] += 30 * y
    stopped = Forest(400, oob_tolerance=0.001, random_state=0).fit(X, y)
    assert stopped.n_estimators_ < 100
    assert stopped.oob_score_ == 1
    before = Forest(stopped.n_estimators_ - 1, oob_score=True, random_state=0).fit(X, y)
    assert before.oob_score_ < 1 or np.isnan(before.oob_decision_function_).any()
    assert Forest(70, oob_tolerance=0.001).fit(*blobs()).n_estimators_ == 70


def test_one_seed_gives_one_forest_on_any_number_of_threads():
    X, y = blobs(1000)
    first, *others = (Forest(40, random_state=3, n_jobs=n).fit(X, y) for n in (1, 2, 5))
    for other in others:
        np.testing.assert_equal(arrays(other), arrays(first))
        np.testing.assert_array_equal(other.feature_importances_, first.feature_importances_)
    assert not np.array_equal(
        Forest(40, random_state=4).fit(X, y).predict_proba(X), first.predict_proba(X)
    )


@pytest.mark.parametrize(
    "labels", [["b", "a"], [7, -2], [True, False], np.array(["x", "y"], object)]
)
def test_saving_and_pickling_keep_everything(labels, tmp_path):
    X, y = blobs(n_classes=2)
    y = np.asarray(labels)[y]
    forest = Forest(5, 4, oob_score=True, class_weight={labels[0]: 2}).fit(X, y)
    forest.save(tmp_path / "forest.fsk")
    for copy in (fs.load_model(tmp_path / "forest.fsk"), pickle.loads(pickle.dumps(forest))):
        assert copy.get_params() == forest.get_params()
        assert copy.predict(X).dtype == y.dtype
        np.testing.assert_array_equal(copy.predict_proba(X), forest.predict_proba(X))
        np.testing.assert_array_equal(copy.oob_decision_function_, forest.oob_decision_function_)


def test_named_columns_in_another_order_are_refused(tmp_path):
    class Frame(list):
        columns = ("a", "b")

    X = Frame([[0, 1], [1, 0]])
    one_tree().fit(X, [0, 1]).save(tmp_path / "forest.fsk")
    forest = fs.load_model(tmp_path / "forest.fsk")
    assert forest.score(X, [0, 1]) == 1
    X.columns = ("b", "a")
    with pytest.raises(ValueError, match="other columns"):
        forest.predict(X)


@pytest.mark.parametrize("labels", [["é".encode(), b"a"], np.array(["é", "a"], "T")])
def test_every_kind_of_text_label_becomes_plain_text(labels):
    predicted = one_tree().fit([[0], [1]], labels).predict([[0], [1]])
    assert (predicted.tolist(), predicted.dtype.kind) == (["é", "a"], "U")


def test_one_class_and_one_sample():
    assert Forest(3).fit([[1.0]], ["only"]).predict(np.zeros((70, 1))).tolist() == 70 * ["only"]


@pytest.mark.parametrize("n_rows", [3, 100])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e39])
def test_values_that_are_not_finite_are_refused(bad, n_rows):
    X, y = blobs(n_rows)
    forest, X = Forest(2).fit(X, y), X.astype(float)
    X[2, 5] = bad
    for call in (forest.predict, lambda X: forest.fit(X, y)):
        with pytest.raises(ValueError, match="row 2, column 5"):
            call(X)


@pytest.mark.parametrize(
    "params",
    [
        {"n_estimators": 0},
        {"max_depth": 0},
        {"max_depth": 2.5},
        {"criterion": "entropy"},
        {"max_features": "half"},
        {"max_features": 1.5},
        {"min_samples_leaf": 0},
        {"min_samples_split": 1},
        {"max_leaf_nodes": 1},
        {"max_samples": 10**9},
        {"class_weight": "even"},
        {"class_weight": {"typo": 2}},
        {"class_weight": {0: -1}},
        {"oob_score": True, "bootstrap": False},
        {"bootstrap": "no"},
        {"random_state": -1},
        {"n_jobs": 0},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        Forest(**params).fit(*blobs(20))


def test_bad_shapes_and_labels_are_refused():
    X, y = blobs(4)
    with pytest.raises(fs.NotFittedError):
        Forest().predict(X)
    for call, message in [
        (lambda: Forest(1).fit(X, y).predict(X[:, :3]), "has 3 features"),
        (lambda: Forest(1).fit(X, y).predict(X[0]), "Reshape"),
        (lambda: Forest(1).fit(X[:0], y[:0]), "0 sample"),
        (lambda: Forest(1).fit(X, y[:3]), "expected 4 labels"),
        (lambda: Forest(1).fit(X, ["a", 1, "b", 2]), "all strings or all integers"),
        (lambda: Forest(1).fit(X, y).score(X, y.astype(str)), "one kind is text"),
        (lambda: Forest(1).fit(X, [0.5, 1, 1, 2]), "continuous"),
        (lambda: Forest(1).fit(X, y, [1, 1, -1, 1]), "sample_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.peers
def test_scikit_learns_estimator_checks():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    checks.check_estimator(Forest(10, bootstrap=False))
    # As in scikit-learn, copies of a row are drawn apart, and a weighted row once.
    by_design = {"check_sample_weight_equivalence_on_dense_data": "bootstrap"}
    checks.check_estimator(Forest(10), expected_failed_checks=by_design)


@pytest.mark.peers
@pytest.mark.parametrize("n_rows", [500, 6000])
def test_probabilities_match_scikit_learns_within_noise(n_rows):
    ensemble = pytest.importorskip("sklearn.ensemble")
    X, y = blobs(n_rows + 500)
    ours, other_seed, theirs = (
        make(100, random_state=seed).fit(X[500:], y[500:]).predict_proba(X[:500])
        for make, seed in ((Forest, 0), (Forest, 1), (ensemble.RandomForestClassifier, 0))
    )
    assert np.abs(ours - theirs).mean() < 1.2 * np.abs(ours - other_seed).mean()
