"""Every public entry answers odd input or refuses it. CI repeats this with bounds checks."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from models import KINDS, answers, fitted, inputs

import fastskel as fs

pytestmark = pytest.mark.filterwarnings("ignore::fastskel.DataWarning")

NUMBERS = [0, 1, 2, 3, -1, 0.5, 1e-30, 1e11, np.nan]
SCALARS = st.sampled_from([*NUMBERS, np.inf, 10**30, None, True, "text", (), [1], {"a": 1}])


def filled(shapes):
    """Arrays of those shapes, holding a few kinds of value."""
    values = st.lists(st.sampled_from(NUMBERS), min_size=1, max_size=3)
    return st.builds(np.random.default_rng(0).choice, values, shapes)


ANYTHING = st.one_of(
    SCALARS,
    arrays.arrays(
        arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=3)
    ),
    st.lists(filled(arrays.array_shapes(max_dims=3, min_side=0, max_side=4)), max_size=3),
)


def clips(pose):
    return st.lists(
        filled(st.sampled_from([(n, *pose) for n in (1, 2, 9, 40)])), min_size=1, max_size=4
    )


ANY_CLIPS = st.tuples(st.integers(1, 4), st.integers(2, 3)).flatmap(clips)


@contextlib.contextmanager
def answer_or_refusal():
    """NumPy's own TypeError is clear enough for values that are no numbers at all."""
    with contextlib.suppress(ValueError, TypeError):
        yield


@pytest.mark.parametrize(
    "name",
    [
        *("haar", "ihaar", "dct", "idct", "rfft", "Dataset", "Skeleton"),
        *("mean3dj", "joint_energy", "select_active_joints", "window_features"),
    ],
)
@given(
    given=ANYTHING | ANY_CLIPS | ANY_CLIPS.map(lambda batch: batch[0]),
    more=st.lists(SCALARS, max_size=1),
)
def test_functions(name, given, more):
    with answer_or_refusal():
        getattr(fs, name)(given, *more)


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return fitted(request.param)


@given(X=ANYTHING | clips((8, 3)))
def test_methods_of_fitted_models(model, X):
    for name in ("predict", "predict_proba", "confidence", "transform", "decode", "detect"):
        if hasattr(model, name):
            with answer_or_refusal():
                getattr(model, name)(X)
    if hasattr(model, "stream"):
        with answer_or_refusal():
            model.stream().push(X)


@pytest.mark.parametrize("kind", KINDS)
@given(X=ANYTHING)
def test_fitting_on_anything(kind, X):
    with answer_or_refusal():
        getattr(fs, kind)(**KINDS[kind]).fit(X, np.arange(len(X)) % 2)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.startswith(("Act", "Mean"))])
@given(X=ANY_CLIPS)
def test_degenerate_clips_give_probabilities_or_spans(kind, X):
    try:
        model = getattr(fs, kind)(**KINDS[kind]).fit(X, np.arange(len(X)) % 2)
    except ValueError as refusal:
        assert type(refusal) is ValueError, "a refusal of ours, not a failure inside NumPy"
        return
    if kind == "ActionDetector":
        assert all(0 <= each.start < each.stop <= len(X[0]) for each in model.detect(X[0]))
    else:
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1, rtol=1e-4)
        assert np.all((model.confidence(X) >= 0) & (model.confidence(X) <= 1))


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_any_parameter_value(kind, data):
    model = getattr(fs, kind)(**KINDS[kind])
    name = data.draw(st.sampled_from(sorted(model.get_params())))
    try:
        model.set_params(
            **{name: data.draw(SCALARS.filter(lambda v: not isinstance(v, dict)))}
        ).fit(*inputs(kind))
    except ValueError:
        return
    assert not np.isnan(answers(model)).any()


@given(
    name=st.sampled_from(
        ["protocol", "train_subjects", "subsets", "keep", "n_folds", "window_frames"]
    ),
    value=SCALARS,
)
def test_any_option_of_evaluate(name, value):
    with answer_or_refusal(), contextlib.suppress(FileNotFoundError):
        model = fs.Mean3DJClassifier(n_estimators=1)
        assert (
            0 <= fs.evaluate(model, inputs("Mean3DJClassifier")[0], **{name: value}).accuracy <= 1
        )
