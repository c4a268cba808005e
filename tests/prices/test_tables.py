"""A price table as people save it is read, or refused by row."""

import pytest

import cachebill as cb
from builders.price_sheet import rates
from cachebill.files.times import moment

CLEAN = "model,input,read,write,output,from\nacme-5,2.5,0.25,3.125,15,2026-09-26\n"
GERMAN = (
    "Model;Input;Read;Write;Output;From;Notiz\r\nacme-5;2,5;0,25;3,125;15;26.09.2026;günstig\r\n"
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        GERMAN.encode("cp1252"),
        f"sep=;\r\nPreise, netto;;;\r\n;;;\r\n{GERMAN};;;;\r\n".encode(),
        b"MODEL, Input ($/M), Cache Read, Cache write, Output, From\n"
        b'Acme-5,"2,5","0,25","3,125","15,00 $",9/26/26\n',
    ],
)
def test_a_table_as_people_save_it(tmp_path, content):
    (tmp_path / "mine.csv").write_bytes(content)
    (row,) = cb.read_prices(tmp_path / "mine.csv")
    assert (rates(row.price), str(row.start)) == ((2.5, 0.25, 3.125, None, 15), "2026-09-26")


def test_a_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["My prices"])
    book.active.append(["model", "input", "read", "write", "output", "from", "minimum"])
    book.active.append(["acme-5", 2, 1, 3.125, 15, moment("2026-09-26").date(), 1024])
    book.save(tmp_path / "mine.xlsx")
    price = cb.price_of("acme-5", on="2026-09-26", prices=tmp_path / "mine.xlsx")
    assert (*rates(price), price.minimum, price.row) == (
        2,
        1,
        3.125,
        None,
        15,
        1024,
        "mine.xlsx, row 3",
    )


def test_an_own_table_comes_first_on_its_dates(tmp_path):
    (tmp_path / "mine.csv").write_text(CLEAN.replace("acme-5", "Claude Sonnet 5"), "utf-8")
    own = cb.read_prices(tmp_path / "mine.csv")
    assert cb.price_of("claude-sonnet-5", "2026-10-01", "anthropic", own).input == 2.5
    assert cb.price_of("claude-sonnet-5", "2026-09-01", prices=own).input == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,-1,0,0,1,", "input '-1' is negative"),
        ("b,1,cheap,0,1,", "read 'cheap' is not a number"),
        ("b,1,0,0,inf,", "output 'inf' is not a number"),
        ("b,3 €,0,0,1,", "input '3 €' is not a number"),
        ("b,,0,0,1,", "input must be filled in"),
        ("b,1,0,3,3,75,15,", "more cells than the header"),
        ("b,1,0,0,1,2026-02-30", "not a whole date"),
        ("ACME 5,1,0,0,1,", "already has a price"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    (tmp_path / "mine.csv").write_text(f"{CLEAN}\n{row}\n", "utf-8")
    with pytest.raises(ValueError, match=f"mine.csv, row 4: .*{message}"):
        cb.read_prices(tmp_path / "mine.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model;input;read;write;output\na;1,250;1;1;1", "decimal or a thousand"),
        ("model,input,read,write,output,from\na,1,1,1,1,01/02/2026", "day/month or month/day"),
        ("model,input,write,output\na,1,1,1", "columns read"),
        ("model,input,read,write,output,format\na,1,1,1,1,2", "newer cachebill"),
        ("model,input,read,write,output\n", "no prices"),
        ("x" * 5_000_001, "at most"),
        ("x" * 200_000, "no header row"),
        ("", "no header row"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        cb.read_prices(tmp_path / "mine.csv")
