"""Set the course up in .venv and open it.

python start.py            open your own copy, in my-course (further options go to JupyterLab)
python start.py test       run the tests (further options go to pytest)
python start.py refresh    run the notebooks again and save their outputs
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "cachebill-installed"
OWN_COPY = "my-course"  # git ignores it
UNFINISHED = b"unfinished"


def install() -> None:
    """Install once. A .venv that is there already is added to, never cleared."""
    if not (VENV / "pyvenv.cfg").exists() and not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    if not PYTHON.exists():
        sys.exit("The folder .venv has no working Python. Rename or delete it, and start again.")
    recipe = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    wanted = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest().encode()
    state = STAMP.read_bytes() if STAMP.exists() else None
    if state == wanted:
        return
    print("Installing the course into .venv. This takes a few minutes, once.", flush=True)
    if state == UNFINISHED:
        forget_half_written_packages()
    STAMP.write_bytes(UNFINISHED)
    subprocess.run([PYTHON, "-m", "ensurepip"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run([PYTHON, "-m", "pip", "install", "-r", "requirements.txt"], check=True, cwd=ROOT)
    STAMP.write_bytes(wanted)


def forget_half_written_packages() -> None:
    """pip would take them for whole. It writes INSTALLER after all of a package's files."""
    for record in list(VENV.glob("[Ll]ib/**/site-packages/*.dist-info")):
        if not (record / "INSTALLER").exists():
            shutil.rmtree(record)


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("The course needs Python 3.11 or newer; this is " + sys.version.split()[0])
    commands = {"test": ["pytest", "-n", "auto"], "refresh": ["tools.refresh"]}
    if arguments and arguments[0] in commands:
        command = commands[arguments[0]] + arguments[1:]
    elif not arguments or (arguments[0].startswith("--") and arguments[0] != "--help"):
        command = ["cachebill", "lab", OWN_COPY, "--", *arguments]
    else:
        print(__doc__)
        return 0 if arguments[0] in ("-h", "--help") else 2
    try:
        install()
    except (OSError, subprocess.CalledProcessError, KeyboardInterrupt) as error:
        sys.exit(f"{error}\nThe install did not finish. Run this command again to complete it.")
    os.chdir(ROOT)
    if os.name != "nt":
        os.execv(PYTHON, [str(PYTHON), "-m", *command])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the program that runs now
    return subprocess.call([PYTHON, "-m", *command])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
