"""Making sure that a model gets all the media: by limits before a call, and by tokens after it."""

import io
from collections.abc import Iterable

from PIL import Image

from clipset.base.text import count
from clipset.errors import SettingsError
from clipset.evaluate.models.catalogue import Limits
from clipset.evaluate.models.messages import Request, is_video
from clipset.evaluate.models.server import Server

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


def check_media(server: Server, requests: Iterable[Request]) -> None:
    """Raise if the provider would drop or refuse the media of any of the requests.

    If the server has no known limits, the requests are not even read.
    """
    limits = server.limits
    if limits == Limits():
        return
    who = server.host if server.vendor else f"--provider {server.provider}"
    for request in requests:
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
