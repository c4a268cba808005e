"""Plant a fault in a copy of the project, and see that the tests notice."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from builders.lessons import lesson

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOK = f"notebooks/{lesson('00').name}"
CONTROLS = "tests/course/test_lessons.py::test_every_control_works_at_its_ends_and_resets[00]"


@pytest.fixture
def project(tmp_path):
    for name in ("cachebill", "data", "notebooks", "tests", "tools"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path


def python(project, *arguments):
    environment = os.environ | {"PYTHONPATH": str(project), "PYTHONUTF8": "1"}
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(
        command, cwd=project, env=environment, capture_output=True, encoding="utf-8"
    )


@pytest.mark.parametrize(
    ("file", "before", "after", "test", "symptom"),
    [
        (
            "data/prices.csv",
            "sonnet-5,anthropic,2026-09-26,,2,0.2,",
            "sonnet-5,anthropic,2026-09-26,,2,0.21,",
            f"notebooks/{lesson('02').name}",
            "Cell outputs differ",
        ),
        (
            "cachebill/display/turn_chart.py",
            "bars[bucket] = dollars / lengths",
            "bars[bucket] = 2 * dollars / lengths",
            NOTEBOOK,
            "Cell outputs differ",
        ),
        (
            "cachebill/display/explorer.py",
            "        can_last = ",
            "        1 / rates['read']\n        can_last = ",
            CONTROLS,
            "ZeroDivisionError",
        ),
    ],
    ids=["changed price", "swapped bucket", "exception in a callback"],
)
def test_a_planted_fault_fails(project, file, before, after, test, symptom):
    text = (project / file).read_text("utf-8")
    assert text.count(before) == 1
    (project / file).write_text(text.replace(before, after), "utf-8")
    result = python(project, "pytest", "-x", test)
    assert result.returncode == 1 and symptom in result.stdout, result.stdout


def test_refreshing_twice_changes_nothing(project):
    saved = []
    for _ in range(2):
        assert python(project, "tools.refresh", NOTEBOOK).returncode == 0
        saved.append((project / NOTEBOOK).read_bytes())
    assert saved[0] == saved[1]
