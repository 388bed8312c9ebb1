import contextlib
import io
import json
import os
import warnings
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import FIXTURES, KINDS, answers, fitted

import fastskel as fs


@pytest.fixture(scope="module", params=KINDS)
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.fsk"
    model = fitted(request.param)
    model.save(path)
    return model, path


def entries_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, entries):
    """A file with right checksums, so that only the checks of its content can refuse it."""
    with zipfile.ZipFile(path.with_name("changed.fsk"), "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path.with_name("changed.fsk")


def answers_or_is_refused(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        with contextlib.suppress(ValueError):
            answers(fs.load_model(path))


def test_a_saved_model_answers_the_same_and_saves_the_same(saved):
    model, path = saved
    copy = fs.load_model(path)
    np.testing.assert_array_equal(answers(copy), answers(model))
    copy.save(path.with_name("again.fsk"))
    assert path.with_name("again.fsk").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("folder", "kind"), [*(("", kind) for kind in KINDS), ("format-2", "ActionRecognizer")]
)
def test_released_models_open_with_the_same_answers(folder, kind):
    expected = json.loads((FIXTURES / folder / "answers.json").read_text())[kind]
    model = fs.load_model(FIXTURES / folder / f"{kind}.fsk")
    np.testing.assert_allclose(answers(model), expected, 1e-3, 1e-3)


@given(st.data())
def test_a_cut_or_changed_file_is_refused_or_whole(saved, data):
    model, path = saved
    content = bytearray(path.read_bytes())
    # Counted from either end, where the zip's own records are.
    place = data.draw(st.integers(-len(content), len(content) - 1))
    if data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= data.draw(st.integers(1, 255))
    path.with_name("cut.fsk").write_bytes(content)
    try:
        copy = fs.load_model(path.with_name("cut.fsk"))
    except ValueError as error:
        assert "cut.fsk" in str(error)
    else:
        np.testing.assert_array_equal(answers(copy), answers(model))


def changed_arrays(array):
    yield from (array[:0], array[:-1], array[..., :-1], array[None], array.repeat(2, axis=0))
    yield array.astype(np.int16) if array.dtype.kind in "bif" else np.arange(array.size)
    if array.dtype.kind in "if":
        extremes = [np.nan, np.inf, 3e38] if array.dtype.kind == "f" else [2**31 - 1, -(2**31)]
        for value in (0, -1, array.max(initial=0) + 1, *extremes):
            yield np.full_like(array, value)


def test_no_array_can_upset_a_kernel(saved):
    entries = entries_of(saved[1])
    for name in sorted(entries.keys() - {"header.json"}):
        for array in changed_arrays(np.load(io.BytesIO(entries[name]))):
            np.save(content := io.BytesIO(), array)
            answers_or_is_refused(rewritten(saved[1], entries | {name: content.getvalue()}))


def changed_values(value):
    """Copies of a JSON value, each with one leaf changed. Of a long list, only the ends."""
    if isinstance(value, dict):
        yield from ({key: new} for key, old in value.items() for new in changed_values(old))
    elif isinstance(value, list):
        is_pairs = all(isinstance(each, list) for each in value)
        for i in range(len(value)) if is_pairs else {0, len(value) - 1}:
            yield from ([*value[:i], new, *value[i + 1 :]] for new in changed_values(value[i]))
    elif isinstance(value, str):
        yield None
    else:
        yield from (0, -1, 1 + (value or 0), 2**31 - 1, 10**30, float("nan"), None, "text", [])


def test_no_number_in_the_header_can_upset_a_kernel(saved):
    entries = entries_of(saved[1])
    header = json.loads(entries["header.json"])
    for content in changed_values(header["content"]):
        changed = {"header.json": json.dumps(header | {"content": content})}
        answers_or_is_refused(rewritten(saved[1], entries | changed))


def npy_header(**fields):
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), {"fortran_order": False} | fields)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("0.npy", npy_header(descr="<f8", shape=(10**14,)), "damaged"),
        ("0.npy", npy_header(descr="|O", shape=(1,)), "pickle"),
        ("header.json", '{"version": 3}', "newer fastskel"),
        ("header.json", "[" * 100_000, "damaged"),
    ],
    ids=["huge", "pickle", "newer", "deep"],
)
def test_what_a_file_declares_is_not_trusted(name, content, message, tmp_path):
    fitted("RandomForestClassifier").save(path := tmp_path / "model.fsk")
    with pytest.raises(ValueError, match=message):
        fs.load_model(rewritten(path, entries_of(path) | {name: content}))


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model.fsk").write_text("the old model")
    model = fitted("RandomForestClassifier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.fsk"):
        model.save(path)
    with pytest.raises(fs.NotFittedError):
        fs.RandomForestClassifier().save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["the old model"]
