"""The simulator on random workloads, against laws and against a naive cache."""

from os.path import commonprefix
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cachebill as cb
from builders.bodies import (
    MARK,
    MODEL,
    text,
    user,
)
from builders.workloads import SONNET, reads, renamed
from cachebill.cache import simulate
from cachebill.prompts.workload import Block, Prompt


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
    assert sizes(run).tolist() == [prompt.tokens for prompt in requests]
    assert (run["write_long"] <= run["write"].fillna(0)).all()
    fitted = sizes(simulate(requests, SONNET, times, known, **options))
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


@given(
    st.lists(
        st.tuples(st.text("ab", min_size=1, max_size=5), st.sampled_from([0, 1, 6])), max_size=12
    )
)
def test_a_prefix_cache_reads_the_longest_start_shared_with_a_live_prompt(steps):
    times = [sum(gap for _, gap in steps[: n + 1]) for n in range(len(steps))]
    words = [word for word, _ in steps]
    bodies = [{"input": "".join(4 * letter for letter in word)} for word in words]
    sent = list(zip(words, times, strict=True))
    expected = [
        max((len(commonprefix([word, old])) for old, then in sent if 0 < now - then < 7), default=0)
        for word, now in sent
    ]
    assert simulate(bodies, "glm-4.7", times, lifetime=7)["read"].tolist() == expected


def sizes(run):
    return run[["uncached", "write", "read"]].sum(axis=1)


def size(blocks):
    return sum(block.tokens for block in blocks)


def naive(requests, times, style, lookback):
    """Read, write and write_long by Anthropic's rules, or by Gemini's for an explicit cache.

    It keeps no state but a list of (prefix, when it was last used, the lifetime paid for).
    """
    uses, rows = [], []
    for prompt, now in zip(requests, times, strict=True):
        live = {}
        for prefix, then, lifetime in uses:
            if then < now < then + lifetime:
                live[prefix] = max(lifetime, live.get(prefix, 0))
        starts = [prompt.blocks[: end + 1] for end in range(len(prompt.blocks))]
        marks = [mark for mark in prompt.marks if size(starts[mark]) >= 1024]
        if style == "prefix":
            read = max((size(start) for start in starts if start in live), default=0) // 128 * 128
            uses += [(start, now, 300) for start in starts]
            rows.append([read if read >= 1024 else 0, 0, 0])
        elif style == "explicit":
            whole = starts[marks[-1]] if marks else ()
            uses += [] if whole in live else [(whole, now, 300)]
            rows.append([size(whole), 0, 0] if whole in live else [0, size(whole), 0])
        else:
            near = [start for mark in marks for start in starts[: mark + 1][-lookback:]]
            hit = max((start for start in near if start in live), key=len, default=())
            uses += [(hit, now, live[hit])] if hit else []
            for mark in marks:
                bought = 3600 if mark in prompt.long else 300
                paid = bought if mark >= len(hit) else live.get(starts[mark], live[hit])
                uses.append((starts[mark], now, paid))
            ends = (
                [size(hit), *(size(starts[m]) for m in marks if m in some)]
                for some in (marks, prompt.long)
            )
            rows.append([size(hit), *(max(end) - size(hit) for end in ends)])
    return rows


@pytest.mark.parametrize("style", ["breakpoints", "prefix", "explicit"])
def test_every_bucket_agrees_with_a_naive_cache(style):
    chance, hits = Random(8), 0
    for _ in range(200):
        pool = [Block(name, chance.randint(0, 2000)) for name in "abc"]
        requests, times, now = [], [], 0
        for _ in range(12):
            start = chance.choice(requests).blocks[: chance.randint(0, 9)] if requests else ()
            blocks = [*start, *chance.choices(pool, k=chance.randint(not start, 2))]
            marks = sorted(
                chance.sample(range(len(blocks)), chance.randint(0, min(len(blocks), 4)))
            )
            requests.append(Prompt(blocks, marks, long=marks[: chance.randint(0, 2)]))
            times.append(now := now + chance.choice([0, 1, 1, 100, 200, 300, 3000]))
        lookback = chance.randint(1, 4)
        run = simulate(requests, SONNET, times, style=style, lookback=lookback, block=128)
        got = run[["read", "write", "write_long"]].fillna(0).to_numpy().tolist()
        assert got == naive(requests, times, style, lookback)
        hits += (run["read"] > 0).sum()
    assert hits > 100


texts = st.lists(st.sampled_from("ab"), min_size=1, max_size=4)


@given(
    texts, texts, st.integers(0, 3), st.sampled_from([{}, {"speed": "fast"}, {"temperature": 0}])
)
def test_first_difference_finds_nothing_exactly_when_all_that_was_stored_is_read(
    first, second, mark, setting
):
    def body(words, marked):
        blocks = [text(word, 10, **(MARK if n == marked else {})) for n, word in enumerate(words)]
        return {"model": MODEL, "messages": [user(block) for block in blocks]}

    before, after = body(first, mark % len(first)), body(second, len(second) - 1) | setting
    run = simulate([before, after], minimum=0)
    assert (cb.first_difference(before, after) is None) == (run["read"][2] == run["write"][1])
