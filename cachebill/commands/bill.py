"""`cachebill bill`: print the bill of some logs."""

import argparse
import gc
import json
import os
import sys

from cachebill.analysis.summary import summary
from cachebill.display.escaping import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="logs or folders (default: the agents' own)"
    )
    parser.add_argument("--prices", metavar="FILE", help="a price table of your own")
    parser.add_argument("--timezone", metavar="ZONE", help="such as Asia/Tokyo (default: local)")
    parser.add_argument("--json", action="store_true", help="print every table in full, as JSON")


def main(arguments: argparse.Namespace) -> int:
    """Print the bill. The status is 1 when nothing could be billed."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin at first
    from cachebill.logs.reading import read_logs
    from cachebill.prices.lookup import as_table

    gc.freeze()  # the collector need not walk all of pandas again and again, or at the exit
    try:
        prices = as_table(arguments.prices)  # a fault in it should show before the long work
        run = read_logs(
            arguments.paths or None, timezone=arguments.timezone, progress=sys.stderr.isatty()
        )
        report = summary(run, arguments.timezone, prices=prices)
    except (OSError, ValueError) as error:
        print("cachebill:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 1
    print(json.dumps(report.to_dict(), indent=2, allow_nan=False) if arguments.json else report)
    if report.total["cost"] is None:
        print("cachebill: nothing could be billed.", file=sys.stderr)
        return 1
    return 0
