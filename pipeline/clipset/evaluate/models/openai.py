"""OpenAI's two APIs. OpenRouter, vLLM, Ollama and llama.cpp also speak the chat API."""

import re
from typing import Any

import openai
from openai.types.responses import ResponseInputContentParam

from clipset.base.console import notice
from clipset.evaluate.models import (
    Part,
    Request,
    base64_of,
    chat_part,
    data_url,
    has_video,
    is_video,
    text_of,
)
from clipset.evaluate.models.api import Api, Completion, ErrorReply, Hopeless, faults_of, tokens_in
from clipset.evaluate.models.catalogue import OPENROUTER
from clipset.evaluate.models.server import Fields, Server, merged

UNKNOWN_PART = re.compile(
    r"content\[\]\.type|invalid message format|video input is not supported"
    r"|(?:unknown|unsupported|invalid)\b.{0,30}(?:video_url|input_video)",
    re.I,
)
"""How llama.cpp, Ollama and others say that they do not take a kind of part."""


class OpenAIApi(Api):
    """What OpenAI's two APIs share."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.client = openai.AsyncOpenAI(
            base_url=server.base_url, api_key=self.key, timeout=server.timeout, max_retries=0
        )

    async def close(self) -> None:
        await self.client.close()


class OpenAIChat(OpenAIApi):
    optional = ("temperature", "max_tokens", "seed", "store")
    _is_llama_cpp = False
    """Whether the server has taken a video in llama.cpp's form."""

    async def send(self, request: Request, settings: Fields) -> bytes:
        if self.server.vendor is OPENROUTER:
            settings = settings | {"provider": {"data_collection": "deny"}}
        if self._is_llama_cpp:
            return await self._post(list(map(_llama_cpp_part, request.parts)), settings)
        if fps := self.server.fps_for(request):
            # vLLM's loader chooses frames first, and then the model's processor may choose again.
            settings = settings | {
                "media_io_kwargs": {"video": {"fps": fps, "num_frames": -1}},
                "mm_processor_kwargs": {"fps": fps},
            }
        try:
            return await self._post(list(map(chat_part, request.parts)), settings)
        except ErrorReply as error:
            if not (has_video(request) and UNKNOWN_PART.search(error.body)):
                raise
        return await self._try_llama_cpp(request, settings)

    async def _try_llama_cpp(self, request: Request, settings: Fields) -> bytes:
        if self.server.fps:
            raise Hopeless(
                "the server refuses `video_url`, and no frame rate can go with llama.cpp's form "
                "of video; leave out --fps, or use --modality frames"
            )
        try:
            body = await self._post(list(map(_llama_cpp_part, request.parts)), settings)
        except ErrorReply as error:
            if UNKNOWN_PART.search(error.body):
                raise Hopeless(
                    f"the server takes no video; use --modality frames; {error}"
                ) from None
            raise
        if not self._is_llama_cpp:
            notice("The server refuses `video_url`, so video is sent as llama.cpp's `input_video`.")
        self._is_llama_cpp = True
        return body

    async def _post(self, content: list[Any], settings: Fields) -> bytes:
        with faults_of(openai):
            reply = await self.client.chat.completions.with_raw_response.create(
                model=self.server.model,
                messages=[{"role": "user", "content": content}],
                extra_body=merged(settings, self.server.request_fields),
            )
        return reply.content

    def read(self, reply: Fields) -> Completion:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        if choice.get("error"):
            raise ErrorReply.inside_a_200(choice["error"])
        message = choice.get("message") or {}
        is_refusal = bool(message.get("refusal")) and not message.get("content")
        finish = choice.get("finish_reason")
        if finish in (None, "stop"):
            # OpenRouter may report `stop` where the provider behind it gave a graver reason.
            finish = "refusal" if is_refusal else choice.get("native_finish_reason") or finish
        return Completion(
            text_of(message.get("content") or message.get("refusal")),
            finish and str(finish),
            is_refusal,
            tokens_in(usage, "prompt_tokens"),
            tokens_in(usage, "completion_tokens"),
            tokens_in(usage.get("completion_tokens_details"), "reasoning_tokens"),
            cost_in(usage),
            text_of(reply.get("provider")) or None,
        )


class TransformersChat(OpenAIChat):
    """`transformers serve`. It samples at a temperature only if it is also told to sample."""

    async def send(self, request: Request, settings: Fields) -> bytes:
        if settings.get("temperature"):
            settings = settings | {"generation_config": '{"do_sample": true}'}
        return await self._post(list(map(chat_part, request.parts)), settings)


def cost_in(usage: Fields) -> float | None:
    """OpenRouter reports the cost of a call. The vendors themselves do not."""
    cost = usage.get("cost")
    return cost if isinstance(cost, int | float) else None


def _llama_cpp_part(part: Part) -> Fields:
    if isinstance(part, str) or not is_video(part):
        return chat_part(part)
    return {"type": "input_video", "input_video": {"data": base64_of(part)}}


class OpenAIResponses(OpenAIApi):
    async def send(self, request: Request, settings: Fields) -> bytes:
        with faults_of(openai):
            reply = await self.client.responses.with_raw_response.create(
                model=self.server.model,
                input=[{"role": "user", "content": list(map(_part, request.parts))}],
                temperature=settings.get("temperature", openai.omit),
                max_output_tokens=settings.get("max_tokens", openai.omit),
                store=settings["store"],
                extra_body=self.server.request_fields,
            )
        return reply.content

    def read(self, reply: Fields) -> Completion:
        messages = (item for item in reply["output"] if item.get("type") == "message")
        # A model may comment on its work before it answers.
        answers = (item for item in messages if item.get("phase") != "commentary")
        parts = [part for item in answers for part in item["content"]]
        refusal = [part["refusal"] for part in parts if part.get("type") == "refusal"]
        reason = (reply.get("incomplete_details") or {}).get("reason")
        finish = "refusal" if refusal else str(reason or reply["status"])
        usage = reply.get("usage") or {}
        return Completion(
            text_of(refusal or parts),
            finish,
            finish not in ("completed", "max_output_tokens"),
            tokens_in(usage, "input_tokens"),
            tokens_in(usage, "output_tokens"),
            tokens_in(usage.get("output_tokens_details"), "reasoning_tokens"),
            cost_in(usage),
        )


def _part(part: Part) -> ResponseInputContentParam:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    return {"type": "input_image", "image_url": data_url(part), "detail": "auto"}
