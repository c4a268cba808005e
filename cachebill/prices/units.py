"""Read the unit of a price, such as `$ per 1K tokens`."""

import re

_THOUSAND = r"(1 ?)?k(tok)?|1[,. ']?000|thousand"
_MILLION = r"(1 ?)?(m(tok|io|illion)?)|1([,. ']?000){2}|1e6"
_PER = re.compile(rf"\b(?:(?P<million>{_MILLION})|(?P<thousand>{_THOUSAND}))\b")
_PER_ONE = re.compile(r"(\b(per|pro|par|por)|/) ?(tok|token|search)\b")
_SAYS_NOTHING = re.compile(
    r"\b(usd?|dollars?|cents?|per|pro|par|por|in|tok|tokens?|prices?|cost|rate|list|standard"
    r"|search(es)?|h|hours?|cached?|uncached|hits?|miss|(5|30)[- ]?m(in(ute)?s?)?)\b|[$¢/(),.*-]"
)
_OTHER_MONEY = re.compile(r"\b(eur|euros?|cny|rmb|yuan|gbp|jpy|inr|chf|cad|aud|cents)\b|[€¥£₹元]")


def factor(unit: str, usual: float = 1e6) -> float:
    """What turns a price in `unit` into dollars for each `usual` tokens or searches."""
    unit = unit.lower().replace("_", " ").replace("[", "(").replace("]", ")")
    if _SAYS_NOTHING.sub("", _PER.sub("", unit)).strip():
        raise ValueError("is in a unit that is not known: give US dollars per million tokens")
    if scale := _PER.search(unit):
        each = 1e6 if scale["million"] else 1e3
    else:
        each = 1 if _PER_ONE.search(unit) else usual
    return usual / each * (0.01 if re.search(r"cent|¢", unit) else 1)


def unusual_in(title: str) -> str | None:
    """The words, if any, by which a title puts prices in other than dollars per million tokens."""
    title = title.lower()
    per_thousand = re.search(rf"(per|pro|/) ?({_THOUSAND})(?![,. ']?000) tok", title)
    found = _OTHER_MONEY.search(title) or per_thousand or _PER_ONE.search(title)
    return found[0] if found else None
