"""A line of Claude Code's log, and a decoder that proves that it holds no unknown count."""

import re
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, defstruct, field
from msgspec.json import Decoder

from cachebill.logs.log_file import Record

# The audit finds a count only where a name on the way to it has one of these words.
_OTHER_NAME = r"(?ai)^(?!.*(token|usage))\w+$"
_Plain = str | float | bool | None
_NO_COUNT: Any = (
    _Plain | list[_Plain] | dict[Annotated[str, Meta(pattern=_OTHER_NAME)], _Plain | list[_Plain]]
)
_MOST_NAMES = 100  # a log with new names in every line is simply audited


class Block(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    name: str | None = None
    tool_use_id: str | None = None
    content: Raw = Raw()
    text: Raw = Raw()


class Message(Struct, gc=False):
    model: str | None = None
    id: str | None = None
    content: list[Block] | str | None = None
    stop_reason: str | None = ""
    usage: Raw = Raw()
    diagnostics: Any = None


class Line(Struct, gc=False, rename="camel"):
    parent_uuid: str | None = None
    is_sidechain: bool | None = None
    message: Message | None = None
    request_id: str | None = None
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    agent_id: str | None = None
    is_compact_summary: bool | None = None
    cost: float | None = field(default=None, name="costUSD")
    # As `--output-format stream-json` prints them.
    stream: str | None = field(default=None, name="session_id")
    stream_agent: str | None = field(default=None, name="agent_id")
    stream_parent: str | None = field(default=None, name="parent_tool_use_id")


class Familiar:
    """`decode` refuses a line with any field that could hold a count, beside the message's usage.

    A line that passes needs no search. Each release adds fields, so they are learnt, not listed.
    """

    def __init__(self) -> None:
        self.names: tuple[set[str], set[str]] = set(), set()  # of a line, and of its message
        self.decode = Decoder(_closed(Line, set(), message=_closed(Message, set()))).decode

    def learn(self, reply: Record) -> None:
        outer, inner = self.names[0].union(reply), self.names[1].union(reply.get("message", ()))
        if (outer, inner) != self.names and len(outer) + len(inner) <= _MOST_NAMES:
            self.names = outer, inner
            self.decode = Decoder(_closed(Line, outer, message=_closed(Message, inner))).decode


def _closed(shape: type[Struct], names: set[str], **parts: Any) -> Any:
    """`shape`, with those of `names` that cannot be a count's, and no other field."""
    fields: list[Any] = [(name, part | None, None) for name, part in parts.items()]
    for name in sorted(names.difference(shape.__struct_encode_fields__)):
        if re.fullmatch(_OTHER_NAME, name):
            fields.append((f"other_{name}", _NO_COUNT, field(default=None, name=name)))
    return defstruct(shape.__name__, fields, bases=(shape,), forbid_unknown_fields=True)
