"""`fastskel detect`."""

import argparse
import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from .._core.text import table
from ..data.dataset import Dataset, Segment
from ..detection.detector import ActionDetector
from ..detection.events import announce
from ..detection.stream import Stream
from ..formats.keypoints import read_frame
from ..formats.labels import spreadsheet_text
from ..models import load_model
from . import console, reading

_LONGEST_LINE = 1 << 20  # bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a file that `fastskel train --method detector` wrote")
    reading.add_arguments(parser)
    parser.epilog = "With - as the path, read a JSON frame a line and write events as they happen."
    parser.add_argument("--min-score", type=float, help="report no action below this, from 0 to 1")
    parser.add_argument(
        "--timeline", type=Path, metavar="FILE", help="draw spans against the truth"
    )
    styles = parser.add_mutually_exclusive_group()
    styles.add_argument("--json", action="store_true", help="print the result as JSON")
    styles.add_argument("--csv", action="store_true", help="print the result as CSV")


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    if not isinstance(model, ActionDetector):
        raise ValueError(
            f"{args.model} holds a {type(model).__name__}; train one with --method detector"
        )
    if args.min_score is not None:
        model.set_params(min_score=args.min_score)
    if args.path == "-":
        _run_live(args, model)
    else:
        _run_on_files(args, model)


def _run_on_files(args: argparse.Namespace, model: ActionDetector) -> None:
    if args.timeline:
        from .. import report  # a missing extra is reported before the work

        console.require_writable(args.timeline, inputs=[args.model, args.path])
    data = reading.read(args, model, cut=False)
    if args.timeline and len(data) > 1:
        raise ValueError(f"--timeline draws one recording, but {args.path} has {len(data)}")
    found = model.predict(data)
    if args.timeline:
        ax = report.plot_timeline(found[0], _truth(data), len(data.clips[0]))
        report.save_figure(ax.figure, args.timeline)
    columns = ["recording", *Segment._fields]
    rows = [[str(name), *s] for name, spans in zip(data.names, found, strict=True) for s in spans]
    if args.csv:
        write = _csv_writer(columns)
        for row in rows:
            write(row)
        return
    cells = [[*row[:-1], f"{row[-1]:.2f}"] for row in rows]
    text = table([[name.capitalize() for name in columns], *cells], "<<>>>")
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    console.show(args, records, text if rows else "No action was found")


def _truth(data: Dataset) -> list[tuple[Any, int, int]] | None:
    if data.segments is not None:
        return data.segments[0]
    return None if data.labels is None else [(data.labels[0].item(), 0, len(data.clips[0]))]


def _csv_writer(columns: list[str]) -> Callable[[Iterable[Any]], None]:
    writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    print(",".join(columns), flush=True)
    return lambda row: writer.writerow(
        spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row
    )


def _run_live(args: argparse.Namespace, model: ActionDetector) -> None:
    if args.timeline:
        raise ValueError("--timeline needs a recording, not standard input")
    stream, columns = model.stream(), ["event", "frame", *Segment._fields]
    model.stream().push(None)  # any compiling happens before frames queue up
    write = _csv_writer(columns) if args.csv else None
    for event, frame, segment in announce(stream, _pushed_lines(stream, model)):
        row = [event, frame, *segment]
        if write:
            write(row)
        else:
            print(json.dumps(dict(zip(columns, row, strict=True))))
        sys.stdout.flush()


def _pushed_lines(stream: Stream, model: ActionDetector) -> Iterator[list[Segment]]:
    """What each line of standard input finishes. A bad line counts as a missing frame."""
    shape = model.n_joints_, model.n_dims_
    lines = iter(lambda: sys.stdin.buffer.readline(_LONGEST_LINE), b"")
    for number, line in enumerate(lines, 1):
        try:
            if len(line) == _LONGEST_LINE and not line.endswith(b"\n"):
                next((rest for rest in lines if rest.endswith(b"\n")), None)
                raise ValueError(f"it is longer than {_LONGEST_LINE:,} bytes")
            finished = stream.push(read_frame(line, shape, model.skeleton_, model.intake_))
        except ValueError as error:
            console.say(f"line {number} counts as a missing frame: {error}")
            finished = stream.push(None)
        yield finished
