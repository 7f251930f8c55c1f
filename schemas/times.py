"""Reads message timestamps."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

import numpy as np
from numpy.typing import NDArray

NOT_A_TIME = "Expected ISO 8601 text or a number since the epoch, from 1970 to 9999 - at `$.timestamp`"
_YEAR_10000 = 253_402_300_800e6


def to_micros(values: Sequence[float | str], zone: tzinfo) -> NDArray[np.float64]:
    """Whole microseconds since the epoch, and NaN for a value that is not a time. `zone` is for text with no offset."""
    if str not in set(map(type, values)):
        micros = _scaled(np.array(values, dtype=np.float64))
    else:
        micros = _scaled(np.array([_number(value) if type(value) is str else value for value in values], np.float64))
        texts = np.flatnonzero(np.isnan(micros)).tolist()
        micros[texts] = [_parsed(str(values[position]), zone) for position in texts]
    return np.where((micros >= 0) & (micros < _YEAR_10000), micros.round(), np.nan)


def _scaled(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    return numbers * np.select([numbers > 1e17, numbers > 1e14, numbers > 1e11], [1e-3, 1.0, 1e3], 1e6)


def _number(text: str) -> float:
    # Eight digits are an ISO date, 20270104.
    return float(text) if 8 < len(text) < 32 and text.replace(".", "", 1).isdecimal() else np.nan


def _parsed(text: str, zone: tzinfo) -> float:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return np.nan
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() * 1e6
