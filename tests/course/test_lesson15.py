"""What lesson 15 says that one will find, its hints, and the code that it hands out."""

import subprocess
import sys
from itertools import count

import pytest

import cachebill as cb
from builders.agents import claude, hello
from builders.lessons import cells_of, lesson, work_through
from builders.panels import number, panel_of
from builders.pasted import pasted
from cachebill.checks.lesson15 import load_policies

EACH, ONCE = "Monthly waste, clock on each request", "Monthly waste, clock once a run"


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("15")
    short, usual, long = (at(requests=n) for n in (1, 4, 50))
    assert short[EACH] == short[ONCE]
    assert short[ONCE] == long[ONCE]
    assert number(long[EACH]) > number(usual[EACH])
    assert 3 < number(at(head=50_000)["Once a run ÷ in a message"]) < 4


def test_the_panel_agrees_with_the_simulator():
    task = cb.conversation(4, tools=0, system=3_000, step=2_000, output=0)
    a_task = cb.bill(cb.simulate(task), on="2026-09-26")["cost"].sum()
    assert panel_of("15")()["clock once a run"] == pytest.approx(a_task * 1_000 * 30)


@pytest.mark.parametrize(
    "stamp, outcome", [("", "1 passed"), ("f'{datetime.now():%X}' + ", "1 failed")]
)
def test_the_pasted_test_runs_in_pytest_and_catches_a_clock(tmp_path, stamp, outcome):
    (source,) = [cell.source for cell in cells_of(lesson("15")) if "def agent(" in cell.source]
    source = source.replace("lambda: RULES", f"lambda: {stamp}RULES")
    imports = "from datetime import datetime\nimport anthropic\n"
    (tmp_path / "my_agent.py").write_text(imports + source, "utf-8")
    (tmp_path / "test_cache.py").write_text(pasted("15", "from my_agent"), "utf-8")
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert outcome in done.stdout.decode(errors="replace")


def test_the_pasted_log_is_billed_and_holds_no_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(pasted("15", "def log_usage"), names := {})
    with cb.stand_in(["private"] * 3) as api:
        for conversation in "aab":
            names["log_usage"](claude(api.url).messages.create(**hello()), conversation)
    run = cb.read_logs("usage.jsonl")
    assert run[cb.BUCKETS].values.tolist() == api.run[cb.BUCKETS].values.tolist()
    assert run["thread"].nunique() == 2 and run["time"].notna().all()
    assert "private" not in (tmp_path / "usage.jsonl").read_text("utf-8")


@pytest.mark.parametrize(
    "policies, ticket, words",
    [
        (load_policies, "Ticket {}", "second run"),
        (load_policies, "Ticket {}", "Never show a card"),
        (list, "Ticket {}", "no longer sees"),
        (lambda: sorted(load_policies()), "Help.", "its own"),
        (lambda: sorted(load_policies()), "Ticket 1", "its own"),
    ],
)
def test_half_a_repair_or_a_loss_of_context_is_not_right(policies, ticket, words):
    names, tickets = work_through(lesson("15")).names, count()

    def support_agent(url):
        system = names["RULES"] + "\n".join(policies())
        names["agent"](url, lambda: system, ticket.format(next(tickets)))

    verdict = cb.check("15-support", support_agent)
    assert not verdict and words in verdict.message
