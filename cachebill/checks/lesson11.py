import json
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cachebill.analysis.what_ifs import what_if
from cachebill.billing import bill
from cachebill.breaks import find_breaks
from cachebill.checks import BLANK, NOT_A_FUNCTION, Exercise, Verdict, cheapest
from cachebill.checks.answers import is_blank, plain, shown
from cachebill.logs.reading import read_logs, sample_logs

_NOT_EVERY = 'Not every message has ["extra"]["response"]. Skip those without, using .get.'
_SAMPLE = bill(read_logs(sample_logs()))
_BREAKS, _WHAT_IF = find_breaks(_SAMPLE), what_if(_SAMPLE)
_EXTRA, _TOTAL = _BREAKS.groupby("cause")["extra_cost"].sum(), _SAMPLE["cost"].sum()


def _adapter_fault(found: Any, usages: list[dict[str, int]]) -> str | None:
    if not isinstance(found, list | tuple):
        gave = "one dict" if isinstance(found, dict) else shown(found)
        return f"Your function returns {gave}. Yield each response, or return a list of them."
    if list(found) == usages:
        return "Yield the whole response: the usage alone names no model."
    if len(found) != len(usages):
        return f"The file has {len(usages)} responses, and your function gives {len(found)}."
    return None


def _adapter(reader: Callable[[Path], Iterable[Any]]) -> Verdict:
    if not callable(reader):
        return NOT_A_FUNCTION
    usages = [{"prompt_tokens": 900 * n, "completion_tokens": 40} for n in (1, 2, 3)]
    responses = [{"id": f"reply-{n}", "model": "gpt-5.2", "usage": u} for n, u in enumerate(usages)]
    messages: list[dict[str, Any]] = [{"role": "system", "content": "..."}]
    for response in responses:
        messages.append({"role": "assistant", "content": "...", "extra": {"response": response}})
        messages.append({"role": "user", "content": "...", "extra": {"returncode": 0}})
    with TemporaryDirectory() as folder:
        path = Path(folder, "task.traj.json")
        path.write_text(json.dumps({"messages": messages}), encoding="utf-8")
        try:
            found = plain(reader(path))
        except KeyError as error:
            if error.args not in (("extra",), ("response",)):
                raise
            return Verdict("wrong", _NOT_EVERY)
        if is_blank(found):
            return BLANK
        if fault := _adapter_fault(found, usages):
            return Verdict("wrong", fault)
        try:
            billed = bill(read_logs(path, reader=reader))
            whole = billed["cost"].notna().all() and list(billed["uncached"]) == [900, 1800, 2700]
        except (OSError, ValueError):  # nothing in it could be read
            whole = False
    if not whole:
        return Verdict("wrong", 'Yield what is under message["extra"]["response"].')
    return Verdict("right", "Now cb.read_logs(folder, reader=mini_swe_agent) bills that format.")


EXERCISES = {
    "share": Exercise(
        float(_EXTRA.sum() / _TOTAL),
        why="Nearly half of this bill bought nothing.",
        nudge="Divide the breaks' extra cost by the whole bill.",
        tolerance=0.011,
        slips={
            "Those requests would have cost something as hits too. Use extra_cost.": float(
                _BREAKS["cost"].sum() / _TOTAL
            ),
            "That is the share of requests, not of dollars.": len(_BREAKS) / len(_SAMPLE),
            "That is a percentage. Give a fraction.": float(100 * _EXTRA.sum() / _TOTAL),
        },
    ),
    "adapter": _adapter,
    "first-fix": cheapest(
        {
            "lifetime": _WHAT_IF["long lifetime"],
            "prefix": _TOTAL - _EXTRA["changed prefix"],
            "output": _TOTAL - _SAMPLE["output_cost"].sum() / 2,
        },
        why="Rank fixes by dollars, and take the top one.",
        hints={
            "lifetime": "It would bridge some pauses, but it makes every rewrite cost more.",
            "output": "Half of a small bucket is a small saving.",
        },
    ),
}
