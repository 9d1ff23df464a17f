"""Libraries that only some commands need."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from clipset.errors import SettingsError


@contextmanager
def needing_vision(what: str) -> Iterator[None]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        yield
    except ImportError as error:
        raise SettingsError(
            f"{what} needs {error.name or 'torch'}. In a clone of clipset, run `pip "
            "install '.[vision]'`."
        ) from None
