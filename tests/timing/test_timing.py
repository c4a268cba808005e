"""The timing experiment against a loopback mock, and the properties of the committed timings."""

import json
import socket
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from os.path import commonprefix
from types import SimpleNamespace

import pandas as pd
import pytest

from cachebill.timing import experiment as timing
from cachebill.timing import recorded_timings, time_server
from cachebill.timing.connection import KEY, connect
from recorder import machine, timings
from recorder.server import RecorderError

CONDITIONS = ["cold", "identical", "warm", "changed"]


class Handler(BaseHTTPRequestHandler):
    """Streams three tokens. A word is a token, and every earlier prompt stays cached."""

    def answer(self, text, **headers):
        self.server.seen.append((self.path, str(self.headers)))
        self.send_response(self.server.status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        if self.server.fault and not self.server.served:
            return self.server.fault(self)
        self.answer(json.dumps({"data": [{"id": name} for name in self.server.models]}))

    def do_POST(self):
        mock = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if mock.fault and len(mock.bodies) >= mock.served:
            return mock.fault(self)
        if mock.status != 200:
            error = json.dumps({"error": f"Bad key: {self.headers['Authorization']}"})
            return self.answer(error, Location="/elsewhere")
        words = body["messages"][0]["content"].split()
        earlier = [old["messages"][0]["content"].split() for old in mock.bodies]
        cached = max((len(commonprefix([words, old])) for old in earlier), default=0)
        mock.bodies.append(body)
        usage = {"prompt_tokens": len(words), "completion_tokens": 3}
        last = {"choices": [], "usage": usage}
        if mock.reports:
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
            last["timings"] = {"prompt_ms": 250}
        deltas = [{"role": "assistant", "content": ""}, *mock.deltas]
        choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]
        chunks = [*({"choices": [choice]} for choice in choices), last | mock.overrides]
        self.answer("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), **mock.headers)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.delenv(KEY, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.seen, server.models = [], [], ["mock"]
        server.status, server.reports, server.overrides, server.headers = 200, True, {}, {}
        server.fault, server.served = None, 0  # what goes wrong, and after how many replies
        server.released = threading.Event()
        server.deltas = [{"content": letter} for letter in "abc"]
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


def once(address, **options):
    return time_server(address, **{"lengths": [100], "repeats": 1, **options})


def test_each_condition_reads_what_its_name_says(mock):
    for _ in range(2):  # the second experiment must start cold too
        table = time_server(mock.address, lengths=[200, 400], repeats=2)
        assert list(table.condition) == CONDITIONS * 4
        cold, identical, warm, changed = (table[table.condition == name] for name in CONDITIONS)
        assert set(cold.cached) == set(identical.uncached) == {0}
        assert set(warm.uncached) == {len(timing.NEW_QUESTION.split())}
        assert set(changed.changed_at) == {0, 0.5}
        assert (changed.cached / changed.input - changed.changed_at).abs().max() < 0.05
    assert {(body["temperature"], body["stream"]) for body in mock.bodies} == {(0, True)}


def test_the_seed_shuffles_the_trials():
    first, again, other = (timing.plan(timing.LENGTHS, 5, seed) for seed in (0, 0, 1))
    assert first == again != other
    assert sorted(first) == sorted(other) != first
    assert len({trial[:2] for trial in first}) == 20


@pytest.mark.parametrize("field", ["content", "reasoning_content"])
def test_speed_leaves_out_the_wait_for_the_first_token(mock, monkeypatch, field):
    mock.deltas[0] = {field: "a"}
    monkeypatch.setattr(timing, "perf_counter", iter([0, 10, 10.25, 10.5] * 5).__next__)
    row = once(mock.address).iloc[0]
    assert (row.first_token, row.tokens_a_second, row.prefill, row.answer) == (10, 4, 0.25, "abc")


def test_an_empty_reply_has_no_times(mock):
    mock.deltas = []
    assert once(mock.address)[["first_token", "tokens_a_second"]].isna().all(axis=None)


def test_what_the_server_does_not_report_is_missing(mock):
    mock.reports = False
    with pytest.warns(UserWarning, match="report cached tokens"):
        table = once(mock.address)
    assert table[["cached", "uncached", "prefill"]].isna().all(axis=None)
    assert table[["input", "first_token"]].notna().all(axis=None)


def test_only_its_own_key_is_sent_and_none_is_shown(mock, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "foreign-key")
    monkeypatch.setenv("OPENAI_ORG_ID", "foreign-organisation")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: foreign\nApi-Key: foreign")
    once(mock.address)
    monkeypatch.setenv(KEY, "made-up-key\n")
    table = once(mock.address)
    assert "foreign" not in str(mock.seen)
    assert "Bearer made-up-key" in mock.seen[-1][1]
    mock.status = 401
    with pytest.raises(ConnectionError, match="refused.*401") as caught:
        once(mock.address)
    shown = [table.to_csv(), table.attrs, capsys.readouterr()]
    assert "made-up-key" not in str([*shown, traceback.format_exception(caught.value)])


def test_it_follows_no_redirect_and_no_proxy(mock, monkeypatch):
    monkeypatch.setenv("http_proxy", mock.address.removesuffix("/v1"))  # would send a whole URL
    monkeypatch.setenv("no_proxy", "")
    mock.status = 307
    with pytest.raises(ConnectionError, match="redirects are not followed"):
        once(mock.address, model="mock")
    assert [path for path, _ in mock.seen] == ["/v1/chat/completions"]


def test_an_unreachable_server_is_explained():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # held but not listening, so it refuses connections
        address = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(ConnectionError, match=f"No answer from {address}"):
            once(address)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("overrides", {"usage": None}, "no usage"),
        ("overrides", {"error": {"message": "out of memory"}}, "out of memory"),
        ("models", ["a", "b"], "Choose a model"),
    ],
)
def test_a_failure_is_explained(mock, setting, value, message):
    setattr(mock, setting, value)
    with pytest.raises((ValueError, ConnectionError), match=message):
        once(mock.address)


