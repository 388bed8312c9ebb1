"""`fastskel evaluate`."""

import argparse
from pathlib import Path

from ..evaluation.protocols import PROTOCOLS
from ..evaluation.run import evaluate
from . import Parser, console, methods, reading


def add_arguments(parser: Parser) -> None:
    reading.add_arguments(parser)
    group = parser.add_argument_group("splitting")
    group.add_argument(
        "--protocol",
        choices=PROTOCOLS,
        help="default: the data's own splits, else cross-subject, else k-fold",
    )
    group.add_argument(
        "--train-subjects", type=_list, metavar="A,B", help="for cross-subject; default: the odd"
    )
    group.add_argument("--subsets", type=_list, metavar="AS1,AS2", help="of MSR Action3D")
    group.add_argument("--keep", metavar="FILE", help="use only the clips named in this file")
    group.add_argument("--folds", type=int, default=5, help="for k-fold; default: %(default)s")
    group.add_argument("--repeats", type=int, help="default: 10 for test-one and test-two, else 1")
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write an HTML page")
    console.add_json_option(parser)
    methods.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.report and args.method == "detector":
        raise ValueError(
            "--report is for classifiers; draw a detector's spans with detect --timeline"
        )
    if args.report:
        from ..report import save_page  # says so before the work if Matplotlib is missing

        console.require_writable(args.report, inputs=[args.path])
    report = evaluate(
        methods.build(args),
        methods.read(args),
        args.protocol,
        train_subjects=args.train_subjects,
        subsets=args.subsets,
        keep=args.keep,
        n_folds=args.folds,
        repeats=args.repeats,
        window_frames=args.window_frames,
        random_state=methods.seed(args),
    )
    try:
        if args.report:
            save_page(report, args.report)
    finally:  # neither a closed pipe nor a failed page may cost the other result
        console.show(args, report.as_dict(), report)


def _list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]
