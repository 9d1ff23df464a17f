"""Libraries that only some commands need."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from clipset.errors import SettingsError


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SettingsError(
            f"{what} needs {error.name or 'more libraries'}. In a clone of clipset, run `pip "
            f"install '.[{extra}]'`."
        ) from None


def needing_vision(what: str) -> AbstractContextManager[None]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return needing("vision", what)
