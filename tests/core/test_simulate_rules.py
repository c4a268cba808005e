"""Each rule of the cache, on prompts in token counts."""

from dataclasses import replace

import pytest

import cachebill as cb
from builders.workloads import ON, SONNET, A, B, C, marked, reads
from cachebill.cache import Cache, simulate
from cachebill.prompts.workload import Block, Prompt, RefusedError, conversation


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


def test_a_chance_miss_forgets_nothing():
    bodies = [{"input": start * 400 + str(n)} for n in range(20) for start in "ab"]
    run = simulate(bodies, "glm-4.7", miss_rate=0.5)
    lucky = simulate([{"input": "a" * 400}] * 40, "glm-4.7", miss_rate=0.5)["read"] > 0
    assert ((run["read"] >= 99) == lucky).iloc[2:].all()


@pytest.mark.parametrize("model", [SONNET, "glm-4.7"])
def test_conversations_in_different_threads_share_only_their_head(model):
    renamed_threads = [replace(p, thread=name) for name in "ab" for p in conversation(3)]
    made_so = [p for name in "ab" for p in conversation(3, thread=name)]
    for requests in (renamed_threads, made_so):
        assert reads(requests, model) == [0, 8000, 11_500, 8000, 8000, 11_500]
    assert reads(conversation(2) * 2, model) == [0, 8000, 8000, 11_500]


def test_a_cache_takes_requests_as_they_arrive():
    cache = Cache()
    sent = [cache.send(Prompt([A]), now, SONNET) for now in (0, 0, None, 299, 599)]
    assert [row["read"] for row in sent] == [0, 0, 2000, 2000, 0]
    assert [row["read_from"] for row in sent] == [None, None, 1, 1, None]
    with pytest.raises(LookupError, match="acme-5"):
        cache.send({"model": "acme-5", "input": "hi"})


@pytest.mark.parametrize("bad", [Prompt([A] * 5, range(5)), Prompt([A, B], (0, 1), long=(1,))])
def test_what_a_provider_refuses_is_told_apart_and_changes_nothing(bad):
    cache = Cache()
    with pytest.raises(RefusedError):
        cache.send(bad, 1000)
    assert cache.send(Prompt([A]), 0)["read"] == 0
    assert cache.send(Prompt([A]), 1)["read_from"] == 1
    with pytest.raises(RefusedError, match="Request 1"):
        simulate([bad])
