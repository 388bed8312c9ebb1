"""`fastskel demo`."""

import argparse

from ..data.synthetic import make_actions
from ..evaluation.run import evaluate
from . import Parser, console, methods, predict


def add_arguments(parser: Parser) -> None:
    console.add_json_option(parser)
    methods.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.method == "detector":
        raise ValueError("the demo labels clips; choose another --method")
    data = make_actions(220, 5)
    known, new = data[:-5], data[-5:]
    report = evaluate(methods.build(args), known, window_frames=args.window_frames)
    rows = predict.predictions(methods.build(args).fit(known), new)
    console.show(
        args,
        {"data": "synthetic", "report": report.as_dict(), "predictions": rows},
        "These actions are synthetic: they show the workflow, not the accuracy to expect.\n\n"
        f"1. Evaluate on {len(known)} clips, testing on subjects that did not train\n\n{report}\n\n"
        f"2. Train on all of them, and predict {len(new)} new clips\n\n{predict.as_table(rows)}\n\n"
        "Next, with your own recordings: fastskel train my-folder/ -o model.fsk",
    )
