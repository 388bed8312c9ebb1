import pickle

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastskel as fs
from fastskel._core.archive import write_archive
from fastskel.learners.kmeans_seeding import plus_plus

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def blobs(n_rows, n_features, dtype=np.float32, seed=0):
    rng = np.random.default_rng(seed)
    means = 2 * rng.normal(size=(7, n_features))
    return (means[rng.integers(7, size=n_rows)] + rng.normal(size=(n_rows, n_features))).astype(
        dtype
    )


def with_centres(centres):
    model = fs.KMeans(len(centres))
    model.cluster_centers_ = centres
    return model


def assert_is_lloyd(rows, start, n_iter):
    model = fs.KMeans(len(start), init=start, max_iter=n_iter, tol=0).fit(rows)
    centres, labels = naive.lloyd(rows, start, n_iter)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.cluster_centers_, centres, rtol=1e-6)
    assert model.inertia_ == pytest.approx(naive.squared_distances(rows, centres).min(1).sum())


@both_types
@pytest.mark.parametrize(
    ("n_rows", "n_features", "k"),
    [(5, 1, 1), (300, 1, 3), (900, 2, 17), (1500, 5, 70), (600, 37, 99)],
)
def test_skipping_work_leaves_lloyds_result(dtype, n_rows, n_features, k):
    rows = blobs(n_rows, n_features, dtype)
    assert_is_lloyd(rows, rows[:k], 25)


@pytest.mark.parametrize(("apart", "score_type"), [(0, np.float32), (1e3, np.float64)])
def test_float64_scores_serve_only_where_float32_would_leave_most_rows_in_doubt(apart, score_type):
    rows = np.random.default_rng(0).normal(size=(900, 20)) + np.arange(900)[:, None] % 3 * apart
    assert_is_lloyd(rows, rows[:50], 15)
    assert with_centres(rows[:50]).codebook_.weights.dtype == score_type


def test_blocks_of_zeros_leave_lloyds_result():
    active = np.random.default_rng(1).random((20, 5)) < 0.5
    active[:, 0] = True
    rows = blobs(400, 100) * active.repeat(20, 0).repeat(20, 1)
    assert_is_lloyd(rows, rows[::8], 10)


@given(
    st.integers(1, 110),
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([1e-30, 1e-3, 1, 1e9]),
    st.sampled_from([0, 1e5]),
)
def test_predict_is_the_nearest_centre(n_rows, n_features, k, dtype, scale, offset):
    points = (blobs(n_rows + k, n_features, float) + offset) * scale
    points[::2] -= 2 * offset * scale  # two tight groups far apart, which no centring can help
    rows, centres = np.split(points.astype(dtype), [n_rows])
    distances, model = naive.squared_distances(rows, centres), with_centres(centres)
    np.testing.assert_array_equal(model.predict(rows), distances.argmin(1))
    assert model.score(rows) == pytest.approx(-distances.min(1).sum(), rel=1e-9, abs=0)
    if scale >= 1e-3:
        tolerance = 3e-4 if dtype == np.float32 else 1e-11
        np.testing.assert_allclose(model.transform(rows), np.sqrt(distances), rtol=tolerance)


@given(st.integers(-140, 140), st.integers(-140, 140), st.integers(-140, 140))
def test_float64_is_searched_exactly_beyond_the_range_of_float32(usual, of_rows, of_outlier):
    rows, centres = np.split(blobs(90, 20, float) * 10.0**usual, [50])
    rows[::3] *= 10.0 ** (of_rows - usual)
    centres[7] *= 10.0 ** (of_outlier - usual)
    distances = naive.squared_distances(rows, centres)
    chosen = distances[np.arange(len(rows)), with_centres(centres).predict(rows)]
    np.testing.assert_allclose(chosen, distances.min(1), rtol=1e-14)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
@pytest.mark.parametrize("detail", [1, 1e-9])
def test_lloyds_result_holds_where_float32_sees_nothing(scale, detail):
    rows = blobs(600, 20, float) * detail
    rows[::2] += 1
    assert_is_lloyd(rows * scale, rows[:50] * scale, 15)


@pytest.mark.parametrize("n_features", [3, 70])
def test_ties_go_to_the_first_centre(n_features):
    grid = np.random.default_rng(0).integers(3, size=(500, n_features)).astype(np.float32)
    expected = naive.squared_distances(grid, grid[:40:2] + 0.5).argmin(1)
    np.testing.assert_array_equal(with_centres(grid[:40:2] + 0.5).predict(grid), expected)


