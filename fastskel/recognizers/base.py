"""What all models of clips share: checking input, labels, the skeleton and saving."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.archive import Saved
from .._core.checks import encode_labels
from .._core.estimator import Classifier, Estimator
from .._core.inference import Inference
from .._core.memory import aligned_empty
from .._core.threads import map_chunks
from ..data.clips import Clips, Packed, pack
from ..data.dataset import Dataset
from ..data.intake import Intake
from ..data.skeleton import SkeletonLike, as_skeleton, saved_skeleton
from .pooling import mean_by_clip, split_into_windows


class ClipModel(Estimator):
    """What a model knows of its frames and labels, and the checks that follow from it.

    Attributes:
        classes_: the sorted labels, which are the columns of `predict_proba`.
        skeleton_: the Skeleton, or None.
        n_joints_, n_dims_: the shape of a frame.
        intake_: the choices that the training Dataset was read with, or None. They are applied to
            whatever is predicted on, unless it has been through them.
    """

    skeleton: SkeletonLike
    classes_: np.ndarray
    intake_: Intake | None = None

    def _pack_to_fit(self, clips: Clips | Dataset, *, allow_untracked: bool = False) -> Packed:
        """Check training clips, and take on their skeleton, intake and shape."""
        self.skeleton_, self.intake_ = as_skeleton(self.skeleton), None
        if isinstance(clips, Dataset):
            self.skeleton_, self.intake_ = clips.skeleton_for(self.skeleton_), clips.intake
            clips = clips.clips
        batch = pack(clips, allow_untracked=allow_untracked)
        _, self.n_joints_, self.n_dims_ = batch.frames.shape
        self._require_matching_skeleton()
        return batch

    def _pack(self, clips: Clips | Dataset, *, allow_untracked: bool = False) -> Packed:
        """Clips to predict on, checked against what the model learned from."""
        self._require_fitted()
        if isinstance(clips, Dataset):
            clips = clips.clips_for(self.skeleton_, self.intake_)
        elif self.intake_ is not None:
            clips = self.intake_.apply_to_each(clips)
        batch = pack(clips, allow_untracked=allow_untracked)
        _, n_joints, n_dims = batch.frames.shape
        if (n_joints, n_dims) != (self.n_joints_, self.n_dims_):
            raise ValueError(
                f"the clips have {n_joints} joints in {n_dims}D, but the model learned from "
                f"{self.n_joints_} joints in {self.n_dims_}D; use the same skeleton for both"
            )
        return batch

    def _require_matching_skeleton(self) -> None:
        if self.skeleton_ is not None and len(self.skeleton_) != self.n_joints_:
            raise ValueError(
                f"the clips have {self.n_joints_} joints, but skeleton {self.skeleton_.name} has "
                f"{len(self.skeleton_)}; name the right skeleton, or none"
            )

    def _state(self) -> dict[str, Any]:
        return {
            "classes": self.classes_,
            "skeleton": self.skeleton_,
            "n_joints": self.n_joints_,
            "n_dims": self.n_dims_,
            "intake": self.intake_,
        }

    def _restore(self, saved: Saved) -> None:
        self.classes_ = saved.labels("classes")
        self.skeleton_ = saved_skeleton(saved["skeleton"])
        self.n_joints_, self.n_dims_ = saved.integer("n_joints"), saved.integer("n_dims", 2, 3)
        self._require_matching_skeleton()
        if "intake" in saved:
            self.intake_ = Intake.from_saved(saved.part("intake"), self.n_joints_, self.n_dims_)
        if isinstance(self.skeleton, dict):
            self.skeleton = as_skeleton(self.skeleton)


class ClipClassifier(ClipModel, Classifier):
    """A subclass supplies `_fit`, `_classify` and `_inference`, and extends the saved state.

    Attributes:
        window_: the length of the windows that the model learned from, or None for whole clips.
    """

    n_jobs: int | None
    window_: int | None = None

    def fit(self, X: Clips | Dataset, y: ArrayLike | None = None) -> Self:
        """Learn from clips `X` and their labels `y`, or from a Dataset."""
        draft = copy.copy(self)  # a fit that fails or is interrupted leaves this model as it was
        batch, draft.window_ = draft._pack_to_fit(X), None
        if isinstance(X, Dataset):
            draft.window_, y = X.window, X.labels if y is None else y
        draft.classes_, codes = encode_labels(y, batch.n_clips)
        draft._fit(batch, codes)
        vars(self).update(vars(draft))
        return self

    def predict(self, X: Clips | Dataset) -> np.ndarray:
        """The label of each clip."""
        return self._labels(*self._judge(X))

    def predict_proba(self, X: Clips | Dataset) -> np.ndarray:
        """(clips, classes) probabilities, in the order of `classes_`."""
        return self._judge(X)[0]

    def confidence(self, X: Clips | Dataset) -> np.ndarray:
        """From 0 to 1 for each clip: low for an action that the model was never taught."""
        return self._judge(X)[1]

    def score(
        self, X: Clips | Dataset, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of clips that are labelled right. A Dataset brings its own labels."""
        labels: Any = X.labels if y is None and isinstance(X, Dataset) else y
        return super().score(X, labels, sample_weight)

    def _fit(self, batch: Packed, codes: np.ndarray) -> None:
        """Learn from checked clips and their int32 indices into `classes_`."""
        raise NotImplementedError

    def _classify(self, batch: Packed) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities and confidences of checked clips, each taken whole."""
        raise NotImplementedError

    def _classify_each(
        self,
        classify_clips: Callable[..., None],
        batch: Packed,
        n_classes: int,
        clip_ns: float,
        spare_floats: int = 0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """`_classify` on threads, by a kernel that takes a clip's workspace and `spare_floats`."""
        model, _, workspace_size = self._inference()
        probabilities = np.empty((batch.n_clips, n_classes), np.float32)
        confidences = np.empty(batch.n_clips, np.float32)

        def run(start: int, stop: int) -> None:
            part = Packed(batch.frames, batch.offsets[start : stop + 1])
            work = aligned_empty(workspace_size(model, batch.longest(start, stop)) + spare_floats)
            classify_clips(model, part, probabilities[start:stop], confidences[start:stop], work)

        map_chunks(run, batch.n_clips, self.n_jobs, clip_ns)
        return probabilities, confidences

    def _judge(self, clips: Clips | Dataset) -> tuple[np.ndarray, np.ndarray]:
        batch = self._pack(clips)
        if self.window_ is None:
            return self._classify(batch)
        windows, firsts = split_into_windows(batch, self.window_)
        probabilities, confidences = self._classify(windows)
        return mean_by_clip(probabilities, firsts), mean_by_clip(confidences, firsts)

    def _labels(self, probabilities: np.ndarray, confidences: np.ndarray) -> np.ndarray:
        return self.classes_[probabilities.argmax(1)]

    def _inference(self) -> Inference:
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"window": self.window_}

    def _restore(self, saved: Saved) -> None:
        super()._restore(saved)
        self.window_ = saved.integer("window") if "window" in saved else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True
        return tags
