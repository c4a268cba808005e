"""The one way to read a time."""

from datetime import UTC, date, datetime, time, tzinfo
from numbers import Real
from typing import Any
from zoneinfo import ZoneInfo

When = str | date | None
Zone = str | tzinfo | None
_LATEST = 7_258_118_400  # the year 2200 in seconds; a larger number is in a smaller unit


def moment(value: Any, zone: tzinfo | None = UTC) -> datetime:
    """ISO 8601, a date, a datetime, or seconds (or milli-, micro-, nano-) since 1970, in UTC.

    A time that names no zone is in `zone`, and None is this computer's. A bare date means its
    noon, since a few prices change within the day.
    """
    when = value
    try:
        if isinstance(when, str):
            when = datetime.fromisoformat(when) if len(when) > 10 else date.fromisoformat(when)
        if isinstance(when, datetime):
            return (when if when.tzinfo else when.replace(tzinfo=zone)).astimezone(UTC)
        if isinstance(when, date):
            return datetime.combine(when, time(12), zone).astimezone(UTC)
        if isinstance(when, Real) and not isinstance(when, bool):
            for unit in (1, 1e3, 1e6, 1e9):
                if 0 <= (seconds := float(when) / unit) <= _LATEST:
                    return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError(f"{value!r:.40} is not a date: write it as 2026-09-26 or 2026-09-26T14:30Z")


def zone_of(timezone: Zone) -> tzinfo | None:
    """A time zone from its name. None stands for this computer's."""
    try:
        return ZoneInfo(timezone) if isinstance(timezone, str) else timezone
    except (LookupError, ValueError, OSError):
        raise ValueError(
            f"Unknown time zone {timezone!r}. Use a name such as Europe/Berlin or UTC."
        ) from None
