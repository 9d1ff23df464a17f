"""Anthropic's Messages API."""

from typing import Any

import anthropic

from clipset.evaluate.models import Part, Request, base64_of, text_of
from clipset.evaluate.models.api import Api, Completion, faults_of, tokens_in
from clipset.evaluate.models.server import Fields, Server

UNBLOCKED = ("end_turn", "stop_sequence", "max_tokens", "model_context_window_exceeded")


class Anthropic(Api):
    default_max_tokens = 8192

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.client = anthropic.AsyncAnthropic(
            # The SDK adds /v1 by itself.
            base_url=server.base_url.rstrip("/").removesuffix("/v1"),
            api_key=self.key,
            timeout=server.timeout,
            max_retries=0,
            open_telemetry=False,
            # A redirect would carry the key's header to another host.
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def send(self, request: Request, settings: Fields) -> bytes:
        # The SDK has no argument for the temperature, which only older models take.
        fields = {name: settings[name] for name in self.optional if name in settings}
        with faults_of(anthropic):
            reply = await self.client.messages.with_raw_response.create(
                model=self.server.model,
                messages=[{"role": "user", "content": list(map(_part, request.parts))}],
                max_tokens=settings["max_tokens"],
                extra_body=fields | self.server.request_fields,
                # Without a timeout here, the SDK may demand streaming for a long reply.
                timeout=self.server.timeout,
            )
        return reply.http_response.content

    def read(self, reply: Fields) -> Completion:
        finish, usage = str(reply["stop_reason"]), reply.get("usage") or {}
        cached = ("cache_creation_input_tokens", "cache_read_input_tokens")
        return Completion(
            text_of(reply["content"]),
            finish,
            finish not in UNBLOCKED,
            tokens_in(usage, "input_tokens", *cached),
            tokens_in(usage, "output_tokens"),
            tokens_in(usage.get("output_tokens_details"), "thinking_tokens"),
        )

    async def close(self) -> None:
        await self.client.close()


def _part(part: Part) -> Any:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part[0], "data": base64_of(part)}
    return {"type": "image", "source": source}
