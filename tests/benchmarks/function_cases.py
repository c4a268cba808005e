"""A call of each public function, on inputs that grow with `scale`."""

import json
import shutil

import numpy as np
import pandas as pd

import cachebill as cb
from builders.agents import messages_agent

MODEL, DAY = "claude-sonnet-5", "2026-09-26"


def long_run(rows):
    """The sample logs, with their breaks and several models, repeated as new conversations."""
    sample = cb.read_logs(cb.sample_logs())
    run = sample.iloc[np.arange(rows) % len(sample)].reset_index(drop=True)
    run["thread"] += (run.index // len(sample)).astype(str)
    return run


def write_logs(folder, copies):
    """Copies of the sample logs, with new ids so that no request counts as a repeat."""
    for copy in range(copies):
        for file in shutil.copytree(cb.sample_logs(), folder / str(copy)).rglob("*.jsonl"):
            file.write_bytes(file.read_bytes().replace(b'"msg_', b'"msg_%d_' % copy))
    return folder


def body(messages):
    turns = [
        {"role": ("user", "assistant")[n % 2], "content": f"Message {n}. " * 100}
        for n in range(messages)
    ]
    return {"model": MODEL, "cache_control": {"type": "ephemeral"}, "messages": turns}


def cases(scale, folder):
    """(name, size, unit, call) for each function. Without a size, its input cannot grow."""
    rows, calls, turns = 10_000 * scale, 1_000 * scale, 20 * scale
    run = long_run(rows)
    billed = cb.bill(run)
    before, after = billed.iloc[: rows // 2], billed.iloc[rows // 2 :]
    for name, arguments in {
        **dict.fromkeys(["make_run", "bill", "find_breaks", "what_if", "days_of"], [run]),
        **dict.fromkeys(["totals", "summary", "checklist", "spent_on", "arrivals"], [billed]),
        **dict.fromkeys(["findings", "last_periods"], [billed]),
        **dict.fromkeys(["compare_periods", "grew_most"], [before, after]),
    }.items():
        yield name, rows, "rows", lambda n=name, a=arguments: getattr(cb, n)(*a)

    counts = {"output_tokens": 28, "cache_read_input_tokens": 1296}
    responses = [{"model": MODEL, "usage": counts | {"input_tokens": n}} for n in range(calls)]
    usages, price = list(map(cb.read_usage, responses)), cb.price_of(MODEL, on=DAY)
    yield "read_usage", calls, "calls", lambda: list(map(cb.read_usage, responses))
    yield "cost", calls, "calls", lambda: [cb.cost(usage, price) for usage in usages]
    yield "price_of", calls, "calls", lambda: [cb.price_of(MODEL, on=DAY) for _ in usages]
    yield "rules_of", calls, "calls", lambda: [cb.rules_of(MODEL) for _ in usages]
    yield "image_tokens", calls, "calls", lambda: [cb.image_tokens(n + 1, 9) for n in range(calls)]
    yield "run_of", calls, "responses", lambda: cb.run_of(responses)

    logs = write_logs(folder / "logs", scale)
    logged = cb.read_logs(logs)
    yield "read_logs", len(logged), "requests", lambda: cb.read_logs(logs)
    yield "left_out", len(logged), "requests", lambda: cb.left_out(logged)
    prices = folder / "prices.csv"
    lines = [f"model-{n},2,0.2,2.5,10" for n in range(turns)]
    prices.write_text("\n".join(["model,input,read,write,output", *lines]), "utf-8")
    yield "read_prices", turns, "prices", lambda: cb.read_prices(prices)
    recording, saved = cb.recording("short"), folder / "recording.json"
    steps = recording["steps"] * scale
    saved.write_text(json.dumps(recording | {"steps": steps}), "utf-8")
    yield "recording", len(steps), "steps", lambda: cb.recording(saved)
    yield "recorded_run", len(steps), "steps", lambda: cb.recorded_run(saved)

    task, request, edited = cb.conversation(turns), body(turns), body(turns)
    edited["messages"][-1]["content"] += "!"
    yield "conversation", turns, "turns", lambda: cb.conversation(turns)
    yield "simulate", turns, "turns", lambda: cb.simulate(task)
    yield "prompt_of", turns, "messages", lambda: cb.prompt_of(request)
    yield "first_difference", turns, "messages", lambda: cb.first_difference(request, edited)

    # A chart is timed with its picture, as a notebook shows it.
    simulated = cb.bill(cb.simulate(task), on=DAY)
    table = pd.DataFrame(simulated[cb.BUCKETS], dtype=float)
    for name, arguments in {
        **dict.fromkeys(["bars", "columns", "lines"], [table, "tokens"]),
        "points": [simulated, "read", "cost", "model"],
        "strip": [task, simulated],
    }.items():
        chart = getattr(cb.charts, name)
        yield f"charts.{name}", turns, "turns", lambda c=chart, a=arguments: shown(c(*a))

    long = cb.bill(long_run(1_000 * scale))
    yield "charts.turns", len(long), "turns", lambda: shown(cb.charts.turns(long))
    yield "explorer", len(long), "turns", lambda: cb.explorer(long)

    reads = [{"tool": "read", "input": {"path": f"{n}.py"}} for n in range(5 * scale)]
    yield "stand_in", len(reads), "tool calls", lambda: served(reads)
    yield "assert_cached", len(reads), "tool calls", lambda: cb.assert_cached(messages_agent, reads)

    yield "session", None, "", lambda: cb.session("evening")
    yield "money", None, "", lambda: cb.money(1.5)
    yield "rules_applied", None, "", lambda: cb.rules_applied([500], price)
    for name in ("snapshots", "sample_logs", "public_logs", "recorded_timings", "sessions"):
        yield name, None, "", getattr(cb, name)
    yield "check", None, "", lambda: cb.check("02-cold", 1)
    yield "slider", None, "", lambda: cb.slider("turns", 5, 1, 10)
    yield "choice", None, "", lambda: cb.choice("model", [MODEL])
    yield "switch", None, "", lambda: cb.switch("long")


def served(replies):
    with cb.stand_in(replies) as api:
        messages_agent(api.url)
    return api.run


def shown(chart):
    return chart._repr_mimebundle_()
