"""Whole processes, from start to exit. Here most targets are limits on how much slower we are."""

import ctypes
import functools
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import fastskel as fs

from ..harness import Contest, Unavailable, case, scratch_folder

TRIVIAL_NUMBA = "import numba\n@numba.njit(cache=True)\ndef f(x):\n    return x + 1\nf(1)\n"
SCIKIT_LEARN = """
import pickle, sys, numpy
print(pickle.load(open(sys.argv[1], "rb")).predict(numpy.load(sys.argv[2]))[0])
"""
C_PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include "model.h"
int main(int argc, char **argv) {
    static float frames[1000][MODEL_N_JOINTS][MODEL_N_DIMS];
    int n_frames = fread(frames, sizeof frames[0], 1000, fopen(argv[1], "rb"));
    void *workspace = malloc(model_workspace_size(n_frames));
    puts(model_label(model_predict(**frames, n_frames, NULL, workspace)));
}
"""
METHODS = {
    "recognizer": "ActionRecognizer",
    "mean3dj": "Mean3DJClassifier",
    "active-joints": "ActiveJointsClassifier",
}


def process(*argv, **variables):
    env = os.environ | {"PYTHONPATH": str(Path(fs.__file__).parents[1])} | variables
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.run(argv, env=env, capture_output=True, check=True).stdout


def python(*argv):
    return functools.partial(process, sys.executable, *argv)


def against(name, ours, peer):
    peer()  # fills its cache
    return Contest(ours, {name: lambda: peer}, lambda *_: True, is_process=True)


def against_numpy(*argv):
    return against("import numpy", python(*argv), python("-c", "import numpy"))


def against_numba(*argv, is_cold=False):
    script = scratch_folder() / "trivial.py"
    script.write_text(TRIVIAL_NUMBA)
    warm = python("-m", "fastskel", *argv)

    def cold():
        with tempfile.TemporaryDirectory() as empty:
            return warm(FASTSKEL_CACHE_DIR=empty)

    return against("a trivial cached Numba function", cold if is_cold else warm, python(script))


def trained(method):
    data = fs.make_actions(300, 20, noise=0.05)
    return getattr(fs, METHODS[method])(random_state=0).fit(data), data


def predicting(method, is_cold):
    (model, data), folder = trained(method), scratch_folder()
    model.save(folder / "model.fsk")
    np.save(folder / "clip.npy", data.clips[0])
    return against_numba("predict", folder / "model.fsk", folder / "clip.npy", is_cold=is_cold)


def exported(model, cpu):
    if not shutil.which("cc"):
        raise Unavailable("needs a C compiler")
    fs.export(model, scratch_folder(), cpu=cpu)
    return scratch_folder()


def c_process(method):
    model, data = trained(method)
    folder = exported(model, "baseline")
    (folder / "main.c").write_text(C_PROGRAM)
    subprocess.run(["cc", "-O2", "main.c", "model.o", "-lm"], cwd=folder, check=True)
    data.clips[0].tofile(folder / "clip.bin")

    def scikit_learn():
        from sklearn.ensemble import RandomForestClassifier

        rows = fs.mean3dj(data.clips)
        np.save(folder / "row.npy", rows[:1])
        forest = RandomForestClassifier(400, n_jobs=-1).fit(rows, data.labels)
        (folder / "forest.pickle").write_bytes(pickle.dumps(forest.set_params(n_jobs=1)))
        return python("-c", SCIKIT_LEARN, folder / "forest.pickle", folder / "row.npy")

    ours = functools.partial(process, folder / "a.out", folder / "clip.bin")
    return Contest(ours, {"scikit-learn": scikit_learn}, bytes.__eq__, is_process=True)


def c_call(method, cpu):
    model, data = trained(method)
    library, clip = ctypes.CDLL(next(exported(model, cpu).glob("lib*"))), data.clips[0]
    workspace = ctypes.create_string_buffer(library.model_workspace_size(len(clip)))
    arguments = ctypes.c_void_p(clip.ctypes.data), len(clip), None, workspace
    return Contest(
        lambda: library.model_predict(*arguments),
        {"fastskel in Python": lambda: lambda: model.predict([clip])},
        lambda index, labels: model.classes_[index] == labels[0],
    )


case("start: import fastskel", 1 / 1.3)(lambda: against_numpy("-c", "import fastskel"))
case("start: fastskel --help", 1 / 1.3)(lambda: against_numpy("-m", "fastskel", "--help"))
case("start: demo, empty cache", 1 / 35)(lambda: against_numba("demo", is_cold=True))
case("start: warmup, empty cache", None)(lambda: against_numba("warmup", is_cold=True))
case("start: warmup, full cache", None)(lambda: against_numba("warmup"))
for method in METHODS:
    case(f"start: predict, {method}", 1 / 1.3)(functools.partial(predicting, method, False))
    case(f"start: predict, {method}, empty cache", 1 / 15)(
        functools.partial(predicting, method, True)
    )
    case(f"export: C process, {method}", 100)(functools.partial(c_process, method))
    case(f"export: one call, native CPU, {method}", 1)(functools.partial(c_call, method, "native"))
    case(f"export: one call, baseline CPU, {method}", None)(
        functools.partial(c_call, method, "baseline")
    )
