"""Tables, as people and spreadsheets save them."""

import re

import numpy as np
import pytest
from reading import assert_clips, body, column_names, flat, load, rated, saved, text_of, without

import fastskel as fs

CLIP, NAMES = body(), column_names()
WIDE = [["frame", "label", *NAMES], *([i, "wave", *row] for i, row in enumerate(flat(CLIP)))]
LONG = [["frame", "joint", *"xyz"]] + [
    [frame, joint, *CLIP[frame, joint]] for frame, joint in np.ndindex(CLIP.shape[:2])
]
LAYOUTS = {
    "wide": WIDE,
    "long": LONG,
    "long, no header": LONG[1:],
    "no header": flat(CLIP),
    "repeated axes": [[*"xyz"] * 20, *flat(CLIP)],
    "pandas, two header rows": [
        ["", *np.repeat(fs.Skeleton.named("kinect20").joints, 3)],
        ["", *"xyz" * 20],
        ["frame", *[""] * 60],
        *([i, *row] for i, row in enumerate(flat(CLIP))),
    ],
    "pandas": [["", *range(60)], *([i, *row] for i, row in enumerate(flat(CLIP)))],
    "pandas, pivoted": [
        ["", *np.repeat([*"xyz"], 20)],
        ["joint", *[*range(20)] * 3],
        ["frame", *[""] * 60],
        *([i, *row] for i, row in enumerate(flat(CLIP.transpose(0, 2, 1)))),
    ],
    "frame and time": [[i + 7, i / 30, *row] for i, row in enumerate(flat(CLIP))],
    "epoch milliseconds": [[17 * 10**11 + 33 * i, *row] for i, row in enumerate(flat(CLIP))],
    "frame, no joint": [[row[0], *row[2:]] for row in LONG[1:]],
    "a joint a row": CLIP.reshape(-1, 3).tolist(),
}
SAVED_AS = {
    "plain": text_of,
    "tabs": lambda rows: text_of(rows, "\t"),
    "decimal commas": lambda rows: text_of(rows, ";").replace(".", ","),
    "quoted decimal commas": lambda rows: SAVED_AS["quoted"](rows).replace(".", ","),
    "spaces after commas": lambda rows: text_of(rows, ", "),
    "Windows": lambda rows: "\ufeff" + text_of(rows).replace("\n", "\r\n"),
    "old Mac": lambda rows: text_of(rows).replace("\n", "\r"),
    "quoted": lambda rows: text_of([[f'"{cell}"' for cell in row] for row in rows]),
    "title": lambda rows: "Trial 3" + "," * (len(rows[1]) - 1) + "\n\nfps,30\n" + text_of(rows),
    "empty rows": lambda rows: text_of([*rows[:3], [], [" "], *rows[3:], [""] * 5, []]),
    "trailing separator": lambda rows: text_of([[*row, ""] for row in rows]),
    "capitals": lambda rows: text_of(rows).upper(),
}


