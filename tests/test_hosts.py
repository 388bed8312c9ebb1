"""Being a good guest in other people's programs."""

import contextlib
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastskel as fs

CLASSIFIERS = ["ActionRecognizer", "Mean3DJClassifier", "ActiveJointsClassifier"]


def test_importing_and_help_load_neither_numpy_nor_numba(python):
    script = """
        import contextlib, sys
        from fastskel.cli import main
        with contextlib.suppress(SystemExit):
            main(["--help"])
        print({"numpy", "numba"} & sys.modules.keys())
    """
    assert python(script).endswith("set()")


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_eight_threads_share_a_model(name, actions):
    model = getattr(fs, name)().fit(actions)
    batches = [actions.clips[start:] for start in range(0, 80, 2)]
    expected = [model.predict_proba(batch) for batch in batches]
    with ThreadPoolExecutor(8) as threads:
        np.testing.assert_equal(list(threads.map(model.predict_proba, batches)), expected)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_model_works_from_read_only_buffers(name, actions):
    model, buffers = getattr(fs, name)().fit(actions), []
    pickled = pickle.dumps(model, 5, buffer_callback=buffers.append)
    copy = pickle.loads(pickled, buffers=[buffer.raw().tobytes() for buffer in buffers])
    np.testing.assert_array_equal(copy.predict_proba(actions), model.predict_proba(actions))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_and_spawn_after_use_even_while_compiling(python):
    script = """
        import multiprocessing, threading, time
        from numba.core.compiler_lock import global_compiler_lock
        import fastskel as fs

        def compile_slowly():
            with global_compiler_lock:
                began.set()
                time.sleep(0.5)

        data, began = fs.make_actions(), threading.Event()
        model = fs.Mean3DJClassifier(n_jobs=2).fit(data)
        threading.Thread(target=compile_slowly).start()
        began.wait()
        results = []
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                results.append(pool.apply_async(model.predict_proba, [data]).get(120))
        print(all((result == model.predict_proba(data)).all() for result in results))
    """
    assert python(script) == "True"


def test_one_job_starts_no_thread_and_no_global_state_changes(python):
    script = f"""
        import logging, os, pickle, random, signal, threading, warnings
        import numba, numpy as np
        numba.njit(lambda: 0)()  # whatever Numba itself does on first use is not ours

        def state():
            return (
                pickle.dumps(np.random.get_state()), random.getstate(), np.geterr(),
                np.get_printoptions(), list(warnings.filters), warnings.showwarning,
                logging.root.level, list(logging.root.handlers), dict(os.environ),
                {{k: v for k, v in vars(numba.config).items() if k.isupper()}},
                signal.getsignal(signal.SIGINT), threading.active_count(),
            )

        before = state()
        import fastskel as fs
        data = fs.make_actions()
        for name in {CLASSIFIERS}:
            getattr(fs, name)(n_jobs=1).fit(data).predict(data)
        fs.ActionDetector(n_jobs=1).fit(data).detect(np.concatenate(data.clips[:20]))
        print(state() == before)
    """
    assert python(script) == "True"


def test_ctrl_c_ends_a_fit_that_would_take_hours(python):
    script = """
        import signal, threading
        import numpy as np
        import fastskel as fs
        X = np.random.default_rng(0).random((50_000, 20))
        y = np.arange(len(X)) % 2
        forest = fs.RandomForestClassifier(2).fit(X, y)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            forest.set_params(n_estimators=10**6).fit(X, y)
        except KeyboardInterrupt:
            print(forest.n_estimators_, forest.score(X, y) > 0.6)
    """
    assert python(script) == "2 True"


@pytest.mark.peers
@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_grid_search_over_the_recognizers_in_other_processes(backend, actions):
    joblib = pytest.importorskip("joblib")
    selection = pytest.importorskip("sklearn.model_selection")
    pipeline = pytest.importorskip("sklearn.pipeline")
    models = [getattr(fs, name)(skeleton=actions.skeleton, random_state=0) for name in CLASSIFIERS]
    steps = pipeline.Pipeline([("model", models[0])])

    def scores(n_jobs):
        grid = {"model": models, "model__n_jobs": [1]}
        search = selection.GridSearchCV(steps, grid, cv=2, n_jobs=n_jobs, error_score="raise")
        return search.fit(actions.clips, actions.labels).cv_results_["mean_test_score"].tolist()

    expected = scores(1)
    with contextlib.ExitStack() as stack:
        if backend == "dask":
            client = pytest.importorskip("distributed").Client
            stack.enter_context(client(n_workers=2, host="127.0.0.1", dashboard_address=None))
        stack.enter_context(joblib.parallel_config(backend))
        assert scores(2) == expected
    assert min(expected) > 0.8
