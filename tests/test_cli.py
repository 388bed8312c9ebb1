import json
import sys

import numpy as np
import pytest

import fastskel as fs
from fastskel.cli import COMMANDS, console


@pytest.fixture
def folder(tmp_path, actions):
    """One folder a class, and one .npy a clip."""
    for number, (clip, label) in enumerate(zip(actions.clips[:40], actions.labels, strict=False)):
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "data" / label / f"take{number}x.npy", clip)
    return tmp_path / "data"


def as_json(result):
    status, output, errors = result
    assert status == 0, errors
    return json.loads(output)


def test_the_demo_says_that_it_is_synthetic(command):
    status, output, _ = command("demo")
    assert status == 0
    assert "synthetic" in output.splitlines()[0]
    assert "Accuracy" in output
    assert "Probability" in output


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, command, capsys):
    with pytest.raises(SystemExit, match="0"):
        command(name, "--help")
    assert f"usage: fastskel {name}" in capsys.readouterr().out


@pytest.mark.parametrize("method", ["recognizer", "mean3dj", "active-joints"])
def test_train_then_predict(method, command, folder, tmp_path):
    path = tmp_path / "model.fsk"
    assert (
        as_json(command("train", folder, "-o", path, "--method", method, "--json"))["clips"] == 40
    )
    rows = as_json(command("predict", path, folder, "--json"))
    assert [row["label"] for row in rows] == fs.load_model(path).predict(fs.load(folder)).tolist()
    assert np.mean([row["label"] == row["truth"] for row in rows]) > 0.9


def test_any_parameter_is_an_option(command, folder, tmp_path):
    path = tmp_path / "model.fsk"
    options = "--n-estimators 7 --max-depth None --oob-score TRUE --class-weight balanced --seed 3"
    assert command("train", *options.split(), folder, "-o", path, "--method", "mean3dj")[0] == 0
    expected = {"n_estimators": 7, "max_depth": None, "oob_score": True, "random_state": 3}
    assert fs.load_model(path).get_params().items() >= expected.items()


def test_evaluate_agrees_with_the_library(command, folder):
    printed = as_json(command("evaluate", folder, "--method", "mean3dj", "--folds", 2, "--json"))
    report = fs.evaluate(fs.Mean3DJClassifier(), fs.load(folder), n_folds=2)
    assert printed["confusion"] == report.confusion.tolist()
    assert printed["shuffled_accuracy"] == report.shuffled_accuracy


def test_the_papers_command(command, data_path):
    options = ["--method", "mean3dj", "--protocol", "cross-subject", "--subsets", "AS1,AS2,AS3"]
    status, output, errors = command("evaluate", data_path("msr-action3d"), *options)
    assert status == 0
    assert all(word in output for word in ("Accuracy", "AS3", "tennis serve", "s to fit"))
    assert "a13_s09_e02" in errors


def test_a_detector_is_trained_and_evaluated_on_whole_recordings(command, data_path, tmp_path):
    given = data_path("utkinect"), "--method", "detector", "--json"
    assert as_json(command("train", *given, "-o", tmp_path / "m.fsk"))["clips"] == 20
    assert as_json(command("evaluate", *given))["detect"]["f1"] > 0.7


def test_long_recordings_train_a_model_of_windows(command, data_path, tmp_path):
    recordings, path = data_path("formats/mediapipe-csv/one-file-per-class"), tmp_path / "m.fsk"
    status, _, errors = command("train", recordings, "-o", path)
    assert status == 0
    assert f"windows of {fs.load_model(path).window_} frames" in errors
    for options, at_least in (([], 3), (["--each"], 100)):
        rows = as_json(command("predict", path, recordings, "--json", *options))
        assert len(rows) >= at_least
        assert np.mean([row["label"] == row["truth"] for row in rows]) > 0.95
    assert as_json(command("evaluate", recordings, "--json"))["accuracy"] > 0.9


def test_a_label_a_row_can_be_learned_as_poses(command, data_path, tmp_path):
    table, path = data_path("formats/mediapipe-csv/label-column"), tmp_path / "m.fsk"
    assert command("train", table, "--per-row", "-o", path)[0] == 0
    assert len(as_json(command("predict", path, table, "--json"))) == 853
    assert as_json(command("evaluate", table, "--per-row", "--json"))["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("frobnicate", "invalid choice"),
        ("train {data}", "required"),
        ("train {tmp}/nowhere -o {tmp}/m.fsk", "nowhere"),
        ("train {data} -o {tmp}/no/m.fsk", "does not exist"),
        ("train {data} -o {tmp}", "is a folder"),
        ("train {clip} -o {clip}", "also the input"),
        ("train {clip} -o {tmp}/m.fsk", "no labels"),
        ("train {data} -o {tmp}/m.fsk --method mean3dj --n-frames many", "n_frames"),
        ("train {data} -o {tmp}/m.fsk --n-estimators 3", "unrecognized"),
        ("predict {tmp}/none.fsk {data}", "No such file"),
        ("predict {clip} {data}", "not a fastskel model"),
        ("evaluate {data} --protocol cross-subject", "subjects"),
        ("evaluate {data} --keep {tmp}/none.txt", "none.txt"),
        ("warmup everything", "must be one of"),
    ],
)
def test_bad_input_is_one_line_and_status_2(argv, cause, command, folder, tmp_path):
    clip = next(folder.rglob("*.npy"))
    words = [word.format(data=folder, tmp=tmp_path, clip=clip) for word in argv.split()]
    status, output, errors = command(*words)
    lines = [line for line in errors.splitlines() if not line.startswith(("note:", "compiling"))]
    assert (status, output, len(lines)) == (2, "", 1)
    assert cause in lines[0]


def test_labels_that_the_console_cannot_show_are_escaped(python, folder):
    (folder / "action 1").rename(folder / "招")
    script = "import sys; from fastskel.cli import main; sys.exit(main(sys.argv[1:]))"
    assert "\\u62db" in python(script, "info", folder, PYTHONIOENCODING="cp1252")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_bars_are_for_terminals(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(console, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LINES", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with console.Progress() as progress:
        for task, done in (("outer", 1), ("inner", 1), ("outer", 4)):
            progress.advance(task, done, 4)
    shown = capsys.readouterr().err
    assert "inner" not in shown
    assert "25%|" in shown if is_terminal else shown == "outer: 1 of 4\n"
