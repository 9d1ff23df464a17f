"""A stand-in for an OpenAI-compatible server. It is a script, and its replies are no model's."""

import base64
import json

from tests.standins.server import Reply, Server


def parts_of(request, kind):
    parts = request.json()["messages"][-1]["content"]
    if kind == "text":
        return " ".join(part["text"] for part in parts if part["type"] == kind)
    return [
        base64.b64decode(part[kind]["url"].partition(",")[2])
        for part in parts
        if part["type"] == kind
    ]


class Chat(Server):
    routes = (("POST", "/v1/chat/completions", "complete"),)

    def __init__(self):
        super().__init__()
        self.base_url = f"{self.url}/v1"
        self.script = lambda request: "<answer>yes</answer>"

    def complete(self, request):
        message = {"role": "assistant", "content": self.script(request)}
        usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
        head = {"id": "1", "created": 0, "model": request.json()["model"], "usage": usage}
        choice = {"index": 0, "finish_reason": "stop"}
        if not request.json().get("stream"):
            return head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
        chunk = head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        return Reply(
            f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode(),
            headers={"Content-Type": "text/event-stream"},
        )
