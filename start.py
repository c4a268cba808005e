"""Set the course up in .venv and open it.

python start.py            open lesson 00 in JupyterLab (further options go to JupyterLab)
python start.py test       run the tests (further options go to pytest)
python start.py refresh    run the notebooks again and save their outputs
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "cachebill-installed"
UNFINISHED = "unfinished"


def install() -> None:
    """Install once. The stamp is written last, so an interrupted install is made again."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    wanted = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest()
    state = STAMP.read_text(encoding="ascii") if STAMP.exists() else None
    if state == wanted and PYTHON.exists():
        return
    print("Installing the course into .venv. This takes a few minutes, once.", flush=True)
    if state == UNFINISHED:  # pip takes a half-written package for a whole one
        venv.create(VENV, clear=True, symlinks=os.name != "nt")
    VENV.mkdir(exist_ok=True)
    # Only a folder made here may be cleared later; someone's own .venv is added to.
    if state is not None or not PYTHON.exists():
        STAMP.write_text(UNFINISHED, encoding="ascii")
    if state == UNFINISHED or not PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", "--upgrade", VENV], check=True)
    subprocess.run([PYTHON, "-m", "ensurepip"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run([PYTHON, "-m", "pip", "install", "-r", "requirements.txt"], check=True, cwd=ROOT)
    STAMP.write_text(wanted, encoding="ascii")


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("The course needs Python 3.11 or newer; this is " + sys.version.split()[0])
    commands = {"test": ["pytest", "-n", "auto"], "refresh": ["tools.refresh"]}
    if arguments and arguments[0] in commands:
        command = commands[arguments[0]] + arguments[1:]
    elif not arguments or (arguments[0].startswith("--") and arguments[0] != "--help"):
        command = ["cachebill", "lab", "notebooks", "--", *arguments]
    else:
        print(__doc__)
        return 0 if arguments[0] in ("-h", "--help") else 2
    try:
        install()
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        sys.exit("The install did not finish; see above. Run this command again to complete it.")
    os.chdir(ROOT)
    if os.name != "nt":
        os.execv(PYTHON, [str(PYTHON), "-m", *command])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the program that runs now
    return subprocess.call([PYTHON, "-m", *command])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
