"""The commands `convert` and `info`."""

import json

import numpy as np
import pytest
from reading import assert_clips, load, without

import fastskel as fs
from fastskel.cli import main
from fastskel.formats.writing import write


def awkward():
    data = fs.make_actions(4, n_frames=(1, 5), skeleton="openni15")
    clips = [without(data.clips[0], 0, 3), *data.clips[1:]]
    clips[1][0, 2] = 0
    labels, names = ["=1+1", 'say "hi", 100%', "Wave", "wave"], ["-a", "é;b", "'=c", "7"]
    return data.replace(clips=clips, labels=labels, names=names, splits=[[1, 0, 0, 1], [0] * 4])


def own_skeleton():
    return fs.make_actions(2, n_frames=1, n_dims=2, skeleton=fs.Skeleton(["b 2", "@a"], [1, -1]))


def one_joint():
    return fs.Dataset(np.ones((2, 3, 1, 3)), skeleton=fs.Skeleton(["head"]))


def no_skeleton():
    return fs.make_actions(2, n_frames=3).replace(skeleton=None)


def uncut():
    segments = [[(3, 1, 4), (3, 4, 6)], [(5, 0, 9)], []]
    return fs.make_actions(3, n_frames=9).replace(labels=None, segments=segments)


@pytest.mark.parametrize("suffix", [".npz", ".csv"])
@pytest.mark.parametrize("make", [awkward, own_skeleton, one_joint, no_skeleton, uncut])
def test_what_is_written_reads_back_equal(make, suffix, tmp_path):
    data = make()
    write(data, path := tmp_path / f"data{suffix}")
    back = load(path, cut=data.segments is None)
    assert_clips(back, *data.clips)
    assert (back.skeleton, back.segments) == (data.skeleton, data.segments)
    for attribute in ("labels", "subjects", "names", "splits"):
        assert np.array_equal(getattr(back, attribute), getattr(data, attribute)), attribute


def test_no_text_in_a_csv_is_a_formula(tmp_path):
    write(awkward(), tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text().split("\n")[1].startswith("'-a,1,test,train,'=1+1,")


def test_convert_keeps_choices_and_info_shows_them(tmp_path, capsys):
    data = fs.make_actions(3, 2, n_frames=5)
    write(data.replace(clips=[*data.clips[:2], data.clips[0]]), source := tmp_path / "in.csv")
    native = str(tmp_path / "out.npz")
    assert main(["convert", str(source), "-o", native, "--joints", "*_hand,head"]) == 0
    assert load(native, joints="1", dims=2).intake.joints == (11,)
    capsys.readouterr()
    assert main(["info", native, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["joints"] == ["left_hand", "right_hand", "head"]
    assert facts["classes"] == {"action 1": 2, "action 2": 1}
    assert facts["duplicates"] == [["clip 0", "clip 2"]]
    assert main(["info", native]) == 0
    assert "clip 0 = clip 2" in capsys.readouterr().out


def test_convert_spares_its_input(tmp_path):
    write(fs.make_actions(2), source := tmp_path / "in.csv")
    for path, output in ((source, source), (tmp_path, tmp_path / "a.npz"), (source, "a.xlsx")):
        assert main(["convert", str(path), "-o", str(output)]) == 2
    assert list(tmp_path.iterdir()) == [source]


def test_info_describes_a_model(actions, tmp_path, capsys):
    fs.Mean3DJClassifier(n_estimators=2).fit(actions.replace(window=9)).save(tmp_path / "m.fsk")
    assert main(["info", str(tmp_path / "m.fsk"), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["skeleton"], facts["window"], len(facts["classes"])) == ("kinect20", 9, 4)


def test_the_first_version_of_the_native_file_stays_readable(tmp_path):
    """Spelled out, so that a change to both writer and reader cannot pass unseen."""
    skeleton = {"name": "arm", "joints": ["elbow", "wrist"], "parents": [-1, 0]}
    source = {"name": "limb", "joints": ["shoulder", "elbow", "wrist"], "parents": [-1, 0, 1]}
    intake = {"source": source, "source_dims": 3, "joints": [1, 2], "n_dims": 2}
    header = {"version": 1, "format": "table", "skeleton": skeleton, "window": 2}
    header["intake"] = intake | {"scale": [640, 480], "min_visibility": 0.5}
    header["segments"] = [[["up", 0, 1]], []]
    frames = np.arange(12, dtype=np.float32).reshape(3, 2, 2)
    arrays = {"frames": frames, "lengths": [2, 1], "names": ["a", "é"], "labels": ["up", "7"]}
    arrays |= {"subjects": [4, 5], "is_test": [[False, True]]}
    np.savez(
        path := tmp_path / "a.npz", fastskel=np.uint8([*json.dumps(header).encode()]), **arrays
    )
    data = load(path, cut=False)
    assert_clips(data, frames[:2], frames[2:])
    write(data, path)
    with np.load(path) as again:
        assert json.loads(again["fastskel"].tobytes()) == header
        assert all(np.array_equal(again[key], values) for key, values in arrays.items())
    np.savez(path, fastskel=np.uint8([*b'{"version": 2}']))
    with pytest.raises(ValueError, match="newer fastskel"):
        load(path)


def test_nothing_is_written_that_is_too_large_to_read(tmp_path, monkeypatch):
    monkeypatch.setattr("fastskel.formats.files.MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="limit for one file"):
        write(fs.make_actions(2), tmp_path / "a.npz")
    assert not list(tmp_path.iterdir())
