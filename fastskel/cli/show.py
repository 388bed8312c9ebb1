"""`fastskel show`."""

import argparse
from pathlib import Path

from ..data.dataset import Dataset
from . import console, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="a .gif for an animation; a .png, .svg, .pdf or .jpg for a strip of poses",
    )
    parser.add_argument("--clip", help="its name, or its number from 0; default: the first")
    parser.add_argument("--model", help="a saved model, whose prediction is shown")
    parser.add_argument("--poses", type=int, default=8, help="in a strip; default: %(default)s")
    parser.add_argument("--fps", type=float, default=20, help="of a GIF; default: %(default)s")


def run(args: argparse.Namespace) -> None:
    from .. import report  # here, so that --help works without Matplotlib

    console.require_writable(args.output, inputs=[args.path])
    model = None
    if args.model:
        from .predict import load_classifier, predictions  # only these need Numba

        model = load_classifier(args.model)
    data = reading.read(args, model)
    if args.clip is None and len(data) > 1:
        console.say(f"note: showing the first of {len(data)} clips; --clip picks another")
    data = data[0 if args.clip is None else _clip_index(data, args.clip)]
    lines = [data.names[0] if data.labels is None else f"{data.names[0]}: {data.labels[0]}"]
    if model:
        (answer,) = predictions(model, data)
        lines.append(f"predicted: {answer['label']} ({answer['probability']:.0%})")
    clip, title = data.clips[0], "\n".join(lines)
    if args.output.suffix.lower() == ".gif":
        report.save_animation(clip, args.output, data.skeleton, fps=args.fps, title=title)
    else:
        strip = report.plot_poses(clip, data.skeleton, n_poses=args.poses, title=title)
        report.save_figure(strip.figure, args.output)
    print(f"{', '.join(lines)}; drawn in {args.output}")


def _clip_index(data: Dataset, wanted: str) -> int:
    names = data.names.tolist()
    if wanted in names:
        return int(names.index(wanted))
    if wanted.isdecimal() and int(wanted) < len(data):
        return int(wanted)
    raise ValueError(
        f"no clip {wanted!r}; give a number below {len(data)} or a name like {names[0]!r}"
    )
