"""Files in a dataset repository on the Hugging Face Hub, at its pinned commit."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import yaml

from clipset.base import download, hub_api
from clipset.base.files import read_text
from clipset.base.network import Remote
from clipset.records import Evidence, Origin, Video
from clipset.records.settings.fields import Repo, Text
from clipset.sources.base import RemoteFilesSource
from clipset.sources.context import SourceContext, fixed_folder

NOTICE_FILES = ("NOTICE", "NOTICE.txt", "NOTICE.md")


class HubSource(RemoteFilesSource):
    """Video files in a dataset repository on the Hugging Face Hub."""

    type: Literal["hub"]
    repo: Repo
    """The repository, as `owner/name`."""
    revision: Text = "main"
    """A branch, tag or commit."""

    def list_videos(self, context: SourceContext) -> list[Video]:
        # Imported here, as the Hub's client is slow to load and every command reads params.

        def list_at(repository: Repository) -> list[Video]:
            return list_videos(repository, self)

        return list_pinned(context, self.repo, self.revision, list_at, {"files"})


def list_videos(repository: "Repository", source: HubSource) -> list[Video]:
    remotes = repository.find([pattern for pattern in source.files if "*" not in pattern])
    for folder in {fixed_folder(pattern) for pattern in source.files if pattern not in remotes}:
        # For a mistyped name, list its folder, so that the error can suggest a name.
        remotes |= repository.below(folder) or repository.below(folder.rpartition("/")[0])
    context, origin = repository.context, repository.origin()
    return [
        context.file_video(name, context.download_path(name), origin, remotes[name])
        for name in context.select(remotes, source.files)
    ]


@dataclass(frozen=True)
class Repository:
    context: SourceContext
    repo: str
    commit: str

    def find(self, paths: list[str]) -> dict[str, Remote]:
        return hub_api.find_files(self.repo, self.commit, paths)

    def below(self, folder: str) -> dict[str, Remote]:
        try:
            return hub_api.list_files(self.repo, self.commit, folder)
        except hub_api.NotOnHub:
            return {}

    def origin(self) -> Origin:
        """The repository, with the licence that its card declares and any NOTICE."""
        texts = {
            name: read_text(download.ensure(remote, self.context.download_path(name))).content
            for name, remote in self.find(["README.md", *NOTICE_FILES]).items()
        }
        page = hub_api.page_url(self.repo)
        return Origin(
            url=page,
            revision=self.commit,
            declared=card_license(
                texts.get("README.md", ""), f"{page}/blob/{self.commit}/README.md", self.commit
            ),
            notice=next((texts[name] for name in NOTICE_FILES if name in texts), None),
        )


def card_license(card: str, url: str | None = None, revision: str | None = None) -> Evidence | None:
    """The licence in the header of a dataset card."""
    header = re.match(r"\s*---\s*\n(.*?)\n---", card, re.DOTALL)
    try:
        fields = yaml.safe_load(header[1]) if header else None
    except yaml.YAMLError:
        return None
    if not isinstance(fields, dict):
        return None
    listed = fields.get("license") or []
    names = [
        str(fields.get("license_name") or name) if name == "other" else str(name)
        for name in (listed if isinstance(listed, list) else [listed])
        if name != "unknown"
    ]
    return Evidence(license=" AND ".join(names), url=url, revision=revision) if names else None


def list_pinned(
    context: SourceContext,
    repo: str,
    revision: str,
    list_at: Callable[[Repository], list[Video]],
    selecting: set[str],
    chosen_by: object = None,
) -> list[Video]:
    return context.pinned(
        {"repo": repo, "revision": revision},
        lambda: {"commit": hub_api.commit_of(repo, revision)},
        lambda pin: list_at(Repository(context, repo, pin["commit"])),
        selecting={"repo", *selecting},
        chosen_by=chosen_by,
    )
