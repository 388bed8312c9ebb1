"""Tables 2 and 4 of the Mean3DJ paper beside ours, each the mean of 5 seeds."""

import fastskel as fs

from ..datasets import action3d_557, load
from ..harness import Unavailable

N_SEEDS = 5
SUBSETS = ("AS1", "AS2", "AS3")
# The paper's accuracies on AS1, AS2, AS3, and overall.
ONE = (68.75, 70.23, 90.51, 76.5)
TWO = (80.25, 75.91, 97.5, 84.55)
CROSS = (73.62, 76.25, 98.17, 82.68)


def print_row(name, paper, data, protocol, **options):
    subsets = SUBSETS if len(paper) > 1 else None
    # Where clips are drawn at random, the paper averages 10 draws; each seed has its own.
    repeats = 10 if protocol.startswith("test") else 1
    report = fs.evaluate(
        fs.Mean3DJClassifier(),
        data,
        protocol,
        subsets=subsets,
        repeats=N_SEEDS * repeats,
        **options,
    )
    ours = [*report.subsets.values(), report.accuracy]
    cells = [f"{100 * a:.1f} ({b:.1f})" for a, b in zip(ours, paper, strict=True)]
    print(f"| {name} | {' | '.join([''] * (4 - len(cells)) + cells)} |", flush=True)


def main():
    listed, daily = action3d_557(), load("msr-daily")
    print("| Ours (the paper's) | AS1 | AS2 | AS3 | Overall |\n|---|--:|--:|--:|--:|")
    print_row("Action3D, Test One", ONE, listed, "test-one")
    print_row("Action3D, Test Two", TWO, listed, "test-two")
    print_row("Action3D, odd subjects train", CROSS, listed, "cross-subject")
    print_row("Daily Activity, leave one subject out", [73.75], daily, "leave-one-subject-out")
    print("\n| Other readings | AS1 | AS2 | AS3 | Overall |\n|---|--:|--:|--:|--:|")
    print_row("All 566 clips, odd subjects train", CROSS, load("msr-action3d"), "cross-subject")
    print_row("Subjects 1-5 train", CROSS, listed, "cross-subject", train_subjects=range(1, 6))
    print_row("Every run of five subjects trains", CROSS, listed, "half-subjects")
    print_row("Half the clips train, whoever did them", CROSS, listed, "k-fold", n_folds=2)
    print_row("Daily, a tenth of the clips left out", [73.75], daily, "k-fold", n_folds=10)


if __name__ == "__main__":
    try:
        main()
    except Unavailable as reason:
        raise SystemExit(reason) from None
