import ctypes
import ctypes.util
import json
import runpy
import shutil
import subprocess
import venv
from pathlib import Path

import numpy as np
import pytest

import fastskel as fs
from fastskel.data.intake import Intake

ARM = "aarch64-linux-gnu"


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def build(model, folder, source="classify.c", **options):
    """Export, link with a C program, and return a function that feeds it clips."""
    is_arm = options.get("target") == ARM
    compiler, launcher = ([f"{ARM}-gcc", "-static"], ["qemu-aarch64"]) if is_arm else (["cc"], [])
    need(compiler[0], *launcher)
    fs.export(model, folder, **options)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-I.", "-o", "program"]
    source = Path(__file__).with_name("c") / source
    subprocess.run([*compiler, *flags, source, "model.o", "-lm"], cwd=folder, check=True)

    def run(clips):
        data = b"".join(np.int32(len(c)).tobytes() + np.float32(c).tobytes() for c in clips)
        done = subprocess.run([*launcher, folder / "program"], input=data, capture_output=True)
        assert done.returncode == 0
        return np.array([line.split() for line in done.stdout.decode().splitlines()], float)

    return run


def assert_needs_only_the_c_library(path):
    need("nm")
    libraries = [ctypes.CDLL(ctypes.util.find_library(name)) for name in ("c", "m")]
    listing = subprocess.run(["nm", path], capture_output=True, text=True, check=True).stdout
    kinds = {line.split()[-1]: line.split()[-2] for line in listing.splitlines()}
    assert kinds["model_label"] == "T"
    assert not set(kinds.values()) & set("BbCDd"), "holds writable data"
    for symbol in (name for name, kind in kinds.items() if kind == "U"):
        assert any(hasattr(library, symbol) for library in libraries), symbol
        assert "alloc" not in symbol


def with_gaps(clips):
    rng, damaged = np.random.default_rng(0), [clip.copy() for clip in clips]
    for clip in damaged[::2]:
        clip[1:][rng.random(clip[1:].shape[:2]) < 0.1] = np.nan
        clip[:, 7] = np.nan
    return [clip for clip in damaged if not np.isnan(clip).all()] + [clips[0][:1]]


def assert_like_python(results, model, clips):
    probabilities = model.predict_proba(clips)
    is_close = np.abs(results[:, 2:] - probabilities).max(axis=1) < 1e-4
    assert is_close.mean() > 0.99
    np.testing.assert_array_equal(results[:, 0], results[:, 2:].argmax(axis=1))
    np.testing.assert_allclose(results[is_close, 1], model.confidence(clips)[is_close], atol=1e-3)


@pytest.fixture(scope="module")
def clips_to_try(real_data):
    """Real clips where they are at hand."""
    try:
        data = real_data("msr-action3d")
    except pytest.skip.Exception:
        data = fs.make_actions(300, 12, noise=0.1)
    return data[data.subjects % 2 == 1], with_gaps(data[data.subjects % 2 == 0].clips)


@pytest.mark.parametrize("target", [None, ARM])
@pytest.mark.parametrize(
    "name", ["Mean3DJClassifier", "ActionRecognizer", "ActiveJointsClassifier"]
)
def test_a_c_program_answers_as_python_does(name, target, clips_to_try, tmp_path):
    train, clips = clips_to_try
    model = getattr(fs, name)(random_state=0).fit(train)
    run = build(model, tmp_path, target=target)
    assert_like_python(run(clips), model, clips)
    bad = [clips[0][:0], clips[1] + np.inf, clips[1] * np.nan]
    assert run(bad)[:, 0].tolist() == [-1, -2, -3]
    if target is None:
        assert_needs_only_the_c_library(tmp_path / "model.o")


def test_chosen_joints_and_windows_are_applied_in_c(actions, tmp_path):
    intake = Intake.choose(actions.skeleton, 3, "*_hand,head,pelvis", 2, (640, 480))
    clips = [intake.apply(clip) for clip in actions.clips]
    model = fs.Mean3DJClassifier(n_estimators=20)
    body = actions.skeleton.subset(intake.joints)
    model.fit(actions.replace(clips=clips, skeleton=body, intake=intake, window=8))
    raw = with_gaps(actions.clips)
    raw[1][:10] = raw[3][4:] = np.nan
    assert_like_python(build(model, tmp_path, cpu="native")(raw), model, raw)


