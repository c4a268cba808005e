"""What users stored with 976d434 still opens.

The files in 976d434/ were written by that commit: its price table, the first requests of a
recording and of its timings, and a `lab` folder of each edition, from two shortened lessons.
"""

import json
from pathlib import Path

import pytest

import cachebill as cb
from builders.lessons import save_in_an_editor
from cachebill.commands.cli import main
from cachebill.timing import experiment

RELEASE = Path(__file__).parent / "976d434"


@pytest.mark.parametrize(
    ("model", "on", "prompt", "dollars"),
    [
        ("claude-sonnet-5", "2026-09-26", 100_000, 0.1 * 2 + 0.01 * 0.2 + 0.001 * 10),
        ("kimi-k2", "2025-12-28", 100_000, 0.1 * 0.6 + 0.01 * 0.15 + 0.001 * 2.5),
        ("claude-sonnet-4-5", "2026-04-30", 300_000, 0.3 * 6 + 0.01 * 0.6 + 0.001 * 22.5),
        ("claude-sonnet-4-5", "2026-05-01", 300_000, 0.3 * 3 + 0.01 * 0.3 + 0.001 * 15),
    ],
    ids=["plain", "alias", "tier", "tier ended"],
)
def test_a_price_table_gives_the_same_bill(tmp_path, model, on, prompt, dollars):
    # Under other names, so that the course's own table cannot stand in for it.
    text = (RELEASE / "prices.csv").read_text("utf-8")
    table = tmp_path / "mine.csv"
    table.write_text(text.replace("claude-", "my-claude-").replace("kimi-", "my-kimi-"), "utf-8")
    price = cb.price_of(f"my-{model}", on=on, prices=cb.read_prices(table))
    usage = cb.Usage(uncached=prompt, write=0, read=10_000, output=1_000)
    assert cb.cost(usage, price).total == pytest.approx(dollars)


def test_a_recording_opens_and_gives_the_same_bill():
    assert len(cb.recording(RELEASE / "recording.json")["steps"]) == 3
    run = cb.recorded_run(RELEASE / "recording.json")
    assert run[["uncached", "read", "output"]].to_dict("split") == {
        "index": [1, 2, 3],
        "columns": ["uncached", "read", "output"],
        "data": [[598, 0, 32], [75, 629, 32], [422, 725, 32]],
    }
    billed = cb.bill(run, model="claude-sonnet-5", on="2026-09-26", minimum=False)
    assert billed["cost"].sum() == pytest.approx((1095 * 2.5 + 1354 * 0.2 + 96 * 10) / 1e6)


def test_timings_open(monkeypatch):
    monkeypatch.setattr(experiment, "DATA", RELEASE)
    table = cb.recorded_timings()
    assert list(table["cached"]) == [3, 796, 782, 12]
    assert table["first_token"][0] == pytest.approx(3.949994)
    assert table.attrs["kv"]["layers"] == 30


def old_folder(folder, edition):
    for name, text in json.loads((RELEASE / "lab-folders.json").read_bytes())[edition].items():
        (folder / name).write_bytes(text.encode())


def notebooks(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.ipynb")}


@pytest.mark.parametrize("edition", ["full", "student", "live"])
def test_a_lab_folder_is_upgraded_in_its_edition_and_keeps_its_work(tmp_path, edition):
    old_folder(tmp_path, edition)
    work = save_in_an_editor(tmp_path / "02-four-buckets.ipynb", "my answer")
    assert main(["lab", str(tmp_path), "--no-open"]) == 0
    main(["lab", str(tmp_path / "new"), "--no-open", f"--{edition}"])
    assert notebooks(tmp_path) == notebooks(tmp_path / "new") | {"02-four-buckets.ipynb": work}


@pytest.mark.parametrize("edition", ["student", "live"])
def test_a_handout_that_lost_its_manifest_gains_no_solutions(tmp_path, capsys, edition):
    old_folder(tmp_path, edition)
    (tmp_path / ".cachebill.json").unlink()
    main(["lab", str(tmp_path), "--no-open"])
    assert f"({edition} edition)" in capsys.readouterr().out
    assert not any(b"<summary>Solution" in content for content in notebooks(tmp_path).values())
