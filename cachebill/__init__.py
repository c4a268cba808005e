"""What an LLM agent's context costs: the helper module of the cachebill course."""

import importlib
import sys

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, so `cachebill --help` starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "ipykernel" in sys.modules:  # in a notebook, plain Altair must draw offline from the first cell
    importlib.import_module("cachebill.display.figure")
