"""The face detector's weights: the user's file, or the publisher's, pinned by checksum."""

import os
from functools import cache
from pathlib import Path

from clipset.base import files
from clipset.base.network import Remote
from clipset.errors import ClipsetError
from clipset.project import Workspace
from clipset.records.settings import SourceSettings

PUBLISHED = Remote(
    url="https://raw.githubusercontent.com/ShiqiYu/libfacedetection.train/0047ac24/onnx/yunet_n_640_640.onnx",
    size=317_466,
    checksum="sha256:25a606a145a5b6d7271ae138fbd00eba91dad8b83222ae3f2c7ecd0f4a7b0e31",
    host="web",
)


def face_weights(workspace: Workspace, source: str) -> Path | None:
    """The weights file, if the source blurs faces. A file that does not load stops the build."""
    settings = workspace.dataset.sources[source]
    if not settings.blurs_faces:
        return None
    from clipset.media.faces import detector

    try:
        path = _user_weights(workspace, settings) or published_weights()
    except ClipsetError as error:
        raise ClipsetError(f"Nothing is published unblurred. {error}") from None
    detector(path)
    return path


def published_weights() -> Path:
    """The publisher's weights, which are downloaded on first use."""
    from clipset.base.download import ensure

    try:
        return ensure(PUBLISHED, _cache_path())
    except ClipsetError as error:
        raise ClipsetError(
            f"The face detector's weights cannot be had. {error} "
            f"You can download {PUBLISHED.url} and name the file in `blur.model`."
        ) from None


def weights_checksum(workspace: Workspace, source: SourceSettings) -> str | None:
    """The checksum of the weights, or None for a source that does not blur faces."""
    if not source.blurs_faces:
        return None
    path = _user_weights(workspace, source)
    if path and not path.is_file():
        raise ClipsetError(
            f"`blur.model`: there is no {path}, and nothing is published unblurred. "
            "Correct the path."
        )
    return f"sha256:{_checksum(path, files.state(path))}" if path else PUBLISHED.checksum


def weights_at_hand(workspace: Workspace) -> Path | None:
    """A weights file that can be used without a download, if there is one."""
    named = (_user_weights(workspace, source) for source in workspace.dataset.sources.values())
    return next((path for path in (*named, _cache_path()) if path and path.is_file()), None)


@cache
def _checksum(path: Path, state: str) -> str:
    return files.checksum(path)


def _user_weights(workspace: Workspace, source: SourceSettings) -> Path | None:
    return (
        workspace.project.resolve(source.blur.model) if source.blur and source.blur.model else None
    )


def _cache_path() -> Path:
    return Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache",
        "clipset",
        "yunet.onnx",
    )
