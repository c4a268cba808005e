"""Logs kept as a table."""

import tracemalloc

import pandas as pd
import pytest
from pytest import approx

import cachebill as cb
from cachebill.logs.reading import NoLogsError

HEADER = "time,model,uncached,write,read,output"
AT, MODEL = "2026-10-03T09:00:00Z", "claude-sonnet-5"
TABLE = f"{HEADER}\n{AT},{MODEL},1200,,30000,40\n"


@pytest.fixture
def read(tmp_path):
    def read(*tables, **options):
        for number, table in enumerate(tables):
            data = table.encode() if isinstance(table, str) else table
            (tmp_path / f"usage{number}.csv").write_bytes(data)
        return cb.read_logs(sorted(tmp_path.iterdir()), **options)

    return read


def counts(run):
    table = run[["uncached", "write", "read", "output"]].astype(object)
    return table.where(table.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        f"Usage\n\nOutput;Cache read;Cache write;Uncached;Model\r\n40;30.000;;1.200;{MODEL}\r\n",
        'uncached,write,read,output\n"1,200",,30000.0,40\n\n'.encode("utf-16"),
        "uncachedTokens,cacheWriteTokens,cacheReadTokens,Output (tokens)\n1200,NA,30000,40",
        f"```csv\n{TABLE.replace(',,', ',-,')}{HEADER}\n```",
        f"{TABLE}Grand total,,1200,,30000,40",
    ],
)
def test_a_table_as_people_save_it(read, text):
    run = read(text)
    assert (counts(run), len(cb.left_out(run))) == ([[1200, None, 30_000, 40]], 0)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("Total,,9200,,30000,40", "not the sum"),
        (",,1300,,30000,40", "model is blank"),
        (f"{AT},m,12", "fewer cells"),
        (f"{AT},m,1,200,0,0,5", "more cells"),
        (f"{AT},m,x,0,0,0", "uncached 'x'"),
        ("1/2/2026,m,1,0,0,0", "day/month"),
    ],
)
def test_a_bad_row_is_reported_and_the_rest_is_read(read, row, reason):
    run = read(f"{TABLE}{row}\n{AT},{MODEL},5,,0,4")
    assert (len(run), cb.left_out(run)["line"].tolist()) == (2, [3])
    assert reason in cb.left_out(run)["reason"][0]


def test_a_total_is_known_by_its_sum_and_a_thread_may_be_called_sum(read):
    run = read("thread,uncached,write,read,output\nsum,100,0,0,1\nb,250,0,0,2\nAlles,350,0,0,3")
    assert run["thread"].tolist() == ["sum", "b"]
    assert cb.left_out(run)["line"].tolist() == [4]


def test_a_request_may_happen_to_equal_the_sum_of_those_before(read):
    rows = "".join(f"{MODEL},{n}00,0,0,{n},high\n" for n in (1, 2, 3))
    assert len(read(f"model,uncached,write,read,output,reasoning\n{rows}")) == 3


@pytest.mark.parametrize(
    "time", ["2026-12-13 15:30", "13.12.2026 15:30", "12/13/2026 3:30 PM", "13 Dec 2026 15:30"]
)
def test_a_time_without_a_zone_is_in_the_one_given(read, time):
    table = TABLE.replace(AT, time)
    assert read(table, timezone="Asia/Tokyo")["time"][0] == pd.Timestamp("2026-12-13T06:30Z")
    table = table.replace("time", "Time (UTC)")
    assert read(table, timezone="Asia/Tokyo")["time"][0] == pd.Timestamp("2026-12-13T15:30Z")


@pytest.mark.parametrize(
    ("heading", "message"), [("input", "columns uncached"), ("uncached (K)", "plain counts")]
)
def test_a_heading_is_not_guessed_at(read, heading, message):
    with pytest.raises(NoLogsError, match=message):
        read(TABLE.replace("uncached", heading))


def test_the_request_column_tells_requests_apart(read):
    def table(*names):
        return "request,uncached,write,read,output\n" + "".join(f"{n},9,0,0,1\n" for n in names)

    assert sorted(read(table("a", "a", "b"), table("b", "c"))["request"]) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("headings", "cells", "expected"),
    [
        ("Cache write (1h)", "100000", 0.40),
        ("Cache write (5m),Cache write (1h)", "100000,100000", 0.65),
        ("write,write_long", "200000,100000", 0.65),
    ],
)
def test_long_writes_get_the_long_price(read, headings, cells, expected):
    run = read(f"time,model,uncached,read,output,{headings}\n{AT},{MODEL},0,0,0,{cells}")
    assert cb.totals(run)["cost"] == approx(expected)


@pytest.mark.parametrize("row", ["3200000,0,0,200000,", "3200000,0,0,200000,80"])
def test_a_days_sum_is_not_one_long_prompt(read, row):
    run = read(f"date,model,uncached,write,read,output,requests\n2026-10-03,gpt-6-sol,{row}")
    assert cb.totals(run)["cost"] == approx(3.2 * 2 + 0.2 * 10)
    assert "sums several requests" in run["doubt"][0]


def test_your_own_columns_pass_through(read):
    run = read(f"{HEADER},Project,user,Team,prompt\n{AT},{MODEL},1,0,0,1,shop,ana,web,SECRET")
    assert run[["project", "user", "Team"]].to_numpy().tolist() == [["shop", "ana", "web"]]
    assert "SECRET" not in run.to_csv()


def test_every_sheet_of_a_workbook_is_read(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for tokens in (100, 200):
        sheet = book.create_sheet()
        sheet.append(["uncached", "write", "read", "output"])
        sheet.append([tokens, 0, 0, 1])
    book.save(tmp_path / "usage.xlsx")
    assert cb.read_logs(tmp_path)["uncached"].tolist() == [100, 200]


def test_only_the_start_of_an_unrelated_file_is_read(read, tmp_path):
    read(TABLE)
    (tmp_path / "weather.csv").write_bytes(b"city,rain\n" + b"Oslo,12\n" * 2_500_000)
    tracemalloc.start()
    run = cb.read_logs(tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(run), len(cb.left_out(run))) == (1, 0)
    assert peak < 10_000_000  # half the file


@pytest.mark.parametrize("save", [pd.DataFrame.copy, cb.bill])
def test_a_saved_run_reads_back_to_the_same_bill(read, save):
    run = cb.read_logs(cb.sample_logs())
    again = read(save(run).to_csv())
    assert cb.totals(again)["cost"] == approx(cb.totals(run)["cost"])
    assert again["event"].count() == run["event"].count() > 0
