"""Plots and the HTML page. Each plot draws on the Matplotlib axis it is given, or on a new one."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    from .._core.errors import MissingExtraError

    raise MissingExtraError(
        "pictures need Matplotlib: run `pip install matplotlib tqdm`, which is the `ui` extra"
    )

from .canvas import save_figure
from .charts import (
    plot_confusion,
    plot_joint_relevance,
    plot_per_class,
    plot_per_subject,
    plot_timeline,
)
from .page import save_page
from .poses import plot_poses, save_animation

__all__ = [
    "plot_confusion",
    "plot_joint_relevance",
    "plot_per_class",
    "plot_per_subject",
    "plot_poses",
    "plot_timeline",
    "save_animation",
    "save_figure",
    "save_page",
]
