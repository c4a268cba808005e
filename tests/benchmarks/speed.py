"""Time the course, and print the tables of docs/speed.md.

python tests/benchmarks/speed.py [functions] [commands] [panel] [lessons] [--only PATTERN]
"""

import argparse
import gc
import inspect
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from statistics import median

import nbformat

import cachebill as cb
from cachebill.files.bundled import NOTEBOOKS

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("", "browser")]
from function_cases import cases, long_run, write_logs
from jupyterlab_driver import Lesson, charts_in, chromium, server

GROWTH = ("Small input", "Small, ms", "Ten times larger, ms", "Ratio")
GROWING_PANEL = """import cachebill as cb
run = cb.simulate(cb.conversation({turns}, step=300))
def view(read):
    billed = cb.bill(run, price=cb.Price(input=2, read=read, write=2.5, output=10))
    return cb.charts.turns(billed), dict(Bill=str(billed["cost"].sum()))
cb.Panel(view, read=cb.slider("read", 0.2, 0, 2, 0.01))"""


def milliseconds(call, repeats=3):
    """The median, after a first call that pays for imports and fills caches."""
    return 1000 * median(timeit.repeat(call, gc.enable, number=1, repeat=repeats + 1)[1:])


def figure(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2f}"


def growth(name, size, small, large=None):
    rest = ["", ""] if large is None else [figure(large), f"{large / small:.1f}"]
    return name, size, figure(small), *rest


def table(title, header, rows):
    print(f"## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def functions(scratch):
    million = long_run(1_000_000)
    targets = {
        "`bill`, a million rows": lambda: cb.bill(million),
        "`find_breaks`, a million rows": lambda: cb.find_breaks(million),
        "200 turns simulated and billed": lambda: cb.bill(cb.simulate(cb.conversation(200))),
    }
    rows = [(name, figure(milliseconds(call))) for name, call in targets.items()]
    table("Large runs", ("Call", "ms"), rows)

    rows = []
    pairs = zip(cases(1, scratch / "small"), cases(10, scratch / "large"), strict=True)
    for (name, size, unit, small), (*_, large) in pairs:
        times = map(milliseconds, [small, large] if size else [small])
        rows.append(growth(f"`{name}`", f"{size:,} {unit}" if size else "fixed", *times))
    table("Functions", ("Function", *GROWTH), rows)
    public = {f"`{name}`" for name in dir(cb) if inspect.isfunction(getattr(cb, name))}
    print("Not timed:", ", ".join(sorted(public - {row[0] for row in rows})) + ".\n")


def commands(scratch):
    def timed(*words):
        """`words` may hold functions, for an argument that must be new each time."""

        def call():
            given = [word() if callable(word) else word for word in words]
            subprocess.check_output([sys.executable, "-m", "cachebill", *given])

        return milliseconds(call)

    logs = [write_logs(scratch / f"logs{copies}", copies) for copies in (10, 100)]
    size = f"{len(cb.read_logs(logs[0])):,} requests"
    rows = [growth("`cachebill --help`", "fixed", timed("--help"))]
    for words in (["bill"], ["bill", "--json"]):
        name = f"`cachebill {' '.join(words)}`"
        rows.append(growth(name, size, *(timed(*words, folder) for folder in logs)))
    page = ["bill", "--html", scratch / "bill.html"]
    rows.append(growth("`cachebill bill --html`", size, *(timed(*page, one) for one in logs)))
    for edition in ("--full", "--student", "--live"):
        time = timed("lab", "--no-open", edition, lambda: tempfile.mkdtemp(dir=scratch))
        rows.append(growth(f"`cachebill lab --no-open {edition}`", "fixed", time))
    table("Commands", ("Command", *GROWTH), rows)


def repaints(tab, panel, presses):
    """Each enabled control's label, and the milliseconds of each key press on it."""
    panel.scroll_into_view_if_needed()
    for control in tab.controls(panel):
        if not control.locator("[disabled]").count():
            times = [tab.press(panel, control, tab.key_for(control)) for _ in range(presses)]
            if any(times):  # a move that changes nothing is not drawn
                yield tab.label(control), list(filter(None, times))
            tab.reset(panel)


def lessons(scratch, only):
    runs, panels = [], []
    with server(scratch) as (address, token), chromium() as browser:
        for path in sorted(NOTEBOOKS.glob(f"{only}*.ipynb")):
            tab = Lesson(browser, address, token, path.name)
            runs.append((path.stem, f"{tab.run_all(charts_in(path)):.1f}"))
            for number, panel in enumerate(tab.panels(), 1):
                times = dict(repaints(tab, panel, 5))
                slowest = max(times, key=lambda label: median(times[label]))
                medians = median(sum(times.values(), [])), median(times[slowest])
                panels.append((path.name[:2], number, *map(figure, medians), f"`{slowest}`"))
            tab.close()
    table("Lessons", ("Lesson", "Run All, s"), runs)
    header = ("Lesson", "Panel", "Median, ms", "Slowest control's median, ms", "That control")
    table("Panels", header, panels)


def longer_panel(scratch):
    growing = []
    with server(scratch) as (address, token), chromium() as browser:
        for turns in (50, 500):
            cell = nbformat.v4.new_code_cell(GROWING_PANEL.format(turns=turns))
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            notebook = nbformat.v4.new_notebook(cells=[cell], metadata=kernel)
            nbformat.write(notebook, scratch / "course" / f"{turns}.ipynb")
            tab = Lesson(browser, address, token, f"{turns}.ipynb")
            tab.run_all(1)
            growing.append(median(dict(repaints(tab, tab.panels()[0], 15))["read"]))
            tab.close()
    row = growth("a price slider over `charts.turns`", "50 turns", *growing)
    table("A panel over a longer run", ("Panel", *GROWTH), [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--only", default="", help="the lessons to time, such as 04 or 0[0-5]")
    chosen = parser.parse_args()
    parts = {"functions": functions, "commands": commands, "panel": longer_panel}
    parts["lessons"] = lambda scratch: lessons(scratch, chosen.only)
    if unknown := set(chosen.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in chosen.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
