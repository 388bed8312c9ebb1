"""What has no peer, beside a plain copy of its data: that shows the scale, and any slow growth."""

import contextlib
import functools
import io
from importlib.util import find_spec

import numpy as np

import fastskel as fs
from fastskel.cli import main
from fastskel.evaluation.detection import joined

from ..harness import Contest, Unavailable, case, scratch_folder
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


def fitted(name, data):
    return getattr(fs, name)().fit(data)


def require_matplotlib():
    if find_spec("matplotlib") is None:
        raise Unavailable("needs Matplotlib")


def quietly(*words):
    """A command, run in this process; `startup` times whole processes."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main([str(word) for word in words]) == 0


def command(name, *options, model=None):
    """A command on a native data file."""

    def prepare(data):
        if name == "show":
            require_matplotlib()
        folder = scratch_folder()
        lengths = [len(clip) for clip in data.clips]
        arrays = {"labels": data.labels, "subjects": data.subjects, "lengths": lengths}
        np.savez(folder / "plain.npz", frames=np.concatenate(data.clips), **arrays)
        native, skeleton = folder / "data.npz", data.skeleton.name
        quietly("convert", folder / "plain.npz", "--skeleton", skeleton, "-o", native)
        models = [saved(fitted(model, data))] if model else []
        words = [word.format(folder=folder) for word in options]
        return functools.partial(quietly, name, *models, native, *words)

    return prepare


def strided_float64(data):
    return [np.asfortranarray(clip, np.float64) for clip in data.clips]


def method(model, name, clips=lambda data: data):
    return lambda data: functools.partial(getattr(fitted(model, data), name), clips(data))


def of_a_recognizer(job):
    return lambda data: functools.partial(job, fitted("ActionRecognizer", data))


def of_a_model_file(job):
    return lambda data: functools.partial(job, saved(fitted("ActionRecognizer", data)))


def drawing(name, *arguments):
    """A function of `fastskel.report`, given `arguments(data)`. A plot is also rendered."""

    def prepare(data):
        require_matplotlib()
        from fastskel import report

        draw = functools.partial(getattr(report, name), *(each(data) for each in arguments))
        if name.startswith("plot"):
            return lambda: report.save_figure(draw().figure, scratch_folder() / "out.png")
        return draw

    return prepare


def evaluated(data):
    return fs.evaluate(fs.ActionRecognizer(), data)


def spans(data):
    return joined(data).segments[0]


def first_clip(data):
    return data.clips[0]


CHARTS = ("plot_confusion", "plot_per_class", "plot_per_subject", "plot_joint_relevance")
JOBS = {
    "Dataset": lambda data: lambda: fs.Dataset(data.clips, data.labels, data.subjects),
    "Dataset[mask]": lambda data: lambda: data[data.subjects % 2 == 1],
    "Skeleton": lambda data: lambda: fs.Skeleton(data.skeleton.joints, data.skeleton.parents),
    "cut_windows": lambda data: lambda: fs.cut_windows(data, 16, 4),
    "evaluate": lambda data: lambda: evaluated(data),
    "save": of_a_recognizer(saved),
    "load_model": of_a_model_file(fs.load_model),
    "export": of_a_recognizer(lambda model: fs.export(model, scratch_folder())),
    **{
        f"{model}.{name}": method(model, name)
        for model in METHODS.values()
        for name in ("fit", "predict_proba", "score")
    },
    **{
        f"{model}.confidence, strided float64": method(model, "confidence", strided_float64)
        for model in METHODS.values()
    },
    **{f"ActionDetector.{name}": method("ActionDetector", name) for name in ("predict", "score")},
    **{name: drawing(name, evaluated) for name in CHARTS},
    "plot_timeline": drawing("plot_timeline", spans, spans, lambda data: spans(data)[-1][2]),
    "plot_poses": drawing("plot_poses", first_clip, lambda data: data.skeleton),
    "save_animation": drawing("save_animation", first_clip, lambda _: scratch_folder() / "a.gif"),
    "save_page": drawing("save_page", evaluated, lambda _: scratch_folder() / "page.html"),
    "fastskel info": command("info"),
    "fastskel train": command("train", "-o", "{folder}/out.fsk"),
    "fastskel predict": command("predict", model="ActionRecognizer"),
    "fastskel evaluate": command("evaluate"),
    "fastskel detect": command("detect", model="ActionDetector"),
    "fastskel convert": command("convert", "-o", "{folder}/out.npz"),
    "fastskel show": command("show", "-o", "{folder}/out.png"),
    "fastskel export": of_a_model_file(lambda path: quietly("export", path, "-o", path.parent)),
}


def beside_a_copy(prepare, size):
    data = make(size)
    copy = functools.partial(np.concatenate, data.clips)
    return Contest(prepare(data), {"a copy": lambda: copy}, lambda *_: True)


for size in SIZES:
    for job, prepare in ({"make_actions": lambda _, size=size: lambda: make(size)} | JOBS).items():
        case(f"no peer: {job}, {size}", None)(functools.partial(beside_a_copy, prepare, size))
