"""The course as a user installs it: outside the checkout, in an awkward folder and locale."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cachebill as cb
from builders.lessons import LESSONS

pytestmark = pytest.mark.install
ROOT = Path(__file__).resolve().parents[2]
# ASCII as the locale's encoding, with both of Python's ways around it switched off.
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def run(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment | variables, capture_output=True)
    output = done.stdout.decode(errors="replace")
    assert done.returncode == 0, output + done.stderr.decode(errors="replace")
    return output


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("source")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Snapshot"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, tmp_path_factory):
    """A new folder, and a function that runs a program of the environment installed there."""
    home = tmp_path_factory.mktemp(request.param) / "мои файлы 課程"
    home.mkdir()
    source = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--outdir", home / "dist", repository, cwd=home)
        (source,) = home.glob("dist/*.whl")
    pins = (ROOT / "requirements.txt").read_text("utf-8").replace("-e .\n", "")
    (home / "pins.txt").write_text(pins, "utf-8")
    scripts = home / "env" / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "venv", "env", cwd=home)
    run(scripts / "python", "-m", "pip", "install", "-c", "pins.txt", source, cwd=home)
    return home, lambda program, *words: run(scripts / program, *words, cwd=home, **ASCII)


def test_it_bills_with_its_own_data_and_without_jupyter(installed):
    _, command = installed
    script = """
import json, locale, sys, cachebill as cb
cost = cb.bill(cb.recorded_run("long"), model="claude-sonnet-5", on="2026-09-26")["cost"].sum()
print(json.dumps([cost, cb.__file__, locale.getencoding(), list(sys.modules)]))
"""
    cost, file, encoding, modules = json.loads(command("python", "-c", script))
    here = cb.bill(cb.recorded_run("long"), model="claude-sonnet-5", on="2026-09-26")
    assert cost == pytest.approx(here["cost"].sum()) and cost > 0
    assert "site-packages" in file and "utf" not in encoding.lower()
    assert not [name for name in modules if name.lower().startswith(("jupyter", "ipy", "altair"))]


def test_the_bill_command(installed):
    home, command = installed
    logs = shutil.copytree(cb.sample_logs(), home / "журналы агента")
    here = cb.summary(cb.read_logs(logs)).total
    there = json.loads(command("cachebill", "bill", logs, "--json"))
    assert (there["requests"], there["cost"]) == (here["requests"], pytest.approx(here["cost"]))
    assert f"${here['cost']:,.2f}" in command("cachebill", "bill", logs)


@pytest.mark.parametrize("name", [path.name for path in LESSONS], ids=lambda name: name[:2])
def test_each_copied_lesson_runs(installed, name):
    home, command = installed
    assert name in command("cachebill", "lab", "мой курс", "--no-open")
    # Not `jupyter execute`, which reads a notebook in the locale's encoding.
    script = "import sys, nbclient, nbformat; nbclient.execute(nbformat.read(sys.argv[1], 4))"
    command("python", "-c", script, home / "мой курс" / name)
