"""What an LLM agent's context costs: the helper module of the cachebill course."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so reading a usage object never loads pandas or Jupyter.
_NAMES = {
    "usage": ["Usage", "UsageError", "read_usage"],
    "price": ["Price", "Tier", "UnpricedError"],
    "prices": ["price_of", "snapshots"],
    "price_table": ["read_prices"],
    "cache_rules": ["rules_of"],
    "formula": ["Cost", "cost"],
    "runs": ["BUCKETS", "make_run", "run_of"],
    "billing": ["bill", "totals"],
    "breaks": ["find_breaks"],
    "recordings": ["public_logs", "recorded_run", "recording"],
    "simulation.workload": ["Block", "Prompt", "conversation"],
    "simulation.bodies": ["prompt_of"],
    "simulation.images": ["image_tokens"],
    "simulation.engine": ["simulate"],
    "simulation.difference": ["first_difference"],
    "logs.reading": ["read_logs", "sample_logs"],
    "what_ifs": ["what_if"],
    "periods": ["compare_periods", "days_of", "grew_most"],
    "report": ["summary"],
    "logs.omissions": ["left_out"],
    "timing": ["recorded_timings", "time_server"],
    "audit": ["checklist"],
    "checks": ["check"],
    "display.panel": ["Panel", "choice", "slider", "switch"],
    "display.explorer": ["explorer"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "charts":
        return import_module("cachebill.display.charts")
    if name in _HOMES:
        return getattr(import_module(f"cachebill.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'cachebill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, "charts"])
