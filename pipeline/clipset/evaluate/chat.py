"""One call to an OpenAI-compatible server, and what to make of its reply."""

import asyncio
import json
import os
import re
import time
from dataclasses import dataclass
from typing import Any, Protocol, cast

import openai
import tenacity

from clipset import network
from clipset.answers.reading import failure
from clipset.base.console import notice
from clipset.base.text import count, encodable
from clipset.errors import SettingsError
from clipset.evaluate.logs import text_of
from clipset.evaluate.prompts import Medium

FEWEST_TOKENS_AN_IMAGE = 16
CONTEXT_SIZES = [2**power for power in range(11, 18)]
CONTEXT_ADVICE = (
    "The model may not be seeing all the pictures. Ollama drops what overflows its context, "
    "without an error: raise OLLAMA_CONTEXT_LENGTH, or use --modality filmstrip."
)
Outcome = dict[str, Any]
"""Fields of a prediction."""


@dataclass(frozen=True)
class Server:
    model: str
    base_url: str
    api_key_var: str = "OPENAI_API_KEY"
    temperature: float = 0
    max_tokens: int | None = None
    concurrency: int = 4
    timeout: float = 300

    def check(self) -> None:
        if not self.base_url.startswith(("http://", "https://")):
            raise SettingsError(
                f"--base-url: '{self.base_url}' is not a URL. "
                "Write it as http://127.0.0.1:11434/v1."
            )


class Request(Protocol):
    """What a model is sent, such as an `Example`."""

    @property
    def prompt(self) -> str: ...

    @property
    def media(self) -> list[Medium]: ...

    @property
    def messages(self) -> list[dict[str, Any]]: ...


class Chat:
    """A model's client. Its calls share which parameters are refused, and how long to wait."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.client = openai.AsyncOpenAI(
            base_url=server.base_url,
            api_key=os.environ.get(server.api_key_var) or "none",
            timeout=server.timeout,
            max_retries=0,
        )
        self.is_gone = False
        self._refused: set[str] = set()
        self._quiet_until = 0.0
        self._warned = False

    async def ask(self, example: Request) -> Outcome:
        start = time.monotonic()
        sent: dict[str, Any] = {}

        async def call() -> Outcome:
            nonlocal sent
            while (wait := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            sent = self._parameters()
            reply = await self.client.chat.completions.with_raw_response.create(
                model=self._server.model, messages=cast(Any, example.messages), **sent
            )
            return _outcome_of(reply.content)

        def should_retry(state: tenacity.RetryCallState) -> bool:
            error = network.error_of(state)
            return isinstance(error, openai.OpenAIError) and (
                self._learns_from(error, sent) or self._waits_after(error, state.attempt_number)
            )

        try:
            outcome: Outcome = await tenacity.AsyncRetrying(retry=should_retry)(call)
        except openai.OpenAIError as error:
            outcome = {"error": self._describe(error)}
        self._check_context(outcome.get("input_tokens"), example)
        refused = sorted({"temperature"}.difference(sent))
        took = {"seconds": round(time.monotonic() - start, 3), "refused": refused}
        return {"temperature": None} | sent | outcome | took

    def _parameters(self) -> dict[str, Any]:
        server = self._server
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        wanted = {"temperature": server.temperature, limit: server.max_tokens}
        return {k: v for k, v in wanted.items() if v is not None and k not in self._refused}

    def _learns_from(self, error: openai.OpenAIError, sent: dict[str, Any]) -> bool:
        """Note any parameter that the error refuses, as reasoning models do. True if there is
        one.
        """
        message = str(error).lower()
        unsupported = re.search(
            r"support|allowed|permitted|deprecated|only|unknown|unrecogni", message
        )
        if network.status_of(error) not in (400, 422) or not unsupported:
            return False
        named = {name for name in ("temperature", "max_tokens") if name in sent and name in message}
        for name in sorted(named - self._refused):
            instead = "none" if name == "temperature" else "`max_completion_tokens`"
            notice(f"{self._server.model} refuses `{name}`, so {instead} is sent.")
        self._refused |= named
        return bool(named)

    def _waits_after(self, error: openai.OpenAIError, attempt: int) -> bool:
        status = network.status_of(error)
        if type(error) is openai.APIConnectionError:
            self.is_gone |= attempt >= 3
            again = not self.is_gone
        else:
            passing = status in network.PASSING_STATUSES and "insufficient_quota" not in str(error)
            again = passing and attempt < (network.ATTEMPTS if status in (429, 503) else 3)
        if again:
            pause = network.pause_after(error, attempt)
            if pause >= 2 and self._quiet_until < time.monotonic():
                notice(f"The server answered {status or 'nothing'}. Waiting {pause:.0f} s.")
            self._quiet_until = max(self._quiet_until, time.monotonic() + pause)
        return again

    def _describe(self, error: openai.OpenAIError) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"no reply in {self._server.timeout:g} s; raise --timeout"
        gone = (
            ": the server cannot be reached" if isinstance(error, openai.APIConnectionError) else ""
        )
        return f"{type(error).__name__}{gone or f': {error}'}"[:500]

    def _check_context(self, tokens: int | None, example: Request) -> None:
        """Warn if the token count suggests that the server cut the prompt to fit its context."""
        images = sum(mime.startswith("image") for mime, _ in example.media)
        if self._warned or not (tokens and images):
            return
        for_text = len(example.prompt) // 6
        full = any(0 <= size - tokens <= 4 for size in CONTEXT_SIZES)
        if full or tokens - for_text < FEWEST_TOKENS_AN_IMAGE * images:
            self._warned = True
            counted = f"{count(tokens, 'prompt token')} for {count(images, 'image')}"
            notice(f"Warning: the server counted {counted}. {CONTEXT_ADVICE}")


def _outcome_of(body: bytes) -> Outcome:
    try:
        reply = json.loads(body)
        if reply.get("error"):
            return {"error": encodable(str(reply["error"]))[:500]}
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message = choice.get("message") or {}
        text = text_of(message.get("content") or message.get("refusal"))
        return {
            "response": text,
            "error": failure(choice.get("finish_reason"), text),
            "input_tokens": int(usage.get("prompt_tokens") or 0) or None,
            "output_tokens": int(usage.get("completion_tokens") or 0) or None,
        }
    except (AttributeError, LookupError, TypeError, ValueError):
        return {"error": "the reply was not a chat completion"}
