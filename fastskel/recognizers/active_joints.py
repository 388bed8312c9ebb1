"""The Active Joints method of Tehrani, Asadi Aghbolaghi and Kasaei (VISAPP 2017)."""

import copy
from typing import Any

import numpy as np

from .._core.archive import Saved
from .._core.checks import RandomState, random_generator, real_number, whole_number
from .._core.inference import Inference
from .._core.threads import thread_count
from ..data.clips import Packed
from ..data.skeleton import SkeletonLike
from ..features.energy import active_rows, as_alpha, class_energies, energies
from ..features.windows import MAX_WINDOW, checked_window, torso_joints, window_basis
from ..features.windows_tiles import as_multiplier, group_starts
from .active_joints_encoder import Encoder, clip_ns
from .active_joints_inference import (
    RAREST_EMISSION,
    Model,
    classify,
    classify_clips,
    lay_out_chains,
    lay_out_codebook,
    workspace_size,
)
from .base import ClipClassifier

MAX_CLUSTERS, MAX_STATES, MAX_WINDOWS = 4096, 256, 10_000
MAX_FEATURES = 2**18  # of a window, over all joints
_LARGEST_WEIGHT = 1e12


class ActiveJointsClassifier(ClipClassifier):
    """Describes windows of the joints that move, quantises them, and asks one HMM a class.

    Args:
        skeleton: a Skeleton or a built-in name, which tells where the torso is. Without one, the
            torso is the mean of all joints.
        alpha: a joint is active if its energy reaches `mean - alpha * std`; None uses all joints.
        window: frames in a window.
        overlap: frames that neighbouring windows share; by default all but one.
        n_clusters: codewords; a small training set gets at most one for every four windows.
        n_states: states of each class's left-to-right model; at most one for every two windows of
            the median clip.
        min_similarity: a class competes if this share of its active joints is active in the clip.
            If none does, all compete.
        max_windows: a clip that would give more windows is sped up until it does not.
        n_iter: Baum-Welch iterations.

    Attributes:
        active_joints_: (classes, joints) booleans.
        n_clusters_, n_states_: the numbers of codewords and states in use.
    """

    def __init__(
        self,
        skeleton: SkeletonLike = None,
        *,
        alpha: float | None = 0.372,
        window: int = 8,
        overlap: int | None = None,
        n_clusters: int = 400,
        n_states: int = 15,
        min_similarity: float = 0.25,
        max_windows: int = 48,
        n_iter: int = 2,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.skeleton = skeleton
        self.alpha = alpha
        self.window = window
        self.overlap = overlap
        self.n_clusters = n_clusters
        self.n_states = n_states
        self.min_similarity = min_similarity
        self.max_windows = max_windows
        self.n_iter = n_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, batch: Packed, codes: np.ndarray) -> None:
        # Imported here, since a process that only predicts needs neither k-means nor Baum-Welch.
        from .active_joints_space import usual_pose
        from .active_joints_training import Sizes, learn_chains, learn_codebook

        alpha, (window, step) = as_alpha(self.alpha), checked_window(self.window, self.overlap)
        sizes = Sizes(
            whole_number("n_clusters", self.n_clusters, 1, MAX_CLUSTERS),
            whole_number("n_states", self.n_states, 1, MAX_STATES),
            whole_number("n_iter", self.n_iter, 0),
        )
        max_windows = whole_number("max_windows", self.max_windows, 2, MAX_WINDOWS)
        min_similarity = real_number("min_similarity", self.min_similarity, 0, 1)
        rng, n_jobs = random_generator(self.random_state), thread_count(self.n_jobs)

        is_torso = torso_joints(self.skeleton_, self.n_joints_).copy()
        n_features = group_starts(window, self.n_dims_).end
        if self.n_joints_ * n_features > MAX_FEATURES:
            raise ValueError(
                f"{self.n_joints_} joints with window={window} give more than {MAX_FEATURES:,} "
                "features a window; use fewer joints or a shorter window"
            )
        learned: dict[str, Any] = {
            "basis": window_basis(window),
            "step": step,
            "max_frames": max_windows * step,
            "alpha": alpha,
            "is_torso": is_torso,
            "rest": usual_pose(batch, is_torso),
            "projection": np.empty((self.n_joints_, n_features + 1, 0), np.float32),
            "min_similarity": min_similarity,
            "active_joints": active_rows(class_energies(energies(batch, n_jobs), codes), alpha),
        }
        usual_windows = min(int(np.median(np.diff(batch.offsets))) // step, max_windows)
        sizes = sizes._replace(n_states=min(sizes.n_states, max(usual_windows // 2, 1)))
        codebook = learn_codebook(_encoder(learned), batch, codes, sizes, rng, n_jobs)
        learned["staying"], learned["emissions"] = learn_chains(codebook, codes, sizes, n_jobs)
        learned["projection"], kmeans = codebook.projection, codebook.kmeans
        learned["centres"] = kmeans.cluster_centers_.copy()
        learned["usual_distance"] = max(kmeans.inertia_ / len(kmeans.labels_), 1e-6)
        self._adopt(learned)

    def _adopt(self, learned: dict[str, Any]) -> None:
        self._learned = learned
        self.active_joints_ = learned["active_joints"].copy()
        _, self.n_states_, self.n_clusters_ = learned["emissions"].shape
        self._model = Model(
            _encoder(learned),
            *lay_out_codebook(learned["centres"]),
            lay_out_chains(learned["staying"], learned["emissions"]),
            learned["active_joints"],
            learned["min_similarity"],
            float(learned["usual_distance"]),
        )

    def _classify(self, batch: Packed) -> tuple[np.ndarray, np.ndarray]:
        model = self._model
        cost = (
            clip_ns(model.encoder, batch) + model.centres.size / 3 + model.chains.staying.size * 5
        )
        return self._classify_each(classify_clips, batch, len(model.active_joints), cost)

    def _inference(self) -> Inference:
        self._require_fitted()
        return Inference(self._model, classify, workspace_size)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_learned" in state:  # arrays may come back read-only, and never come back aligned
            self._adopt(copy.deepcopy(self._learned))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_model"}

    def _state(self) -> dict[str, Any]:
        return super()._state() | self._learned

    def _restore(self, saved: Saved) -> None:
        super()._restore(saved)
        n_joints, n_dims, n_classes = self.n_joints_, self.n_dims_, len(self.classes_)

        def weights(name: str, *shape: int | None) -> np.ndarray:
            array = saved.array(name, np.float32, shape, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)
            whole_number(f"the size of {name}", array.size)
            return array

        window = whole_number("window", len(weights("basis", None, None)), 2, MAX_WINDOW)
        step, centres = saved.integer("step", 1, window), weights("centres", None, None)
        n_clusters = whole_number("the number of codewords", len(centres), 1, MAX_CLUSTERS)
        staying = saved.array("staying", np.float64, (n_classes, None), 0, 1)
        n_states = whole_number("the number of states", staying.shape[1], 1, MAX_STATES)
        n_features = group_starts(window, n_dims).end
        emissions_shape = (n_classes, n_states, n_clusters)
        self._adopt(
            {
                "basis": weights("basis", window, 2 * window + 2 * (window // 2 + 1)),
                "step": step,
                "max_frames": saved.integer("max_frames", 2, MAX_WINDOWS * step),
                "alpha": saved.number("alpha"),
                "is_torso": saved.array("is_torso", bool, (n_joints,)),
                "rest": weights("rest", n_joints, n_dims),
                "projection": weights("projection", n_joints, n_features + 1, centres.shape[1]),
                "min_similarity": saved.number("min_similarity", 0, 1),
                "active_joints": saved.array("active_joints", bool, (n_classes, n_joints)),
                "staying": staying,
                "emissions": saved.array(
                    "emissions", np.float64, emissions_shape, RAREST_EMISSION, 1
                ),
                "centres": centres,
                "usual_distance": saved.number("usual_distance", 1e-6),
            }
        )


def _encoder(learned: dict[str, Any]) -> Encoder:
    encoder = Encoder(*(learned[name] for name in Encoder._fields))
    return encoder._replace(
        basis=as_multiplier(encoder.basis), projection=as_multiplier(encoder.projection)
    )
