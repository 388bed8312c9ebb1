"""What has no peer, beside a plain copy of its data: that shows the scale, and any slow growth."""

import contextlib
import functools
import io

import numpy as np

import fastskel as fs
from fastskel.cli import main

from ..harness import Contest, case, scratch_folder
from .startup import METHODS

SIZES = {
    "12 clips in 2D, 3 classes": (12, 3, {"skeleton": "coco17", "n_dims": 2}),
    "300 clips, 20 classes": (300, 20, {"noise": 0.05}),
    "3,000 clips of 33 joints, 200 classes": (3000, 200, {"skeleton": "mediapipe33"}),
}


def make(size):
    n_clips, n_classes, options = SIZES[size]
    return fs.make_actions(n_clips, n_classes, **options)


def saved(model):
    model.save(scratch_folder() / "model.fsk")
    return scratch_folder() / "model.fsk"


def recognizer(data):
    return fs.ActionRecognizer().fit(data)


def command(*argv, model=None):
    """A command on a native data file, run in this process; `startup` times whole processes."""

    def quietly(*words):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert main([str(word) for word in words]) == 0

    def prepare(data):
        folder = scratch_folder()
        lengths = [len(clip) for clip in data.clips]
        arrays = {"labels": data.labels, "subjects": data.subjects, "lengths": lengths}
        np.savez(folder / "plain.npz", frames=np.concatenate(data.clips), **arrays)
        quietly(
            "convert",
            folder / "plain.npz",
            "--skeleton",
            data.skeleton.name,
            "-o",
            folder / "data.npz",
        )
        models = [saved(model().fit(data))] if model else []
        options = [word.format(folder=folder) for word in argv[1:]]
        return functools.partial(quietly, argv[0], *models, folder / "data.npz", *options)

    return prepare


def strided_float64(data):
    return [np.asfortranarray(clip, np.float64) for clip in data.clips]


def method(name, model_class, clips=lambda data: data):
    return lambda data: functools.partial(
        getattr(getattr(fs, model_class)().fit(data), name), clips(data)
    )


JOBS = {
    "cut_windows": lambda data: lambda: fs.cut_windows(data, 16, 4),
    "evaluate": lambda data: lambda: fs.evaluate(fs.ActionRecognizer(), data),
    "save": lambda data: functools.partial(saved, recognizer(data)),
    "load_model": lambda data: functools.partial(fs.load_model, saved(recognizer(data))),
    "ActionRecognizer.confidence, strided float64": method(
        "confidence", "ActionRecognizer", strided_float64
    ),
    **{f"{name}.predict_proba": method("predict_proba", name) for name in METHODS.values()},
    "fastskel info": command("info"),
    "fastskel train": command("train", "-o", "{folder}/out.fsk"),
    "fastskel predict": command("predict", model=lambda: fs.ActionRecognizer()),
    "fastskel evaluate": command("evaluate"),
    "fastskel detect": command("detect", model=lambda: fs.ActionDetector()),
    "fastskel convert": command("convert", "-o", "{folder}/out.npz"),
    "fastskel show": command("show", "-o", "{folder}/out.png"),
}


def beside_a_copy(prepare, size):
    data = make(size)
    copy = functools.partial(np.concatenate, data.clips)
    return Contest(prepare(data), {"a copy": lambda: copy}, lambda *_: True)


for size in SIZES:
    for job, prepare in ({"make_actions": lambda _, size=size: lambda: make(size)} | JOBS).items():
        case(f"no peer: {job}, {size}", None)(functools.partial(beside_a_copy, prepare, size))
