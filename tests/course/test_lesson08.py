"""What lesson 08 says that one will find."""

from dataclasses import replace

import pytest

import cachebill as cb
from builders.panels import SONNET, bars_of, names_of, panel_of, whole_range
from cachebill.display.pictures.finding import lookback, time_line


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("08")
    hour = [at(count=count) for count in range(5)]
    assert [bars["one hour"] < bars["five minutes"] for bars in hour].index(True) == 2
    assert [bars["one hour"] < bars["pings"] for bars in hour].index(True) == 4
    assert at(minutes=90)["Cheapest"] == "one hour and pings"


def by_the_clock(count, minutes, lifetime, write, ping_every=None):
    """The 50-turn task's input, with the prefix's expiry followed minute by minute."""
    pauses = {round(50 * (n + 1) / (count + 1)) for n in range(count)}
    total, stored = 8_000 * write, 8_000
    for turn in range(1, 50):
        idle = minutes if turn in pauses else 1
        while ping_every and idle >= ping_every:
            total, idle = total + stored * SONNET["read"], idle - ping_every
        total += stored * (SONNET["read"] if idle < lifetime else write) + 3_500 * write
        stored += 3_500
    return total / 1e6


def test_each_bar_agrees_with_the_clock_and_an_expired_hour_is_named():
    for settings, panel in whole_range("08"):
        right = {
            "five minutes": by_the_clock(**settings, lifetime=5, write=2.5),
            "one hour": by_the_clock(**settings, lifetime=60, write=4),
            "pings": by_the_clock(**settings, lifetime=5, write=2.5, ping_every=4.5),
            "one hour and pings": by_the_clock(**settings, lifetime=60, write=4, ping_every=55),
        }
        assert {name: bar[0] for name, bar in bars_of(panel).items()} == pytest.approx(right)
        assert bool(panel.rules) == (settings["count"] > 0 and settings["minutes"] >= 60)


@pytest.mark.parametrize(
    ("added", "marks", "read"),
    [(1, [-1], 2), (19, [-1], 2), (19, [20], 2), (20, [-1], 0), (20, [1, -1], 2), (20, [-2], 2)],
)
def test_send_and_its_picture_look_back_twenty_blocks(added, marks, read):
    send, cache = names_of("08")["send"], set()
    blocks = ["system", "question", *range(added)]
    assert send(cache, blocks[:2], [-1]) == 0
    assert send(cache, blocks, marks) == read
    drawn = lookback(1, {"next": [mark % len(blocks) for mark in marks]}).datasets["blocks"]
    assert [block["series"] for block in drawn].count("read") == read


def test_send_refuses_a_mark_that_is_on_no_block():
    with pytest.raises(IndexError):
        names_of("08")["send"](set(), ["system"], [1])


def test_the_time_line_shows_a_write_only_after_a_gap_past_the_lifetime():
    minutes = [0, 4, 8, 12, 20]
    run = cb.simulate(cb.conversation(1) * 5, "claude-sonnet-5", times=[60 * m for m in minutes])
    rows = time_line(minutes, run).datasets["rows"]
    assert [(row["start"], row["end"]) for row in rows if row["series"] == "write"] == [
        (0, 5),
        (20, 25),
    ]


def test_one_breakpoint_after_the_system_prompt_on_sonnet_4_5():
    prompts = [replace(prompt, marks=(1,)) for prompt in cb.conversation(50)]
    billed = cb.bill(cb.simulate(prompts, "claude-sonnet-4-5"), on="2025-12-28")
    assert (billed["cost"] - billed["output_cost"]).sum() == pytest.approx(13.0101)


def test_the_pauses_of_the_real_session_are_as_described():
    run = cb.session("pauses")
    breaks = cb.find_breaks(run)
    *others, longest = sorted(run["time"].diff().dt.total_seconds()[breaks.index] / 3600)
    assert [1 < hours < 3 for hours in others] == [True] * 7 and round(longest) == 15
    assert set(breaks["read"] // 1000) == {17}
    assert run["write_long"].sum() == run["write"].sum()
    assert set(run["model"]) == {"claude-opus-4-7"}


def test_the_hour_with_pings_is_cheapest_for_the_real_session():
    assert names_of("08")["month"].round().to_dict() == {
        "five minutes": 359,
        "one hour": 347,
        "pings": 528,
        "one hour and pings": 238,
        "recorded (one hour)": 317,
    }