@pytest.mark.parametrize("target", [None, ARM])
def test_a_c_stream_reports_what_pythons_does(target, clips_to_try, tmp_path):
    train, clips = clips_to_try
    detector, frames = fs.ActionDetector().fit(train), np.concatenate(clips[1::8] + clips[:80:8])
    frames[300:340] = np.nan

    def reports(stream):
        found = [(i, *each) for i, frame in enumerate(frames) for each in stream.push(frame)]
        found += [(len(frames), *each) for each in stream.flush()]
        return [(i, detector.classes_.tolist().index(label), *rest) for i, label, *rest in found]

    expected = reports(detector.stream())
    assert len(expected) > 10
    run = build(detector, tmp_path, "stream.c", target=target)
    np.testing.assert_allclose(run([frames]), expected, atol=1e-4)
    if target is None:
        assert_needs_only_the_c_library(tmp_path / "model.o")
        stream = runpy.run_path(tmp_path / "model.py")["Stream"]()
        np.testing.assert_allclose(reports(stream), expected, atol=1e-4)


def test_a_bare_forest_takes_one_row(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 21)).astype(np.float32)
    forest = fs.RandomForestClassifier(20, 3).fit(X, X[:, :3].argmax(1))
    results = build(forest, tmp_path)([*X[:, None], X[:2], X[:1] * np.nan])
    np.testing.assert_allclose(results[:-2, 2:], forest.predict_proba(X), atol=1e-6)
    assert results[-2:, 0].tolist() == [-1, -2]
    assert_needs_only_the_c_library(tmp_path / "model.o")


def test_the_python_module_needs_nothing_and_text_stays_text(command, tmp_path):
    need("cc")
    labels, joints = ['"; */ #error \\', "招手\n'''"], ['*/ "a\\', "@ $ ??/\nb"]
    data = fs.make_actions(20, 2, skeleton=fs.Skeleton(joints, [-1, 0]))
    model = fs.Mean3DJClassifier(n_estimators=9, skeleton=data.skeleton).fit(
        data.clips, labels * 10
    )
    model.save(tmp_path / "m.fsk")
    assert command("export", tmp_path / "m.fsk", "-o", tmp_path, "--name", "moves")[0] == 0

    (tmp_path / "texts.c").write_text(
        '#include <stdio.h>\n#include "moves.h"\nconst char *joints[] = MOVES_JOINT_NAMES;\n'
        'int main(void) { printf("%s|%s|%s", joints[0], joints[1], moves_label(1)); }'
    )
    subprocess.run(["cc", "-std=c99", "texts.c", "moves.o", "-lm"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "a.out"], capture_output=True, check=True).stdout
    assert printed.decode() == "|".join([*joints, labels[1]])

    venv.create(tmp_path / "bare")
    script = f"import json, moves; print(json.dumps(moves.predict({data.clips[1].tolist()})))"
    bare = [tmp_path / "bare" / "bin" / "python", "-E", "-c", script]
    label, shares, _ = json.loads(subprocess.run(bare, cwd=tmp_path, capture_output=True).stdout)
    assert label == labels[1]
    np.testing.assert_allclose(shares, model.predict_proba(data[1])[0], atol=1e-6)


def test_what_cannot_be_exported_is_refused(tmp_path):
    forest = fs.RandomForestClassifier(1).fit([[0]], [0])
    (tmp_path / "model.py").write_text("the user's own")
    for model, options, message in [
        (forest, {}, "not from an earlier export"),
        (forest, {"name": "../x"}, "C identifier"),
        (forest, {"target": "z80"}, "target must be"),
        (fs.Mean3DJClassifier(), {}, "not fitted"),
        (fs.KMeans(), {}, "not KMeans"),
    ]:
        with pytest.raises(ValueError, match=message):
            fs.export(model, tmp_path, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the user's own"]
