"""One call to a model, whatever its provider: retries, waits, and the limits on its media."""

import asyncio
import io
import json
import re
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import tenacity
from PIL import Image

from clipset.answers.reading import without_reasoning
from clipset.base import network
from clipset.base.console import notice
from clipset.base.text import count, encodable
from clipset.errors import SettingsError
from clipset.evaluate.models import Medium, Message, Request, has_video, is_video
from clipset.evaluate.models.api import (
    Completion,
    ErrorReply,
    Fault,
    Hopeless,
    NoConnection,
    TimedOut,
    ending_of,
    open_api,
)
from clipset.evaluate.models.catalogue import DEFAULT_PROVIDER, OPENROUTER, Limits
from clipset.evaluate.models.server import Fields, Server

BYTES_AROUND_A_PART = 200
FEWEST_TOKENS_AN_IMAGE = 16
FEWEST_TOKENS_A_VIDEO = 64
CONTEXT_SIZES = [2**power for power in range(11, 18)]
CONTEXT_ADVICE = (
    "The model may not be seeing all the pictures. Ollama drops what overflows its context, "
    "without an error: raise OLLAMA_CONTEXT_LENGTH, or use --modality filmstrip."
)
VIDEO_ADVICE = (
    "The model may not be seeing the video: some servers drop it, or cut it to fit their "
    "context, without an error. Use --modality frames."
)
Outcome = dict[str, Any]
"""Fields of a prediction."""
SEEDS = 2**31
"""Gemini takes a signed 32-bit seed, and to llama.cpp a negative one means "any"."""
UNSUPPORTED = re.compile(r"support|allowed|permitted|deprecated|only|unknown|unrecogni")


def check_media(server: Server, requests: Iterable[Request]) -> None:
    """Raise if the provider would drop or refuse the media of any of the requests.

    If the server has no known limits, the requests are not even read.
    """
    limits = server.limits
    takes_no_rate = server.fps and (server.vendor is OPENROUTER or server.launch)
    if limits == Limits() and not takes_no_rate:
        return
    who = server.host if server.vendor else f"--provider {server.provider}"
    for request in requests:
        if takes_no_rate and has_video(request):
            raise SettingsError(
                "This server has no setting for a video's frame rate. Leave out --fps, or choose "
                "the pictures yourself with --modality frames."
            )
        if excess := _excess(request, limits):
            raise SettingsError(f"{who} {excess}")


def _excess(request: Request, limits: Limits) -> str | None:
    images = [medium[1] for medium in request.media if not is_video(medium)]
    videos = len(request.media) - len(images)
    if videos and limits.videos == 0:
        return "takes no video. Use --modality frames, or --provider gemini."
    if limits.videos and videos > limits.videos:
        return (
            f"takes {limits.videos} videos in a request, and a question has {videos}. "
            "Use --modality filmstrip."
        )
    if limits.images and len(images) > limits.images:
        return (
            f"takes {count(limits.images, 'image')} in a request, and a question has "
            f"{len(images):,}. {_fewer(limits.images)} If the model takes more, give --max-images."
        )
    for fewest, side in limits.sides:
        if len(images) >= fewest and (longest := max(map(_longest_side, images))) > side:
            sent = f"takes images of up to {side:,} pixels a side"
            if fewest > 1:
                return (
                    f"{sent} when there are over {fewest - 1}, and a question has {len(images)} "
                    f"of up to {longest:,}. {_fewer(fewest - 1)}"
                )
            return (
                f"{sent}, and one has {longest:,}. Use --modality tiles in place of a filmstrip, "
                "or build the dataset with a lower `media.max_side`."
            )
    # Base64 takes four bytes for every three.
    size = sum(len(data) * 4 / 3 + BYTES_AROUND_A_PART for _, data in request.media)
    megabytes = (size + len(request.prompt.encode(errors="replace"))) / 1e6
    if limits.megabytes and megabytes > limits.megabytes:
        fitting = int(len(images) * limits.megabytes / megabytes)
        fix = _fewer(fitting) if fitting else "Use another --modality, such as filmstrip."
        return (
            f"takes {limits.megabytes} MB in a request, and a question needs "
            f"{megabytes:.1f} MB. {fix}"
        )
    return None


def _fewer(images: int) -> str:
    return f"Send at most {images:,} in all with --frames N, or use --modality filmstrip."


def _longest_side(image: bytes) -> int:
    return max(Image.open(io.BytesIO(image)).size)


