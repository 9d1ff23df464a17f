"""OpenAI's Responses API."""

import openai
from openai.types.responses import ResponseInputContentParam

from clipset.evaluate.models.api import Completion, faults_of, tokens_in
from clipset.evaluate.models.fields import Fields
from clipset.evaluate.models.messages import Part, Request, data_url, text_of
from clipset.evaluate.models.openai import OpenAIApi, cost_in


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
