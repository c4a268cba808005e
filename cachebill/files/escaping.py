"""Show other people's text as text."""

from html import escape


def printable(text: str) -> str:
    """Control characters as escapes: they could rewrite a terminal, or be the whole difference."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)


def as_html(text: str) -> str:
    """Alone in a span, a dollar sign cannot start a formula."""
    return escape(text).replace("$", "<span>$</span>")
