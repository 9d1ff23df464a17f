"""The ways in which a call fails, in the same terms for every provider."""

import re
from dataclasses import dataclass
from typing import Any

from clipset.base import network

OVERLOADED = 529
BUSY_STATUSES = (429, 503, OVERLOADED)
SPENT = re.compile(
    r"insufficient_quota|PerDay|per[ -]day|credit balance is too low|reached your .*usage limits"
)
STATED_WAIT = re.compile(
    r"(?:retryDelay\W+|(?:try again|retry) (?:in|after) )((?:\d+(?:\.\d+)? ?(?:ms|[hms]))+)", re.I
)
SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Fault(Exception):
    """A call that brought no reply from the model."""


class TimedOut(Fault):
    pass


class NoConnection(Fault):
    pass


class Hopeless(Fault):
    """Every later call would fail in the same way."""


@dataclass
class ErrorReply(Fault):
    """The server's own report of an error."""

    status: int
    body: str
    response: Any = None
    """The HTTP response, whose headers may say how long to wait."""

    @classmethod
    def of(cls, response: Any) -> "ErrorReply":
        return cls(response.status_code, response.text, response)

    @classmethod
    def inside_a_200(cls, error: object) -> "ErrorReply":
        """An error that has no HTTP status of its own is taken to be temporary."""
        code = str(error.get("code")) if isinstance(error, dict) else ""
        return cls(int(code) if re.fullmatch(r"[45]\d\d", code) else 502, str(error))

    def __str__(self) -> str:
        return f"error {self.status}: {' '.join(self.body.split())}"

    @property
    def stated_wait(self) -> float | None:
        """The seconds that the body asks for, as in `"retryDelay": "45.8s"` or `in 1m30s`."""
        waits = [
            sum(
                float(number) * SECONDS_IN[unit]
                for number, unit in re.findall(r"([\d.]+) ?(ms|[hms])", stated.lower())
            )
            for stated in STATED_WAIT.findall(self.body)
        ]
        return max(waits, default=None)

    @property
    def is_quota_spent(self) -> bool:
        """A spent daily quota may come with a short wait, so the wait alone does not tell."""
        is_long = (self.stated_wait or 0) > network.LONGEST_WAIT_SECONDS
        return self.status == 402 or is_long or bool(SPENT.search(self.body))

    @property
    def attempts(self) -> int:
        """How many tries in all a call with this error is worth."""
        if self.status in BUSY_STATUSES:
            return network.ATTEMPTS
        return 3 if self.status in network.PASSING_STATUSES else 1
