"""The simulator on workloads given as token counts."""

from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cachebill as cb
from cachebill.cache import simulate
from cachebill.prompts.workload import Block, Prompt, conversation
from cachebill.runs import prompts

SONNET, ON = "claude-sonnet-4-5", "2025-12-28"
TASK = conversation(output=0)
A, B, C = Block("a", 2000), Block("b", 3000), Block("c", 1000)


def dollars(requests, model=SONNET, **options):
    return cb.bill(simulate(requests, model, **options), on=ON)["cost"].sum()


def reads(requests, model=SONNET, **options):
    return simulate(requests, model, **options)["read"].tolist()


def marked(requests, *marks):
    return [replace(prompt, marks=marks) for prompt in requests]


def renamed(requests, index):
    def change(blocks, turn):
        return [*blocks[:index], blocks[index]._replace(name=f"v{turn}"), *blocks[index + 1 :]]

    return [replace(p, blocks=change(p.blocks, turn)) for turn, p in enumerate(requests)]


WINDOW = [replace(p, blocks=p.blocks[:2] + p.blocks[2:][-10:]) for p in TASK]


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        (TASK, 2.025525),
        (conversation(), 2.025525 + 0.975),
        (marked(TASK), 14.0625),
        (renamed(TASK, 0), 17.578125),
        (marked(renamed(TASK, 1), 0, -1), 17.070975),
        (marked(TASK, 1), 13.0101),
        (marked(WINDOW), 5.8725),
        (marked(WINDOW, 1), 4.8201),
        (marked(WINDOW, 1, -1), 5.44485),
        (conversation(30, step=3000, output=0), 0.79125),
        ([Prompt([Block("prefix", 50_000)])] * 20, 0.4725),
        ([Prompt([Block("prefix", 50_000)], marks=())] * 20, 3.00),
        ([Prompt([Block(f"build {n // 17}", 50_000)]) for n in range(50)], 1.2675),
        ([Prompt([Block("all", min(8000 + 3000 * n, 30_000))], ()) for n in range(30)], 2.424),
    ],
)
def test_course_figures_on_sonnet(requests, expected):
    assert dollars(requests) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("requests", "model", "rules", "expected"),
    [
        (TASK, "gpt-5.2", {"block": 1}, 1.103025),
        (TASK, "gpt-5.2", {}, 1.1080146),
        (TASK, "kimi-k2-0905-preview", {}, 0.7839),
        (TASK, "glm-4.7", {}, 0.60358),
        (TASK, "minimax-m2.1", {"style": "breakpoints"}, 0.2025525),
        (TASK, "minimax-m2.1", {}, 0.18909),
        ([Prompt([Block("prefix", 50_000)])] * 20, "glm-4.7", {}, 0.1345),
    ],
)
def test_course_figures_elsewhere(requests, model, rules, expected):
    assert dollars(requests, model, **rules) == pytest.approx(expected, abs=1e-9)


def test_course_figures_for_a_compaction():
    head, history, summary = Block("head", 8000), Block("old", 142_000), Block("summary", 12_000)
    full, compacted = Prompt([head, history], (0, -1)), Prompt([head, summary], (0, -1))
    run = simulate([full, full, replace(full, output=12_000), compacted, compacted], SONNET)
    cost = cb.bill(run, on=ON)["cost"]
    assert [cost[3], cost[4] - cost[5], cost[2] - cost[5]] == pytest.approx([0.225, 0.0414, 0.039])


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


def test_shared_text_earns_nothing_without_a_breakpoint_but_does_in_a_prefix_cache():
    requests = [Prompt([A, B]), Prompt([A, C])]
    assert reads(requests) == [0, 0]
    assert reads(marked(requests, 0, -1)) == [0, 2000]
    assert reads(requests, "glm-4.7") == [0, 2000]


@pytest.mark.parametrize(("added", "read"), [(19, 2000), (20, 0)])
def test_the_lookback_is_twenty_positions_with_the_breakpoint_first(added, read):
    more = [Block(str(n), 10) for n in range(added)]
    assert reads([Prompt([A]), Prompt([A, *more])]) == [0, read]


