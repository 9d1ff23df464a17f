"""From a source's addresses to pinned objects, and from those to videos."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from clipset import network
from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import encodable, some, suggest
from clipset.errors import ClipsetError
from clipset.network import hub_api, stores
from clipset.network.download import in_parallel
from clipset.project.pins import Pin, Pins
from clipset.records import Origin, Remote, Video
from clipset.sources.context import SourceContext, fixed_folder, path_matches
from clipset.sources.storage.archives import ARCHIVE_SUFFIXES, Archive
from clipset.sources.storage.checksums import Checksums
from clipset.sources.storage.repository import Repository
from clipset.sources.url import UrlSource, matches

ON_THE_HUB = re.compile(r"hf://datasets/([^/@]+/[^/@]+)(?:@([^/]+))?/(.+)")


def list_videos(context: SourceContext, source: UrlSource) -> list[Video]:
    stores.forget_handles()
    if unset := re.search(r"\$\{?([A-Z_][A-Z\d_]*)\}?(?![a-z])", " ".join(source.addresses)):
        raise context.wrong("urls", f"the variable {unset[1]} is not set. Set it in your shell.")
    remote = [address for address in source.addresses if "://" in address]
    local = _local_objects(context, [one for one in source.addresses if one not in remote])
    videos = context.pinned(
        {"urls": list(map(stores.redacted, remote))},
        lambda: _pin(context, remote),
        lambda pin: _videos(context, source, local | _pinned_objects(context, pin)),
        selecting={"files", "download"},
        chosen_by=[one.remote.model_dump() for one in local.values()],
    )
    dataset = context.workspace.dataset
    keys = {name: source.fields.get(name, name) for name in (*dataset.tasks, *dataset.context)}
    keys |= source.fields
    for key in set(source.fields.values()).difference(*(video.cells for video in videos)):
        known = {name for video in videos for name in video.cells}
        raise context.wrong(
            "fields", f"no JSON file beside a video has '{key}'.{suggest(key, known)}"
        )
    return [
        context.with_values(
            video,
            {dataset.first_task: video.cells.get("answer", "")}
            | {name: video.cells[key] for name, key in keys.items() if key in video.cells},
        )
        for video in videos
    ]


class _Object(NamedTuple):
    remote: Remote
    origin: Origin = Origin()


def _local_objects(context: SourceContext, patterns: list[str]) -> dict[str, _Object]:
    found: dict[str, _Object] = {}
    checksums = Checksums(context.workspace)
    for typed in patterns:
        pattern = context.workspace.project.resolve(typed)
        if not (paths := matches(pattern)):
            raise context.wrong("urls", f"no file matches {pattern}. Correct the path.")
        folder = Path(fixed_folder(str(pattern))) if "*" in typed else pattern.parent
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
    commits = {}
    for address in addresses:
        if hub := ON_THE_HUB.fullmatch(address):
            repo, revision, pattern = hub.groups()
            commits[repo] = hub_api.commit_of(repo, revision or "main")
            repository = Repository(context, repo, commits[repo])
            listed = (
                repository.below(fixed_folder(pattern))
                if "*" in pattern
                else repository.find([pattern])
            )
            # A gated repository masks its checksums, and the commit then names the content.
            objects = {
                name: one.model_copy(update={"tag": None if one.checksum else commits[repo]})
                for name, one in listed.items()
                if path_matches(pattern, name)
            }
        else:
            try:
                listing = network.retrying(stores.redacted(address), partial(stores.find, address))
            except ValueError:
                raise context.wrong("urls", "one of them is no address. Correct it.") from None
            objects = {_name_of(one.url): one for one in listing}
        if not objects:
            raise context.wrong("urls", f"nothing matches {stores.redacted(address)}. Correct it.")
        for name, one in objects.items():
            _add(context, found, name, one)
    pin = {name: one.model_dump(exclude_defaults=True) for name, one in sorted(found.items())}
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
                (one for page, one in origins.items() if fields["url"].startswith(page)), Origin()
            ),
        )
        for name, fields in pin["objects"].items()
    }


def _videos(context: SourceContext, source: UrlSource, objects: dict[str, _Object]) -> list[Video]:
    def folder_of(remote: Remote) -> Path:
        """Each version has its own, so that old bytes are never taken for new."""
        return context.download_path(files.digest(remote.identity or remote.url, remote.size)[:16])

    def opened(name: str) -> Archive:
        remote = objects[name].remote
        return Archive(remote, folder_of(remote), whole=source.download == "whole")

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
    for name in context.select(
        [*plain, *(n for n in members if not n.endswith(".json"))], patterns
    ):
        if name in members:
            wanted[members[name][0]].append(members[name][1])
        elif (remote := objects[name].remote).url.startswith("file://"):
            videos.append(
                context.file_video(name, Path(remote.url.removeprefix("file://")), Origin())
            )
        else:
            path = files.inside(folder_of(remote), name)
            videos.append(context.file_video(name, path, objects[name].origin, remote))
    for name, chosen in wanted.items():
        with closing(archives[name]) as archive:
            for member, place in archive.members(chosen).items():
                part = place if isinstance(place, Remote) else None
                path = place if isinstance(place, Path) else files.inside(folder_of(place), member)
                video = context.file_video(f"{name}/{member}", path, objects[name].origin, part)
                videos.append(video.model_copy(update={"cells": _beside(archive, name, member)}))
    return sorted(videos, key=lambda video: video.name)


def _beside(archive: Archive, name: str, member: str) -> dict[str, str]:
    """The plain values in a member's JSON file. Nested keys are joined by dots."""

    def flat(value: object, key: str = "") -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for inner in value:
                yield from flat(value[inner], f"{key}.{inner}".lstrip("."))
        elif isinstance(value, str | bool):
            yield key, encodable(value) if isinstance(value, str) else str(value).lower()

    stem = member.rpartition(".")[0]
    text = archive.text(f"{stem}.json") or archive.text(f"{member}.json") or "{}"
    try:
        return dict(flat(json.loads(text, parse_int=str, parse_float=str)))
    except (ValueError, RecursionError):
        raise ClipsetError(
            f"{name}: the JSON file beside {member} is not valid. Mend it."
        ) from None


def _add(context: SourceContext, found: dict[str, Any], name: str, one: object) -> None:
    if found.setdefault(name, one) != one:
        raise context.wrong("urls", f"two of them hold '{name}'. Give each a source of its own.")


def _name_of(url: str) -> str:
    """Its path, without the host or the bucket, so that a mirror gives the same ids."""
    path = url.split("/", 3)[-1]
    return unquote(path) if stores.is_web(url) else path


def _is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)
