"""What an exported model offers to C."""

from typing import Any, NamedTuple

import numpy as np

from ..data.intake import Intake
from ..detection.detector import ActionDetector
from ..detection.tracker import MAX_EVENTS
from ..learners.forest import RandomForestClassifier
from ..recognizers.action import ActionRecognizer
from ..recognizers.base import ClipClassifier
from . import entries
from .entries import Entries, Frames
from .memory import Constants
from .stream_entries import stream_entries


class Function(NamedTuple):
    """A C declaration. `@` in its text stands for the export's name, `$` for that in capitals."""

    returns: str
    parameters: tuple[str, ...]
    comment: str


FUNCTIONS = {
    "label": Function(
        "const char *",
        ("int32_t index",),
        "The name of a class, in UTF-8; NULL if there is no such class.",
    ),
    "workspace_size": Function(
        "size_t",
        ("int32_t n_frames",),
        "The bytes of workspace that @_predict needs for up to n_frames.",
    ),
    "predict": Function(
        "int",
        ("const float *frames", "int32_t n_frames", "float *probabilities", "void *workspace"),
        "Classifies n_frames x $_N_JOINTS x $_N_DIMS floats. Returns the index of the class, or a "
        "negative $_ERROR. probabilities receives $_N_CLASSES floats, unless it is NULL. The "
        "workspace needs no alignment or clearing, and serves one thread at a time.",
    ),
    "confidence": Function(
        "float",
        ("const void *workspace",),
        "The confidence of the last prediction in this workspace.",
    ),
    "stream_size": Function("size_t", (), "The bytes that one stream takes."),
    "init": Function(
        "int",
        ("void *stream",),
        "Starts a stream in memory that must then stay where it is. Returns 0, or a negative "
        "$_ERROR, as the functions below may. A stream serves one thread at a time.",
    ),
    "push": Function(
        "int",
        ("void *stream", "const float *frame", "@_event *events"),
        "Takes the next $_N_JOINTS x $_N_DIMS floats, all NaN if nobody was seen. Writes the "
        "actions that are now over to events, which has room for $_MAX_EVENTS, and counts them.",
    ),
    "flush": Function(
        "int",
        ("void *stream", "@_event *events"),
        "As @_push, for the actions that are left at the end of a recording.",
    ),
    "current": Function(
        "int",
        ("void *stream", "@_event *event"),
        "Writes the action under way and returns 1, or returns 0.",
    ),
}


class Interface(NamedTuple):
    """`entries` are Python functions for Numba to compile, named as in FUNCTIONS."""

    kind: str
    labels: list[Any]
    joint_names: tuple[str, ...]
    macros: dict[str, float]
    entries: Entries
    constants: Constants


def describe_interface(model: Any) -> Interface:
    if not isinstance(model, RandomForestClassifier | ClipClassifier | ActionDetector):
        kind = type(model).__name__
        raise ValueError(f"export takes a classifier, detector or forest, not {kind}")
    model._require_fitted()
    constants, labels = Constants(), model.classes_.tolist()
    macros: dict[str, float] = {"N_CLASSES": len(labels)}
    functions = entries.label_entry(constants, labels)
    interface = Interface(type(model).__name__, labels, (), macros, functions, constants)
    if isinstance(model, RandomForestClassifier):
        n_features = model.n_features_in_
        macros |= {"N_FEATURES": n_features, "N_JOINTS": n_features, "N_DIMS": 1}
        functions |= entries.forest_entries(constants, model._inference(), n_features, len(labels))
        return interface

    frames = _frames_of(model.intake_, model.n_joints_, model.n_dims_)
    layout = constants.freeze(frames)
    macros |= {"N_JOINTS": frames.n_joints, "N_DIMS": frames.n_dims}
    if model.intake_ and model.intake_.min_visibility is not None:
        macros["MIN_VISIBILITY"] = model.intake_.min_visibility
    if isinstance(model, ActionRecognizer):
        macros["CONFIDENCE_THRESHOLD"] = model._rejection(model.threshold_)[0] or model.threshold_
    if isinstance(model, ActionDetector):
        macros["MAX_EVENTS"] = MAX_EVENTS
        functions |= stream_entries(constants, model._streaming(), layout)
    else:
        window = model.window_ or 0
        functions |= entries.clip_entries(
            constants, model._inference(), layout, len(labels), window
        )
    skeleton = model.intake_.source if model.intake_ else model.skeleton_
    return interface._replace(joint_names=skeleton.joints if skeleton else ())


def _frames_of(intake: Intake | None, n_joints: int, n_dims: int) -> Frames:
    """C passes frames as the sensor gives them, before any choice of joints or scale."""
    if intake is None:
        return Frames(n_joints, n_dims, np.arange(n_joints), np.ones(n_dims, np.float32), False)
    given = len(intake.source), intake.source_dims
    is_chosen = intake.is_scaled or given != (n_joints, n_dims)
    return Frames(*given, np.array(intake.joints), np.array(intake.scale, np.float32), is_chosen)
