"""A wrong kind of argument works, or gets a message that says what to pass."""

import pandas as pd
import pytest
from pytest import approx

import cachebill as cb
from builders.runs import pair

RESPONSE = {"model": "gpt-5.2", "usage": {"prompt_tokens": 1000, "completion_tokens": 0}}
USAGE, CARD = cb.Usage(1), cb.Price(input=1, read=1, write=1, output=1)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: cb.bill(pair(), minimum=100), "True or False"),
        (lambda: cb.bill(pair(), CARD), "a Price goes in price="),
        (lambda: cb.bill(pair(), price="gpt-5.2"), "a name goes in model="),
        (lambda: cb.bill(pair(), prices=cb.snapshots()), "path of a price table"),
        (lambda: cb.bill(pair(), prices=(CARD,)), "path of a price table"),
        (lambda: cb.bill(pair(), on="yesterday"), "on='yesterday' is not a date"),
        (lambda: cb.bill([RESPONSE]), r"cb.run_of\(responses\)"),
        (lambda: cb.find_breaks("logs/"), r"cb.read_logs\(path\)"),
        (lambda: cb.totals(pair()["read"]), "A run is a DataFrame"),
        (lambda: cb.bill(pair().assign(time="soon")), "column time: 'soon' is not a date"),
        (lambda: cb.bill(pair().assign(billed_with="x")), "column billed_with"),
        (lambda: cb.bill(pd.concat([pair()] * 2, axis=1)), "two columns named request"),
        (lambda: cb.cost(USAGE, "gpt-5.2"), r"cb.price_of\(model\)"),
        (lambda: cb.cost(RESPONSE, CARD), r"cb.read_usage\(response\)"),
        (lambda: cb.cost(pair(), CARD), r"cb.bill\(run\)"),
        (lambda: cb.run_of(RESPONSE), r"pass \[response\]"),
        (lambda: cb.run_of([RESPONSE], thread=["a", "b"]), "2 values for 1 responses"),
    ],
)
def test_the_message_says_what_to_pass(call, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        call()


def test_a_plain_unbilled_table_is_a_run():
    table = pd.DataFrame({"model": ["gpt-5.2"], "uncached": 1_000_000, "output": 0})
    assert cb.totals(table)["cost"] == cb.summary(table).total["cost"] == approx(1.75)


@pytest.mark.parametrize(
    "created", [1783500000, 1783500000.0, 1783500000_000, 1783500000_000_000, "2026-07-08T08:40Z"]
)
def test_a_responses_time_is_read_in_any_unit(created):
    run = cb.run_of([RESPONSE | {"created": created}, RESPONSE | {"created": 0}])
    assert run["time"].tolist() == [pd.Timestamp("2026-07-08T08:40Z"), pd.NaT]
