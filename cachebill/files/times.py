"""The one way to read a time."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from numbers import Real
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

if TYPE_CHECKING:
    import pandas as pd

When = str | date | None
Zone = str | tzinfo | None
TIME_FIELDS = ("created", "created_at", "createTime", "create_time")  # of a response; 0 is unknown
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


def moments(column: "pd.Series[Any]") -> "pd.Series[pd.Timestamp]":
    """A column of times, in UTC. pandas reads ISO 8601 and datetimes; `moment` reads the rest."""
    import pandas as pd

    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return pd.Series(column.dt.tz_convert("UTC"))
    if not pd.api.types.is_numeric_dtype(column):
        with suppress(ValueError, TypeError):
            return pd.to_datetime(column, utc=True, format="ISO8601", cache=False)
    try:
        return pd.to_datetime(column.map(moment, na_action="ignore"), utc=True)
    except ValueError as error:
        raise ValueError(f"The column {column.name}: {error}.") from None


def zone_of(timezone: Zone) -> tzinfo | None:
    """A time zone from its name. None stands for this computer's."""
    try:
        return ZoneInfo(timezone) if isinstance(timezone, str) else timezone
    except (LookupError, ValueError, OSError):
        raise ValueError(
            f"Unknown time zone {timezone!r}. Use a name such as Europe/Berlin or UTC."
        ) from None
