"""k-means against scikit-learn, its Intel extension and faiss."""

import numpy as np

import fastskel as fs

from ..harness import Contest, case

ITERATIONS = 25


def blobs(n_rows, n_features, n_blobs=40, dtype=np.float32):
    """Round clusters, which overlap where features are few."""
    rng = np.random.default_rng(0)
    means = rng.normal(size=(n_blobs, n_features))
    rows = means[rng.integers(n_blobs, size=n_rows)] + rng.normal(size=(n_rows, n_features))
    return rows.astype(dtype)


def noise(n_rows, n_features):
    """No structure at all, which leaves the least work to skip."""
    return np.random.default_rng(0).standard_normal((n_rows, n_features), np.float32)


def far_apart(n_rows, n_features):
    """Three groups of clusters, too distant for float32 to tell one group's clusters apart."""
    return blobs(n_rows, n_features, dtype=np.float64) + np.arange(n_rows)[:, None] % 3 * 1e3


def windows(all_active=False, n_rows=8_800, n_joints=20, per_joint=114):
    """Rows like Active Joints' windows: runs of similar ones, with half of the joints zero."""
    rng = np.random.default_rng(0)
    n_clips = n_rows // 32
    paths = rng.normal(size=(n_clips, 1, 24)) + rng.normal(0, 0.4, (n_clips, 32, 24)).cumsum(1)
    mixing = rng.normal(size=(24, n_joints * per_joint)).astype(np.float32)
    rows = np.sin(paths.astype(np.float32) @ mixing / 8)
    rows += rng.standard_normal(rows.shape, np.float32) / 2
    active = (rng.random((20, n_joints)) < 0.5)[np.arange(n_clips) * 20 // n_clips]
    active ^= rng.random(active.shape) < 0.05
    active |= all_active
    return (rows * active.repeat(per_joint, 1)[:, None]).reshape(n_clips * 32, -1)


def scikit_learn():
    from sklearn.cluster import KMeans

    return KMeans


def intelex():
    from sklearnex.cluster import KMeans

    return KMeans


def estimator_peers(prepare):
    """`prepare(KMeans)` gives the call to time."""
    return {"scikit-learn": lambda: prepare(scikit_learn()), "intelex": lambda: prepare(intelex())}


def inertia(rows, centres):
    model = fs.KMeans()
    model.cluster_centers_ = centres
    return -model.score(rows)


def starting_centres(rows, k):
    return rows[np.random.default_rng(1).choice(len(rows), k, replace=False)]


def from_given_centres(rows, k):
    start = starting_centres(rows, k)

    def prepare(KMeans):
        model = KMeans(k, init=start, n_init=1, max_iter=ITERATIONS, tol=0)
        return lambda: model.fit(rows).cluster_centers_

    def faiss():
        import faiss

        everything = {"min_points_per_centroid": 1, "max_points_per_centroid": len(rows)}
        model = faiss.Kmeans(rows.shape[1], k, niter=ITERATIONS, **everything)
        return lambda: (model.train(rows, init_centroids=start), model.centroids)[1]

    def agree(ours, theirs):
        return np.isclose(inertia(rows, ours), inertia(rows, theirs), rtol=2e-3)

    only_float32 = {"faiss": faiss} if rows.dtype == np.float32 else {}
    return Contest(prepare(fs.KMeans), estimator_peers(prepare) | only_float32, agree)


def fitting_and(method, rows, k):
    start = starting_centres(rows, k)

    def prepare(KMeans):
        call = getattr(KMeans(k, init=start, n_init=1, max_iter=ITERATIONS, tol=0), method)
        return lambda: call(rows)

    return Contest(prepare(fs.KMeans), estimator_peers(prepare), mostly_close)


def mostly_close(ours, theirs):
    return np.isclose(ours, theirs, rtol=1e-3, atol=0.01).mean() > 0.999


def from_plus_plus(rows, k, seeds=1):
    """Each seed takes its own number of iterations, so quick cases sum over several."""

    def prepare(KMeans):
        return lambda: sum(KMeans(k, random_state=seed).fit(rows).inertia_ for seed in range(seeds))

    peers = {"scikit-learn": lambda: prepare(scikit_learn())}
    return Contest(prepare(fs.KMeans), peers, lambda ours, theirs: ours < 1.01 * theirs, seeds)


def applying(method, rows, k):
    training = blobs(4 * k, rows.shape[1], dtype=rows.dtype)
    centres = fs.KMeans(k, random_state=0).fit(training).cluster_centers_.copy()

    def prepare(KMeans):
        call = getattr(KMeans(k, init=centres, n_init=1).fit(training), method)
        return lambda: call(rows)

    def faiss():
        import faiss

        index = faiss.IndexFlatL2(rows.shape[1])
        index.add(centres)
        return lambda: index.search(rows, 1)[1][:, 0]

    only_predict = {"faiss": faiss} if method == "predict" else {}
    return Contest(prepare(fs.KMeans), estimator_peers(prepare) | only_predict, mostly_close)


GIVEN = {
    "8,800 x 2,280 windows, k = 400": lambda: (windows(), 400),
    "8,800 x 2,280 windows, no zeros, k = 400": lambda: (windows(all_active=True), 400),
    "8,800 x 2,280 converging at once, k = 400": lambda: (blobs(8_800, 2_280), 400),
    "200,000 x 16, k = 64": lambda: (blobs(200_000, 16), 64),
    "200,000 x 16 noise, k = 64": lambda: (noise(200_000, 16), 64),
    "300 x 4, k = 3": lambda: (blobs(300, 4), 3),
    "500,000 x 3, k = 10": lambda: (blobs(500_000, 3), 10),
    "30,000 x 75 float64, k = 100": lambda: (blobs(30_000, 75, dtype=np.float64), 100),
    "20,000 x 64 float64 in far groups, k = 100": lambda: (far_apart(20_000, 64), 100),
    "50,000 x 33, k = 1,000": lambda: (blobs(50_000, 33), 1_000),
    "5,000 x 128 noise, k = 64": lambda: (noise(5_000, 128), 64),
    "3,001 x 784 noise, k = 10": lambda: (noise(3_001, 784), 10),
    "20,011 x 20 noise, k = 20": lambda: (noise(20_011, 20), 20),
}
PLUS_PLUS = {
    "8,800 x 2,280 windows, k = 400": lambda: (windows(), 400),
    "200,000 x 16, k = 64": lambda: (blobs(200_000, 16), 64, 3),
    "2,000 x 30 float64, k = 50": lambda: (blobs(2_000, 30, dtype=np.float64), 50, 20),
}
for name, make in GIVEN.items():
    case(f"k-means, given centres, {name}")(lambda make=make: from_given_centres(*make()))
for name, make in PLUS_PLUS.items():
    case(f"k-means, k-means++, {name}", 5)(lambda make=make: from_plus_plus(*make()))
for method in ("predict", "transform", "score"):
    for n_rows, n_features, k in ((1, 60, 100), (5_000, 300, 200), (500_000, 10, 20)):
        case(f"k-means {method}, {n_rows:,} x {n_features}, k = {k}")(
            lambda method=method, shape=(n_rows, n_features), k=k: applying(
                method, blobs(*shape), k
            )
        )
for method in ("fit_predict", "fit_transform"):
    for n_rows, n_features, k in ((101, 7, 3), (5_003, 51, 29), (50_021, 51, 29)):
        case(f"k-means {method}, {n_rows:,} x {n_features} strided float64, k = {k}")(
            lambda method=method, shape=(n_rows, n_features), k=k: fitting_and(
                method, np.asfortranarray(blobs(*shape, dtype=np.float64)), k
            )
        )
