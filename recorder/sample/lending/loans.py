"""Lending, renewing and returning books."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from .catalogue import Catalogue

PERIOD = timedelta(days=21)
MAX_RENEWALS = 2
MAX_BOOKS = 5


@dataclass
class Loan:
    card: str
    code: str
    due: date
    renewals: int = 0

    def renew(self) -> None:
        """Move the due date on by one period."""
        if self.renewals > MAX_RENEWALS:
            raise ValueError("this loan cannot be renewed again")
        self.renewals += 1
        self.due += PERIOD


@dataclass
class Desk:
    catalogue: Catalogue
    loans: list[Loan] = field(default_factory=list)

    def lend(self, card: str, code: str, today: date) -> Loan:
        """Lend a copy, if one is on the shelf and the card has room."""
        if sum(loan.code == code for loan in self.loans) >= self.catalogue.get(code).copies:
            raise ValueError(f"every copy of {code} is out")
        if sum(loan.card == card for loan in self.loans) >= MAX_BOOKS:
            raise ValueError(f"card {card} is full")
        self.loans.append(Loan(card, code, today + PERIOD))
        return self.loans[-1]

    def take_back(self, loan: Loan) -> None:
        """Put the copy back on the shelf."""
        self.loans.remove(loan)
