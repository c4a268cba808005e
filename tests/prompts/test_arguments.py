"""What `simulate` takes, what it returns, and what it refuses."""

import pandas as pd
import pytest

import cachebill as cb
from builders.bodies import (
    pair,
)
from builders.workloads import SONNET, TASK, A, B
from cachebill.cache import simulate
from cachebill.prompts.workload import Block, Prompt, conversation


def test_the_result_is_a_run():
    run = simulate(conversation(3), times=[0, 10, 20])
    assert run.index.name == "turn" and run.index.tolist() == [1, 2, 3]
    assert run["inferred"].all() and not run["estimated"].any() and not run["best_case"].any()
    assert run["read_from"].tolist() == [pd.NA, 1, 2]
    assert run["seconds"].tolist() == [0, 10, 20] and run["time"].isna().all()
    assert simulate(conversation(3), output=[1, 2, 3])["output"].tolist() == [1, 2, 3]
    assert cb.bill(simulate([])).empty


def test_datetimes_set_the_clock_and_the_time_column():
    times = pd.to_datetime(["2026-10-01 10:00", "2026-10-01 10:04", "2026-10-01 10:10"])
    run = simulate([Prompt([A])] * 3, times=times)
    assert run["read"].tolist() == [0, 2000, 0]
    assert run["time"].tolist() == times.tz_localize("UTC").tolist()


def test_a_prompt_keeps_its_own_copy_of_the_blocks():
    blocks = [A]
    prompt = Prompt(blocks)
    blocks.append(B)
    assert prompt.tokens == 2000


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (Prompt([A] * 5, range(5)), {}, "Request 2: 5 breakpoints"),
        (Prompt([A], (3,)), {}, "Request 2: marks has 3"),
        (Prompt([A, B], long=(0,)), {}, "Request 2: long is"),
        (Prompt([A, B], (0, 1), long=(1,)), {}, "Request 2: long .* before short"),
        (Prompt([A], long=True), {"long_lifetime": None}, "Request 2: long .* has none"),
        (Prompt([]), {}, "Request 2: blocks is empty"),
        (Prompt([A, ("b", 3)]), {}, r"Request 2: blocks\[1\]"),
        (Prompt([Block("b", -1)]), {}, r"Request 2: blocks\[0\].tokens is -1"),
        (Prompt([A], output=1.5), {}, "Request 2: output is 1.5"),
        (Prompt([A], model=5), {}, "Request 2: model is 5"),
        ("hello", {}, "Request 2: expected a request body"),
        (Prompt([A]), {"times": [5, 1]}, "Request 2: times goes backwards"),
        (Prompt([A]), {"times": [0, "soon"]}, "Request 2: times has 'soon'"),
        (Prompt([A]), {"times": [0, float("nan")]}, "Request 2: times has nan"),
        (Prompt([A]), {"times": [0]}, "times has 1 values for 2"),
        (Prompt([A]), {"times": 60}, "times is 60"),
        (Prompt([A]), {"prompt_tokens": [1, -4]}, "Request 2: prompt_tokens is -4"),
        (Prompt([A]), {"miss_rate": 30}, "miss_rate is 30"),
        (Prompt([A]), {"capacity": -1}, "capacity is -1"),
        (Prompt([A]), {"block": 0}, "block is 0"),
        (Prompt([A]), {"style": "lru"}, "style is 'lru'"),
    ],
)
def test_bad_input_is_named(second, options, message):
    with pytest.raises(ValueError, match=message):
        simulate([Prompt([A]), second], **options)


def test_unknown_models_rules_and_shapes_are_refused():
    with pytest.raises(LookupError, match="style="):
        simulate(TASK, "mystery")
    with pytest.raises(TypeError, match="'ttl'"):
        simulate(TASK, ttl=60)
    with pytest.raises(ValueError, match="must be a list"):
        simulate(TASK[0])
    with pytest.raises(ValueError, match="marks is -1"):
        Prompt([A], marks=-1)


def test_the_model_argument_serves_bodies_that_all_name_another():
    assert simulate(pair(), "gpt-5.2")["model"].tolist() == ["gpt-5.2"] * 2


def test_an_unknown_model_is_simulated_as_sonnet_only_with_a_doubt():
    body = {"model": "acme-5", "input": "hi"}
    run = simulate([body])
    assert run["model"][1] == "claude-sonnet-5"
    assert "'acme-5'" in run["doubt"][1] and "claude-sonnet-5" in run["doubt"][1]
    assert simulate([body], SONNET)["doubt"].isna().all()
    own = simulate([body], style="prefix")
    assert own["model"][1] == "acme-5" and own["doubt"].isna().all()


def test_an_unknown_model_among_known_ones_keeps_its_name_and_has_a_doubt():
    run = simulate([{"model": name, "input": "hi"} for name in ("gpt-5.2", "acme-5")])
    assert run["model"].tolist() == ["gpt-5.2", "acme-5"]
    assert run["doubt"].notna().tolist() == [False, True]


def test_a_gateways_name_finds_the_models_own_rules():
    body = {"model": "azure/gpt-6-sol", "input": "." * 8000}
    run = simulate([body, body], times=[0, 1000])
    assert run["read"].tolist() == [0, 2000] and run["doubt"].isna().all()


@pytest.mark.parametrize(
    "form",
    [list, pd.to_datetime, lambda t: pd.to_datetime(t).to_numpy(), lambda t: [f"{x}Z" for x in t]],
)
def test_times_in_any_form_of_datetime(form):
    run = simulate([Prompt([A])] * 2, times=form(["2026-10-01T10:00", "2026-10-01T10:04"]))
    assert run["seconds"].tolist() == [0, 240]
    assert run["time"][2] == pd.Timestamp("2026-10-01 10:04", tz="UTC")