def test_a_mark_under_the_minimum_does_nothing():
    requests = marked([Prompt([C, A]), Prompt([C, B])], 0, -1)
    assert reads(requests) == [0, 0]
    assert reads(requests, minimum=1000) == [0, 1000]
    assert reads(requests, "gpt-5.2", block=1) == [0, 0]


def test_a_hit_renews_the_lifetime():
    assert reads([Prompt([A])] * 4, times=[0, 299, 598, 898]) == [0, 2000, 2000, 0]
    assert reads([Prompt([A])] * 3, "glm-4.7", times=[0, 50, 100], lifetime=60) == [0, 2000, 2000]


def test_mixed_lifetimes_are_billed_and_expire_apart():
    prompt = Prompt([A, B, C], marks=(0, 1), long=(0,))
    run = simulate([prompt] * 3, times=[0, 3000, 6601])
    assert run[["read", "write", "write_long", "uncached"]].to_numpy().tolist() == [
        [0, 5000, 2000, 1000],
        [2000, 3000, 0, 1000],
        [0, 5000, 2000, 1000],
    ]


def test_a_read_does_not_buy_the_long_lifetime():
    requests = [Prompt([A]), Prompt([A], long=True), Prompt([A], long=True)]
    assert reads(requests, times=[0, 10, 1000]) == [0, 2000, 0]


def test_openai_bills_the_longest_covering_lifetime_and_a_short_read_does_not_restart_it():
    for long, expected in [((0,), 2000), ((1,), 5000)]:
        assert simulate([Prompt([A, B], (0, 1), long=long)], "gpt-6-sol").write_long[1] == expected
    requests = [Prompt([A], long=True), Prompt([A]), Prompt([A])]
    assert reads(requests, "gpt-6-sol", times=[0, 40_000, 44_000]) == [0, 2000, 0]
    assert reads(requests, "gpt-6-sol", times=[0, 100, 43_000]) == [0, 2000, 2000]


@pytest.mark.parametrize("model", [SONNET, "glm-4.7"])
def test_parallel_requests_miss_a_cold_prefix_and_share_a_warm_one(model):
    assert reads([Prompt([A])] * 4, model, times=[0, 0, 1, 1]) == [0, 0, 2000, 2000]


def test_keys_and_models_have_their_own_caches_but_threads_share():
    requests = [Prompt([A]), Prompt([A], key="k"), Prompt([A], model="claude-sonnet-5")]
    run = simulate([*requests, Prompt([A], thread="worker")], SONNET)
    assert run["read"].tolist() == [0, 0, 0, 2000]
    assert run["model"].tolist() == [SONNET, SONNET, "claude-sonnet-5", SONNET]


def test_a_prefix_cache_is_the_best_case_and_takes_a_miss_rate():
    requests = [Prompt([A])] * 1000
    best = simulate(requests, "gpt-5.2")
    assert best["best_case"].all() and best["write"].isna().all() and best["read"][2] == 1920
    run = simulate(requests, "gpt-5.2", miss_rate=0.3)
    assert not run["best_case"].any() and 250 < (run["read"] == 0).sum() < 350
    assert run.equals(simulate(requests, "gpt-5.2", miss_rate=0.3))
    assert not run.equals(simulate(requests, "gpt-5.2", miss_rate=0.3, seed=1))


def test_an_explicit_cache_is_rented_for_a_fixed_time():
    requests = [Prompt([Block("book", 100_000), Block(f"q{n}", 100)], (0,)) for n in range(3)]
    run = simulate(
        requests, "gemini-3-pro-preview", [0, 1500, 1900], style="explicit", lifetime=1800
    )
    assert run["read"].tolist() == [0, 100_000, 0]
    assert run["write"].tolist() == [100_000, 0, 100_000]
    assert cb.bill(run, on=ON)["fees"].tolist() == pytest.approx([0.225, 0, 0.225])
    short = simulate([Prompt([A])], "gemini-3-pro-preview", style="explicit")
    assert (short["uncached"][1], short["token_hours"][1]) == (2000, 0)


