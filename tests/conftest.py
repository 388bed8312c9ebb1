import functools
import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fastskel as fs
from fastskel.cli import main

# No deadline: an example's first run may compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_path():
    """Finds a public data set by name, and skips the test without it."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"

    def find(name):
        path = Path(os.environ.get("FASTSKEL_DATA", default), name)
        if not path.exists():
            pytest.skip(f"needs {name} in the folder that FASTSKEL_DATA names")
        return path

    return find


@pytest.fixture(scope="session")
def real_data(data_path):
    """Loads a public data set, once."""

    @functools.cache
    def load(name, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fs.DataWarning)
            return fs.load(data_path(name), **options)

    return load


@pytest.fixture(scope="session")
def actions():
    return fs.make_actions(80, 4, n_frames=(12, 30))


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns (status, output, errors)."""

    def run(*argv):
        with warnings.catch_warnings():
            warnings.simplefilter("always", fs.DataWarning)
            return main([str(each) for each in argv]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def python():
    """Runs a script in a new interpreter that sees this checkout, and returns its output."""

    def run(script, *argv, **variables):
        env = os.environ | {"PYTHONPATH": str(Path(fs.__file__).parents[1])}
        done = subprocess.run(
            [sys.executable, "-P", "-c", textwrap.dedent(script), *map(str, argv)],
            env=env | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
