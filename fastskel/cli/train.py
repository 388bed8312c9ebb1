"""`fastskel train`."""

import argparse
from pathlib import Path

from .._core.jit import timed
from ..data.windows import training_windows, window_length
from . import Parser, console, methods, reading


def add_arguments(parser: Parser) -> None:
    reading.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the model file to write")
    console.add_json_option(parser)
    methods.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    console.require_writable(args.output, inputs=[args.path])
    data = methods.read(args)
    if data.labels is None and data.segments is None:
        raise ValueError(
            f"{args.path} has no labels; give one folder a class, a label column or a manifest"
        )
    window = None if args.method == "detector" else window_length(data, args.window_frames)
    if window:
        windows = training_windows(data, window)
        console.say(
            f"note: cut {len(data)} recordings into {len(windows)} windows of {window} frames"
        )
        data = windows
    model, seconds = timed(methods.build(args).fit, data)
    model.save(args.output)
    console.show(
        args,
        {"model": str(args.output), "method": args.method, "clips": len(data)}
        | {"classes": model.classes_.tolist(), "window_frames": window, "fit_seconds": seconds},
        f"Trained {type(model).__name__} on {len(data)} clips of {len(model.classes_)} classes "
        f"in {seconds:.2f} s, and saved it as {args.output}",
    )
