"""`cachebill bill`: print the bill of some logs, or save it as a page."""

import argparse
import gc
import json
import os
import sys
from pathlib import Path

from cachebill.files.escaping import printable
from cachebill.files.times import moment, zone_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="logs or folders (default: the agents' own)")
    add("--prices", metavar="FILE", help="a price table of your own")
    add("--timezone", metavar="ZONE", help="such as Asia/Tokyo (default: local)")
    add("--since", metavar="DAY", help="the first day to bill, such as 2026-12-07")
    add("--until", metavar="DAY", help="the last day to bill")
    add("--by", metavar="COLUMN", action="append", default=[], help="such as project or agent")
    add("--json", action="store_true", help="print every table in full, as JSON")
    add("--html", metavar="FILE", type=Path, help="also save the bill as a page to pass on")


def main(arguments: argparse.Namespace) -> int:
    """Print the bill. The status is 1 when nothing could be billed."""
    try:
        return _bill(arguments)
    except (OSError, ValueError) as error:
        if isinstance(error, BrokenPipeError):
            raise
        print("cachebill:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 1


def _bill(arguments: argparse.Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin at first
    from cachebill.logs.reading import read_logs
    from cachebill.prices.lookup import as_table

    # A fault in an option should show before the long work.
    options = {name: getattr(arguments, name) for name in ("timezone", "by", "since", "until")}
    options["prices"], zone = as_table(arguments.prices), zone_of(arguments.timezone)
    for day in filter(None, (arguments.since, arguments.until)):
        moment(day)
    if page := arguments.html:
        if page.suffix.lower() not in (".html", ".htm"):  # `--html logs.jsonl` must not erase a log
            raise ValueError(f"--html takes the page to write, such as bill.html, not {page}.")
        if not page.parent.is_dir():
            raise ValueError(f"There is no folder {page.parent} to write {page.name} in.")

    progress = sys.stderr.isatty()
    run = read_logs(arguments.paths or None, timezone=zone, progress=progress, parallel=True)
    from cachebill.analysis.summary import summary  # pandas is imported while the logs are read

    gc.freeze()  # the collector need not walk all of pandas again and again, or at the exit
    report = summary(run, **options)
    if page:
        from cachebill.commands.bill_page import page_of

        page.write_text(page_of(run, options), encoding="utf-8")
        print(f"cachebill: saved {printable(str(page))}", file=sys.stderr)
    print(json.dumps(report.to_dict(), indent=2, allow_nan=False) if arguments.json else report)
    if report.total["cost"] is None:
        print("cachebill: nothing could be billed.", file=sys.stderr)
        return 1
    return 0
