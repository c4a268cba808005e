"""Request bodies of known sizes."""

import base64
import io
from copy import deepcopy

from PIL import Image

from cachebill.cache import simulate

MODEL = "claude-sonnet-4-6"
MARK = {"cache_control": {"type": "ephemeral"}}
HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


def text(word, tokens, **extra):
    return {"type": "text", "text": word.ljust(4 * tokens, "."), **extra}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def call(name, **arguments):
    return {"type": "tool_use", "id": name, "name": "a", "input": arguments}


def result(name, content="ok"):
    return {"type": "tool_result", "tool_use_id": name, "content": content}


def picture(width, height):
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, "PNG")
    data = base64.b64encode(file.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def pair(mark=MARK):
    """2k of tools, 3k of system and 20k of history, each marked; then the same with 1k more."""
    tools = [{"name": name, "description": "." * 3968} for name in "ab"]
    thinking = {"type": "thinking", "thinking": "." * 3967, "signature": "sign"}
    first = {
        "model": MODEL,
        "tools": [tools[0], tools[1] | mark],
        "system": [text("It is 10:15.", 3000, **mark)],
        "messages": [
            user(text("task", 6000)),
            assistant(thinking, call("t1", x=1, y=2)),
            user(result("t1", "." * 15_975)),
            assistant(text("answer", 7987)),
            user(text("go on", 1000, **mark)),
        ],
    }
    second = deepcopy(first)
    del second["messages"][-1]["content"][0]["cache_control"]
    second["messages"] += [assistant(text("more", 500)), user(text("next", 500, **mark))]
    return first, second


def last(bodies, model=MODEL, **options):
    """The last request's read, write and uncached."""
    run = simulate(bodies, model, **options)
    return tuple(run[["read", "write", "uncached"]].fillna(0).iloc[-1])


def chat(system, *turns, **settings):
    roles = ["user", "assistant"] * len(turns)
    messages = [{"role": r, "content": t} for r, t in zip(roles, turns, strict=False)]
    return {"messages": [{"role": "system", "content": system}, *messages], **settings}


def responses(system, *turns, **settings):
    return {"instructions": system, "input": chat("", *turns)["messages"][1:], **settings}
