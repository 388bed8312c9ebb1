"""The kernel cache, tried on a copy of the package so that its source can be edited."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastskel as fs

CALLEE = "from ._core.jit import piece\n@piece\ndef callee():\n    return {}\n"
CALLER = "from ._core.jit import kernel\nfrom .callee import callee\n@kernel\ndef caller(x):\n    return x + callee()\n"  # fmt: skip # noqa: E501
SCRIPT = "from fastskel.caller import caller; print(caller(1), len(caller.stats.cache_misses))"


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "site" / "fastskel"
    shutil.copytree(Path(fs.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "callee.py").write_text(CALLEE.format(10))
    (copy / "caller.py").write_text(CALLER)
    return copy


@pytest.fixture
def run(python, package, tmp_path):
    """Gives the kernel's result, and how many compilations it took."""
    places = {"PYTHONPATH": package.parent, "XDG_CACHE_HOME": tmp_path / "user"}
    places |= {"FASTSKEL_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": 1}
    return lambda **variables: tuple(map(int, python(SCRIPT, **places | variables).split()))


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_edit_to_a_callee_in_another_file_is_noticed(run, package):
    assert [run(), run()] == [(11, 1), (11, 0)]
    (package / "callee.py").write_text(CALLEE.format(20))
    assert run() == (21, 1)
    assert len(entries(package / "__pycache__")) == 1


def test_another_cpu_has_its_own_entry(run):
    assert [run(), run(NUMBA_CPU_NAME="generic"), run()] == [(11, 1), (11, 1), (11, 0)]


def test_a_damaged_entry_is_compiled_again(run, package):
    run()
    (entry,) = entries(package / "__pycache__")
    entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    assert [run(), run()] == [(11, 1), (11, 0)]


def test_an_install_that_cannot_be_written(run, package, tmp_path):
    (package / "__pycache__").touch()  # unlike permissions, this stops root too
    assert run(XDG_CACHE_HOME="", HOME=package / "__pycache__") == (11, 1)
    assert [run(), run()] == [(11, 1), (11, 0)]
    assert len(entries(tmp_path / "user")) == 1


def test_processes_may_start_together_on_an_empty_cache(run):
    with ThreadPoolExecutor(4) as starter:
        assert {result for result, _ in starter.map(lambda _: run(), range(4))} == {11}
    assert run() == (11, 0)
