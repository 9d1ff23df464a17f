"""An article or a collection on Figshare, through its v2 API."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Annotated, Any, Literal

from clipset.base import network
from clipset.base.console import notice
from clipset.base.network import Remote
from clipset.errors import ClipsetError
from clipset.project.pins import Pin
from clipset.records import Evidence, Origin, Video
from clipset.records.settings.fields import Doi, matching
from clipset.sources.base import RemoteFilesSource
from clipset.sources.context import SourceContext

PUBLIC_API = "https://api.figshare.com/v2"
OWN_PREFIX = "10.6084/"
PAGE_SIZE = 100
DEFAULT_PAGE_SIZE = 10


class FigshareSource(RemoteFilesSource):
    """An article or a collection on Figshare, which gives the licence and the authors."""

    type: Literal["figshare"]
    doi: Annotated[
        Doi,
        matching(
            r"10\.\d+/[\w./-]*?[./]\d+(\.v\d+)?",
            "Write 10.6084/m9.figshare.ID for an article, "
            "10.6084/m9.figshare.c.ID for a collection.",
        ),
    ]
    """Its DOI. An institution's works too."""
    md5: dict[str, Annotated[str, matching(r"[0-9a-f]{32}", "Write 32 hex digits.")]] = {}
    """Checksums by file name. The build stops if a file differs from the one that you watched."""

    def list_videos(self, context: SourceContext) -> list[Video]:
        return context.pinned(
            {"doi": self.doi},
            lambda: pin(self),
            lambda pinned: list_videos(context, self, pinned),
            selecting={"files", "md5"},
        )


def pin(source: FigshareSource) -> Pin:
    """The version of the article, or of the collection and each of its articles."""
    parsed = re.fullmatch(r"(.*?([./]c)?[./](\d+))(?:\.v(\d+))?", source.doi)
    assert parsed
    base, is_collection, number, version = parsed.groups()
    with _expecting_figshare(source):
        path = f"/collections/{number}" if is_collection else f"/articles/{number}"
        record = _get(path + (f"/versions/{version}" if version and not is_collection else ""))
        # An institution's DOI ends in the Figshare id too, but so could anyone's.
        if not base.startswith(OWN_PREFIX) and base.lower() not in str(record["doi"]).lower():
            raise ClipsetError(f"{source.doi} is not on Figshare. Check `doi` in params.yaml.")
        if is_collection and version and int(version) != record["version"]:
            raise ClipsetError(
                f"Figshare lists only the articles of a collection's latest version, and "
                f"{source.doi} is at v{record['version']}. Use that, or name the articles' DOIs."
            )
        articles = {number: record["version"]}
        if is_collection:
            members = [str(article["id"]) for article in _pages(f"{path}/articles")]
            articles = {member: _get(f"/articles/{member}")["version"] for member in members}
        return {
            "version": record["version"],
            "citation": record.get("citation"),
            "articles": articles,
        }


def list_videos(context: SourceContext, source: FigshareSource, pin: Pin) -> list[Video]:
    with _expecting_figshare(source):
        offered = list(_offered_files(source, pin))
    times_used = Counter(name for _, name, _, _ in offered)
    base_names = {name.rpartition("/")[2] for name in times_used}
    by_name = {
        f"{article}/{name}" if times_used[name] > 1 else name: (article, name, remote, origin)
        for article, name, remote, origin in offered
    }
    videos = []
    for key in context.select(by_name, source.files):
        article, name, remote, origin = by_name[key]
        if key in source.md5 and remote.checksum != f"md5:{source.md5[key]}":
            raise context.wrong(
                "md5",
                f"Figshare now gives {remote.checksum} for {key}, so the file has changed. "
                "Check the cut points against it, then update the checksum.",
            )
        # Figshare titles an article after its file unless told otherwise, and names are private.
        if origin.citation and any(name in origin.citation for name in base_names):
            origin = origin.model_copy(update={"citation": None})
        videos.append(
            context.file_video(key, context.download_path(f"{article}/{name}"), origin, remote)
        )
    return videos


