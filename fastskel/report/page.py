"""A report as one HTML file, with no script and nothing to fetch."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from .._core.files import PathLike, replacing
from ..evaluation.report import Report
from .charts import plot_confusion, plot_joint_relevance, plot_per_class, plot_per_subject
from .poses import plot_poses

_MISTAKES_SHOWN = 8


def save_page(report: Report, path: PathLike) -> None:
    """Write the results, the worst mistakes and the joints that matter as a web page."""
    style = Path(__file__).with_name("page.css").read_text()
    page = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>fastskel report</title>\n<style>\n{style}</style>\n"
        + "\n".join(_sections(report))
        + "\n</html>\n"
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _sections(report: Report) -> Iterator[str]:
    yield f"<h1>Accuracy {report.accuracy:.1%}</h1>"
    yield _table(report.summary(), has_heading=False)
    yield from (_hint(f"Note: {note}") for note in report.notes)
    yield "<h2>Confusion matrix</h2>"
    yield _picture(plot_confusion(report), "true against predicted classes")
    yield "<h2>Per class</h2>"
    yield _picture(plot_per_class(report), "recall of each class")
    yield _table(report.class_rows(), has_heading=True)
    if report.per_subject:
        yield "<h2>Per subject</h2>"
        yield _picture(plot_per_subject(report), "accuracy on each tested subject")
    yield "<h2>Worst mistakes</h2>"
    if mistakes := list(_mistakes(report)):
        yield _hint("The most confident ones. Left limbs are orange, right ones blue.")
    yield from mistakes or [_hint("There were none.")]
    if len(report.per_class) > 1 and hasattr(report.folds[0].model, "predict_proba"):
        yield "<h2>Joints that matter for each class</h2>"
        yield _hint(
            "Darker: the class loses more when this joint moves as it does in other classes."
        )
        yield _picture(plot_joint_relevance(report), "relevance of each joint to each class")


def _mistakes(report: Report) -> Iterator[str]:
    wrong = [
        (fold, i) for fold in report.folds for i in np.flatnonzero(fold.predicted != fold.truth)
    ]
    wrong.sort(key=lambda mistake: -mistake[0].probability[mistake[1]])
    shown: set[str] = set()
    for fold, index in wrong:
        if len(shown) < _MISTAKES_SHOWN and (name := fold.test.names[index]) not in shown:
            shown.add(name)
            truth, predicted = (escape(str(each[index])) for each in (fold.truth, fold.predicted))
            poses = _picture(plot_poses(fold.test.clips[index], fold.test.skeleton), "poses")
            yield (
                f"<figure><figcaption>{escape(name)}: <b>{truth}</b> was taken for "
                f"<b>{predicted}</b> ({fold.probability[index]:.0%})</figcaption>{poses}</figure>"
            )


def _hint(text: str) -> str:
    return f'<p class="hint">{escape(text)}</p>'


def _table(rows: Iterable[Sequence[str]], has_heading: bool) -> str:
    def cell(text: str, row: int, column: int) -> str:
        tag = "th" if (row if has_heading else column) == 0 else "td"
        return f"<{tag}>{escape(text)}</{tag}>"

    lines = ("".join(cell(text, i, j) for j, text in enumerate(row)) for i, row in enumerate(rows))
    return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"


def _picture(ax: Axes, description: str) -> str:
    drawing = io.BytesIO()
    # Text stays text, so the browser's fonts draw the scripts that Matplotlib's lack.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        ax.figure.savefig(drawing, format="svg", bbox_inches="tight")  # type: ignore[union-attr]
    encoded = base64.b64encode(drawing.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{encoded}">'
