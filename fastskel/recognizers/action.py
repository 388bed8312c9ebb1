"""The default recognizer."""

from typing import Any, NamedTuple

import numpy as np

from .._core.archive import Saved
from .._core.checks import RandomState, one_of, random_generator, real_number
from .._core.inference import Inference
from .._core.jit import kernel, piece
from .._core.memory import carve
from .._core.threads import thread_count
from ..data.clips import Packed, clip_at
from ..data.skeleton import SkeletonLike
from ..features.descriptor import (
    Descriptor,
    clip_nanoseconds,
    describe,
    describe_clips,
    descriptor_workspace_size,
    learn_descriptor,
    restore_descriptor,
)
from ..features.heading import AXES
from ..learners.kinship import NO_KINSHIP, fill_supports, learn_kinship, restore_kinship, support
from ..learners.ridge import (
    Linear,
    fill_score_table,
    fill_scores,
    fit_linear,
    restore_linear,
    to_probabilities,
)
from .base import ClipClassifier

_LEAST_THRESHOLD = 0.2  # with a clip or two a class, held-out scores are absent or far too low
_TAIL = 0.1  # scores this near to 0 or 1, or beyond, are squeezed
_CLIPS_AT_ONCE = 8  # whose descriptors stay in the second-level cache
_CLIPS_FOR_CENTRE = 20  # the centre of fewer clips counts less


class ActionModel(NamedTuple):
    descriptor: Descriptor
    linear: Linear
    kinship: np.ndarray = NO_KINSHIP


@piece
def workspace_size(model: ActionModel, n_frames: int) -> int:
    return len(model.descriptor.centre) + descriptor_workspace_size(model.descriptor, n_frames)


@piece
def _as_confidence(score: float) -> float:
    """The score, kept between 0 and 1 without the ties that clipping would make."""
    inside = min(max(score, _TAIL), 1 - _TAIL)
    return inside + (score - inside) / (1 + abs(score - inside) / _TAIL)


@piece
def classify(
    model: ActionModel, clip: np.ndarray, probabilities: np.ndarray, work: np.ndarray
) -> float:
    """Fill the probabilities of one checked clip, and return the confidence."""
    features, work = carve(work, model.descriptor.centre.shape)
    describe(model.descriptor, clip, features, work)
    fill_scores(model.linear.weights, features, probabilities)
    return _conclude(model, probabilities)


@piece
def _conclude(model: ActionModel, scores: np.ndarray) -> float:
    """Turn a clip's scores into probabilities, and return the confidence."""
    confidence = _as_confidence(support(model.kinship, scores))
    to_probabilities(scores, model.linear.sharpness)
    return confidence


@kernel
def _classify_clips(
    model: ActionModel,
    batch: Packed,
    probabilities: np.ndarray,
    confidences: np.ndarray,
    work: np.ndarray,
) -> None:
    """`classify` for a few clips at a time, which then share one reading of the weights."""
    weights, n_clips = model.linear.weights, len(confidences)
    features, work = carve(work, (min(n_clips, _CLIPS_AT_ONCE), weights.shape[1]))
    for first in range(0, n_clips, _CLIPS_AT_ONCE):
        scores = probabilities[first : first + _CLIPS_AT_ONCE]
        for row in range(len(scores)):
            describe(model.descriptor, clip_at(batch, first + row), features[row], work)
        fill_score_table(weights, features[: len(scores)], scores)
        for row in range(len(scores)):
            confidences[first + row] = _conclude(model, scores[row])


