"""One call to a model, whatever its provider: retries, waits, and what to make of the reply."""

import asyncio
import json
import re
import time
import zlib
from typing import Any

import tenacity

from clipset.answers.reading import failure, without_reasoning
from clipset.base import network
from clipset.base.console import notice
from clipset.base.text import encodable
from clipset.evaluate.models.api import Completion, open_api
from clipset.evaluate.models.faults import ErrorReply, Fault, Hopeless, NoConnection, TimedOut
from clipset.evaluate.models.fields import Fields
from clipset.evaluate.models.media import unseen_media
from clipset.evaluate.models.messages import Request, has_video
from clipset.evaluate.models.server import Server

Outcome = dict[str, Any]
"""Fields of a prediction."""
SEEDS = 2**31
"""Gemini takes a signed 32-bit seed, and to llama.cpp a negative one means "any"."""
UNSUPPORTED = re.compile(r"support|allowed|permitted|deprecated|only|unknown|unrecogni")


class Chat:
    """A model's client. Its calls share which settings are refused, and how long to wait."""

    def __init__(self, server: Server) -> None:
        self._server, self._api = server, open_api(server)
        self.is_gone = False
        """Whether further calls are useless, as when the server is down or the quota is spent."""
        self._refused: set[str] = set()
        self._quiet_until = 0.0
        self._has_warned = self._has_sent_video = False

    async def aclose(self) -> None:
        await self._api.close()

    async def ask(self, request: Request, repeat: int = 0) -> Outcome:
        start = time.monotonic()
        sent: Fields = {}

        async def call() -> Completion:
            nonlocal sent
            while (wait := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            sent = self._settings(request, repeat)
            return self._read(await self._api.send(request, sent))

        def should_retry(state: tenacity.RetryCallState) -> bool:
            fault = network.error_of(state)
            return isinstance(fault, Fault) and (
                self._learns_from(fault, sent) or self._waits_after(fault, state.attempt_number)
            )

        self._note_frame_rate(request)
        try:
            outcome = self._outcome(await tenacity.AsyncRetrying(retry=should_retry)(call))
        except Fault as fault:
            outcome = {"error": encodable(self._server.without_key(self._describe(fault)))[:500]}
        if not self._has_warned and (warning := unseen_media(request, outcome.get("input_tokens"))):
            self._has_warned = True
            notice(warning)
        outcome["request_seed"] = sent.pop("seed", None)
        sent.pop("store", None)
        refused = sorted(self._refused - {"max_tokens", "store", *sent})
        took = {"seconds": round(time.monotonic() - start, 3), "refused": refused}
        return {"temperature": None} | sent | outcome | took

    def _settings(self, request: Request, repeat: int) -> Fields:
        server = self._server
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        wanted = {
            "temperature": server.temperature,
            limit: server.max_tokens or self._api.default_max_tokens,
            "seed": self._seed(request, repeat),
            # A vendor that keeps a test set may train on it.
            "store": False,
        }
        return {k: v for k, v in wanted.items() if v is not None and k not in self._refused}

    def _seed(self, request: Request, repeat: int) -> int | None:
        """A model that samples gets a seed for each call, or all its calls would draw alike."""
        seed = self._server.seed
        if seed is None or "seed" not in self._api.optional:
            return None
        if self._server.temperature or "temperature" in self._refused:
            seed = zlib.crc32(ascii((seed, repeat, request.prompt)).encode())
            for _, data in request.media:
                seed = zlib.crc32(data, seed)
        return seed % SEEDS

    def _read(self, body: str | bytes) -> Completion:
        try:
            reply = json.loads(body)
            if reply.get("error"):
                raise ErrorReply.inside_a_200(reply["error"])
            return self._api.read(reply)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Fault(
                f"the reply was not in the form of --provider {self._server.provider}"
            ) from None

    def _outcome(self, reply: Completion) -> Outcome:
        error = failure(reply.finish, reply.text)
        if reply.is_blocked:
            error = f"the server stopped the reply ({reply.finish})"
        elif not (error or without_reasoning(reply.text).strip()):
            error = "the reply was empty"
        priced = self._server.cost_of(reply.input_tokens, reply.output_tokens)
        return {
            "response": reply.text,
            "error": error,
            "finish": reply.finish,
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "reasoning_tokens": reply.reasoning_tokens,
            "cost": priced if reply.cost is None else reply.cost,
            "served_by": reply.served_by,
        }

    def _note_frame_rate(self, request: Request) -> None:
        if self._has_sent_video or not has_video(request):
            return
        self._has_sent_video = True
        fps = self._server.fps_for(request)
        notice(
            f"The server is asked to sample video at {fps:g} fps."
            if fps
            else "No --fps is given, so the server chooses which frames of a video the model sees."
        )

    def _learns_from(self, fault: Fault, sent: Fields) -> bool:
        """Note each setting that the error refuses, as reasoning models do. True if it has any."""
        if not (isinstance(fault, ErrorReply) and fault.status in (400, 422)):
            return False
        message = fault.body.lower()
        if not UNSUPPORTED.search(message):
            return False
        named = {name for name in self._api.optional if name in sent and name in message}
        for name in sorted(named - self._refused):
            instead = "`max_completion_tokens`" if name == "max_tokens" else "none"
            notice(f"{self._server.model} refuses `{name}`, so {instead} is sent.")
        self._refused |= named
        return bool(named)

    def _waits_after(self, fault: Fault, attempt: int) -> bool:
        if isinstance(fault, ErrorReply):
            self.is_gone |= fault.is_quota_spent or fault.status == 401
            again, stated, answer = attempt < fault.attempts, fault.stated_wait, str(fault.status)
        else:
            again, stated, answer = isinstance(fault, NoConnection), None, "nothing"
            self.is_gone |= isinstance(fault, Hopeless) or (again and attempt >= 3)
        if self.is_gone or not again:
            return False
        pause = max(network.pause_after(fault, attempt), stated or 0)
        if pause >= 2 and self._quiet_until < time.monotonic():
            notice(f"The server answered {answer}. Waiting {pause:.0f} s.")
        self._quiet_until = max(self._quiet_until, time.monotonic() + pause)
        return True

    def _describe(self, fault: Fault) -> str:
        match fault:
            case TimedOut():
                return f"no reply in {self._server.timeout:g} s; raise --timeout"
            case NoConnection():
                return "the server cannot be reached"
            case ErrorReply(is_quota_spent=True):
                return f"the quota is spent; add credit, or wait until it is renewed; {fault}"
            case ErrorReply(status=401) if not self._server.api_key_var:
                return f"the server wants a key; name its variable with --api-key-var; {fault}"
            case ErrorReply(status=401):
                return f"the key in {self._server.api_key_var} is missing or wrong; {fault}"
        return str(fault)
