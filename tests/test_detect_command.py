import csv
import io
import json

import numpy as np
import pytest

import fastskel as fs
from fastskel.cli import main


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("detect"), fs.make_actions(40, 2, noise=0.003)
    model = fs.ActionDetector().fit(data.replace(labels=["=1+1", "b"] * 20))
    model.save(folder / "model.fsk")
    frames = np.concatenate(data.clips[:2])
    np.save(folder / "take.npy", frames)
    return model, frames, ["detect", str(folder / "model.fsk")], str(folder / "take.npy")


def test_table_json_csv_and_timeline(scene, capsys, tmp_path):
    model, frames, command, take = scene
    assert main([*command, take, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [tuple(row.values())[1:] for row in rows] == model.detect(frames)
    assert main([*command, take, "--csv"]) == 0
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert [row["label"] for row in rows] == ["'=1+1", "b"]
    pytest.importorskip("matplotlib")
    assert main([*command, take, "--timeline", str(tmp_path / "spans.png")]) == 0
    assert "Start" in capsys.readouterr().out and (tmp_path / "spans.png").stat().st_size > 1000


@pytest.mark.parametrize(
    "encode",
    [
        lambda pose: pose.tolist(),
        lambda pose: pose.ravel().tolist(),
        lambda pose: {"keypoints": [dict(zip("xyz", p, strict=True)) for p in pose.tolist()]},
    ],
)
def test_standard_input(scene, capsys, monkeypatch, encode):
    model, frames, command, _ = scene
    lines = [json.dumps(encode(pose)).encode() for pose in frames]
    bad = [b"{oops", b"[[1, 2, 3]]", b"\xff", b"[" * 2**21, b'"text"', b"[1, 2]"]
    bad.append(json.dumps([1] * 20).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\n".join([*bad, *lines]))))
    assert main([*command, "-"]) == 0
    out, err = capsys.readouterr()
    assert err.count("counts as a missing frame") == len(bad) and "line 5 " in err
    assert "not valid JSON" in err and "2 numbers are not 20 joints" in err
    events, stream = list(map(json.loads, out.splitlines())), model.stream()
    expected = [s for pose in [None] * len(bad) + [*frames] for s in stream.push(pose)]
    ends = [tuple(each.values())[2:] for each in events if each["event"] == "end"]
    assert ends == expected + stream.flush() and len(ends) == 2
    assert 2 * sum(each["event"] == "start" for each in events) == len(events)
    assert events[0]["event"] == "start" and events[0]["frame"] < ends[0][2]