class ActionRecognizer(ClipClassifier):
    """Classifies clips of any length, sensor or skeleton, in 2D or 3D, with no tuning.

    Args:
        skeleton: a Skeleton or a built-in name. Without one, bones are inferred from the clips.
        vertical: the axis about which clips are turned to one heading: "x", "y" or "z" (which
            turns 2D clips too). None keeps the heading as a cue. "auto" finds the axis, and turns
            3D bodies that have sides, and any others whose clips of one class face every way.
        min_confidence: `predict` answers `unknown_label` below this confidence. "auto" stands
            for `threshold_`; with None, it always names a class.
        unknown_label: that answer.
        random_state: seeds the sampling and order of large training sets.
        n_jobs: threads; by default, every core this process may use.

    Attributes:
        threshold_: about half the median confidence of held-out training clips, and at least 0.2.
        model_: the fitted arrays.
    """

    def __init__(
        self,
        skeleton: SkeletonLike = None,
        *,
        vertical: str | None = "auto",
        min_confidence: float | str | None = None,
        unknown_label: Any = "unknown",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.skeleton = skeleton
        self.vertical = vertical
        self.min_confidence = min_confidence
        self.unknown_label = unknown_label
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _labels(self, probabilities: np.ndarray, confidences: np.ndarray) -> np.ndarray:
        labels = super()._labels(probabilities, confidences)
        if self.min_confidence is None:
            return labels
        least, unknown = self._rejection(self.threshold_)
        if unknown.dtype.kind != labels.dtype.kind:  # NumPy would turn numbers into text
            labels = labels.astype(object)
        return np.where(confidences < least, unknown, labels)

    def _rejection(self, automatic: float) -> tuple[float, np.ndarray]:
        """`min_confidence` and `unknown_label`, checked: they may be set after `fit`."""
        if np.ndim(self.unknown_label):
            raise ValueError(f"unknown_label must be one label, not {self.unknown_label!r}")
        least = 0 if self.min_confidence is None else self.min_confidence
        if isinstance(least, str) and least == "auto":
            least = automatic
        least = real_number('min_confidence, unless None or "auto",', least, 0, 1)
        return least, np.asarray(self.unknown_label)

    def _fit(self, batch: Packed, codes: np.ndarray) -> None:
        if self.vertical is not None:
            one_of("vertical", self.vertical, ("auto", *AXES))
        self._rejection(0.0)  # a bad setting is refused before the work, not after
        thread_count(self.n_jobs)
        rng = random_generator(self.random_state)
        descriptor = learn_descriptor(batch, self.skeleton_, self.vertical, rng, self.n_jobs, codes)
        # The mean of a few clips is mostly those clips, and taking it off leaves little to learn.
        descriptor.centre[:] *= min(batch.n_clips / _CLIPS_FOR_CENTRE, 1) ** 0.5
        linear, held_out = fit_linear(
            lambda picks: describe_clips(descriptor, batch, picks, self.n_jobs),
            codes,
            len(self.classes_),
            rng,
            in_runs=self.window_ is not None,
        )
        self.model_ = ActionModel(descriptor, linear, learn_kinship(linear.weights))
        supports = np.empty(len(held_out))
        fill_supports(self.model_.kinship, held_out, supports)
        # Held-out clips are of people the model knows, so they score well above a stranger's.
        usual = np.median(supports) if len(supports) else 0
        self.threshold_ = float(np.clip(usual / 2, _LEAST_THRESHOLD, 1))

    def _classify(self, batch: Packed) -> tuple[np.ndarray, np.ndarray]:
        model = self.model_
        cost = clip_nanoseconds(model.descriptor, batch) + model.linear.weights.size / 20
        n_classes, n_features = model.linear.weights.shape
        spare_floats = n_features * (min(batch.n_clips, _CLIPS_AT_ONCE) - 1)
        return self._classify_each(_classify_clips, batch, n_classes, cost, spare_floats)

    def _inference(self) -> Inference:
        return Inference(self.model_, classify, workspace_size)

    def _state(self) -> dict[str, Any]:
        return super()._state() | self.model_._asdict() | {"threshold": self.threshold_}

    def _restore(self, saved: Saved) -> None:
        super()._restore(saved)
        descriptor = restore_descriptor(saved.part("descriptor"), self.n_joints_, self.n_dims_)
        linear = restore_linear(saved.part("linear"), len(self.classes_), len(descriptor.centre))
        self.model_ = ActionModel(descriptor, linear, restore_kinship(saved, len(self.classes_)))
        self.threshold_ = saved.number("threshold", 0, 1)
