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
from ..data.skeleton import SkeletonLike, as_skeleton


class ClipClassifier(Classifier):
    """A subclass supplies `_fit`, `_probabilities` and `_inference`, and extends the saved state.

    Attributes:
        classes_: the sorted labels, which are the columns of `predict_proba`.
        skeleton_: the Skeleton, or None.
        n_joints_, n_dims_: the shape of a frame.
    """

    skeleton: SkeletonLike

    def fit(self, X: Clips, y: ArrayLike) -> Self:
        """Learn from clips `X` and their labels `y`."""
        batch = pack(X)
        draft = copy.copy(self)  # a fit that fails or is interrupted leaves this model as it was
        draft.skeleton_ = as_skeleton(self.skeleton)
        _, draft.n_joints_, draft.n_dims_ = batch.frames.shape
        draft._require_matching_skeleton()
        draft.classes_, codes = encode_labels(y, batch.n_clips)
        draft._fit(batch, codes)
        vars(self).update(vars(draft))
        return self

    def predict_proba(self, X: Clips) -> np.ndarray:
        """(clips, classes) probabilities, in the order of `classes_`."""
        return self._probabilities(self._pack(X))

    def _fit(self, batch: Packed, codes: np.ndarray) -> None:
        """Learn from checked clips and their int32 indices into `classes_`."""
        raise NotImplementedError

    def _probabilities(self, batch: Packed) -> np.ndarray:
        raise NotImplementedError

    def _inference(self) -> Inference:
        raise NotImplementedError

    def _pack(self, clips: Clips) -> Packed:
        """Clips to predict on, checked against what the model learned from."""
        self._require_fitted()
        batch = pack(clips)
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
        }

    def _restore(self, saved: Saved) -> None:
        self.classes_ = saved.labels("classes")
        self.skeleton_ = as_skeleton(saved["skeleton"])
        self.n_joints_, self.n_dims_ = saved.integer("n_joints"), saved.integer("n_dims", 2, 3)
        self._require_matching_skeleton()
        if isinstance(self.skeleton, dict):
            self.skeleton = as_skeleton(self.skeleton)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True
        return tags
