"""Google's Gemini API."""

import io
import math

import av
import httpx2
from google.genai import Client, errors, types

from clipset.evaluate.models import Part, Request, is_video, text_of
from clipset.evaluate.models.api import (
    Api,
    Completion,
    ErrorReply,
    Hopeless,
    NoConnection,
    TimedOut,
    tokens_in,
)
from clipset.evaluate.models.server import Fields, Server

FEWEST_FRAMES, FASTEST_RATE = 16, 24
"""Gemini's own rate of 1 a second would show a short clip in very few frames."""


class Gemini(Api):
    optional = ("temperature", "seed")

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        # Unlike the SDK's own client, this one follows no redirect, which would carry the key's
        # header to another host.
        self._http = httpx2.AsyncClient(limits=httpx2.Limits(max_connections=server.concurrency))
        options = types.HttpOptions(
            # The SDK adds the version by itself.
            base_url=server.base_url.rstrip("/").removesuffix("/v1beta"),
            api_version="v1beta",
            timeout=round(server.timeout * 1000),
            httpx_async_client=self._http,
            extra_body=server.request_fields,
        )
        self.client = Client(vertexai=False, api_key=self.key, http_options=options)

    async def send(self, request: Request, settings: Fields) -> str:
        fps = self.server.fps_for(request)
        content = types.Content(role="user", parts=[_part(part, fps) for part in request.parts])
        config = types.GenerateContentConfig(
            temperature=settings.get("temperature"),
            max_output_tokens=settings.get("max_tokens"),
            seed=settings.get("seed"),
            store=settings["store"],
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            should_return_http_response=True,
        )
        try:
            reply = await self.client.aio.models.generate_content(
                model=self.server.model, contents=content, config=config
            )
        except httpx2.TimeoutException:
            raise TimedOut from None
        except httpx2.RequestError:
            raise NoConnection from None
        except errors.APIError as error:
            raise ErrorReply.of(error.response) from None
        except ValueError as error:
            raise Hopeless(f"Gemini's SDK refuses the request: {error}") from None
        return (reply.sdk_http_response and reply.sdk_http_response.body) or ""

    def read(self, reply: Fields) -> Completion:
        blocked = (reply.get("promptFeedback") or {}).get("blockReason")
        candidate = {"finishReason": blocked} if blocked else reply["candidates"][0]
        parts = (candidate.get("content") or {}).get("parts") or []
        finish, usage = candidate.get("finishReason"), reply.get("usageMetadata")
        return Completion(
            text_of([part for part in parts if not part.get("thought")]),
            finish,
            finish not in ("STOP", "MAX_TOKENS"),
            tokens_in(usage, "promptTokenCount"),
            tokens_in(usage, "candidatesTokenCount", "thoughtsTokenCount"),
            tokens_in(usage, "thoughtsTokenCount"),
        )

    async def close(self) -> None:
        await self._http.aclose()
        self.client.close()


def _part(part: Part, fps: float | None) -> types.Part:
    if isinstance(part, str):
        return types.Part(text=part)
    blob = types.Blob(mime_type=part[0], data=part[1])
    if not is_video(part):
        return types.Part(inline_data=blob)
    return types.Part(
        inline_data=blob,
        video_metadata=types.VideoMetadata(fps=fps or _rate_for(part[1])),
        # Otherwise some models choose for themselves which parts of the video to look at.
        media_processing=types.MediaProcessing.STATIC,
    )


def _rate_for(video: bytes) -> float:
    with av.open(io.BytesIO(video), "r") as container:
        seconds = (container.duration or av.time_base) / av.time_base
    return min(FASTEST_RATE, math.ceil(FEWEST_FRAMES / seconds))