def test_transform_with_many_centres_is_zero_at_each():
    centres = blobs(1100, 3)
    table = with_centres(centres).transform(centres)
    assert not table.diagonal().any()
    np.testing.assert_allclose(table**2, naive.squared_distances(centres, centres), rtol=1e-3)


@given(st.integers(0, 1000))
def test_an_iteration_never_raises_the_inertia(seed):
    rows = blobs(120, 3, float, seed)
    inertias = [
        fs.KMeans(9, init=rows[:9], max_iter=n, tol=0).fit(rows).inertia_ for n in range(1, 7)
    ]
    assert np.all(np.diff(inertias) <= 1e-9)


def test_pooled_draws_have_the_distribution_of_fresh_ones():
    rows, rng, n_draws = blobs(10, 2, float), np.random.default_rng(0), 2000
    ours = np.array([plus_plus(rows, 6, rng, 1) for _ in range(n_draws)])
    fresh = np.array([naive.greedy_plus_plus(rows, 6, rng) for _ in range(n_draws)])
    assert all(len(set(chosen)) == 6 for chosen in ours)
    for step in range(6):
        counts = [np.bincount(draws[:, step], minlength=10) for draws in (ours, fresh)]
        assert np.all(np.abs(counts[0] - counts[1]) <= 4 * np.sqrt(counts[0] + counts[1]))


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_restarts_keep_the_best(init):
    rows = blobs(400, 2)
    one, many = (fs.KMeans(20, init, n_init, random_state=1).fit(rows) for n_init in (1, 20))
    assert many.inertia_ < one.inertia_


@pytest.mark.parametrize("shape", [(30_000, 20), (6_000, 200)])
def test_one_seed_gives_one_result_at_any_n_jobs(shape):
    rows = blobs(*shape)
    first, second = (fs.KMeans(40, max_iter=15, random_state=3, n_jobs=n).fit(rows) for n in (1, 3))
    np.testing.assert_array_equal(first.cluster_centers_, second.cluster_centers_)
    np.testing.assert_array_equal(first.labels_, second.labels_)
    assert first.inertia_ == second.inertia_


def test_tol_stops_early():
    rows = blobs(3000, 2)
    loose, strict = (fs.KMeans(20, rows[:20], tol=tol).fit(rows) for tol in (0.01, 0))
    assert loose.n_iter_ < strict.n_iter_ < 300
    np.testing.assert_array_equal(loose.labels_, loose.predict(rows))


@both_types
@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("n_distinct", [1, 3])
def test_more_clusters_than_distinct_rows(dtype, init, n_distinct):
    rows = blobs(n_distinct, 4, dtype).repeat(23, 0)
    with pytest.warns(fs.DataWarning, match=f"only {n_distinct} of the 5 clusters"):
        model = fs.KMeans(5, init, tol=0, random_state=0).fit(rows)
    assert model.n_iter_ < 10
    assert model.inertia_ < 1e-20
    np.testing.assert_array_equal(model.labels_, model.predict(rows))


def test_a_cluster_that_empties_in_the_last_iteration_is_reported():
    rows, start = np.array([[-1.2], [-1], [1], [1.2]]), [[-2.2], [0], [2.2]]
    with pytest.warns(fs.DataWarning, match="only 2 of the 3"):
        model = fs.KMeans(3, start, max_iter=1).fit(rows)
    np.testing.assert_array_equal(model.labels_, model.predict(rows))
    assert len(set(fs.KMeans(3, start).fit_predict(rows))) == 3


def test_empty_clusters_take_the_farthest_rows():
    rows = np.array([[0.0], [1], [2], [50], [-70]])
    model = fs.KMeans(3, [[1], [1000], [2000]]).fit(rows)
    np.testing.assert_array_equal(model.cluster_centers_, [[1], [-70], [50]])


def test_an_outlier_leaves_no_trace_in_a_cluster_it_passed_through():
    model = fs.KMeans(2, [[0], [-5e30]]).fit([[1e30], [1], [2], [6]])
    np.testing.assert_array_equal(model.cluster_centers_, [[3], [1e30]])


def test_float32_far_from_the_origin_is_as_good_as_centred():
    far = blobs(2000, 6) + np.float32(30_000)
    near, distant = (fs.KMeans(7, random_state=0).fit(rows) for rows in (far - 30_000, far))
    assert distant.inertia_ == pytest.approx(near.inertia_, rel=1e-4)
    assert np.mean(distant.labels_ == near.labels_) > 0.995


