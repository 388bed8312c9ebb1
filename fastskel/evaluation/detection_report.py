"""The results of a detector's evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._core.text import table
from ..detection.metrics import MIN_IOU, Tally

_MEASURES = {
    "f1": ("Segment F1", ".2f"),
    "precision": ("Precision", ".2f"),
    "recall": ("Recall", ".2f"),
    "frame_accuracy": ("Frame accuracy", ".1%"),
    "false_alarms": ("False alarms", "d"),
    "median_delay": ("Median delay, frames", "g"),
}


@dataclass(frozen=True, repr=False)
class DetectionReport:
    """What `detect` and a stream found, counted over all folds; `print` gives a summary."""

    model: str
    protocol: str
    n_folds: int
    detect: Tally
    stream: Tally
    notes: Sequence[str] = ()

    def _modes(self) -> dict[str, Tally]:
        return {"detect": self.detect, "stream": self.stream}

    def _labels(self) -> list[Any]:
        return sorted(self.detect.true + self.detect.found + self.stream.found)

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        modes = {
            mode: {name: getattr(counts, name) for name in _MEASURES}
            | {"hits": dict(counts.hits), "found": dict(counts.found)}
            for mode, counts in self._modes().items()
        }
        run = {"model": self.model, "protocol": self.protocol, "n_folds": self.n_folds}
        truth = {"n_frames": self.detect.n_frames, "true": dict(self.detect.true)}
        return run | truth | modes | {"notes": list(self.notes)}

    def __str__(self) -> str:
        modes = self._modes()
        run = [
            ("Model", self.model),
            ("Protocol", f"{self.protocol}, {self.n_folds} fold{'s' * (self.n_folds > 1)}"),
            ("Tested", f"{self.detect.true.total()} actions in {self.detect.n_frames} frames"),
            ("A hit", f"has the right label and an IoU of {MIN_IOU} or more"),
        ]
        figures = [["", *modes]]
        for name, (caption, style) in _MEASURES.items():
            values = (getattr(counts, name) for counts in modes.values())
            figures.append([caption, *("-" if v is None else format(v, style) for v in values)])
        classes = [["Class", "True", *(f"Hits/found, {mode}" for mode in modes)]]
        for label in self._labels():
            cells = (f"{counts.hits[label]}/{counts.found[label]}" for counts in modes.values())
            classes.append([label, str(self.detect.true[label]), *cells])
        notes = "".join(f"\nNote: {note}" for note in self.notes)
        return f"{table(run)}{notes}\n\n{table(figures, '<>>')}\n\n{table(classes, '<>>>')}"

    def __repr__(self) -> str:
        return f"<DetectionReport {self.protocol}: segment F1 {self.detect.f1:.2f}>"
