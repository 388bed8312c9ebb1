"""A damaged file gives sound clips or a ValueError that names it: never a crash or a warning."""

import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import BVH, body, column_names, flat, load, ntu_text, rated, saved, text_of

import fastskel as fs
from fastskel.formats.writing import write_csv, write_npz

CLIP, FEW = body(n_frames=3), ["nose", "left_hip", "tail"]
SMALL = fs.make_actions(2, n_frames=2, skeleton=fs.Skeleton(FEW, [-1, 0, 1]))
PIXELS = flat(rated(body("coco17", 3, 2) * 100).round())


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


SAMPLES = {
    "wide.csv": text_of(
        [["frame", "person", "label", *column_names(FEW, "xyv")]]
        + [[i // 2, i % 2, "ab"[i // 3], *range(i, i + 9)] for i in range(6)]
    ),
    "bare.txt": text_of([[i, *row] for i, row in enumerate(flat(CLIP))], " "),
    "rows.txt": text_of([[t, j, *CLIP[t, j]] for t, j in np.ndindex(2, 20)], ";"),
    "dlc.csv": "bodyparts,a,a,a,b,b,b\ncoords" + ",x,y,likelihood" * 2 + "\n0,1,2,1,3,4,1" * 3,
    "tidy.csv": written(lambda file: write_csv(SMALL, file)),
    "spans.csv": "file,label,subject,start,stop\nwhole.csv,a,1,0,2\nwhole.csv,b,1,2,3\n",
    "native.npz": written(lambda file: write_npz(SMALL, file)),
    "clip.npy": written(lambda file: np.save(file, CLIP[:, :3])),
    "alpha.json": json.dumps([{"image_id": f"{i // 2}", "keypoints": PIXELS[i]} for i in range(3)]),
    "open.json": json.dumps({"people": [{"pose_keypoints_2d": pose} for pose in PIXELS[:2]]}),
    "marks.jsonl": "\n".join([json.dumps([{"x": 1, "y": 2, "name": name} for name in FEW])] * 2),
    "a.skeleton": ntu_text([{1: body("kinect25")[0]}, {}]),
    "a.bvh": BVH,
    "a01_s01_e01_skeleton.txt": "2 20\n0\n40\n" + "1 2 3 1\n" * 40,
    "a01_s01_e01_realworld.txt": "1 2 3\n" * 15,
    "joints_s01_e01.txt": text_of([[i, *row] for i, row in enumerate(flat(CLIP))], " "),
}
PIECES = [*'\n,; \t"[]{}-.0\0', "", "nan", "1e30", "1e999", "9" * 12, "null", "[]", "{}", "é", "x"]
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.sampled_from([0, 1, 3, 20, 10**6]),
        st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=2),
    ),
    min_size=1,
    max_size=3,
)


def assert_sound_or_refused(path, **options):
    try:
        data = load(path, **options)
    except ValueError as error:
        assert path.parent.name in str(error) or "has no" in str(error)
        return
    for clip in data.clips:
        is_missing = np.isnan(clip)
        assert not is_missing.all() and not np.isinf(clip).any()
        assert np.array_equal(is_missing.any(2), is_missing.all(2))


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=EDITS, cut=st.booleans())
def test_edited_files(name, edits, cut, tmp_path):
    saved(tmp_path / "whole.csv", flat(CLIP))
    content = saved(tmp_path / name, SAMPLES[name]).read_bytes()
    assert len(load(tmp_path / name))
    for share, n_removed, inserted in edits:
        at = int(share * len(content))
        content = content[:at] + inserted + content[at + n_removed :]
    assert_sound_or_refused(saved(tmp_path / name, content), cut=cut)


KEYS = st.sampled_from(
    [
        "people",
        "keypoints",
        "image_id",
        "frames",
        "x",
        "y",
        "z",
        "score",
        "name",
        "left_hand_landmarks",
    ]
)
LEAVES = st.none() | st.integers(-2, 2) | st.floats() | st.sampled_from(["a", "1", ""])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_any_json(tmp_path, content):
    assert_sound_or_refused(saved(tmp_path / "a.json", json.dumps(content)))


SHAPES = st.lists(st.sampled_from([0, 1, 2, 3, 4, 5, 15]), max_size=5)


@given(st.dictionaries(st.sampled_from(["X", "y", "lengths", "is_test", "names"]), SHAPES))
def test_arrays_of_any_shape(tmp_path, shapes):
    np.savez(tmp_path / "a.npz", **{key: np.ones(shape, int) for key, shape in shapes.items()})
    assert_sound_or_refused(tmp_path / "a.npz")
