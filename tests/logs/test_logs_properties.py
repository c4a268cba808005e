"""What must hold for any log, however it is spelled, repeated or cut."""

import json
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import cachebill as cb
from builders.logs import (
    at,
    chat,
    claude,
    codex,
    counts,
    gemini,
    gen_ai,
    lines_of,
    litellm,
    opencode,
    opencode2,
    otlp,
    pi,
    save,
    span,
    tool_result,
)
from cachebill.logs.omissions import left_out

count = st.integers(0, 10**6)
requests = st.lists(st.tuples(st.integers(1, 10**6), count, count, count), min_size=1, max_size=6)
TRAPS = ['"type":"user","message":{"role":"user","content":[{"tool_use_id"', "\u2028", "\r", "\\"]
texts = st.lists(st.text() | st.sampled_from([*TRAPS, "x" * 2000, json.dumps(claude("q"))]))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


def read(*files):
    with tempfile.TemporaryDirectory() as folder:
        for n, content in enumerate(files):
            save(Path(folder, f"{n}.jsonl"), content)
        return cb.read_logs(folder)


def claude_lines(rows, session="s", text=""):
    names = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
        "output_tokens",
    ]
    content = {"content": [{"type": "text", "text": text}]}
    return [
        claude(f"m{n}", n, session, zip(names, row, strict=True), content)
        for n, row in enumerate(rows)
    ]


def shuffled(value, random):
    if not isinstance(value, dict):
        return value
    return {key: shuffled(value[key], random) for key in random.sample(list(value), len(value))}


@given(requests, texts, st.randoms(), st.sampled_from(["", " ", "\t "]), st.booleans())
def test_spacing_key_order_and_text_change_nothing(rows, text, random, space, escape):
    text = "".join(text)
    options = {"separators": ("," + space, ":" + space), "ensure_ascii": escape}
    lines = [
        json.dumps(shuffled(record, random) if random.random() < 0.5 else record, **options)
        for line in claude_lines(rows, text=text)
        for record in (tool_result(text), {"input": tool_result(text)} | line)
    ]
    run = read(random.choice(["\n", "\r\n", "\n\n"]).join(lines))
    assert counts(run) == [list(row) for row in rows]
    assert left_out(run).empty


@given(requests, st.lists(st.integers(1, 6), max_size=3), st.randoms())
def test_replays_and_repeats_count_once(rows, cuts, random):
    files = [claude_lines(rows[:cut], f"s{n}") for n, cut in enumerate([*cuts, 6])]
    files = [lines + random.choices(lines, k=3) for lines in files]
    random.shuffle(files)
    assert counts(read(*files)) == [list(row) for row in rows]


@given(requests, st.data())
def test_a_cut_loses_only_the_line_that_it_falls_in(rows, data):
    first, *rest = (lines_of([line]) for line in claude_lines(rows))
    tail = b"".join(rest)
    tail = tail[: data.draw(st.integers(0, len(tail)))]
    whole = sum(line.rstrip() in tail for line in rest)
    run = read(first + tail)
    assert counts(run) == [list(row) for row in rows[: whole + 1]]
    assert len(left_out(run)) == len(tail.splitlines()) - whole


@given(requests)
def test_every_format_gives_the_same_buckets(rows):
    rows = [(uncached, read, output) for uncached, _, read, output in rows]
    logs = {name: [] for name in ("pi", "gemini", "responses")}
    totals = [sum(u + r for u, r, _ in rows[: n + 1]) for n in range(len(rows))]
    rollout = codex("c", totals, reads=[r for _, r, _ in rows])
    for n, (u, r, o) in enumerate(rows):
        logs["pi"].append(pi(n, "gpt-5.2", "openai", input=u, cacheRead=r, output=o))
        logs["gemini"].append(gemini(str(n), n, input=u + r, cached=r, output=o))
        usage = {"prompt_tokens": u + r, "cached_tokens": r, "completion_tokens": o}
        logs["responses"].append(chat(str(n), usage=usage, time=at(n)))
        rollout[n + 2]["payload"]["info"]["last_token_usage"]["output_tokens"] = o
    export = opencode(*({"input": u, "output": o, "cache": {"read": r}} for u, r, o in rows))
    for log in (*logs.values(), rollout, export):
        assert counts(read(log, log)) == [[u, None, r, o] for u, r, o in rows]


@given(count, count, count, st.sampled_from([None, "batch"]), st.sampled_from(["", "us"]))
def test_the_direct_reading_agrees_with_read_usage(short, long, searches, tier, geo):
    usage = {
        "cache_creation_input_tokens": short + long,
        "cache_read_input_tokens": 7,
        "cache_creation": {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long},
        "server_tool_use": {"web_search_requests": searches},
        "service_tier": tier,
        "inference_geo": geo,
    }
    line = claude(usage=usage)
    direct, general = read([line]), cb.run_of([line["message"]], time=at())
    assert cb.bill(direct)["cost"][0] == cb.bill(general)["cost"][0]


def places(value):
    """Every container in a document, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@given(st.data())
def test_a_wrong_value_anywhere_spoils_no_other_file(data):
    export = opencode({"input": 1, "output": 1, "cache": {"read": 1}})
    logs = (
        [claude()],
        codex("c", [5, 9], ["p"]),
        [pi(0)],
        [gemini("g")],
        [export],
        [chat("r")],
        [opencode2({"tokens": {"input": 1}}, tokens={"input": 2})],
        [span("a", **gen_ai())],
        [otlp(span("a", **gen_ai()))],
        [litellm("a")],
    )
    for log in logs:
        holder, key = data.draw(st.sampled_from(list(places(log))))
        holder[key] = data.draw(values)
    run = read(*logs, [claude("good", session="good")])
    assert "good" in run["request"].tolist()
    assert json.loads(json.dumps(cb.summary(run).to_dict(), allow_nan=False))["cost"] >= 0.3
