"""What a late loan costs. Amounts are whole cents."""

from datetime import date

from .loans import Loan

FREE_DAYS = 3
CENTS_A_DAY = 25
MAX_FINE = 1000


def days_late(loan: Loan, today: date) -> int:
    """Days since the due date, or 0 if it has not passed."""
    return max(0, (today - loan.due).days)


def fine(loan: Loan, today: date) -> int:
    """The fine for one loan."""
    late = days_late(loan, today)
    if late <= FREE_DAYS:
        return 0
    return min(late * CENTS_A_DAY, MAX_FINE)


def owed(loans: list[Loan], card: str, today: date) -> int:
    """The fines of all the loans on one card."""
    return sum(fine(loan, today) for loan in loans if loan.card == card)


def dollars(cents: int) -> str:
    """An amount as it is printed, such as $1.25."""
    return f"${cents // 100}.{cents % 100:02}"
