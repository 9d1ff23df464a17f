"""Keeping the identity of a plain tar's member while the tar changes around it.

Grades and labels are tied to that identity. A member is first known by its place: the tar's
version and its offset. sources.lock then ties that identity to the member's fingerprint.
"""

import hashlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from clipset.base import download, files
from clipset.base.network import Remote
from clipset.media.footage import list_pieces
from clipset.project.pins import Pins
from clipset.records import Video
from clipset.sources.context import SourceContext
from clipset.sources.storage.fetched import FetchedFiles


def folder_of(context: SourceContext, remote: Remote) -> Path:
    """The download folder for this version of an object, so that versions never mix."""
    return context.download_path(files.digest(remote.identity or remote.url, remote.size)[:16])


class Identities:
    def __init__(self, context: SourceContext) -> None:
        """Make this before the source is listed, as it reads the last listing."""
        self._context = context
        listing = files.read_cached_json(context.workspace.listings / f"{context.name}.json")
        # Older listings have no fingerprints, so these are compared with downloaded bytes.
        self._without_fingerprint = {
            (video["name"], video["remote"]["size"]): member["identity"]
            for video in listing.get("videos", [])
            if (member := (video.get("remote") or {}).get("member"))
            and not member.get("fingerprint")
        }

    def kept(self, videos: list[Video]) -> list[Video]:
        """The videos, each unchanged member under the identity that it had first."""
        pins = Pins(self._context.workspace)
        known = pins.members()
        members = [video for video in videos if _fingerprint(video)]
        settled = download.in_parallel(partial(self._settled, video, known) for video in members)
        learnt = {}
        for listed, video in zip(members, settled, strict=True):
            learnt[_content_key(video)] = _identity(video)
            if _identity(video) != _identity(listed):
                learnt[_identity(listed)] = _identity(video)
        if not learnt.items() <= known.items():
            pins.add_members(learnt)
        by_name = {video.name: video for video in settled}
        return [by_name.get(video.name, video) for video in videos]

    def _settled(self, video: Video, known: dict[str, str]) -> Video:
        assert video.remote
        place = _identity(video)
        if place in known:
            return self._known_as(video, known[place])
        recorded = known.get(_content_key(video))
        earlier = recorded or self._without_fingerprint.get((video.name, video.remote.size))
        if not earlier or earlier == place:
            return video
        candidate = self._known_as(video, earlier)
        if recorded and video.remote.url.startswith("file://"):
            return candidate  # A local member's fingerprint covers all its bytes.
        held = list(self._held(candidate))
        if (recorded or held) and all(_is_unchanged(video.remote, *part) for part in held):
            return candidate
        return video

    def _known_as(self, video: Video, identity: str) -> Video:
        assert video.remote and video.remote.member
        project = self._context.workspace.project
        member = video.remote.member.model_copy(update={"identity": identity})
        remote = video.remote.model_copy(update={"member": member})
        old, new = (project.relative(folder_of(self._context, r)) for r in (video.remote, remote))
        path = new + video.path.removeprefix(old)
        return video.model_copy(update={"remote": remote, "path": path})

    def _held(self, video: Video) -> Iterator[tuple[int, int, str]]:
        """The start, end and SHA-256 of each part that was downloaded."""
        assert video.remote
        fetched = FetchedFiles(self._context.workspace)
        if (path := fetched.path(video)).is_file():
            yield 0, video.remote.size, files.checksum(path)
        else:
            for piece in list_pieces(fetched.pieces(video)):
                yield piece.start, piece.end, piece.sha256


def _is_unchanged(remote: Remote, start: int, end: int, sha256: str) -> bool:
    hasher, step = hashlib.sha256(), 1 << 24
    for position in range(start, end, step):
        hasher.update(download.read_range(remote, position, min(position + step, end)))
    return hasher.hexdigest() == sha256


def _fingerprint(video: Video) -> str | None:
    return video.remote.member.fingerprint if video.remote and video.remote.member else None


def _identity(video: Video) -> str:
    assert video.remote and video.remote.member
    return video.remote.member.identity


def _content_key(video: Video) -> str:
    return f"content:{files.digest(video.key, _fingerprint(video))[:32]}"
