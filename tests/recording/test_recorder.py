"""The recorder against a loopback mock, and the properties of the committed recordings."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise
from pathlib import Path

import pytest

RUNS = Path(__file__).parents[2] / "data" / "runs"
MAIN = ["short", "long", "output-heavy", "memory-frozen", "memory-rebuilt", "compaction"]
ONE_BREAK = ["summary", "edit", "insertion", "mutation", "tool-order", "key-order"]
PREFIX = ["intact", "fixed", "timestamp", "state", "window", *ONE_BREAK]
NAMES = MAIN + [f"prefix-{name}" for name in PREFIX]

# Input, read, write and output prices, and the minimum cacheable length.
SONNET_5 = (2, 0.2, 2.5, 10, 1024)
HAIKU_4_5 = (1, 0.1, 1.25, 5, 4096)


def steps_of(name, folder=RUNS):
    return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))["steps"]


def prompt(step):
    return step["response"]["usage"]["prompt_tokens"]


def read(step):
    return step["response"]["usage"]["prompt_tokens_details"]["cached_tokens"]


def output(step):
    return step["response"]["usage"]["completion_tokens"]


def losses(steps, over=0):
    """(step, tokens) wherever a request read less than the previous one had sent."""
    lost = [(after, prompt(before) - read(after)) for before, after in pairwise(steps)]
    return [(step, tokens) for step, tokens in lost if tokens > over]


def bill(steps, prices):
    """Unread input counts as written, and nothing under the minimum is cached."""
    uncached, hit, write, out, minimum = prices
    total = 0
    for step in steps:
        reads = read(step) if read(step) >= minimum else 0
        rest = write if prompt(step) >= minimum else uncached
        total += reads * hit + (prompt(step) - reads) * rest + output(step) * out
    return total


def test_the_recordings_are_all_there_and_small():
    assert sorted(path.stem for path in RUNS.iterdir()) == sorted(NAMES)
    assert sum(path.stat().st_size for path in RUNS.iterdir()) < 4_000_000


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_starts_cold_and_its_counts_agree(name):
    recording = json.loads((RUNS / f"{name}.json").read_text(encoding="utf-8"))
    assert (recording["format"], recording["version"]) == ("cachebill-recording", 1)
    assert recording["name"] == name
    assert recording["server"]["version"] and recording["model"]["revision"]
    assert read(recording["steps"][0]) == 0
    for step in recording["steps"]:
        kinds = [part["kind"] for part in step["parts"]]
        assert kinds[:4] == ["tools", "system", "instructions", "user"]
        assert len(kinds) == 1 + len(step["request"]["messages"])
        assert sum(part["tokens"] for part in step["parts"]) == prompt(step)
        assert step["response"]["timings"]["prompt_n"] + read(step) == prompt(step)


@pytest.mark.parametrize(
    "name", ["short", "long", "output-heavy", "memory-frozen", "prefix-intact", "prefix-fixed"]
)
def test_an_append_only_run_loses_nothing(name):
    steps = steps_of(name)
    assert losses(steps) == []
    for before, after in pairwise(steps):
        sent, resent = before["request"]["messages"], after["request"]["messages"]
        assert resent[: len(sent)] == sent
        assert resent[len(sent)]["content"] == before["reply"]


def test_the_cheaper_model_costs_more_on_the_short_run():
    steps = steps_of("short")
    assert prompt(steps[1]) < 1024 < prompt(steps[2]) < prompt(steps[-1]) < 4096
    assert bill(steps, HAIKU_4_5) > bill(steps, SONNET_5)


def test_the_long_run_nearly_fills_the_context():
    steps = steps_of("long")
    assert 25 <= len(steps) <= 30
    assert 7000 < prompt(steps[-1]) < 8192


@pytest.mark.parametrize("name", ["short", "long"])
def test_the_last_request_says_continue(name):
    assert steps_of(name)[-1]["request"]["messages"][-1] == {"role": "user", "content": "continue"}


def test_output_is_about_nine_tenths_of_the_output_heavy_bill():
    steps = steps_of("output-heavy")
    assert 0.85 < sum(map(output, steps)) * SONNET_5[3] / bill(steps, SONNET_5) < 0.95


def test_the_rebuild_loses_the_history_and_keeps_the_tools():
    frozen, rebuilt = steps_of("memory-frozen"), steps_of("memory-rebuilt")
    [(step, lost)] = losses(rebuilt)
    turn = rebuilt.index(step)
    assert (frozen[turn]["event"], step["event"]) == ("memory write", "system rebuild")
    assert lost > 1400
    assert read(step) >= step["parts"][0]["tokens"] > 1024
    assert [s["request"] for s in frozen[:turn]] == [s["request"] for s in rebuilt[:turn]]


def test_each_compaction_follows_a_real_summary_and_loses_the_history():
    steps = steps_of("compaction")
    assert len(losses(steps)) >= 2
    for step, lost in losses(steps):
        call = steps[steps.index(step) - 1]
        assert (call["event"], step["event"]) == ("summary call", "compaction")
        assert step["request"]["messages"][3]["content"].endswith(call["reply"])
        assert lost > 2000


@pytest.mark.parametrize("name", ["timestamp", "state", "window", *ONE_BREAK])
def test_a_prefix_breaks_on_the_marked_turns_only(name):
    steps = steps_of(f"prefix-{name}")
    marked = [step for step in steps[1:] if step["event"] not in (None, "summary call")]
    assert [step for step, _ in losses(steps)] == marked
    assert (len(marked) == 1) == (name in ONE_BREAK)
    assert losses(steps, over=1024)


class Handler(BaseHTTPRequestHandler):
    """An OpenAI-compatible server with none of llama-server's extras."""

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        models = {"data": [{"id": name} for name in self.server.models]}
        self.answer(*((200, models) if self.path == "/v1/models" else (404, {})))

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(json.loads(text))
        self.server.keys.add(self.headers["Authorization"])
        usage = {"prompt_tokens": len(text) // 4, "completion_tokens": 2, "unusual": 7}
        choices = [{"message": {"content": f"Reply {len(self.server.bodies)}"}}]
        body = {"id": "1", "model": "mock", "choices": choices, "usage": usage}
        self.answer(self.server.status, body | self.server.overrides)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mock():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.keys, server.models = [], set(), ["mock"]
        server.status, server.overrides = 200, {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def record(mock, tmp_path, monkeypatch):
    pytest.importorskip("openai", reason="the recorder needs the `record` extra")
    from recorder.__main__ import main

    for name in ("CACHEBILL_SERVER", "CACHEBILL_ABOUT", "CACHEBILL_API_KEY"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments, server=f"http://127.0.0.1:{mock.server_port}/v1"):
        main([*arguments, "--out", str(tmp_path), "--server", server])

    return run


def test_it_stores_what_was_sent_and_the_raw_usage(record, mock, tmp_path):
    record("short")
    steps = steps_of("short", tmp_path)
    assert [step["request"] for step in steps] == mock.bodies
    assert steps[0]["response"]["usage"]["unusual"] == 7
    assert steps[0]["parts"] is None
    assert steps[1]["request"]["messages"][3]["content"] == steps[0]["reply"] == "Reply 1"


def test_the_tools_really_fix_a_copy_of_the_sample(record, mock):
    for _ in range(2):  # the second run would find nothing to fix if the first edited the original
        record("long", "--overwrite")
        results = [m["content"] for m in mock.bodies[-1]["messages"] if m["role"] == "tool"]
        verdicts = [text.splitlines()[-1] for text in results if text.endswith(" failed\n")]
        assert (verdicts[0], verdicts[-1]) == ("3 passed, 2 failed", "11 passed, 0 failed")


@pytest.mark.parametrize("name", NAMES)
def test_a_committed_recording_follows_the_present_script(name, record, tmp_path):
    def moves(steps):
        newest = [step["request"]["messages"][-1] for step in steps]
        results = [message["content"] for message in newest if message["role"] == "tool"]
        # Where a run compacts depends on the server's counts, and the mock's are different.
        return results if name != "compaction" else steps[-1]["request"]["messages"][:3]

    record(name)
    assert moves(steps_of(name, tmp_path)) == moves(steps_of(name))


def test_runs_on_another_server_do_not_share_a_prefix(record, mock):
    record("output-heavy")
    record("output-heavy", "--overwrite")
    assert len({json.dumps(body["tools"]) for body in mock.bodies}) == 2


def test_only_its_own_key_is_sent_and_none_is_stored(record, mock, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-server")
    record("output-heavy")
    monkeypatch.setenv("CACHEBILL_API_KEY", "made-up-key")
    record("output-heavy", "--overwrite")
    assert mock.keys == {"Bearer none", "Bearer made-up-key"}
    assert "made-up-key" not in (tmp_path / "output-heavy.json").read_text(encoding="utf-8")


def test_it_overwrites_only_when_asked(record, mock, tmp_path, capsys):
    (tmp_path / "short.json").write_bytes(b"old")
    with pytest.raises(SystemExit):
        record("long", "short")
    assert "--overwrite" in capsys.readouterr().err
    assert mock.bodies == []
    assert (tmp_path / "short.json").read_bytes() == b"old"


def test_it_warns_of_a_warm_start(record, mock, capsys):
    usage = {"prompt_tokens": 300, "prompt_tokens_details": {"cached_tokens": 299}}
    mock.overrides = {"usage": usage}
    record("output-heavy")
    assert "did not start cold" in capsys.readouterr().err


def test_it_needs_an_address_and_a_known_run(record, capsys):
    with pytest.raises(SystemExit):
        record("short", server="")
    assert "name the server" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        record("shrot")
    assert "no run is called shrot" in capsys.readouterr().err


def test_an_unreachable_server_is_named(record):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # held but not listening, so it refuses connections
        address = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(SystemExit, match=f"no answer from {address}"):
            record("short", server=address)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("status", 401, "refused /v1/chat/completions"),
        ("overrides", {"usage": None}, "no usage"),
        ("models", ["a", "b"], "--model"),
    ],
)
def test_a_failure_is_explained_and_writes_nothing(record, mock, tmp_path, setting, value, message):
    setattr(mock, setting, value)
    with pytest.raises(SystemExit, match=message):
        record("short")
    assert list(tmp_path.iterdir()) == []
