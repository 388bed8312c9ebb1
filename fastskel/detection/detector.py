"""Finding actions in uncut recordings and live streams."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.archive import Saved
from .._core.checks import (
    RandomState,
    as_numbers,
    one_of,
    random_generator,
    real_number,
    whole_number,
)
from .._core.threads import thread_count
from ..data.clips import Clips
from ..data.dataset import Dataset, Segment
from ..data.skeleton import SkeletonLike
from ..features.heading import AXES
from ..recognizers.base import ClipModel
from . import live
from .live import LiveModel, Streaming
from .metrics import Tally, tally
from .offline import find_actions
from .reel import as_spans, labelled_reel
from .stream import Stream, as_segments
from .tracker import Rules
from .training import learn_voter
from .votes import LONGEST_WINDOW, SHORTEST_WINDOW, restore_voter


class ActionDetector(ClipModel):
    """Says which action happens from when to when, and nothing in between.

    Args:
        skeleton: a Skeleton or a built-in name. Without one, bones are inferred from the clips.
        vertical: as for ActionRecognizer.
        min_score: actions that score less, on a scale from 0 to 1, are not reported. It may be
            changed after `fit`.
        action_frames: so many frames are enough to tell any action, however long it goes on.
            By default this follows from the lengths of the training spans.
        random_state: seeds the choice of training windows.
        n_jobs: threads for `fit` and `detect`; by default, every core this process may use.

    Attributes:
        classes_, skeleton_, n_joints_, n_dims_, intake_: as for the recognizers.
        voter_: the fitted arrays.
    """

    def __init__(
        self,
        skeleton: SkeletonLike = None,
        *,
        vertical: str | None = "auto",
        min_score: float = 0.4,
        action_frames: int | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.skeleton = skeleton
        self.vertical = vertical
        self.min_score = min_score
        self.action_frames = action_frames
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Clips | Dataset, y: Any = None) -> Self:
        """Learn from recordings `X`, or from a Dataset, which brings its own `y`.

        `y` has a list of (label, start, stop) for each recording, and what lies between them is
        background. Or it has a label for each trimmed clip.
        """
        if self.vertical is not None:
            one_of("vertical", self.vertical, ("auto", *AXES))
        reach = self.action_frames
        if reach is not None:
            reach = whole_number("action_frames", reach, SHORTEST_WINDOW, LONGEST_WINDOW // 2)
        self._least_score()
        thread_count(self.n_jobs)
        rng = random_generator(self.random_state)

        draft = copy.copy(self)  # a fit that fails or is interrupted leaves this model as it was
        batch = draft._pack_to_fit(X, allow_untracked=True)
        reel, draft.classes_ = labelled_reel(batch, _truth_of(X, y))
        draft.voter_ = learn_voter(reel, draft.skeleton_, self.vertical, reach, rng, self.n_jobs)
        vars(self).update(vars(draft))
        return self

    def detect(self, frames: ArrayLike | Dataset) -> list[Segment]:
        """The actions in one recording, (frames, joints, coordinates), in order of time.

        A Dataset of one recording has its joints matched by name.
        """
        self._require_fitted()
        if isinstance(frames, Dataset):
            if len(frames) != 1:
                raise ValueError(f"detect takes one recording, not {len(frames)}; use predict")
            return self.predict(frames)[0]
        recording = as_numbers("frames", frames)
        if recording.ndim != 3:
            raise ValueError(
                f"detect takes one recording, (frames, joints, 2 or 3), not shape {recording.shape}"
            )
        return self.predict([recording])[0] if len(recording) else []

    def predict(self, X: Clips | Dataset) -> list[list[Segment]]:
        """The actions in each of several recordings."""
        batch, labels = self._pack(X, allow_untracked=True), self._labels()
        return [
            as_segments(find_actions(self.voter_, frames, self._least_score(), self.n_jobs), labels)
            for frames in np.split(batch.frames, batch.offsets[1:-1])
        ]

    def score(self, X: Clips | Dataset, y: Any = None) -> float:
        """Segment F1: a hit has the right label, and an IoU of 0.5 or more with the true span."""
        found = self.predict(X)
        lengths = [len(clip) for clip in (X.clips if isinstance(X, Dataset) else X)]
        return sum(map(tally, found, as_spans(_truth_of(X, y), lengths), lengths), Tally()).f1

    def stream(self) -> Stream:
        """A new stream, for one person. Changing or refitting the detector does not affect it."""
        return Stream(self._streaming().model, self._labels(), self.intake_)

    def _streaming(self) -> Streaming:
        self._require_fitted()
        voter = self.voter_
        wait = 2 * voter.hop
        rules = Rules(self._least_score(), voter.hop, wait, wait + voter.longest, voter.pauses)
        model = LiveModel(voter, rules, self.n_joints_, self.n_dims_)
        return Streaming(model, live.state_size, live.reset, live.push, live.flush, live.current)

    def _least_score(self) -> float:
        return real_number("min_score", self.min_score, 0.01, 1)

    def _labels(self) -> list[Any]:
        self._require_fitted()
        return self.classes_.tolist()

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"voter": self.voter_}

    def _restore(self, saved: Saved) -> None:
        super()._restore(saved)
        n_classes = len(self.classes_)
        self.voter_ = restore_voter(saved.part("voter"), n_classes, self.n_joints_, self.n_dims_)
        self._least_score()


def _truth_of(X: Clips | Dataset, y: Any) -> Any:
    if y is None and isinstance(X, Dataset):
        return X.labels if X.segments is None else X.segments
    return y
