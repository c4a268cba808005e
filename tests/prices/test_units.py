"""What a price table says of its units and sheets is honoured, or refused by name."""

import pytest

import cachebill as cb

HEADER = "model,input,read,write,output"


@pytest.fixture
def table(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "mine.csv").write_text(text, encoding)
        return cb.read_prices(tmp_path / "mine.csv")

    return read


def headed(unit):
    return ",".join(["model", *(f'"{name}{unit}"' for name in HEADER.split(",")[1:])])


@pytest.mark.parametrize(
    ("unit", "rate"),
    [
        (" (per 1K)", "0.003"),
        (" per 1,000 tokens", "0.003"),
        ("_per_1k", "0.003"),
        (" ($/token)", "3e-06"),
        (" [USD / MTok]", "3"),
        (" (USD per 1,000,000 tokens)", "3"),
        (" price", "3"),
        (" (cents per 1M)", "300"),
    ],
)
def test_a_unit_in_a_heading_is_honoured(table, unit, rate):
    (row,) = table(f"{headed(unit)}\nacme-5,{rate},{rate},{rate},{rate}")
    assert (row.price.input, row.price.read, row.price.output) == (3, 3, 3)


def test_a_unit_in_a_column_is_honoured(table):
    rows = table(f"{HEADER},unit,currency\na,0.003,0,,1,per 1K,USD\nb,3,0,,1,1M tokens,")
    assert [row.price.input for row in rows] == [3, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{headed(' (CNY)')}\na,1,1,1,1", "input '.CNY.' is in a unit"),
        (f"{headed(' (€)')}\na,1,1,1,1", "input '.€.' is in a unit"),
        (f"{headed(' (per 100K)')}\na,1,1,1,1", "100K"),
        (f"{HEADER},currency\na,1,1,1,1,EUR", "row 2: input 'EUR'"),
        (f"Prices in EUR\n{HEADER}\na,1,1,1,1", "above the header: 'eur'"),
        (f"$ per 1K tokens\n{HEADER}\na,1,1,1,1", "above the header: 'per 1k"),
        ("model,input (per 1K),read,write,output\na,1,1,1,1", "write's heading needs one"),
        (f"{HEADER},notes\nacme-5,3,0.30,3,75,15,", "row 2: more cells"),
        (f"{HEADER},notes\nacme-5,3,0.30,3,75,15", "row 2: more cells"),
        (f"{HEADER.replace(',', ';')}\nacme-5;2,5;0,25;3.125;15", "write '3.125' could be"),
        (f"{HEADER}\na,€3,1,1,1", "input '€3' is not a number"),
        (f"{HEADER}\na,3,1,15", "row 2: output must be filled in"),
        (f"{HEADER},tier_above (K)\na,1,1,1,1,200", "tier_above .K.. must hold plain counts"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(table, text, message):
    with pytest.raises(ValueError, match=message):
        table(text)


def test_a_row_may_stop_before_its_blank_cells(table):
    (row,) = table("model,input,output,read,write,read/write ratio\na,3,15")
    assert (row.price.read, row.price.write, row.price.output) == (None, 3, 15)


def test_headings_can_name_the_two_lifetimes(table):
    (row,) = table("Model,Input,Read,Cache write (5m),Cache write (1h),Output\na,3,0.3,3.75,6,15")
    assert (row.price.write, row.price.write_long) == (3.75, 6)


def test_columns_for_audio_and_pictures(table):
    (row,) = table(f"{HEADER},Audio input,audio_output,image_output\na,1,1,1,1,32,64,30")
    price = row.price
    assert (price.audio_input, price.audio_read, price.image_output) == (32, None, 30)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Müller", "José", "Søren", "Åsa Öberg", "€3", "“x” – y"])
def test_text_is_read_in_its_encoding(table, name, encoding):
    assert table(f"{HEADER},source\na,1,1,1,1,{name}", encoding)[0].price.source == name


def test_notes_in_another_encoding_leave_the_rates_right(table):
    assert table(f"{HEADER},notes\na,2,1,1,1,日本語、テスト", "shift_jis")[0].price.input == 2


def test_a_row_for_one_route_or_variant_is_only_for_that(table):
    names = ["gpt-5", "azure/gpt-5", "us-gov.openai.gpt-5", "gpt-5-customtools"]
    own = table("\n".join([HEADER, *(f"{name},{n},0,0,0" for n, name in enumerate(names))]))
    asked = [*names, "groq/gpt-5", "azure/gpt-5-2025-08-07"]
    assert [cb.price_of(name, prices=own).input for name in asked] == [0, 1, 2, 3, 0, 1]


def test_a_rows_provider_answers_to_its_other_names(table):
    own = table(f"{HEADER},provider\ngpt-5,7,0,0,0,fireworks\ngpt-5,8,0,0,0,")
    providers = ["fireworks-ai", "ollama", None]
    assert [cb.price_of("gpt-5", None, name, own).input for name in providers] == [7, 8, 8]


def test_every_sheet_is_read_or_refused(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Ask Ana before you change these"])
    for name in "ab":
        sheet = book.create_sheet(name.upper())
        sheet.append(HEADER.split(","))
        sheet.append([name, 1, 1, 1, 1])
    book.save(path := tmp_path / "mine.xlsx")
    assert cb.price_of("b", prices=path).row == "mine.xlsx, sheet B, row 2"
    book.create_sheet("More").append(["c", 1, 1, 1, 1])
    book.save(path)
    with pytest.raises(ValueError, match="sheet More, row 1: no header"):
        cb.read_prices(path)