def unseen_media(request: Request, tokens: int | None) -> str | None:
    """A warning, if the prompt's token count suggests that the server left some media out."""
    if not (tokens and request.media):
        return None
    videos = sum(map(is_video, request.media))
    images = len(request.media) - videos
    # Text has about four characters to a token. A video is so many tokens that it can spare some.
    for_text = len(request.prompt) // (3 if videos else 6)
    fewest = for_text + FEWEST_TOKENS_AN_IMAGE * images + FEWEST_TOKENS_A_VIDEO * videos
    if tokens >= fewest and not any(0 <= size - tokens <= 4 for size in CONTEXT_SIZES):
        return None
    shown = count(videos, "video") if videos else count(images, "image")
    advice = VIDEO_ADVICE if videos else CONTEXT_ADVICE
    return f"Warning: the server counted {count(tokens, 'prompt token')} for {shown}. {advice}"


class Chat:
    """A model's client. Its calls share which settings are refused, and how long to wait."""

    def __init__(self, server: Server) -> None:
        self._server, self._api = server, open_api(server)
        self.is_gone = False
        """Whether further calls are useless, as when the server is down or the quota is spent."""
        self._refused: set[str] = set()
        self._quiet_until = 0.0
        self._has_warned = self._has_sent_video = self._is_sighted = False
        self._most_images_seen, self._probing = 1, asyncio.Lock()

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
            await self._check_all_images_count(request, sent, outcome["input_tokens"] or 0)
        except Fault as fault:
            outcome = {"error": encodable(self._server.without_key(self._describe(fault)))[:500]}
            if isinstance(fault, ErrorReply) and fault.is_moderation:
                outcome |= {"response": "", "ended": "blocked"}
        if not self._has_warned and (warning := unseen_media(request, outcome.get("input_tokens"))):
            self._has_warned = True
            notice(warning)
        outcome["request_seed"] = sent.pop("seed", None)
        sent.pop("store", None)
        refused = sorted(self._refused - {"max_tokens", "store", *sent})
        took = {"seconds": round(time.monotonic() - start, 3), "refused": refused}
        return {"temperature": None} | sent | outcome | took

    async def _check_all_images_count(self, request: Request, sent: Fields, tokens: int) -> None:
        """Ollama drops the first images until the rest fit, and reports nothing.

        So ask once more without the first image. If that takes as many tokens, it was dropped.
        """

        async def tokens_for(media: list[Medium]) -> int | None:
            limit = "max_completion_tokens" if "max_completion_tokens" in sent else "max_tokens"
            with suppress(Fault):
                reply = await self._api.send(Message(request.prompt, media), sent | {limit: 1})
                return self._read(reply).input_tokens
            return None

        images, server = request.media, self._server
        if server.launch and images and not self._is_sighted:
            # `transformers serve` takes the pictures off the prompt of a text model.
            self._is_sighted = await tokens_for([]) not in range(tokens - 8, tokens + 8)
            if not self._is_sighted:
                self.is_gone = True
                raise Hopeless("the model is not given the pictures; choose one that can see")
        if server.vendor or server.provider != DEFAULT_PROVIDER or has_video(request):
            return
        async with self._probing:
            is_plausible = tokens >= FEWEST_TOKENS_AN_IMAGE * len(images)
            if len(images) <= self._most_images_seen or not is_plausible:
                return
            has_headings = len(request.parts) > len(images) + 1
            whole = await tokens_for(images) if has_headings and not self.is_gone else tokens
            if self.is_gone or (whole and whole == await tokens_for(images[1:])):
                self.is_gone = True
                raise Hopeless(
                    f"the server drops pictures: {len(images)} took no more tokens than "
                    f"{len(images) - 1}; raise OLLAMA_CONTEXT_LENGTH, or send fewer with --frames"
                )
            self._most_images_seen = len(images)

    def _settings(self, request: Request, repeat: int) -> Fields:
        server = self._server
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        wanted = {
            "temperature": server.temperature,
            limit: server.max_tokens,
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
        if self._server.temperature != 0 or "temperature" in self._refused:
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
        ending = ending_of(reply.finish, reply.text, is_blocked=reply.is_blocked)
        if not (ending or without_reasoning(reply.text).strip()):
            # A server that is warming up sends nothing too, but with no finish reason.
            ending = {"error": "the reply was empty", "ended": "empty" if reply.finish else None}
        priced = self._server.cost_of(reply.input_tokens, reply.output_tokens)
        return (
            {"error": None}
            | ending
            | {
                "response": reply.text,
                "finish": reply.finish,
                "input_tokens": reply.input_tokens,
                "output_tokens": reply.output_tokens,
                "reasoning_tokens": reply.reasoning_tokens,
                "cost": priced if reply.cost is None else reply.cost,
                "served_by": reply.served_by,
            }
        )

    def _note_frame_rate(self, request: Request) -> None:
        if self._has_sent_video or not has_video(request):
            return
        self._has_sent_video = True
        fps = self._server.fps_for(request)
        notice(
            f"The server is asked to sample video at {fps:g} fps."
            if fps
            else "Each video is sampled at a rate that gives 16 frames or more, where it has them."
            if self._server.provider == "gemini"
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
