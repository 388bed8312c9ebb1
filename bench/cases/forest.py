"""The forest against scikit-learn, its Intel extension and OpenCV's RTrees."""

import functools
import itertools

import numpy as np

import fastskel as fs

from ..datasets import load
from ..harness import Contest, case


def action3d_descriptors():
    data = load("msr-action3d")
    X, y = fs.mean3dj(data.clips), np.unique(data.labels, return_inverse=True)[1]
    trains = data.subjects % 2 == 1
    return X[trains], y[trains], X[~trains], y[~trains]


def blobs(n_rows, n_features, n_classes, n_values=None, n_test=20_000):
    """Three overlapping clusters a class, in a third of the features; the rest is noise."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(3 * n_classes, n_features)) * (np.arange(n_features) % 3 == 0)
    cluster = rng.integers(len(centres), size=n_rows + n_test)
    X = centres[cluster] + rng.normal(size=(len(cluster), n_features))
    X = (X if n_values is None else np.round(X * n_values / 6)).astype(np.float32)
    y = cluster % n_classes
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def scikit_learn(n_trees):
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_trees, n_jobs=-1, random_state=0)


def intelex(n_trees):
    from sklearnex.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_trees, n_jobs=-1, random_state=0)


class OpenCV:
    def __init__(self, n_trees):
        import cv2

        self.trees = cv2.ml.RTrees_create()
        self.trees.setMaxDepth(25)  # its greatest
        self.trees.setMinSampleCount(1)
        self.trees.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER, n_trees, 0))

    def fit(self, X, y):
        self.trees.train(X, 0, y.astype(np.int32))
        return self

    def predict(self, X):
        return self.trees.predict(X)[1].ravel()


PEERS = {"scikit-learn": scikit_learn, "intelex": intelex, "OpenCV": OpenCV}


def as_accurate(ours, theirs, truth):
    """No worse than the peer by half a point plus two standard errors of the difference."""
    differences = (ours == truth).astype(float) - (theirs == truth)
    return differences.mean() > -0.005 - 2 * differences.std() / np.sqrt(len(truth))


def fitting(split, n_trees, peers=PEERS):
    X, y, X_test, y_test = split()

    def setup(make):
        make(1).fit(X[:1000], y[:1000])  # imports and starts its threads
        return lambda: make(n_trees).fit(X, y)

    return Contest(
        lambda: fs.RandomForestClassifier(n_trees, random_state=0).fit(X, y),
        {name: functools.partial(setup, PEERS[name]) for name in peers},
        lambda ours, theirs: as_accurate(ours.predict(X_test), theirs.predict(X_test), y_test),
    )


def predicting(split, n_trees, n_rows=None, peers=PEERS):
    """`n_rows` test rows at once or, without it, 100 different rows one by one."""
    X, y, X_test, y_test = split()
    picks = list(itertools.islice(itertools.cycle(range(len(y_test))), n_rows or 100))
    batches = [X_test[picks]] if n_rows else [X_test[[pick]] for pick in picks]

    def caller(model):
        model.fit(X, y)
        if not n_rows and hasattr(model, "n_jobs"):
            model.n_jobs = 1  # faster for one row
        return lambda: [model.predict(batch) for batch in batches]

    n_distinct = min(len(picks), len(y_test))
    return Contest(
        caller(fs.RandomForestClassifier(n_trees, random_state=0)),
        {name: lambda name=name: caller(PEERS[name](n_trees)) for name in peers},
        lambda *results: as_accurate(
            *(np.concatenate(each)[:n_distinct] for each in results), y_test[:n_distinct]
        ),
        repeats=len(batches),
    )


def applying(method, split, n_trees, n_rows):
    """Shares of votes and accuracies of different forests agree only roughly."""
    X, y, *test = split()
    arguments = [each[:n_rows] for each in test][: 2 if method == "score" else 1]

    def caller(model):
        return functools.partial(getattr(model.fit(X, y), method), *arguments)

    return Contest(
        caller(fs.RandomForestClassifier(n_trees, random_state=0)),
        {name: lambda name=name: caller(PEERS[name](n_trees)) for name in THREADED},
        lambda ours, theirs: np.abs(ours - theirs).mean() < 0.1,
    )


def strided_float64(split):
    return [np.asfortranarray(a, np.float64) if a.ndim == 2 else a for a in split()]


def sized(*shape):
    return functools.partial(blobs, *shape)


THREADED = ["scikit-learn", "intelex"]  # OpenCV trains on one thread, for minutes on larger sets
large, medium = sized(100_000, 50, 10), sized(5_000, 30, 3)
awkward = functools.partial(strided_float64, sized(5_003, 61, 3))

for name, target, *args in [
    ("Action3D 292 x 1,770, 400 trees", 4, action3d_descriptors, 400),
    ("100,000 x 50, 50 trees", 2, large, 50, THREADED),
    ("60 x 5, 100 trees", 2, sized(60, 5, 3), 100),
    ("2,000 x 300, 50 trees", 2, sized(2000, 300, 5), 50, THREADED),
    ("200 x 20,000, 100 trees", 2, sized(200, 20_000, 3, None, 1000), 100, THREADED),
    ("10,000 x 40, 200 classes", 2, sized(10_000, 40, 200), 20, THREADED),
    ("50,000 x 20, tied values", 2, sized(50_000, 20, 3, 5), 20, THREADED),
    ("5,003 x 61, strided float64", 2, awkward, 30, THREADED),
]:
    case(f"forest fit, {name}", target)(functools.partial(fitting, *args))
for name, target, *args in [
    ("one row, Action3D, 400 trees", 2, action3d_descriptors, 400),
    ("one row, 30 features, 100 trees", 2, medium, 100),
    ("274 rows, Action3D, 400 trees", 4, action3d_descriptors, 400, 274),
    ("10,000 rows, Action3D, 400 trees", 4, action3d_descriptors, 400, 10_000),
    ("20,000 x 30, 100 trees", 4, medium, 100, 20_000),
    ("20,000 x 50, 50 deep trees", 4, large, 50, 20_000, THREADED),
]:
    case(f"forest predict {name}", target)(functools.partial(predicting, *args))
for method in ("predict_proba", "score"):
    for n_rows in (101, 2_003, 20_000):
        case(f"forest {method}, {n_rows:,} x 61, strided float64")(
            functools.partial(applying, method, awkward, 100, n_rows)
        )
