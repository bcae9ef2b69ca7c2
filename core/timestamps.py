"""Timestamps, which are stored as milliseconds since the Unix epoch."""

import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta

from lm4kg.core.errors import InputError

type Time = str | date | timedelta
"""A point in time, as `parse_time` takes it."""

_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([smhdw])(?:ec|in|econd|inute|our|ay|eek)?s?(?: ago)?")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def get_timestamp() -> int:
    """Return the current time."""
    return time.time_ns() // 1_000_000


def format_timestamp(timestamp: int) -> str:
    """Return `timestamp` in ISO 8601, in local time with its offset."""
    return datetime.fromtimestamp(timestamp // 1000).astimezone().isoformat()


def parse_time(name: str, value: Time) -> int:
    """Return the timestamp of `value`, the argument of the parameter `name`.

    That is a date, a datetime or a time span before now; or text: `today`, `yesterday`, a span
    such as `2h`, or ISO 8601. A value with no offset is in local time.
    """
    text = str(value).strip()
    with suppress(ValueError, OverflowError):
        if match := _DURATION.fullmatch(text.lower()):
            value = timedelta(**{_UNITS[match[2]]: float(match[1])})
        if isinstance(value, timedelta):
            return get_timestamp() - value // timedelta(milliseconds=1)
        if text.lower() in _DAYS_AGO:
            text = str(date.today() - timedelta(_DAYS_AGO[text.lower()]))
        return int(datetime.fromisoformat(text).timestamp() * 1000)
    raise InputError(
        f"{name} must be today, yesterday, a span such as 30m, 2h or 7d, or a time such as "
        f"2027-01-09 or 2027-01-09T14:30, got {text!r}"
    )
