"""Charts of results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import PercentFormatter

from ..evaluation.relevance import joint_relevance
from ..evaluation.report import Report
from .canvas import BLUE, GREY, ORANGE, axis_or_new, plain

_CELL = 0.3  # inches
_MOST_LABELS = 80  # more would overlap, or make a figure too large to draw


def plot_confusion(report: Report, ax: Axes | None = None) -> Axes:
    """Counts of true against predicted classes, shaded by their share of the true class."""
    counts = report.confusion
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax = _heat_map(shares, report.classes.tolist(), report.classes.tolist(), ax)
    if len(counts) <= _MOST_LABELS:
        for (row, column), count in np.ndenumerate(counts):
            if count:
                colour = "white" if shares[row, column] > 0.55 else "black"
                ax.text(column, row, str(count), ha="center", va="center", size=8, color=colour)
    ax.set(xlabel="predicted", ylabel="true")
    return ax


def plot_joint_relevance(report: Report, ax: Axes | None = None) -> Axes:
    """For each class, how much the models' belief falls when a joint moves as in another class."""
    joints, by_class = joint_relevance(report)
    relevance = np.maximum(np.array(list(by_class.values())), 0)
    strongest = relevance.max(axis=1, keepdims=True)
    return _heat_map(relevance / np.where(strongest > 0, strongest, 1), list(by_class), joints, ax)


def _heat_map(shares: np.ndarray, rows: list[Any], columns: list[Any], ax: Axes | None) -> Axes:
    height, width = (2.2 + _CELL * min(max(n, 5), _MOST_LABELS) for n in shares.shape)
    ax = axis_or_new(ax, width, height)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    ax.set_xticks(*_ticks(columns), rotation=50, ha="right", rotation_mode="anchor", size=9)
    ax.set_yticks(*_ticks(rows), size=9)
    return ax


def _ticks(labels: list[Any]) -> tuple[range, list[str]]:
    places = range(0, len(labels), -(-len(labels) // _MOST_LABELS))
    return places, [plain(labels[place]) for place in places]


def plot_per_class(report: Report, ax: Axes | None = None) -> Axes:
    """Each class's recall, the worst first."""
    worst_first = dict(sorted(report.per_class.items(), key=lambda item: item[1]))
    return _bars(worst_first, report.accuracy, ax)


def plot_per_subject(report: Report, ax: Axes | None = None) -> Axes:
    if not report.per_subject:
        raise ValueError("the data have no subjects to plot")
    return _bars(report.per_subject, report.accuracy, ax)


def _bars(shares: Mapping[Any, float], mean: float, ax: Axes | None) -> Axes:
    ax = axis_or_new(ax, 6.5, 0.9 + 0.22 * min(len(shares), _MOST_LABELS))
    colours = [BLUE if share >= mean else ORANGE for share in shares.values()]
    ax.barh(range(len(shares)), list(shares.values()), color=colours)
    ax.axvline(mean, color=GREY, linestyle="--", linewidth=1)
    ax.set_yticks(*_ticks(list(shares)), size=9)
    ax.set(xlim=(0, 1), ylim=(len(shares) - 0.4, -0.6), xlabel="labelled right (dashed: overall)")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_timeline(
    found: Sequence[Sequence[Any]],
    truth: Sequence[Sequence[Any]] | None,
    n_frames: int,
    ax: Axes | None = None,
) -> Axes:
    """A row an action: detected (label, start, stop) spans inside the pale true ones."""
    spans = sorted([*(truth or ()), *found], key=lambda span: span[1])
    rows = {label: row for row, label in enumerate(dict.fromkeys(span[0] for span in spans))}
    ax = axis_or_new(ax, 11, 1.3 + 0.35 * min(len(rows), _MOST_LABELS))
    for name, some, height, colour in (
        ("true", truth, 0.8, "#cbd5e0"),
        ("found", found, 0.35, BLUE),
    ):
        if some:
            places, starts, stops = np.array([(rows[s[0]], s[1], s[2]) for s in some]).T
            low, high = places - height / 2, places + height / 2
            corners = np.array([[starts, stops, stops, starts], [low, low, high, high]]).T
            # A patch for each span would take seconds on a long recording.
            ax.add_collection(PolyCollection(list(corners), color=colour, linewidth=0, label=name))
    if rows:
        ax.set_yticks(*_ticks(list(rows)), size=9)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    ax.set(xlim=(0, max(n_frames, 1)), ylim=(max(len(rows), 1) - 0.4, -0.6), xlabel="frame")
    return ax
