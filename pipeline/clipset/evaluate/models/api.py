"""What the file of each provider supplies."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

from clipset.base.extras import needing
from clipset.evaluate.models.catalogue import PROVIDERS
from clipset.evaluate.models.faults import ErrorReply, NoConnection, TimedOut
from clipset.evaluate.models.fields import Fields
from clipset.evaluate.models.messages import Request
from clipset.evaluate.models.server import Server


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


class Api(ABC):
    optional: ClassVar[tuple[str, ...]] = ("temperature",)
    """The settings that a call can do without, if the model refuses them. `seed` is sent
    only if it is among them."""
    default_max_tokens: ClassVar[int | None] = None
    """For an API that requires a limit."""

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
