"""What lesson 07 says that one will find."""

import asyncio
from contextlib import suppress

import anthropic
import pytest

import cachebill as cb
from builders.agents import MARK, hello
from builders.lessons import cells_of, lesson, tags, work_through
from builders.panels import number, panel_of
from builders.pasted import pasted


def test_the_panel_shows_what_its_answers_say():
    runs = [panel_of("07")(position=position, turn=3, every_turn=True) for position in range(3)]
    tools, system, message = (number(run["Bill"]) for run in runs)
    assert tools > system > number(runs[0]["With no cache"]) > message


def test_the_mended_conversation_costs_about_a_sixth():
    bills = work_through(lesson("07")).names["bills"]
    assert round(bills["clock_first"].sum() / bills["clock_last"].sum()) == 6


def test_the_replay_follows_the_evening_and_once_mended_misses_only_after_pauses():
    names = work_through(lesson("07")).names
    costs = names["costs"]
    hits = names["evening"]["time"].diff().dt.total_seconds().fillna(0) < 300
    drift = (costs["recorded"] - costs["simulated, with the breaks"]).cumsum().abs().max()
    assert drift < 0.01 * costs["recorded"].sum()
    saved = costs["simulated, mended"] < costs["recorded"] / 2
    assert saved[names["missed"] & hits].all() and not saved[names["missed"] & ~hits].any()


def test_the_recipe_saves_sdk_objects_and_shows_an_edit_to_a_shared_list(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    with cb.stand_in() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        exec(pasted("07", "event_hooks"), names := {})
        with suppress(anthropic.APIStatusError):
            names["client"].models.list()  # has no body, so it must not be saved
        messages = [{"role": "user", "content": "Fix it.\nSoon."}]
        for edit in ("", " Now.", ""):
            reply = names["client"].messages.create(
                **hello(cache_control=MARK) | {"messages": messages}
            )
            messages[0]["content"] += edit
            messages += [{"role": "assistant", "content": reply.content}]
            messages += [{"role": "user", "content": "Go on."}]
    exec(pasted("07", "pairwise"), {})
    assert capsys.readouterr().out.startswith("no break\nThe prefix breaks in messages, message 0")
    assert "made-up" not in (tmp_path / "requests.jsonl").read_text("utf-8")


def test_the_recipe_works_on_an_async_client_when_changed_as_the_lesson_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = pasted("07", "event_hooks").replace("def save", "async def save")
    recipe = recipe.replace("DefaultHttpx", "DefaultAsyncHttpx")
    with cb.stand_in() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        exec(recipe.replace(".Anthropic(", ".AsyncAnthropic("), names := {})

        async def ask():
            async with names["client"] as client:
                await client.messages.create(**hello())

        asyncio.run(ask())
    assert len((tmp_path / "requests.jsonl").read_text("utf-8").splitlines()) == 1


def test_kept_sees_a_clock_in_anthropics_system_field():
    messages = [{"role": "user", "content": "Check the ledger. " * 100}]
    old, new = ({"system": time, "messages": messages} for time in ("10:15", "10:16"))
    assert work_through(lesson("07")).names["kept"](old, new) < 0.01


def test_the_clock_is_not_blamed_for_pauses_or_known_changes():
    names = work_through(lesson("07")).names
    assert names["causes"]["breaks"].to_dict() == {
        "changed prefix": 2,
        "idle past the lifetime": 4,
        "thinking changed": 6,
        "unknown": 25,
    }
    assert names["dollars"] == pytest.approx(14.21 - 0.96, abs=0.01)
    thinking = names["evening"].query("event == 'thinking changed'")
    assert (thinking["read"] > 0).sum() == 2


def test_the_class_types_at_most_fifteen_lines():
    live = [cell for cell in cells_of(lesson("07")) if "live" in tags(cell)]
    assert all("core" in tags(cell) for cell in live)
    assert sum(bool(line) for cell in live for line in cell.source.splitlines()[1:]) <= 15
