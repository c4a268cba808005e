import pandas as pd
import pytest

import cachebill as cb


@pytest.mark.parametrize(
    ("dollars", "text"),
    [
        (30.3271, "$30.33"),
        (1234.5, "$1,234.50"),
        (0.33, "$0.33"),
        (0.5, "$0.50"),
        (0.99999, "$1.00"),
        (0.05123, "$0.0512"),
        (0.0016567, "$0.00166"),
        (-2.98, "−$2.98"),
        (2e-16, "$0.00"),
        (-2e-16, "$0.00"),
        (None, "unknown"),
        (pd.NA, "unknown"),
        (float("nan"), "unknown"),
    ],
)
def test_money_reads_as_a_person_writes_it(dollars, text):
    assert cb.money(dollars) == text


def test_money_takes_a_number_of_decimals():
    assert (cb.money(88272.4, 0), cb.money(-0.001, 2)) == ("$88,272", "$0.00")


def test_a_rule_is_named_only_past_its_edge():
    card = cb.Price(
        input=1, read=1, write=1, output=1, minimum=1024, tiers=(cb.Tier(2000, 2, 2, 1.5),)
    )
    assert cb.rules_applied([1024, 2000], card) == []
    tier, minimum = cb.rules_applied([1023, 2001, 2002], card)
    assert "2× and output 1.5× (2 of 3" in tier and "1,024 tokens" in minimum
