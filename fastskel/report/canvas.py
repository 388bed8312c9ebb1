"""Figures without pyplot, which would keep them alive and pick a window system."""

from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._core.checks import one_of
from .._core.files import PathLike, replacing

BLUE, ORANGE, GREY = "#2b6cb0", "#dd6b20", "#718096"
_LONGEST_LABEL = 40


def axis_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    return ax or Figure(figsize=(width, height), layout="constrained").subplots()


def plain(label: Any, longest: int = _LONGEST_LABEL) -> str:
    """A user's label as text that fits, and that Matplotlib will not read as a formula."""
    text = "".join(each if each.isprintable() else " " for each in str(label))
    return (text if len(text) <= longest else f"{text[: longest - 1]}…").replace("$", r"\$")


def save_figure(figure: Any, path: PathLike) -> None:
    """Write a .png, .svg, .pdf or .jpg. A failure leaves an old file whole."""
    kinds = (".png", ".svg", ".pdf", ".jpg")
    suffix = one_of(f"the ending of {path}", Path(path).suffix.lower(), kinds)
    with replacing(path) as file:
        figure.savefig(file, format=suffix[1:], dpi=120)
