"""Anthropic's Messages API."""

import re
from typing import Any

import anthropic

from clipset.base.console import notice
from clipset.evaluate.models import Part, Request, base64_of, text_of
from clipset.evaluate.models.api import Api, Completion, ErrorReply, Hopeless, faults_of, tokens_in
from clipset.evaluate.models.server import Fields, Server

UNBLOCKED = ("end_turn", "stop_sequence", "max_tokens", "model_context_window_exceeded")

TOO_LARGE = re.compile(r"oversized|dimensions|transformations", re.I)


class Anthropic(Api):
    _may_shrink = False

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
        may_shrink = self._may_shrink and not request.counts_pixels
        try:
            return await self._post([_part(part, may_shrink) for part in request.parts], settings)
        except ErrorReply as error:
            if may_shrink or error.status != 400 or not TOO_LARGE.search(error.body):
                raise
            if request.counts_pixels:
                raise Hopeless(
                    "the model would shrink the picture, so its pixels would not be ours; use "
                    f"--coordinates xy1000; {error}"
                ) from None
            if not self._may_shrink:
                notice(f"{self.server.model} sees the pictures shrunk to its own limit: {error}")
            self._may_shrink = True
            return await self.send(request, settings)

    async def _post(self, content: list[Any], settings: Fields) -> bytes:
        # The SDK has no argument for the temperature, which only older models take.
        fields = {name: settings[name] for name in self.optional if name in settings}
        with faults_of(anthropic):
            reply = await self.client.messages.with_raw_response.create(
                model=self.server.model,
                messages=[{"role": "user", "content": content}],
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


def _part(part: Part, may_shrink: bool) -> Any:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part[0], "data": base64_of(part)}
    exact = {} if may_shrink else {"transformations": {"oversized_image": "error"}}
    return {"type": "image", "source": source} | exact
