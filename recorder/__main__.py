"""Record the course's runs on an OpenAI-compatible server. A key is read from CACHEBILL_API_KEY."""

import argparse
import json
import os
import sys
from pathlib import Path

import openai

from cachebill.datasets.recordings import FORMAT, VERSION

from .agent import play
from .prefix import PREFIX_RUNS
from .runs import MAIN_RUNS
from .server import Json, RecorderError, Server

RUNS = MAIN_RUNS | PREFIX_RUNS
COLD = 64  # a first request may read this many tokens: a chat template's opening is always alike


def record(name: str, server: Server, about: Json) -> Json:
    steps = play(RUNS[name], server)
    software = {"name": "llama-server", "version": server.llama_build} if server.llama_build else {}
    return {
        "format": FORMAT,
        "version": VERSION,
        "name": name,
        "title": RUNS[name].title,
        "description": RUNS[name].description,
        "recorded": steps[0]["time"][:10],
        "server": {"name": "OpenAI-compatible server", **software, **about.get("server", {})},
        "model": {"name": server.model, **about.get("model", {})},
        "hardware": about.get("hardware", {}),
        "steps": steps,
    }


def save(recording: Json, path: Path) -> None:
    partial = path.with_suffix(".partial")  # an interruption must not damage the old recording
    text = json.dumps(recording, indent=1, ensure_ascii=False) + "\n"
    partial.write_text(text, encoding="utf-8", newline="\n")
    partial.replace(path)
    usages = [step["response"]["usage"] for step in recording["steps"]]
    print(f"{path}: {len(usages)} requests, {sum(u['prompt_tokens'] for u in usages):,} tokens in")
    if ((usages[0].get("prompt_tokens_details") or {}).get("cached_tokens") or 0) > COLD:
        print("warning: this run did not start cold; see data/README.md", file=sys.stderr)


def read_about(text: str) -> Json:
    about = json.loads(text)
    if not isinstance(about, dict) or not all(isinstance(v, dict) for v in about.values()):
        raise argparse.ArgumentTypeError('expected JSON such as {"hardware": {"cores": 2}}')
    return about


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m recorder", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="RUN", help=f"default: {', '.join(RUNS)}")
    parser.add_argument(
        "--server",
        default=os.environ.get("CACHEBILL_SERVER"),
        help="the API's address, such as http://127.0.0.1:8080/v1 (or set CACHEBILL_SERVER)",
    )
    parser.add_argument("--model", help="needed unless the server lists exactly one")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "data" / "runs")
    parser.add_argument("--overwrite", action="store_true", help="replace existing recordings")
    parser.add_argument(
        "--about",
        type=read_about,
        default=os.environ.get("CACHEBILL_ABOUT", "{}"),
        help="JSON to store under server, model and hardware (or set CACHEBILL_ABOUT)",
    )
    options = parser.parse_args(argv)
    if not options.server:
        parser.error("name the server with --server or CACHEBILL_SERVER")
    if unknown := [name for name in options.names if name not in RUNS]:
        parser.error(f"no run is called {', '.join(unknown)}; choose from {', '.join(RUNS)}")
    paths = {name: options.out / f"{name}.json" for name in options.names or RUNS}
    existing = [name for name, path in paths.items() if path.exists()]
    if existing and not options.overwrite:
        parser.error(f"already recorded: {', '.join(existing)}; use --overwrite or another --out")

    try:
        server = Server(options.server, options.model)
        options.out.mkdir(parents=True, exist_ok=True)
        for name, path in paths.items():
            save(record(name, server, options.about), path)
    except openai.APIConnectionError:
        sys.exit(f"error: no answer from {options.server}; is the server running at that address?")
    except openai.APIStatusError as error:
        sys.exit(f"error: the server refused {error.request.url.path}: {error}")
    except (RecorderError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
