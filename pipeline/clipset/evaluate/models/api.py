"""What the file of each provider supplies, and the ways in which a call fails."""

import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, Literal

from clipset.answers.reading import tags_in
from clipset.base import network
from clipset.base.libraries import needing
from clipset.evaluate.models import Request
from clipset.evaluate.models.catalogue import PROVIDERS
from clipset.evaluate.models.server import Fields, Server

OVERLOADED = 529
BUSY_STATUSES = (429, 503, OVERLOADED)
SPENT = re.compile(
    r"insufficient_quota|PerDay|per[ -]day|credit balance is too low|reached your .*usage limits"
)
STATED_WAIT = re.compile(
    r"(?:retryDelay\W+|(?:try again|retry) (?:in|after) )((?:\d+(?:\.\d+)? ?(?:ms|[hms]))+)", re.I
)
MODERATED = re.compile(r"content[_ ](?:policy|filter|management)|moderation|was flagged", re.I)
Ending = Literal["cut_off", "blocked", "empty"]
# These match a finish reason in lower case, with everything but its letters removed.
BROKE = re.compile(r"error|abort|cancel|fail|budget|inprogress|queued")
RAN_OUT = re.compile(
    r"^(?:model)?length|max(?:output|completion|new)?tokens|contextwindow|continuation"
)
BLOCKED = re.compile(
    r"filter|safety|prohibited|recitation|block|spii|refusal|guardrail|moderat|sensitive"
    r"|malformed|^(?:image)?other$|^language$"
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
    def is_moderation(self) -> bool:
        """Whether a filter refused this very request, as it would again."""
        return self.status in (400, 403) and bool(MODERATED.search(self.body))

    @property
    def attempts(self) -> int:
        """How many tries in all a call with this error is worth."""
        if self.status in BUSY_STATUSES:
            return network.ATTEMPTS
        return 3 if self.status in network.PASSING_STATUSES else 1


@dataclass(frozen=True)
class Completion:
    """A reply, in the same terms for every provider."""

    text: str
    finish: str | None
    """The provider's own word for why the reply ended."""
    is_blocked: bool = False
    """Whether the reply was ended by anything but the model or a limit on tokens."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    """They include the reasoning tokens."""
    reasoning_tokens: int | None = None
    cost: float | None = None
    served_by: str | None = None


def ending_of(finish: object, reply: str, *, is_blocked: bool = False) -> Fields:
    """The `error` of a reply that has no answer, and how it `ended` if the model ended it."""
    reason = re.sub(r"[^a-z]", "", str(finish).lower().removeprefix("finishreason."))
    if BROKE.search(reason) or (is_blocked and reason == "none"):
        return {"error": f"the server broke off the reply ({finish})"}
    if RAN_OUT.search(reason):
        error = "the reply was cut off before its answer; raise --max-tokens"
        return {} if tags_in(reply) else {"error": error, "ended": "cut_off"}
    if is_blocked or BLOCKED.search(reason):
        return {"error": f"the server stopped the reply ({finish})", "ended": "blocked"}
    return {}


class Api(ABC):
    optional: ClassVar[tuple[str, ...]] = ("temperature",)
    """The settings that a call can do without, if the model refuses them. `seed` is sent
    only if it is among them."""

    def __init__(self, server: Server) -> None:
        self.server = server
        # An SDK that is given no key looks for one by itself, and may find the wrong one.
        self.key = server.key or "none"

    @abstractmethod
    async def send(self, request: Request, settings: Fields) -> str | bytes:
        """Make one call, and return the body of its reply, or raise a `Fault`.

        `settings` may hold `temperature`, `seed`, `store`, and `max_tokens` or
        `max_completion_tokens`.
        """

    @abstractmethod
    def read(self, reply: Fields) -> Completion: ...

    @abstractmethod
    async def close(self) -> None: ...


def open_api(server: Server) -> Api:
    with needing(server.provider, f"--provider {server.provider}"):
        api: type[Api] = pkgutil.resolve_name(PROVIDERS[server.provider].api)
    return api(server)


@contextmanager
def faults_of(sdk: ModuleType) -> Iterator[None]:
    """Turn the errors of OpenAI's or Anthropic's SDK, which have the same names, into faults."""
    try:
        yield
    except sdk.APITimeoutError:
        raise TimedOut from None
    except sdk.APIConnectionError:
        raise NoConnection from None
    except sdk.APIStatusError as error:
        raise ErrorReply.of(error.response) from None


def tokens_in(usage: Any, *names: str) -> int | None:
    """The sum of these counts. None if the server gave none of them."""
    return sum(int((usage or {}).get(name) or 0) for name in names) or None
