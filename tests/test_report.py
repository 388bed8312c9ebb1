import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import fastskel as fs
from fastskel import report as plots
from fastskel.evaluation.relevance import joint_relevance

AWKWARD = np.array(["<script>alert(1)</script>", r"$\frac$ & 招手"])


@pytest.fixture(scope="module")
def report():
    """Only joint 2 tells the classes apart, and a few labels are wrong."""
    clips, codes = np.random.default_rng(0).normal(0, 0.1, (60, 12, 5, 3)), np.arange(60) % 2
    clips[:, :, 2] += codes[:, None, None]
    codes[[3, 40]] ^= 1
    data = fs.Dataset(
        clips, AWKWARD[codes], np.arange(60) // 15, names=[f"<i>{i}" for i in range(60)]
    )
    return fs.evaluate(fs.Mean3DJClassifier(n_estimators=30), data, "leave-one-subject-out")


def test_the_page_stands_alone_and_labels_stay_text(report, tmp_path):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    plots.save_page(report, tmp_path / "page.html")
    parser.feed((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert not {"script", "i", "link"} & {name for name, _ in tags}
    assert set(AWKWARD) <= set(texts)
    assert sum(name == "figure" for name, _ in tags) == 2
    sources = [dict(attributes)["src"] for name, attributes in tags if name == "img"]
    assert len(sources) == 6
    confusion = ElementTree.fromstring(base64.b64decode(sources[0].split("base64,")[1]))
    assert set(AWKWARD) <= set(confusion.itertext())


def test_the_telling_joint_is_the_relevant_one(report):
    joints, by_class = joint_relevance(report)
    assert [joints[each.argmax()] for each in by_class.values()] == ["joint 2", "joint 2"]


def test_plots_draw_on_the_given_axis(report):
    left, right = Figure().subplots(1, 2)
    assert plots.plot_confusion(report, left) is left
    assert [int(text.get_text()) for text in left.texts] == report.confusion[
        report.confusion > 0
    ].tolist()
    plots.plot_per_subject(report, right)
    assert [bar.get_width() for bar in right.patches] == list(report.per_subject.values())


def test_timeline_bars_are_the_spans():
    ax = plots.plot_timeline([fs.Segment("a", 12, 18, 0.9)], [("a", 10, 20), ("b", 30, 35)], 50)
    bars = [bar.get_extents() for some in ax.collections for bar in some.get_paths()]
    assert [(bar.x0, bar.x1) for bar in bars] == [(10, 20), (30, 35), (12, 18)]
    assert [bar.intervaly.mean() for bar in bars] == pytest.approx([0, 1, 0])


@pytest.mark.parametrize(
    "turn",
    [np.eye(3), np.diag([1, -1, -1]), np.eye(3)[:, [0, 2, 1]], np.diag([1, -1, 0])[:, :2]],
    ids=["y up", "y down", "z up", "image"],
)
def test_poses_stand_upright(turn, actions):
    ax = plots.plot_poses(actions.clips[0] @ turn, actions.skeleton, n_poses=1)
    heights = ax.collections[1].get_offsets()[:, 1]
    assert (
        heights[actions.skeleton.index("head")] - heights[actions.skeleton.index("left_foot")] > 1
    )


def test_show_writes_a_gif_or_a_strip(command, actions, tmp_path):
    clip = actions.clips[0].copy()
    clip[3] = clip[5, 7] = np.nan
    np.save(tmp_path / "clip.npy", clip)
    fs.Mean3DJClassifier(n_estimators=9).fit(actions).save(tmp_path / "model.fsk")
    for name, n_images in (("a.gif", len(clip)), ("a.png", 1)):
        options = "-o", tmp_path / name, "--model", tmp_path / "model.fsk"
        status, output, _ = command("show", tmp_path / "clip.npy", *options)
        assert (status, f"predicted: {actions.labels[0]}" in output) == (0, True)
        with Image.open(tmp_path / name) as image:
            assert image.n_frames == n_images
    assert command("show", tmp_path / "clip.npy", "-o", tmp_path / "a.doc")[0] == 2


def test_without_matplotlib_the_message_says_what_to_install(python):
    script = """
        import sys
        sys.modules["matplotlib"], sys.stderr = None, sys.stdout
        from fastskel.cli import main
        print(main(["show", "clip.npy", "-o", "clip.gif"]))
    """
    assert re.fullmatch(r"fastskel: .*pip install matplotlib.*\n2", python(script))