def test_input_is_left_alone_whatever_its_layout():
    rows = blobs(200, 6)
    start, before = rows[:4].copy(), rows.copy()
    expected = fs.KMeans(4, start).fit_predict(rows)
    for variant in (np.asfortranarray(rows), rows.astype(">f4"), rows.tolist()):
        np.testing.assert_array_equal(fs.KMeans(4, start).fit_predict(variant), expected)
    np.testing.assert_array_equal(rows, before)
    np.testing.assert_array_equal(start, before[:4])


@pytest.mark.parametrize(
    ("params", "rows", "message"),
    [
        ({}, [[0, 1], [np.nan, 2]], "NaN at row 1, column 0"),
        ({}, np.float32([[0], [1e20]]), "beyond 1e\\+15 at row 1"),
        ({}, [1, 2, 3], "Reshape"),
        ({}, [["a"], ["b"]], "real numbers"),
        ({"n_clusters": 3}, [[0], [1]], "n_samples=2 is fewer"),
        ({"n_clusters": 0}, [[0], [1]], "n_clusters must be"),
        ({"init": "best"}, [[0], [1]], "init must be one of"),
        ({"init": [[0, 1]]}, [[0], [1]], "init must have shape"),
        ({"init": [[0], [np.inf]]}, [[0], [1]], "init has NaN .* row 1"),
        ({"n_init": 0}, [[0], [1]], "n_init"),
        ({"max_iter": 1.5}, [[0], [1]], "max_iter"),
        ({"tol": -1}, [[0], [1]], "tol"),
        ({"n_jobs": 0}, [[0], [1]], "n_jobs"),
    ],
)
def test_bad_input_is_refused(params, rows, message):
    with pytest.raises(ValueError, match=message):
        fs.KMeans(**{"n_clusters": 2} | params).fit(rows)


@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def test_bad_rows_are_refused_after_fitting(method):
    with pytest.raises(fs.NotFittedError):
        getattr(fs.KMeans(), method)([[0]])
    call = getattr(with_centres([[0, 0], [1, 1]]), method)
    with pytest.raises(ValueError, match="expecting 2 features"):
        call([[0]])
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        call([[0, np.nan]])
    many = np.zeros((100_000, 2))
    many[77_777, 1], many[99_999, 0] = 1e200, np.nan
    with pytest.raises(ValueError, match="beyond 1e\\+145 at row 77777, column 1"):
        call(many)


@both_types
def test_saving_and_pickling(dtype, tmp_path):
    rows = blobs(100, 5, dtype)
    for model in (fs.KMeans(4, rows[:4]).fit(rows), with_centres(rows[:3])):
        model.save(tmp_path / "model.fsk")
        for copy in (fs.load_model(tmp_path / "model.fsk"), pickle.loads(pickle.dumps(model))):
            assert copy.cluster_centers_.dtype == dtype
            np.testing.assert_array_equal(copy.transform(rows), model.transform(rows))


def test_unpickling_lays_the_centres_out_afresh():
    rows = blobs(100, 5)
    model = fs.KMeans(4, rows[:4]).fit(rows)
    swapped = np.asfortranarray(model.cluster_centers_, ">f4")  # as from another kind of machine
    model.codebook_ = model.codebook_._replace(centres=swapped, weights=None)
    copy = pickle.loads(pickle.dumps(model, protocol=5))
    np.testing.assert_array_equal(copy.predict(rows), model.labels_)


@pytest.mark.parametrize(
    "centres", [np.full((2, 2), np.nan), np.zeros(3), np.zeros((0, 2)), "text"]
)
def test_a_file_with_bad_centres_is_refused(centres, tmp_path):
    content = fs.KMeans(2).fit(blobs(20, 2)).as_dict()
    content["state"]["centres"] = centres
    write_archive(tmp_path / "model.fsk", content)
    with pytest.raises(ValueError, match="damaged"):
        fs.load_model(tmp_path / "model.fsk")


@pytest.mark.peers
@pytest.mark.parametrize("tol", [0, 1e-3])
def test_agrees_with_scikit_learn(tol):
    cluster = pytest.importorskip("sklearn.cluster")
    rows = blobs(3000, 9, float)
    ours, theirs = (
        KMeans(30, init=rows[:30], n_init=1, tol=tol).fit(rows)
        for KMeans in (fs.KMeans, cluster.KMeans)
    )
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learns_estimator_checks():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    checks.check_estimator(fs.KMeans())
    checks.check_clustering("KMeans", fs.KMeans())  # otherwise run only for ClusterMixin's heirs
