"""What lesson 07 says that one will find."""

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
    costs, hits = names["costs"], ~names["paused"]
    drift = (costs["recorded"] - costs["simulated, with the clock"]).cumsum().abs().max()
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


def test_the_class_types_about_fourteen_lines():
    live = [cell for cell in cells_of(lesson("07")) if "live" in tags(cell)]
    assert all("core" in tags(cell) for cell in live)
    assert sum(bool(line) for cell in live for line in cell.source.splitlines()[1:]) <= 15