def _offered_files(source: FigshareSource, pin: Pin) -> Iterator[tuple[str, str, Remote, Origin]]:
    for number, version in pin["articles"].items():
        path = f"/articles/{number}/versions/{version}"
        article = _get(path)
        if article.get("is_embargoed") or article.get("download_disabled"):
            notice(f"Figshare article {number} does not allow downloads: left out.")
            continue
        # Institutions rename licences, so the licence's address is more reliable.
        license = article.get("license") or {}
        declared = license.get("url") or license.get("name")
        page = f"https://doi.org/{article['doi']}" if article.get("doi") else PUBLIC_API + path
        origin = Origin(
            url=f"https://doi.org/{source.doi}",
            doi=source.doi,
            revision=f"v{pin['version']}",
            credit=", ".join(author["full_name"] for author in article.get("authors", [])) or None,
            citation=pin["citation"],
            declared=Evidence(license=declared, url=page, revision=f"v{version}")
            if declared
            else None,
        )
        # The article itself lists ten files at most.
        listed = list(_pages(f"{path}/files"))
        names = _distinct_names(listed, article.get("folder_structure") or {})
        for file, name in zip(listed, names, strict=True):
            if file.get("is_link_only"):
                notice(f"{file['name']} in Figshare article {number} is only a link: left out.")
                continue
            md5 = file.get("computed_md5") or file.get("supplied_md5")
            remote = Remote(
                url=file["download_url"],
                size=file["size"],
                checksum=f"md5:{md5.lower()}" if md5 else None,
                host="figshare",
            )
            yield number, name, remote, origin


def _distinct_names(listed: list[dict[str, Any]], folder_of: dict[str, str]) -> list[str]:
    """Make repeated file names distinct by adding their folder, or else their file's id.

    Names are part of clip ids, so the others stay as they are.
    """
    names = [file["name"] for file in listed]
    for prefixes in (folder_of, {str(file["id"]): str(file["id"]) for file in listed}):
        times = Counter(names)
        names = [
            f"{prefixes.get(str(file['id']), '').strip('/')}/{name}".lstrip("/")
            if times[name] > 1
            else name
            for file, name in zip(listed, names, strict=True)
        ]
    return names


def _pages(path: str) -> Iterator[dict[str, Any]]:
    seen: set[int] = set()
    for page in count(1):
        items = _get(path, page=page, page_size=PAGE_SIZE)
        fresh = [item for item in items if item["id"] not in seen]
        seen.update(item["id"] for item in fresh)
        yield from fresh
        # Replies give no total, and a server may cut pages down to its default size.
        if not fresh or len(items) < DEFAULT_PAGE_SIZE:
            return


def _get(path: str, **query: int) -> Any:
    endpoint = os.environ.get("FIGSHARE_ENDPOINT", PUBLIC_API).rstrip("/")

    def attempt() -> Any:
        response = network.client().get(endpoint + path, params=query)
        if endpoint == PUBLIC_API:
            time.sleep(1)  # Figshare asks for one request a second at most.
        if response.status_code in network.PASSING_STATUSES:
            response.raise_for_status()
        if response.status_code in (202, 403):
            raise network.BadReply(f"the server answered {response.status_code}")
        if response.status_code != 200:
            raise ClipsetError(
                f"Figshare answered {response.status_code} for {path}. Check `doi` in params.yaml."
            )
        try:
            return response.json()
        except ValueError:
            raise network.BadReply("the reply was not JSON") from None

    return network.retrying(f"Figshare {path}", attempt)


@contextmanager
def _expecting_figshare(source: FigshareSource) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ClipsetError(
            f"Figshare's record of {source.doi} is not as its API describes ({error!r}). "
            "Check `doi` in params.yaml, and FIGSHARE_ENDPOINT if it is set."
        ) from None
