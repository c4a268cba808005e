"""The `cachebill` command."""

import argparse
import io
import sys
from collections.abc import Sequence

from cachebill.commands import bill, lab


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a path may not fit the locale
    parser = argparse.ArgumentParser("cachebill", description="What an agent's context costs.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module, purpose in (
        ("lab", lab, "copy the course to a folder and open it in JupyterLab"),
        ("bill", bill, "print the bill of a coding agent's logs"),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose)
        module.add_arguments(command)
        command.set_defaults(run=module.main)
    argv = list(sys.argv[1:] if argv is None else argv)
    cut = argv.index("--") if argv[:1] == ["lab"] and "--" in argv else len(argv)
    arguments = parser.parse_args(argv[:cut])
    arguments.jupyter_options = argv[cut + 1 :]
    try:
        return int(arguments.run(arguments))
    except BrokenPipeError:  # as when piped to `head`
        return 1
    except (OSError, ValueError) as error:
        print(f"cachebill: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