def test_a_full_cache_evicts_the_end_of_the_least_recently_used_prompt():
    first, second = Prompt([A, B]), Prompt([A, C])
    options = {"model": "my-server", "style": "prefix"}
    assert reads([first, second, first], capacity=6000, **options) == [0, 2000, 5000]
    assert reads([first, second, first], capacity=5999, **options) == [0, 2000, 2000]
    assert reads([first, first], capacity=0, **options) == [0, 0]
    x, y, z = (Prompt([Block(name, 2000)]) for name in "xyz")
    assert reads([x, y, x, z, x, y], capacity=4000) == [0, 0, 2000, 0, 2000, 0]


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


@st.composite
def workloads(draw):
    """Prompts cut from a few shared blocks, so that they overlap in every way, and their times."""
    pool = [Block(name, draw(st.integers(0, 3000))) for name in "abc"]
    requests, times = [], [0]
    for _ in range(draw(st.integers(1, 8))):
        start = list(requests[-1].blocks[: draw(st.integers(0, 9))]) if requests else []
        blocks = start + draw(st.lists(st.sampled_from(pool), min_size=1, max_size=3))
        marks = sorted(draw(st.sets(st.integers(0, len(blocks) - 1), max_size=4)))
        requests.append(Prompt(blocks, marks, long=marks[: draw(st.integers(0, 4))]))
        times.append(times[-1] + draw(st.sampled_from([0, 1, 200, 400, 4000])))
    return requests, times[1:]


styles = st.sampled_from(["breakpoints", "prefix", "explicit"])


@given(workloads(), styles, st.none() | st.integers(0, 9000), st.data())
def test_buckets_sum_to_the_prompt(workload, style, capacity, data):
    requests, times = workload
    known = [data.draw(st.none() | st.integers(0, 20_000)) for _ in requests]
    options = {"style": style, "capacity": capacity, "miss_rate": 0.2}
    run = simulate(requests, SONNET, times, **options)
    assert prompts(run).tolist() == [prompt.tokens for prompt in requests]
    assert (run["write_long"] <= run["write"].fillna(0)).all()
    fitted = prompts(simulate(requests, SONNET, times, known, **options))
    assert all(size in (None, total) for size, total in zip(known, fitted, strict=True))


@given(workloads(), styles, st.data())
def test_an_edited_request_reads_no_more(workload, style, data):
    requests, times = workload
    index = data.draw(st.integers(0, len(requests[-1].blocks) - 1))
    edited = [*requests[:-1], *renamed(requests[-1:], index)]
    read = reads(edited, times=times, style=style)[-1]
    assert read <= reads(requests, times=times, style=style)[-1]
    assert read <= sum(block.tokens for block in requests[-1].blocks[:index])


@given(workloads(), styles)
def test_nothing_is_read_after_expiry(workload, style):
    requests, times = workload
    pause = 3600 if any(prompt.long for prompt in requests) else 300
    for again in requests:
        assert reads([*requests, again], times=[*times, times[-1] + pause], style=style)[-1] == 0


@given(workloads(), st.integers(0, 9000), st.integers(0, 9000))
def test_more_capacity_never_reads_less(workload, capacity, more):
    small, large = (reads(workload[0], "glm-4.7", capacity=c) for c in (capacity, capacity + more))
    assert all(a <= min(b, capacity) for a, b in zip(small, large, strict=True))


@given(workloads())
def test_breakpoints_agree_with_the_rule_spelled_out(workload):
    requests, stored, expected = workload[0], set(), []
    for prompt in requests:
        starts = [prompt.blocks[: end + 1] for end in range(len(prompt.blocks))]
        sizes = {start: sum(block.tokens for block in start) for start in starts}
        searched = [start for mark in prompt.marks for start in starts[: mark + 1][-2:]]
        expected.append(max((sizes[start] for start in searched if start in stored), default=0))
        stored |= {starts[mark] for mark in prompt.marks if sizes[starts[mark]] >= 1024}
    assert reads(requests, lookback=2) == expected
