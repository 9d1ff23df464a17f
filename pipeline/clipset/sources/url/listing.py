"""From a source's addresses to pinned objects, and from those to videos.

Grades and labels are tied to that identity. A member is first known by its place: the tar's
version and its offset. sources.lock then ties that identity to the member's fingerprint.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from clipset.base import download, files, hub_api, network, stores
from clipset.base.console import notice
from clipset.base.download import in_parallel
from clipset.base.network import Remote
from clipset.base.text import nfc, some
from clipset.errors import Unreachable
from clipset.media.footage import list_pieces
from clipset.project.pins import Pin, Pins
from clipset.records import Origin, Video
from clipset.sources.context import SourceContext, fixed_folder, path_matches, without_thumbnails
from clipset.sources.hub import Repository
from clipset.sources.storage.archives import ARCHIVE_SUFFIXES, SIDECAR_SUFFIXES, Archive
from clipset.sources.storage.store import Checksums, FetchedFiles
from clipset.sources.url import GROUP, UrlSource, expand, matches, sidecars

ON_THE_HUB = re.compile(r"hf://datasets/([^/@]+/[^/@]+)(?:@([^/]+))?/(.+)")
REVISION = 2
"""Raise it when the same archives would be listed differently."""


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


def list_videos(context: SourceContext, source: UrlSource) -> list[Video]:
    stores.forget_handles()
    if unset := re.search(r"\$\{?([A-Z_][A-Z\d_]*)\}?(?![a-z])", " ".join(source.addresses)):
        raise context.wrong("urls", f"the variable {unset[1]} is not set. Set it in your shell.")
    remote = [address for address in source.addresses if "://" in address]
    local = _local_objects(
        context, [pattern for pattern in source.patterns if "://" not in pattern]
    )
    identities = Identities(context)
    listed = partial(
        context.pinned,
        {"urls": list(map(stores.redacted, remote))},
        lambda: _pin(context, remote),
        lambda pin: _videos(context, source, local | _pinned_objects(context, pin)),
        selecting={"files", "download"},
    )
    local_versions = [stored.remote.model_dump() for stored in local.values()]
    try:
        videos = listed(chosen_by=[REVISION, *local_versions])
    except Unreachable:  # Offline, what an earlier release listed and fetched still builds.
        videos = listed(chosen_by=local_versions)
    return sidecars.labelled(context, source, identities.kept(videos))


class _Object(NamedTuple):
    remote: Remote
    origin: Origin = Origin()


def _local_objects(context: SourceContext, patterns: list[str]) -> dict[str, _Object]:
    found: dict[str, _Object] = {}
    checksums = Checksums(context.workspace)
    for typed in patterns:
        pattern = context.workspace.project.resolve(typed)
        paths = []
        for expanded in map(context.workspace.project.resolve, expand(typed)):
            if not (matching := matches(expanded)):
                raise context.wrong("urls", f"no file matches {expanded}. Correct the path.")
            paths += matching
        wild = GROUP.sub("*", typed)
        folder = pattern.parent
        if "*" in wild:
            folder = Path(fixed_folder(str(context.workspace.project.resolve(wild))))
        for path in paths:
            name = path.relative_to(folder).as_posix()
            checksum = f"sha256:{checksums.of(path)}" if _is_archive(name) else None
            remote = Remote(
                url=f"file://{path}", size=path.stat().st_size, checksum=checksum, host="store"
            )
            _add(context, found, name, _Object(remote))
    checksums.save()
    return found


def _pin(context: SourceContext, addresses: list[str]) -> Pin:
    """Each object's size, and its checksum or ETag."""
    found: dict[str, Remote] = {}
    commits, commit_of = {}, cache(hub_api.commit_of)
    for address in addresses:
        if hub := ON_THE_HUB.fullmatch(address):
            repo, revision, pattern = hub.groups()
            commits[repo] = commit_of(repo, revision or "main")
            repository = Repository(context, repo, commits[repo])
            listed = (
                repository.below(fixed_folder(pattern))
                if "*" in pattern
                else repository.find([pattern])
            )
            # A gated repository masks its checksums, and the commit then names the content.
            objects = {
                name: remote.model_copy(update={"tag": None if remote.checksum else commits[repo]})
                for name, remote in listed.items()
                if path_matches(pattern, name)
            }
        else:
            try:
                listing = network.retrying(stores.redacted(address), partial(stores.find, address))
            except ValueError:
                raise context.wrong("urls", "one of them is no address. Correct it.") from None
            objects = {_name_of(remote.url): remote for remote in listing}
        if not objects:
            raise context.wrong("urls", f"nothing matches {stores.redacted(address)}. Correct it.")
        for name, remote in objects.items():
            _add(context, found, name, remote)
    pin = {name: remote.model_dump(exclude_defaults=True) for name, remote in sorted(found.items())}
    before = (
        Pins(context.workspace).all().get(context.name, {}).get("pinned", {}).get("objects", {})
    )
    if changed := [name for name in pin if before.get(name, pin[name]) != pin[name]]:
        notice(f"Source '{context.name}': {some(changed)} changed since the last pin.")
    return {"objects": pin, "commits": commits}


