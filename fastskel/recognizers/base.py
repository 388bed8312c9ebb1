"""What all classifiers of clips share: checking input, labels, the skeleton and saving."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.archive import Saved
from .._core.checks import encode_labels
from .._core.estimator import Classifier
from .._core.inference import Inference
from ..data.clips import Clips, Packed, pack
from ..data.dataset import Dataset
from ..data.intake import Intake
from ..data.skeleton import SkeletonLike, as_skeleton, saved_skeleton
from .pooling import mean_by_clip, split_into_windows


class ClipClassifier(Classifier):
    """A subclass supplies `_fit`, `_classify` and `_inference`, and extends the saved state.

    Attributes:
        classes_: the sorted labels, which are the columns of `predict_proba`.
        skeleton_: the Skeleton, or None.
        n_joints_, n_dims_: the shape of a frame.
        intake_: the choices that the training Dataset was read with, or None. They are applied to
            whatever is predicted on, unless it has been through them.
        window_: the length of the windows that the model learned from, or None for whole clips.
    """

    skeleton: SkeletonLike
    intake_: Intake | None = None
    window_: int | None = None

    def fit(self, X: Clips | Dataset, y: ArrayLike | None = None) -> Self:
        """Learn from clips `X` and their labels `y`, or from a Dataset."""
        draft = copy.copy(self)  # a fit that fails or is interrupted leaves this model as it was
        draft.skeleton_ = as_skeleton(self.skeleton)
        draft.intake_ = draft.window_ = None
        if isinstance(X, Dataset):
            draft.skeleton_ = X.skeleton_for(draft.skeleton_)
            draft.intake_, draft.window_ = X.intake, X.window
            y = X.labels if y is None else y
        batch = pack(X.clips if isinstance(X, Dataset) else X)
        _, draft.n_joints_, draft.n_dims_ = batch.frames.shape
        draft._require_matching_skeleton()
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

    def _pack(self, clips: Clips | Dataset) -> Packed:
        """Clips to predict on, checked against what the model learned from."""
        self._require_fitted()
        if isinstance(clips, Dataset):
            batch = pack(clips.clips_for(self.skeleton_, self.intake_))
        else:
            batch = pack(clips if self.intake_ is None else self.intake_.apply_to_each(clips))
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
            "window": self.window_,
        }

    def _restore(self, saved: Saved) -> None:
        self.classes_ = saved.labels("classes")
        self.skeleton_ = saved_skeleton(saved["skeleton"])
        self.n_joints_, self.n_dims_ = saved.integer("n_joints"), saved.integer("n_dims", 2, 3)
        self._require_matching_skeleton()
        if "intake" in saved:
            self.intake_ = Intake.from_saved(saved.part("intake"), self.n_joints_, self.n_dims_)
        self.window_ = saved.integer("window") if "window" in saved else None
        if isinstance(self.skeleton, dict):
            self.skeleton = as_skeleton(self.skeleton)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True
        return tags
