"""Which network faults are worth another try, and what to say when the tries run out."""

import email.utils
import re
import time
from collections.abc import Callable
from functools import cache
from typing import Literal, TypeVar

import httpx2
import tenacity

from clipset import __version__
from clipset.base import files
from clipset.base.console import notice
from clipset.base.record import Record
from clipset.errors import NetworkError, Unreachable

ATTEMPTS = 6
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 310  # The Hub counts requests over five minutes.
TIMEOUT = httpx2.Timeout(60, connect=4)
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
LOG_IN = "Log in with `hf auth login`, or set HF_TOKEN."
GATED = f"is gated. Accept its terms on the Hub. {LOG_IN}"
PAYMENT_DUE = (
    "The account is past a storage or traffic limit, or its plan lacks this feature. "
    "Check its billing page on the Hub, or free some space."
)

Result = TypeVar("Result")


class BadReply(Exception):
    """The server answered, but not with what was asked for. The next try may go better."""


@cache
def client() -> httpx2.Client:
    """The shared HTTP client. It drops the Authorization header on a redirect to another host."""
    headers = {"User-Agent": f"clipset/{__version__}"}
    return httpx2.Client(follow_redirects=True, timeout=TIMEOUT, headers=headers)


def retrying(subject: str, call: Callable[[], Result]) -> Result:
    """Repeat `call` after temporary faults. The caller handles permanent HTTP errors."""

    def announce(state: tenacity.RetryCallState) -> None:
        if state.upcoming_sleep >= 2:
            notice(f"{subject}: {_cause(error_of(state))}. Waiting {state.upcoming_sleep:.0f} s.")

    attempts = tenacity.Retrying(
        retry=tenacity.retry_if_exception(may_pass),
        stop=_gives_up,
        wait=lambda state: pause_after(error_of(state), state.attempt_number),
        before_sleep=announce,
    )
    try:
        return attempts(call)
    except tenacity.RetryError as failure:
        error = failure.last_attempt.exception()
        if _never_connected(error):
            raise Unreachable(f"{subject}: {_cause(error)}. Check the connection.") from None
        raise NetworkError(
            f"{subject}: {_cause(error)}, {ATTEMPTS} times. Run the command again later."
        ) from None


def status_of(error: BaseException | None) -> int | None:
    response = getattr(error, "response", None)
    return response.status_code if response is not None else None


def may_pass(error: BaseException) -> bool:
    passing = (BadReply, httpx2.TransportError, httpx2.DecodingError, httpx2.TooManyRedirects)
    return isinstance(error, passing) or status_of(error) in PASSING_STATUSES


def _never_connected(error: BaseException | None) -> bool:
    return isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)


def error_of(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _gives_up(state: tenacity.RetryCallState) -> bool:
    return state.attempt_number >= (2 if _never_connected(error_of(state)) else ATTEMPTS)


def pause_after(error: BaseException | None, attempt: int) -> float:
    """Seconds to wait: as long as the server asks, or else twice as long each time."""
    response = getattr(error, "response", None)
    headers = response.headers if response is not None else {}
    after = headers.get("Retry-After", "")
    asked = re.fullmatch(r"(\d+(?:\.\d+)?)", after)
    if status_of(error) == 429:
        asked = asked or re.search(r"\bt=(\d+)", headers.get("RateLimit", ""))
    seconds: float = float(asked[1]) if asked else FIRST_WAIT_SECONDS * 2 ** (attempt - 1)
    if date := email.utils.parsedate_tz(after):
        seconds = max(0, email.utils.mktime_tz(date) - time.time())
    return min(seconds, LONGEST_WAIT_SECONDS)


def _cause(error: BaseException | None) -> str:
    # Never show the whole address, because a signed link is a secret.
    if status := status_of(error):
        return f"the server answered {status}"
    if isinstance(error, httpx2.TransportError) and _never_connected(error):
        return f"cannot reach {error.request.url.host} ({error or 'timed out'})"
    return str(error) or type(error).__name__


class Member(Record):
    """A file inside an archive."""

    offset: int
    archive_size: int
    identity: str
    crc: int | None = None
    """The CRC-32 that a zip declares for it."""
    fingerprint: str | None = None
    """A digest by which a member is recognised in a later version of its tar."""


class Remote(Record):
    """A file on a server. `checksum` is `algorithm:hex`, as the host declares it."""

    url: str
    size: int
    checksum: str | None
    host: Literal["hub", "figshare", "web", "store"]
    """A store is anything else that fsspec reads: a bucket, or a local archive."""
    tag: str | None = None
    """The ETag or version that the server gave the object when it was pinned."""
    member: Member | None = None
    """Set if the file lies uncompressed in the archive at `url`."""

    @property
    def identity(self) -> str | None:
        """A name for the file's content, even if there is no checksum to verify it with."""
        if self.member:
            return self.member.identity
        return self.checksum or (self.tag and f"tag:{files.digest(self.tag, self.size)[:32]}")
