"""What the counts show about breaks, and how often that is the truth."""

import pandas as pd
import pytest
from pytest import approx

import cachebill as cb
from builders.runs import SONNET, START, K, pair
from tools.analysis_errors import SOURCES, cause_agreement, unexplained

USER = '[["user", 80]]'


def ending_in(read, model=SONNET, minutes=1, **last):
    """Prompts of 10k, 20k and 30k that read all they can, then one of 31k that reads `read`."""
    rows = [{"read": n * 10 * K, "write": 10 * K, "time": START} for n in range(3)]
    rows.append({"read": read, "write": 31 * K - read, "time": START} | last)
    run = cb.make_run(rows, model=model, uncached=0, output=10)
    return run.assign(time=run["time"] + pd.to_timedelta([0, 1, 2, 2 + minutes], unit="min"))


@pytest.mark.parametrize(
    ("run", "pattern", "likely"),
    [
        (ending_in(0), "read nothing", "changed prefix, at the start"),
        (ending_in(4 * K), "read only the head", "changed prefix, at the start"),
        (ending_in(20 * K), "read up to an earlier request", "changed prefix, in the history"),
        (
            ending_in(0, arrived=USER),
            "read nothing, on a new user message",
            "changed prefix, at the start",
        ),
        (ending_in(0, resumed=True), "read nothing, after a resume", "changed prefix, on a resume"),
        (ending_in(0, minutes=6), "read nothing, after a pause", "idle past the lifetime"),
        (ending_in(0, "gpt-5.2"), "read nothing, on a cache that promises no hit", "provider miss"),
        (ending_in(0, write=12 * K), "read nothing", "history dropped"),
        (
            ending_in(0, arrived='[["tool:user", 80]]'),
            "read nothing",
            "changed prefix, at the start",
        ),
    ],
)
def test_the_pattern_and_its_likely_cause(run, pattern, likely):
    assert cb.find_breaks(run)["pattern"].item() == pattern
    assert list(cb.findings(run).index) == [likely]


def test_a_read_that_stops_nowhere_in_particular_has_no_pattern():
    run = ending_in(17_123, arrived=USER)
    assert cb.find_breaks(run)["pattern"].isna().all()
    assert list(cb.findings(run).index) == ["unknown"]


def test_the_evening_is_one_finding():
    (finding,) = cb.findings(cb.session("evening")).itertuples()
    assert finding.evidence.startswith("37 breaks read nothing, 36 of them on a new user message")
    assert (finding.extra_cost, finding.lesson) == (approx(14.21, abs=0.005), 7)


def test_a_run_with_no_breaks_has_no_findings():
    assert cb.findings(pair(read=25 * K, write=K)).empty


def conversations(system, gap=60, number=4):
    prompts = [
        cb.Prompt([cb.Block(system(n), 6000), cb.Block(f"task {n}", 100)], [0, 1], thread=str(n))
        for n in range(number)
    ]
    return cb.simulate(prompts, SONNET, [n * gap for n in range(number)])


def test_conversations_that_never_share_their_head_are_found():
    leaking, sharing = conversations(str), conversations(lambda n: "the same")
    assert cb.find_breaks(leaking).empty
    finding = cb.findings(leaking).loc["unshared head"]
    true_loss = cb.bill(leaking)["cost"].sum() - cb.bill(sharing)["cost"].sum()
    assert (finding["requests"], finding["extra_cost"]) == (3, approx(true_loss, rel=0.02))


@pytest.mark.parametrize(
    "run",
    [
        conversations(lambda n: "the same"),
        conversations(lambda n: str(n // 2)),
        conversations(str, gap=400),
        conversations(str, gap=0),
        conversations(str, number=2),
        conversations(str).assign(project=list("abcd")),
        conversations(str).assign(thread=None),
    ],
    ids=["shared", "some share", "expired", "parallel", "one pair", "projects", "no threads"],
)
def test_heads_that_could_not_have_been_shared_are_no_leak(run):
    assert cb.findings(run).empty


def test_the_likely_causes_agree_with_the_truth_as_published():
    table = cause_agreement().groupby("source")[["right", "unknown", "wrong"]].sum()
    assert table.T.to_dict("list") == {
        "recordings": [14, 0, 1],
        "claude-sonnet-5": [583, 0, 17],
        "gpt-5.2": [579, 0, 76],
        "Claude Code's reasons": [2, 0, 0],
    }


def test_under_a_tenth_of_real_break_dollars_show_nothing(shared):
    shares = unexplained([cb.read_logs(shared / "logs" / name) for name in SOURCES])
    assert shares["no cause"] > 0.5
    assert (
        shares["no cause and no pattern"]
        <= shares["no cause, and a pattern of only the fall"]
        < 0.1
    )


def test_a_logged_change_is_named():
    evidence = cb.findings(ending_in(0, event="tools changed"))["evidence"].item()
    assert evidence == '1 break read nothing, after the log recorded "tools changed".'