def _pinned_objects(context: SourceContext, pin: Pin) -> dict[str, _Object]:
    origins = {
        f"{hub_api.page_url(repo)}/": Repository(context, repo, commit).origin()
        for repo, commit in pin["commits"].items()
    }
    return {
        name: _Object(
            Remote.model_validate(fields),
            next(
                (origin for page, origin in origins.items() if fields["url"].startswith(page)),
                Origin(),
            ),
        )
        for name, fields in pin["objects"].items()
    }


def _videos(context: SourceContext, source: UrlSource, objects: dict[str, _Object]) -> list[Video]:
    def opened(name: str) -> Archive:
        remote = objects[name].remote
        return Archive(remote, folder_of(context, remote), whole=source.download == "whole")

    packed = list(filter(_is_archive, objects))
    archives = dict(zip(packed, in_parallel(partial(opened, name) for name in packed), strict=True))
    members = {
        f"{name}/{member}": (name, member) for name in archives for member in archives[name].names
    }
    plain = [name for name in objects if name not in archives]
    wanted: dict[str, list[str]] = defaultdict(list)
    videos = []
    # A pattern may leave out the archive's name.
    patterns = [
        p if any(path_matches(p, n) for n in (*plain, *members)) else f"**/{p}"
        for p in source.files
    ]
    _refuse_accent_twins(context, list(objects))
    stems = {nfc(stem) for name in without_thumbnails(members) for stem in sidecars.stems_of(name)}
    beside = {
        name
        for name in members
        if name.endswith(".json")
        or (name.lower().endswith(SIDECAR_SUFFIXES) and nfc(name).rpartition(".")[0] in stems)
    }
    for name in context.select([*plain, *(n for n in members if n not in beside)], patterns):
        if name in members:
            wanted[members[name][0]].append(members[name][1])
        elif (remote := objects[name].remote).url.startswith("file://"):
            videos.append(
                context.file_video(name, Path(remote.url.removeprefix("file://")), Origin())
            )
        else:
            path = files.inside(folder_of(context, remote), name)
            videos.append(context.file_video(name, path, objects[name].origin, remote))
    for name, chosen in wanted.items():
        with closing(archives[name]) as archive:
            for member, place in archive.members(chosen).items():
                part = place if isinstance(place, Remote) else None
                path = (
                    place
                    if isinstance(place, Path)
                    else files.inside(folder_of(context, place), member)
                )
                video = context.file_video(f"{name}/{member}", path, objects[name].origin, part)
                cells = sidecars.read_beside(archive, name, member)
                videos.append(video.model_copy(update={"cells": cells}))
    return sorted(videos, key=lambda video: video.name)


def _refuse_accent_twins(context: SourceContext, names: list[str]) -> None:
    first_of: dict[str, str] = {}
    for name in names:
        if (first := first_of.setdefault(nfc(name), name)) != name:
            raise context.wrong(
                "urls",
                f"{first!a} and {name!a} differ only in how an accent is stored. Rename one.",
            )


def _add(context: SourceContext, found: dict[str, Any], name: str, value: object) -> None:
    if found.setdefault(name, value) != value:
        raise context.wrong("urls", f"two of them hold '{name}'. Give each a source of its own.")


def _name_of(url: str) -> str:
    """An object's name: its path without the host or bucket, so a mirror gives the same ids."""
    path = url.split("/", 3)[-1]
    return unquote(path) if stores.is_web(url) else path


def _is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)
