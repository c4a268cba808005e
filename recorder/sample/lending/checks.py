"""The tests. Name a group to run only that one: `python -m lending.checks fines`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from .catalogue import Book, Catalogue
from .fines import fine
from .loans import Desk, Loan
from .report import report

DAY = date(2026, 3, 2)


def cases() -> Iterator[tuple[str, object, object]]:
    """Each case's name, what the code gives and what the rules say."""
    for days, cents in [(0, 0), (3, 0), (4, 25), (10, 175), (90, 1000)]:
        yield f"fines: {days} days late", fine(Loan("C1", "B1", DAY), DAY + timedelta(days)), cents

    desk = Desk(Catalogue())
    desk.catalogue.add(Book("B1", "Tide Tables", copies=3))
    loan = desk.lend("C1", "B1", DAY)
    yield "loans: length in days", (loan.due - DAY).days, 21
    with suppress(ValueError):
        for _ in range(5):
            loan.renew()
    yield "loans: renewals allowed", loan.renewals, 2

    for words, count in [("Tide", 1), ("tide", 1), ("moon", 0)]:
        yield f"search: {words}", len(desk.catalogue.search(words)), count

    desk.lend("C2", "B1", DAY)
    last_line = report(desk, DAY + timedelta(365)).splitlines()[-1]
    yield "report: total of two fines", last_line, "Total: $20.00"


if __name__ == "__main__":
    chosen = [case for case in cases() if case[0].startswith("".join(sys.argv[1:]))]
    for name, got, wanted in chosen:
        print(f"ok   {name}" if got == wanted else f"FAIL {name}: got {got}, expected {wanted}")
    failed = sum(got != wanted for _, got, wanted in chosen)
    print(f"{len(chosen) - failed} passed, {failed} failed")
    sys.exit(failed > 0)
