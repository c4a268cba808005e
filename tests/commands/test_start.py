"""start.py's decisions, with pip and the final command replaced."""

import os
import subprocess
import sys
import venv
from types import SimpleNamespace

import pytest

import start


@pytest.fixture
def pip(tmp_path, monkeypatch):
    """Point start.py at an empty project. Counts pip's installs, and can make them fail."""
    for name in ("requirements.txt", "pyproject.toml"):
        (tmp_path / name).touch()
    root = start.ROOT
    for name in ("ROOT", "VENV", "PYTHON", "STAMP"):
        monkeypatch.setattr(start, name, tmp_path / getattr(start, name).relative_to(root))
    pip = SimpleNamespace(installs=0, error=None)

    def run(command, **_):
        if "install" in command:
            pip.installs += 1
            if pip.error:
                raise pip.error

    monkeypatch.setattr(subprocess, "run", run)
    return pip


def package(name, *files):
    folder = next(start.VENV.glob("**/site-packages")) / f"{name}-1.0.dist-info"
    folder.mkdir()
    for file in files:
        (folder / file).touch()
    return folder


def test_it_installs_once_and_again_when_the_pins_change(pip):
    start.install()
    start.install()
    assert pip.installs == 1 and start.PYTHON.exists()
    (start.ROOT / "requirements.txt").write_bytes(b"pandas")
    start.install()
    assert pip.installs == 2


@pytest.mark.parametrize("error", [KeyboardInterrupt(), subprocess.CalledProcessError(1, "pip")])
def test_an_interrupted_install_is_completed_and_nothing_else_is_lost(pip, error):
    venv.create(start.VENV, symlinks=os.name != "nt")
    own = package("own", "METADATA", "INSTALLER")
    pip.error = error
    with pytest.raises(SystemExit, match="again"):
        start.main([])
    half = package("half", "METADATA")
    pip.error = None
    start.install()
    assert pip.installs == 2 and own.exists() and not half.exists()


def test_a_venv_without_its_python_is_left_alone(pip):
    start.VENV.mkdir()
    (start.VENV / "pyvenv.cfg").write_bytes(b"another system's")
    with pytest.raises(SystemExit, match="Rename or delete"):
        start.install()
    assert [path.read_bytes() for path in start.VENV.iterdir()] == [b"another system's"]


@pytest.mark.parametrize(
    ("arguments", "command"),
    [
        ([], "cachebill lab my-course --"),
        (["--port=9000"], "cachebill lab my-course -- --port=9000"),
        (["test", "-x"], "pytest -n auto -x"),
        (["refresh"], "tools.refresh"),
    ],
)
def test_each_command_runs_in_the_venv(pip, monkeypatch, arguments, command):
    monkeypatch.chdir(start.ROOT)
    monkeypatch.setattr(os, "execv", lambda _, words: sys.exit(words))
    monkeypatch.setattr(subprocess, "call", sys.exit)
    monkeypatch.setattr(start.signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as stop:
        start.main(arguments)
    assert list(map(str, stop.value.code)) == [str(start.PYTHON), "-m", *command.split()]


@pytest.mark.parametrize(("word", "status"), [("--help", 0), ("tset", 2)])
def test_help_installs_nothing(pip, capsys, word, status):
    assert start.main([word]) == status
    assert "start.py test" in capsys.readouterr().out and not start.VENV.exists()
