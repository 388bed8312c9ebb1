"""Each page's Python blocks run in order, in an empty folder.

A comment on the line before a block says what it needs: `<!-- needs: NAME -->` for a public data
set, which then appears under that name, or `<!-- imports: MODULE -->` for an optional library.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (needs|imports): (\S+) -->\n)?```python\n(.*?)```", re.DOTALL)


def marked(page):
    needs_peers = "<!-- imports:" in page.read_text(encoding="utf-8")
    return pytest.param(page, id=page.name, marks=[pytest.mark.peers] * needs_peers)


@pytest.mark.filterwarnings("ignore::fastskel.DataWarning")
@pytest.mark.parametrize("page", [marked(p) for p in PAGES if BLOCK.search(p.read_text("utf-8"))])
def test_examples_run(page, data_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "example"}
    for kind, name, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == "imports":
            pytest.importorskip(name)
        elif kind == "needs" and not Path(name).exists():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).symlink_to(data_path(name))
        exec(compile(code, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
