"""What a model is sent, and what it sends back. Each provider's file is loaded on first use."""

import base64
from dataclasses import dataclass
from typing import Any, Protocol

from clipset.base.text import encodable

Medium = tuple[str, bytes]
"""A MIME type and the bytes of the file."""
Part = str | Medium


class Request(Protocol):
    """What a model is sent, such as an `Example`."""

    @property
    def prompt(self) -> str: ...

    @property
    def media(self) -> list[Medium]: ...

    @property
    def parts(self) -> list[Part]:
        """All the text and media, in order."""

    @property
    def counts_pixels(self) -> bool:
        """Whether the answer is in pixels, so that the pictures must keep their size."""


@dataclass(frozen=True)
class Message:
    """A request that is no question of a benchmark."""

    prompt: str
    media: list[Medium]
    counts_pixels = False

    @property
    def parts(self) -> list[Part]:
        return [*self.media, self.prompt]


def is_video(part: Part) -> bool:
    return not isinstance(part, str) and part[0].startswith("video")


def has_video(request: Request) -> bool:
    return any(map(is_video, request.media))


def base64_of(medium: Medium) -> str:
    return base64.b64encode(medium[1]).decode()


def data_url(medium: Medium) -> str:
    return f"data:{medium[0]};base64,{base64_of(medium)}"


def chat_part(part: Part) -> dict[str, Any]:
    """The part in the form of OpenAI's chat API, which harnesses take too."""
    if isinstance(part, str):
        return {"type": "text", "text": part}
    kind = "video_url" if is_video(part) else "image_url"
    return {"type": kind, kind: {"url": data_url(part)}}


def text_of(content: object) -> str:
    """The text of a message, whose content may be a list of parts. Reasoning is left out."""
    if isinstance(content, list):
        parts = (part if isinstance(part, dict) else {"text": part} for part in content)
        content = "".join(
            str(part.get("text") or "")
            for part in parts
            if part.get("type", "text") in ("text", "output_text")
        )
    return encodable(str(content or ""))
