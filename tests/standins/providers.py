"""A stand-in for four model APIs, written from their SDKs' types. Its replies are no model's."""

from dataclasses import dataclass, field

from clipset.evaluate.models import server as models
from clipset.evaluate.runner import Tally, ask_all
from tests.standins.server import Server


class Providers(Server):
    """Each reply counts 1,000 input tokens, and 30 output tokens of which 20 are reasoning."""

    routes = (
        ("POST", "/v1/chat/completions", "chat"),
        ("POST", "/v1/responses", "responses"),
        ("POST", "/v1/messages", "messages"),
        ("POST", "/v1beta/models/[^/]+:generateContent", "generate"),
    )

    def __init__(self):
        super().__init__()
        self.text = "<answer>yes</answer>"
        self.thought = "<answer>no</answer>"
        self.finish = None
        self.input_tokens = 1000

    def url_for(self, provider):
        return f"{self.url}/v1" if provider.startswith("openai") else self.url

    def chat(self, request):
        message = {"content": self.text, "reasoning": self.thought}
        return {
            "choices": [{"message": message, "finish_reason": self.finish or "stop"}],
            "usage": {
                "prompt_tokens": self.input_tokens,
                "completion_tokens": 30,
                "completion_tokens_details": {"reasoning_tokens": 20},
            },
        }

    def responses(self, request):
        return {
            "status": "incomplete" if self.finish else "completed",
            "incomplete_details": self.finish and {"reason": self.finish},
            "error": None,
            "output": [
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": self.thought}]},
                {"type": "message", "content": [{"type": "output_text", "text": self.text}]},
            ],
            "usage": {
                "input_tokens": self.input_tokens,
                "output_tokens": 30,
                "output_tokens_details": {"reasoning_tokens": 20},
            },
        }

    def messages(self, request):
        return {
            "content": [
                {"type": "thinking", "thinking": self.thought},
                {"type": "text", "text": self.text},
            ],
            "stop_reason": self.finish or "end_turn",
            "usage": {
                "input_tokens": self.input_tokens - 5,
                "cache_read_input_tokens": 5,
                "output_tokens": 30,
                "output_tokens_details": {"thinking_tokens": 20},
            },
        }

    def generate(self, request):
        parts = [{"text": self.thought, "thought": True}, {"text": self.text}]
        return {
            "candidates": [{"content": {"parts": parts}, "finishReason": self.finish or "STOP"}],
            "usageMetadata": {
                "promptTokenCount": self.input_tokens,
                "candidatesTokenCount": 10,
                "thoughtsTokenCount": 20,
            },
        }


@dataclass
class Asked:
    media: list = field(default_factory=list)
    prompt: str = "Hands?"
    counts_pixels = False

    @property
    def parts(self):
        return [*self.media, self.prompt]


def ask(host, provider, *media, times=1, **settings):
    server = models.Server(
        "m", host.url_for(provider), provider=provider, concurrency=1, **settings
    )
    outcomes = []
    calls = ((Asked(list(media)), repeat) for repeat in range(times))
    ask_all(calls, server, lambda _, one: outcomes.append(one) or one["error"], Tally(), int)
    return outcomes
