"""The daily list of overdue loans."""

from datetime import date

from .fines import days_late, dollars, fine
from .loans import Desk, Loan


def overdue(desk: Desk, today: date) -> list[Loan]:
    """The loans past their due date, oldest first."""
    late = [loan for loan in desk.loans if days_late(loan, today)]
    return sorted(late, key=lambda loan: loan.due)


def report(desk: Desk, today: date) -> str:
    """One line for each overdue loan, then the total."""
    lines = []
    total = 0
    for loan in overdue(desk, today):
        title = desk.catalogue.get(loan.code).title
        cents = fine(loan, today)
        lines.append(f"{loan.card}: {title}, {days_late(loan, today)} days, {dollars(cents)}")
        total = cents
    return "\n".join([*lines, f"Total: {dollars(total)}"])
