"""Mean3DJ descriptors under a Random Forest."""

from typing import Any, NamedTuple

import numpy as np

from .._core.archive import Saved
from .._core.checks import RandomState, whole_number
from .._core.inference import Inference
from .._core.jit import piece
from .._core.memory import carve, padded
from ..data.clips import Packed
from ..data.skeleton import SkeletonLike
from ..features import mean3dj
from ..learners.forest import RandomForestClassifier
from ..learners.tree_votes import Trees, classify_row, row_workspace_size
from .base import ClipClassifier

_VALUES_PER_PASS = 2**24  # descriptors held at once while predicting


class Mean3DJClassifier(ClipClassifier):
    """The method of Ben Tamou, Ballihi and Aboutajdine; see `fastskel.mean3dj`.

    Its `confidence` is the winner's share of the votes: only a weak sign of an untaught action.

    Args:
        n_frames: how many frames of a clip are averaged.
        n_estimators, max_depth, class_weight, oob_score, oob_tolerance: passed to the forest.
            The paper's "forest accuracy" is `oob_tolerance=0.001`.

    Attributes:
        forest_: the fitted RandomForestClassifier.
    """

    def __init__(
        self,
        n_frames: int = 10,
        n_estimators: int = 400,
        max_depth: int | None = 25,
        *,
        class_weight: str | dict[Any, float] | None = None,
        oob_score: bool = False,
        oob_tolerance: float | None = None,
        skeleton: SkeletonLike = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_frames = n_frames
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.class_weight = class_weight
        self.oob_score = oob_score
        self.oob_tolerance = oob_tolerance
        self.skeleton = skeleton
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, batch: Packed, codes: np.ndarray) -> None:
        self._n_selected = whole_number("n_frames", self.n_frames)
        params = self.get_params()
        del params["n_frames"], params["skeleton"]
        descriptors = mean3dj.describe_batch(batch, self._n_selected, self.n_jobs)
        self.forest_ = RandomForestClassifier(**params).fit(descriptors, self.classes_[codes])

    def _probabilities(self, batch: Packed) -> np.ndarray:
        step = _VALUES_PER_PASS // self.forest_.n_features_in_
        if batch.n_clips <= step:
            descriptors = mean3dj.describe_batch(batch, self._n_selected, self.n_jobs)
            return self.forest_._ensemble.shares(descriptors, self.n_jobs)
        parts = (batch.offsets[first : first + step + 1] for first in range(0, batch.n_clips, step))
        return np.concatenate([self._probabilities(Packed(batch.frames, part)) for part in parts])

    def _classify(self, batch: Packed) -> tuple[np.ndarray, np.ndarray]:
        shares = self._probabilities(batch)
        return shares, shares.max(axis=1)

    @property
    def joint_importances_(self) -> np.ndarray:
        """Each joint's share of the forest's importance; a difference counts half for each end."""
        self._require_fitted()
        halves = self.forest_.feature_importances_.reshape(-1, self.n_dims_).sum(axis=1) / 2
        first, second = mean3dj.joint_pairs(self.n_joints_)
        return np.bincount(first, halves) + np.bincount(second, halves)

    def _inference(self) -> Inference:
        trees = self.forest_._ensemble.trees
        model = _Model(trees, self._n_selected, self.n_joints_, self.n_dims_)
        return Inference(model, _classify, _workspace_size)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"n_frames": self._n_selected, "forest": self.forest_}

    def _restore(self, saved: Saved) -> None:
        super()._restore(saved)
        self._n_selected = saved.integer("n_frames")
        self.forest_ = forest = RandomForestClassifier.from_saved(saved.part("forest"))
        expected = mean3dj.descriptor_size(self.n_joints_, self.n_dims_), len(self.classes_)
        if (forest.n_features_in_, len(forest.classes_)) != expected:
            raise ValueError("its forest does not fit its joints and classes")


class _Model(NamedTuple):
    trees: Trees
    n_selected: int
    n_joints: int
    n_dims: int


@piece
def _workspace_size(model: _Model, n_frames: int) -> int:
    describing = mean3dj.workspace_size(n_frames, model.n_joints, model.n_dims)
    return padded(model.trees.n_features) + max(describing, row_workspace_size(model.trees, 1))


@piece
def _classify(
    model: _Model, clip: np.ndarray, probabilities: np.ndarray, work: np.ndarray
) -> float:
    descriptor, work = carve(work, (model.trees.n_features,))
    mean3dj.describe(clip, model.n_selected, descriptor, work)
    return classify_row(model.trees, descriptor, probabilities, work)
