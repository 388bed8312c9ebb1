import json
import os
import subprocess
import sys
from pathlib import Path


def test_the_bench_filters_and_reports_without_data(tmp_path):
    env = os.environ | {"FASTSKEL_DATA": str(tmp_path)}
    outputs = ["--json", tmp_path / "rows.json", "--chart", tmp_path / "chart.png"]
    command = [sys.executable, "-m", "bench", "mean3dj, one clip", "mean3dj, Action3D", *outputs]
    subprocess.run(command, cwd=Path(__file__).parents[1], env=env, check=True)
    rows = {row["case"]: row for row in json.loads((tmp_path / "rows.json").read_text())}
    assert len(rows) == 2 and "skipped" in rows["mean3dj, Action3D"]
    assert rows["mean3dj, one clip"]["seconds"].keys() == {"fastskel", "NumPy"}
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
