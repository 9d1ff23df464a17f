"""A dataset repository on the Hub, at its pinned commit."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import yaml

from clipset.base import download, hub_api
from clipset.base.decoding import read_text
from clipset.base.network import Remote
from clipset.records import Evidence, Origin, Video
from clipset.sources.context import SourceContext

NOTICE_FILES = ("NOTICE", "NOTICE.txt", "NOTICE.md")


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
