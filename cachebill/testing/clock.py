"""The agent's clock during a test, and the traces of any clock in a prompt."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import psutil  # type: ignore[import-untyped]

# Far from midnight, so that a date in the prompt, which costs one miss a day, does not change.
START = datetime(2027, 1, 4, 9, 17, tzinfo=ZoneInfo("UTC"))
STEP = timedelta(seconds=61)
_MINUTE = timedelta(minutes=1)
_TIME = re.compile(
    r"(?<![\d:])(?:(\d{4}-\d\d-\d\d)[T ])?([01]?\d|2[0-3]):([0-5]\d)(:\d\d)?(?!\d)\s?([AP]M\b)?",
    re.IGNORECASE,
)


def stamp_in(text: str, began: datetime, same_process: bool) -> re.Match[str] | None:
    """A time in `text` that the agent's clock, local or UTC, has shown since it was loaded."""
    loaded = datetime.fromtimestamp(psutil.Process().create_time(), UTC) if same_process else began
    for found in _TIME.finditer(text):
        date, hours, minute, second, half = found.groups()
        hour = int(hours) % 12 + 12 * (half.upper() == "PM") if half else int(hours)
        # In a notebook that has been open all day, "open 9:00 to 17:30" would fit by chance.
        looks_typed = not second and int(minute) % 15 == 0
        recent = began if looks_typed else max(loaded, began - 60 * _MINUTE)
        # START is for a module that the agent imports on first use.
        for shown in [START, *_minutes_since(loaded if date else recent)]:
            same_day = date in (None, f"{shown:%Y-%m-%d}")
            if same_day and (shown.hour, shown.minute) == (hour, int(minute)):
                return found
    return None


def _minutes_since(start: datetime) -> list[datetime]:
    first = start.replace(second=0, microsecond=0)
    minutes = [first + n * _MINUTE for n in range((datetime.now(UTC) - first) // _MINUTE + 1)]
    return [*minutes, *(minute.astimezone() for minute in minutes)]