@pytest.mark.parametrize("style", SAVED_AS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_style(layout, style, tmp_path):
    data = load(saved(tmp_path / "take.CSV", SAVED_AS[style](LAYOUTS[layout])))
    assert_clips(data, CLIP)
    assert data.skeleton.name == "kinect20"


@pytest.mark.parametrize(
    "pattern", ["{axis}_{joint}", "{joint}.{axis}", "{joint} {axis} (m)", "{joint}_pos_{axis}"]
)
def test_joints_are_found_by_name_in_any_order(pattern, tmp_path):
    rows = [column_names(pattern=pattern), *flat(CLIP)]
    assert_clips(load(saved(tmp_path / "a.csv", [row[::-1] for row in rows])), CLIP)


def test_makers_spellings_get_standard_names_and_bones(tmp_path):
    names = column_names(["WristLeft", "LShoulder", "left elbow"], "XY", "{joint}{axis}")
    data = load(saved(tmp_path / "a.csv", [names, [5, 6, 1, 2, 3, 4]]))
    assert data.skeleton == fs.Skeleton(["left_shoulder", "left_elbow", "left_wrist"], [-1, 0, 1])
    assert_clips(data, [[[1, 2], [3, 4], [5, 6]]])


def test_numbered_columns_may_be_grouped_by_axis(tmp_path):
    names = [f"{axis}{joint}" for axis in "xyz" for joint in range(1, 21)]
    assert_clips(load(saved(tmp_path / "a.csv", [names, *flat(CLIP.transpose(0, 2, 1))])), CLIP)


@pytest.mark.parametrize("marker", ["", "NaN", "n/a", "NA", "None"])
def test_a_missing_cell_is_a_missing_joint(marker, tmp_path):
    rows = [list(row) for row in WIDE]
    rows[3][2 + 4] = marker
    assert_clips(load(saved(tmp_path / "a.csv", rows)), without(CLIP, 2, 1))


@pytest.mark.parametrize(
    "row", [None, [2, "wave"], [2, "wave", *[""] * 60], [2, "wave", *[0] * 60]]
)
def test_a_frame_with_nobody_in_it_stays(row, tmp_path):
    rows = WIDE[:3] + ([row] if row else []) + WIDE[4:]
    assert_clips(load(saved(tmp_path / "a.csv", rows)), without(CLIP, 2))


def test_a_joint_kept_at_the_origin_is_not_missing(tmp_path):
    centred = (CLIP - CLIP[:, :1]).round(4)
    assert_clips(load(saved(tmp_path / "a.csv", flat(centred))), centred)
    unseen = without(CLIP, slice(None), 3)
    assert_clips(load(saved(tmp_path / "a.csv", flat(np.nan_to_num(unseen)))), unseen)


def test_low_visibility_is_missing(tmp_path):
    clip = body("mediapipe33")
    values = rated(clip)
    values[1, 15, 3] = 0.4
    path = saved(tmp_path / "a.txt", flat(values))
    with pytest.warns(fs.DataWarning, match="1 of 198 joint readings"):
        assert_clips(fs.load(path), without(clip, 1, 15))
    assert_clips(load(path, min_visibility=0.3), clip)


def test_an_ambiguous_width_needs_an_option(tmp_path):
    values = np.random.default_rng(0).random((6, 132)).round(4)
    path = saved(tmp_path / "a.csv", values.tolist())
    with pytest.raises(ValueError, match=r"44 x 3 or 33 x 4.*skeleton.*coords"):
        load(path)
    for options in ({"coords": "xyz"}, {"skeleton": 44}):
        assert_clips(load(path, **options), values.reshape(6, 44, 3))
    assert "do not look like" in load(path, skeleton="mediapipe33").notes[0]


def test_runs_of_labels_are_clips_or_segments(tmp_path):
    labels = ["up", "Up ", "", "none", "none", "up"]
    rows = with_column("Class", labels)
    data = load(path := saved(tmp_path / "a.csv", rows))
    assert_clips(data, CLIP[:2], CLIP[3:5], CLIP[5:])
    assert (data.format, data.labels.tolist()) == ("labelled-rows", ["up", "none", "up"])
    whole = load(path, cut=False)
    assert_clips(whole, CLIP)
    assert whole.segments == [[("up", 0, 2), ("none", 3, 5), ("up", 5, 6)]]


def test_a_label_column_without_a_header(tmp_path):
    rows = [[*row, "ab"[i // 3]] for i, row in enumerate(flat(CLIP))]
    assert load(saved(tmp_path / "a.csv", rows)).labels.tolist() == ["a", "b"]
    rows = [[*row, i // 3] for i, row in enumerate(flat(CLIP))]
    assert load(saved(tmp_path / "a.csv", rows), label_column=61).labels.tolist() == [0, 1]
    with pytest.raises(ValueError, match="label_column"):
        load(saved(tmp_path / "a.csv", [row[-1:] + row[:-1] for row in rows]))


@pytest.mark.parametrize(
    ("column", "cells", "parts"),
    [
        ("frame", [0, 1, 2, 0, 1, 2], [[0, 1, 2], [3, 4, 5]]),
        ("frame", [0, 1, 2, 500, 501, 502], [[0, 1, 2], [3, 4, 5]]),
        ("frame", [0, 10, 2, 4, 6, 8], [[0, 2, 3, 4, 5, 1]]),
        ("time", [0.1, 0.2, 0.3, 0.05, 0.15, 0.25], [[0, 1, 2], [3, 4, 5]]),
        ("timestamp", [f"2024-05-01 10:{m:02}:0{s}" for m in (0, 9) for s in range(3)], None),
        ("time", [0.6, 0.5, 0.4, 0.3, 0.2, 0.1], [[5, 4, 3, 2, 1, 0]]),
        ("time", [f"00:00:0{s}.5" for s in (0, 1, 2) * 2], None),
        ("id", [4, 4, 4, 9, 9, 9], None),
        ("id", range(6), [range(6)]),
        ("filename", [f"{i}.jpg" for i in (10, 11, 6, 7, 8, 9)], [[2, 3, 4, 5, 0, 1]]),
        ("video_id", list("aaabbb"), None),
        ("subject", [7, 7, 7, 3, 3, 3], None),
        ("sample", range(6), [range(6)]),
        ("filename", [f"{i}.jpg" for i in range(6)], [range(6)]),
    ],
)
def test_columns_that_divide_and_order_frames(column, cells, parts, tmp_path):
    rows = with_column(column, cells)
    parts = parts or [[0, 1, 2], [3, 4, 5]]
    assert_clips(load(saved(tmp_path / "a.csv", rows)), *(CLIP[list(part)] for part in parts))


@pytest.mark.parametrize("column", ["frame", "time"])
def test_rows_that_share_a_time_are_two_people_only_if_apart(column, tmp_path):
    still = CLIP[:1].repeat(6, 0)
    rows = [[column, *NAMES], *([i // 2, *row] for i, row in enumerate(flat(still)))]
    assert_clips(load(saved(tmp_path / "a.csv", rows)), still)
    rows[2::2] = [[i, *(still[0] / 2 + 5).ravel()] for i in range(3)]
    assert_clips(load(saved(tmp_path / "a.csv", rows)), still[:3])


def test_appended_files_and_totals_are_not_frames(tmp_path):
    twice = load(saved(tmp_path / "a.csv", LAYOUTS["pandas"] * 2))
    assert_clips(twice, np.concatenate([CLIP, CLIP]))
    total = ["Total", "", *CLIP.sum(0).ravel()]
    assert_clips(load(saved(tmp_path / "a.csv", [*WIDE, total])), CLIP)


def test_long_tables_may_lack_rows_but_not_repeat_them(tmp_path):
    assert_clips(load(saved(tmp_path / "a.csv", LONG[:24] + LONG[25:])), without(CLIP, 1, 3))
    with pytest.raises(ValueError, match="data row 121: joint 0 comes twice"):
        load(saved(tmp_path / "a.csv", LONG + LONG[1:]))


def test_a_large_narrow_table_with_an_empty_cell(tmp_path):
    clip = body(n_frames=300)
    rows = [[t, f"j{j}", *clip[t, j]] for t, j in np.ndindex(clip.shape[:2])]
    assert_clips(load(saved(tmp_path / "a.csv", [LONG[0], *rows])), clip)
    rows[-1][-1] = ""
    assert_clips(load(saved(tmp_path / "a.csv", [LONG[0], *rows])), without(clip, -1, -1))


def test_deeplabcut_with_two_animals(tmp_path):
    rows = [
        ["scorer", *["net"] * 12],
        ["individuals", *["small"] * 6, *["large"] * 6],
        ["bodyparts", *(["Snout"] * 3 + ["Paw R"] * 3) * 2],
        ["coords", *["x", "y", "likelihood"] * 4],
        *([i, 1, 1, 1, 2, 2, 1, 50, 50, 1, 90 + i, 90, 1 - 0.3 * i] for i in range(3)),
    ]
    data = load(path := saved(tmp_path / "a.csv", rows))
    assert (data.format, data.skeleton.joints) == ("deeplabcut", ("Snout", "Paw R"))
    assert_clips(data, [[[50, 50], [90, 90]], [[50, 50], [91, 90]], [[50, 50], [np.nan] * 2]])
    assert_clips(load(path, person=1), [[[1, 1], [2, 2]]] * 3)
    arena = [["net"] * 3, ["single"] * 3, ["corner"] * 3, rows[3][1:4], *[[9, 9, 1]] * 3]
    rows = [row + more for row, more in zip(rows, arena, strict=True)]
    assert_clips(load(saved(path, rows)), *data.clips)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-200], "line 7: expected 62 values"),
        (lambda text: text.replace(str(CLIP[2, 0, 1]), "#DIV/0!", 1), "'#DIV/0!' in column 4"),
        (lambda text: text.replace(str(CLIP[2, 0, 1]), "inf", 1), "line 4: 'inf'"),
        (lambda text: text.replace("head_z", "remark"), "line 1: head has no z"),
        (lambda text: text.encode("utf-16"), "save it as UTF-8"),
        (lambda text: text + "```", "line 8"),
        (lambda text: text.partition("\n")[0], "no rows"),
        (lambda text: "", "empty"),
    ],
)
def test_faults_are_named(damage, message, tmp_path):
    with pytest.raises(ValueError, match=rf"take\.csv.*{re.escape(message)}"):
        load(saved(tmp_path / "take.csv", damage(text_of(WIDE))))


def test_a_visibility_rounded_to_zero_is_low(tmp_path):
    clip = body("mediapipe33")
    values = rated(clip)
    values[:, 27, 3] = 0
    assert_clips(load(saved(tmp_path / "a.csv", flat(values))), without(clip, slice(None), 27))


def test_a_third_value_that_piles_up_at_one_is_a_visibility(tmp_path):
    clip = body("mediapipe33", n_dims=2)
    values = rated(clip, 0.99)
    values[1, 15, 2] = 0.4
    assert_clips(load(saved(tmp_path / "a.csv", flat(values))), without(clip, 1, 15))


def test_quoted_thousands_are_not_decimals(tmp_path):
    with pytest.raises(ValueError, match="'1,234' in column 1"):
        load(saved(tmp_path / "a.csv", 'a_x,a_y,b_x,b_y\n"1,234",567,"2,001",12\n'))


def with_column(name, cells):
    return [[name, *NAMES], *([a, *b] for a, b in zip(cells, flat(CLIP), strict=True))]


def test_a_subject_who_comes_back_makes_another_clip(tmp_path):
    data = load(saved(tmp_path / "a.csv", with_column("subject", [1, 1, 2, 2, 1, 1])))
    assert_clips(data, CLIP[:2], CLIP[4:], CLIP[2:4])


def test_no_clip_has_both_training_and_test_rows(tmp_path):
    data = load(saved(tmp_path / "a.csv", with_column("split", ["train"] * 4 + ["test"] * 2)))
    assert_clips(data, CLIP[:4], CLIP[4:])
    assert data.splits.tolist() == [[False, True]]
    folds = load(saved(tmp_path / "a.csv", with_column("split", [1, 1, 1, 2, 2, 2])))
    assert folds.splits is None and "not train or test" in folds.notes[0]


def test_a_header_of_numbers_that_is_cut_off_is_no_frame(tmp_path):
    with pytest.raises(ValueError, match="no rows"):
        load(saved(tmp_path / "a.csv", text_of([["", *range(64)]])[:-2]))


@pytest.mark.parametrize("n_empty", [30, 60])
def test_sparse_first_frames_are_no_title(n_empty, tmp_path):
    rows = [[*row, "wave"] for row in flat(CLIP)]
    rows[0][-1 - n_empty : -1] = [""] * n_empty
    rows[1][5:-1] = [""] * 55
    wanted = without(without(CLIP, 0, slice(20 - n_empty // 3, None)), 1, slice(1, None))
    assert_clips(load(saved(tmp_path / "a.csv", rows)), wanted)


def test_minus_one_throughout_is_missing(tmp_path):
    pixels = without(without(body("coco17", n_dims=2) * 100 + 300, 2), slice(None), 4)
    for values in (pixels, rated(pixels, 0.9 + 0 * pixels[..., 0])):
        path = saved(tmp_path / "a.csv", flat(np.nan_to_num(values, nan=-1)))
        assert_clips(load(path), pixels)


def test_decimal_commas_after_a_first_row_of_zeros_and_beside_a_label(tmp_path):
    rows = [WIDE[0], [0, "a.1", *[0] * 60], *([row[0], "a.1", *row[2:]] for row in WIDE[2:])]
    data = load(saved(tmp_path / "a.csv", SAVED_AS["decimal commas"](rows)))
    assert_clips(data, without(CLIP, 0))
    assert data.labels.tolist() == ["a,1"]


@pytest.mark.parametrize(("separator", "mark"), [(";", "."), ("\t", ",")])
def test_thousands_among_whole_numbers_are_not_decimals(separator, mark, tmp_path):
    rows = [["a_x", "a_y", "b_x", "b_y"], [987, 567, f"1{mark}012", 12]]
    with pytest.raises(ValueError, match="thousands"):
        load(saved(tmp_path / "a.csv", text_of(rows, separator)))


def test_cells_that_hold_several_numbers_are_named(tmp_path):
    rows = [["a", "b"], *([f'"({i}.5, 2.5)"'] * 2 for i in range(9))]
    with pytest.raises(ValueError, match="a number a cell"):
        load(saved(tmp_path / "a.csv", rows))


def test_every_column_of_clips_divides_but_a_counter_does_not(tmp_path):
    rows = [["video", *row] for row in with_column("trial", [1, 1, 1, 2, 2, 2])]
    assert_clips(load(saved(tmp_path / "a.csv", rows)), CLIP[:3], CLIP[3:])
    rows = with_column("sample", [0, 1, 2] * 2)
    rows = [[video, *row] for video, row in zip(["video", *"aaabbb"], rows, strict=True)]
    assert_clips(load(saved(tmp_path / "a.csv", rows)), CLIP[:3], CLIP[3:])


@pytest.mark.parametrize(
    ("column", "names"),
    [("track", NAMES), ("id", NAMES), ("track", range(60)), ("frame", range(60))],
)
def test_two_people_in_alternate_rows(column, names, tmp_path):
    cells = np.arange(12) // 2 if column == "frame" else np.arange(12) % 2
    poses = flat(np.stack([CLIP, CLIP / 2 + 5], 1).reshape(12, -1))
    rows = [[column, *names], *([a, *b] for a, b in zip(cells, poses, strict=True))]
    assert_clips(load(saved(tmp_path / "a.csv", rows), person="all"), CLIP, CLIP / 2 + 5)


@pytest.mark.parametrize("joint", [int, fs.Skeleton.named("kinect20").joints.__getitem__])
def test_a_long_row_without_a_joint_is_an_empty_frame(joint, tmp_path):
    rows = [LONG[0], *([frame, joint(at), *xyz] for frame, at, *xyz in LONG[1:])]
    rows[41:61] = [[2, "", "", "", ""]]
    assert_clips(load(saved(tmp_path / "a.csv", rows)), without(CLIP, 2))


@pytest.mark.parametrize("box", [["x", "y", "w", "h"], ["x1", "y1", "x2", "y2"]])
def test_a_box_is_no_joint(box, tmp_path):
    rows = [[*box, *column_names("coco17", "xy")], [1, 2, 3, 4, *range(1, 35)]]
    data = load(saved(tmp_path / "a.csv", rows))
    assert data.skeleton.name == "coco17" and ", ".join(box) in data.notes[0]


def test_a_trackers_new_id_does_not_end_a_recording(tmp_path):
    rows = [["frame", "id", *NAMES], *([i, i // 3, *row] for i, row in enumerate(flat(CLIP)))]
    assert_clips(load(saved(tmp_path / "a.csv", rows)), CLIP)


def test_ids_of_shuffled_stills_are_not_people(tmp_path):
    rows = [[i % 2, "ab"[i % 2], *row] for i, row in enumerate(flat(CLIP))]
    data = load(saved(tmp_path / "a.csv", [["id", "label", *NAMES], *rows]))
    assert data.labels.tolist() == [*"ababab"]


def test_numbered_joints_beside_a_named_one_are_no_box(tmp_path):
    names = [f"{axis}{joint}" for joint in [*range(1, 20), "_centre"] for axis in "xyz"]
    assert_clips(load(saved(tmp_path / "a.csv", [names, *flat(CLIP)])), CLIP)
