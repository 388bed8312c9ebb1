"""`fastskel predict`."""

import argparse
from typing import Any

from .._core.text import table
from ..data.dataset import Dataset
from ..data.windows import cut_windows
from ..models import load_model
from ..recognizers.base import ClipClassifier
from . import console, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a file that `fastskel train` wrote")
    reading.add_arguments(parser)
    parser.add_argument(
        "--each", action="store_true", help="for a model of windows or rows, label every one"
    )
    console.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    model = load_classifier(args.model)
    data = reading.read(args, model)
    if args.each and not model.window_:
        raise ValueError("--each needs a model trained with --window-frames or --per-row")
    if model.window_ and (args.each or model.window_ == 1):
        data = cut_windows(data, model.window_)
    rows = predictions(model, data)
    console.show(args, rows, as_table(rows))


def load_classifier(path: str) -> ClipClassifier:
    model = load_model(path)
    if not isinstance(model, ClipClassifier):
        raise ValueError(f"{path} holds a {type(model).__name__}, which does not label clips")
    return model


def predictions(model: Any, data: Dataset) -> list[dict[str, Any]]:
    probabilities, confidences = model._judge(data)
    columns = {
        "clip": data.names,
        "label": model._labels(probabilities, confidences),
        "probability": probabilities.max(axis=1),
        "confidence": confidences,
    }
    if data.labels is not None:
        columns["truth"] = data.labels
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def as_table(rows: list[dict[str, Any]]) -> str:
    shares = ("probability", "confidence")
    cells = [[f"{v:.2f}" if name in shares else v for name, v in row.items()] for row in rows]
    return table([[name.capitalize() for name in rows[0]], *cells], "<<>>")