FIRST_TOKEN = 'data: {"choices": [{"delta": {"content": "a"}}]}\n\n'


def answering(text, status=200, hang=False, **headers):
    def fault(handler):
        handler.server.status = status
        handler.answer(text, **headers)
        if hang:
            handler.server.released.wait()

    return fault


PAGE = {"text": "<html>" + "<p>Sign in</p>" * 500, "Content-Type": "text/html"}
FAULTS = {
    "rate limit": (answering('{"error": "Slow down"}', 429), "(?s)429.*Slow down.*rate limit"),
    "page": (answering(**PAGE), "web page"),
    "error page": (answering(status=502, **PAGE), "502: a web page"),
    "hang": (lambda handler: handler.server.released.wait(), "nothing for 1 seconds"),
    "hang in a stream": (answering(FIRST_TOKEN, hang=True), "nothing for 1 seconds"),
    "hang up": (lambda handler: None, "closed the connection"),
    "cut": (answering(FIRST_TOKEN, **{"Content-Length": "9999"}), "closed the connection"),
    "cut cleanly": (answering(FIRST_TOKEN + 'data: {"cho'), "ended before"),
    "garbled": (answering("data: <html>\n\n"), "not JSON"),
}


@pytest.mark.parametrize(("fault", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_at_the_start_is_an_error_that_names_its_cause(mock, fault, cause):
    mock.fault = fault
    with pytest.raises(ConnectionError, match=cause) as caught:
        once(mock.address, model="mock", timeout=1)
    assert "running" not in str(caught.value) and "<p>" not in str(caught.value)


@pytest.mark.parametrize(("fault", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_late_fault_keeps_the_rows_that_were_paid_for(mock, fault, cause):
    mock.fault, mock.served = fault, 4  # the greeting and three rows
    with pytest.warns(UserWarning, match=cause) as caught:
        table = once(mock.address, timeout=1)
    assert list(table.condition) == CONDITIONS[:3]
    assert str(caught[0].message).startswith("Only 3 of 4 requests")


def test_a_refusal_of_request_78_of_81_keeps_all_before_it(mock):
    mock.fault, mock.served = FAULTS["rate limit"][0], 77
    with pytest.warns(UserWarning, match="Only 76 of 80"):
        assert len(time_server(mock.address)) == 76  # the greeting has no row


def test_an_interruption_keeps_the_rows(mock, monkeypatch):
    time_request = timing.time_request

    def interrupted(*arguments):
        if len(mock.bodies) == 3:
            raise KeyboardInterrupt
        return time_request(*arguments)

    monkeypatch.setattr(timing, "time_request", interrupted)
    with pytest.warns(UserWarning, match="interrupted"):
        assert len(once(mock.address)) == 2


@pytest.mark.parametrize("fault", [answering(**PAGE), answering("ok"), answering("[1]")])
def test_something_else_in_place_of_the_models_is_explained(mock, fault):
    mock.fault = fault
    with pytest.raises(ConnectionError, match="Check the address"):
        once(mock.address)


def test_the_progress_bar_is_there_before_the_server_answers(mock, capsys):
    shown = []
    mock.fault = lambda handler: shown.append(capsys.readouterr().err)
    with pytest.raises(ConnectionError):
        once(mock.address)
    assert "0/4" in shown[0]


def test_bad_arguments_send_nothing(mock):
    bare = mock.address.removeprefix("http://")
    for address in (None, "", bare, f"http://name:password@{bare}"):
        with pytest.raises(ValueError, match="address"):
            once(address)
    for options in ({"lengths": []}, {"lengths": [10]}, {"lengths": [99, 99]}, {"repeats": 0}):
        with pytest.raises(ValueError, match="at least one repeat"):
            once(mock.address, **options)
    assert mock.seen == []


def test_the_recorder_repeats_a_disturbed_trial_and_resumes(mock, monkeypatch, tmp_path):
    monkeypatch.setenv("CACHEBILL_SERVER_PID", "0")
    monkeypatch.setattr(timings, "time", SimpleNamespace(monotonic=count().__next__))
    monkeypatch.setattr(timings, "others_cpu_seconds", lambda _: min(len(mock.bodies), 5))
    progress, document = tmp_path / "progress", {"trials": [], "requests": []}
    with connect(mock.address) as client:
        server = SimpleNamespace(client=client, model="mock")
        assert not timings.measure(server, document, progress, deadline=5)
        document = json.loads(progress.read_bytes())
        assert [trial["kept"] for trial in document["trials"]] == [False, True, True]
        assert timings.measure(server, document, progress, deadline=1000)
    planned = [trial[:2] for trial in timing.plan(timing.LENGTHS, timing.REPEATS, 0)]
    assert [(row["length"], row["repeat"]) for row in document["requests"][::4]] == planned


def test_the_recorder_overwrites_only_when_asked(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("CACHEBILL_SERVER_LOG", "log")
    (out := tmp_path / "timings.json").write_bytes(b"old")
    with pytest.raises(SystemExit):
        timings.main(["--out", str(out)])
    assert "--overwrite" in capsys.readouterr().err
    assert out.read_bytes() == b"old"


def test_a_log_without_the_allocation_is_refused():
    with pytest.raises(RecorderError, match="log has no line"):
        machine.kv_cache("main: loading model")


def test_the_recorded_table_is_complete_and_like_a_fresh_one(mock):
    table = recorded_timings()
    pd.testing.assert_series_equal(table.dtypes, once(mock.address).dtypes)
    assert list(table.groupby(["condition", "length"]).size()) == [5] * 16
    assert table.drop(columns="changed_at").notna().all(axis=None)
    assert (table.first_token > table.prefill).all()
    assert table[table.condition == "cold"].cached.max() < 10
    assert table[table.condition == "warm"].uncached.max() < 20
    kept = [trial["other_cpu"] for trial in table.attrs["trials"] if trial["kept"]]
    assert len(kept) == 20 and max(kept) <= timings.IDLE


def test_uncached_input_explains_the_recorded_wait_and_total_input_does_not():
    table = recorded_timings()
    assert table.first_token.corr(table.uncached) > 0.95
    assert table.first_token.corr(table.input) < 0.6


def test_the_kv_formula_gives_what_the_server_allocated():
    attrs = recorded_timings().attrs
    assert len(attrs["allocations"]) == 4 and attrs["kv"] in attrs["allocations"]
    for kv in attrs["allocations"]:
        a_token = 2 * kv["layers"] * kv["kv_heads"] * kv["head_size"] * kv["bytes_a_value"]
        assert a_token * kv["context"] == kv["allocated_bytes"]


def test_another_version_of_the_file_is_refused(monkeypatch, tmp_path):
    (tmp_path / "timings.json").write_bytes(b'{"format": "cachebill-timings", "version": 2}')
    monkeypatch.setattr(timing, "DATA", tmp_path)
    with pytest.raises(ValueError, match="not version 1"):
        recorded_timings()
