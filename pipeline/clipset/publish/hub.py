"""Pushing a release to the Hub: make one commit, tag it, and read it back to check it."""

import tempfile
from contextlib import suppress
from functools import cached_property
from json import JSONDecodeError
from pathlib import Path
from typing import Literal

import huggingface_hub
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from clipset.base import download, files, hub_api, network
from clipset.base.network import LOG_IN, Remote
from clipset.base.text import some
from clipset.errors import ClipsetError
from clipset.release.info import INFO, ReleaseInfo, version_key
from clipset.release.reader import Release, RemoteRelease

KEPT_BY_THE_HUB = ".gitattributes"
CONFLICT, PARENT_MOVED = 409, 412
Approval = Literal["auto", "manual"]


def require_token() -> None:
    if not huggingface_hub.get_token():
        raise ClipsetError(f"Pushing needs a Hugging Face token with write access. {LOG_IN}")


class Publication:
    def __init__(self, repo: str, release: Release) -> None:
        """Read the repository's state. Refuse if this version is there with other content."""
        self._repo, self._release = repo, release
        self._paths = {name: release.file(name) for name in release.info.files}
        self._paths[INFO] = release.root / INFO
        self._sha256 = release.checksums()
        self.tag = f"v{release.info.version}"
        try:
            info = hub_api.call(repo, lambda hub: hub.dataset_info(repo))
        except hub_api.NotOnHub:
            info = None
        self._exists = info is not None
        self._head = info.sha if info else None
        self.is_public = info is not None and info.private is False
        self.approval = (info and info.gated) or None
        self._versions = hub_api.versions_of(repo) if info else []
        self.is_tagged = release.info.version in self._versions
        if self.is_tagged and (differing := self._differing(self.tagged_commit)):
            raise ClipsetError(
                f"{repo} already has {self.tag}, with other content ({some(differing)}), and a tag "
                "never moves. Raise `version` in params.yaml."
            )

    @cached_property
    def tagged_commit(self) -> str:
        # Not the listed target: for an annotated tag, that is the tag object.
        return hub_api.commit_of(self._repo, self.tag)

    def refuse_to_destroy(self, *, take_over: bool = False) -> None:
        """Refuse a push that would replace files clipset did not push, or a later version."""
        there = hub_api.list_files(self._repo, self._head) if self._head else {}
        head, local = self._info_at(there.get(INFO)), self._release.info
        ours = head if head and head.name == local.name else None
        foreign = sorted(there.keys() - {KEPT_BY_THE_HUB, *([INFO, *ours.files] if ours else [])})
        if foreign and not take_over:
            holder = f"the dataset '{head.name}'" if head and not ours else "someone else's files"
            raise ClipsetError(
                f"{self._repo} holds {holder}, which clipset did not push for {local.name} and "
                f"would delete or overwrite: {some(foreign)}. Choose another `hub.repo`, or "
                f"replace them on purpose with `clipset push {local.name} --take-over`."
            )
        # In a repository that is taken over, the tags need not be versions of this dataset.
        later = [*self._versions, ours.version] if ours else []
        latest = max(later, key=version_key, default=local.version)
        if version_key(latest) > version_key(local.version):
            raise ClipsetError(
                f"{self._repo} is at version {latest}. Pushing {local.version} would move main "
                f"back, and could bring back withdrawn clips. Set a `version` above {latest}."
            )

    def _info_at(self, remote: Remote | None) -> ReleaseInfo | None:
        if remote is None:
            return None
        with tempfile.TemporaryDirectory() as folder:
            path = download.ensure(remote, Path(folder) / INFO)
            return (
                ReleaseInfo.read(path)
                if "key_fingerprint" in files.read_cached_json(path)
                else None
            )

    def tagged_releases(self) -> list[Release]:
        """This dataset's releases that the repository has a tag for, the oldest first."""
        found: list[Release] = []
        for version in self._versions:
            # A tag may be from before the repository held clipset releases.
            with suppress(hub_api.NotOnHub):
                found.append(RemoteRelease(self._repo, version, cached_will_do=False))
        return [release for release in found if release.info.name == self._release.info.name]

    def changes(self, commit: str | None = None) -> tuple[list[str], list[str]]:
        """The files to upload and to delete, so that `commit` (or the head) equals the release."""
        commit = commit or self._head
        there = hub_api.list_files(self._repo, commit) if commit else {}
        upload = [
            name for name in self._paths if name not in there or not self._same(name, there[name])
        ]
        return sorted(upload), sorted(there.keys() - self._paths.keys() - {KEPT_BY_THE_HUB})

    def gate(self, approval: Approval) -> None:
        """Have the repository ask users to accept its terms, and check that it does."""
        repo = self._repo
        if self.approval == approval:
            return
        hub_api.call(
            repo, lambda hub: hub.update_repo_settings(repo, gated=approval, repo_type="dataset")
        )
        self.approval = hub_api.call(repo, lambda hub: hub.dataset_info(repo)).gated or None
        if self.approval != approval:
            raise ClipsetError(
                f"The Hub did not gate {repo}, so nothing was uploaded. "
                "Turn on access requests in the repository's settings, and push again."
            )

    def upload(self, *, private: bool, approval: Approval | None = None) -> str:
        """Commit the release, and return the commit. Running it again finishes an upload."""
        repo = self._repo
        if not self._exists:
            hub_api.call(
                repo,
                lambda hub: hub.create_repo(
                    repo, repo_type="dataset", private=private, exist_ok=True
                ),
            )
            info = hub_api.call(repo, lambda hub: hub.dataset_info(repo))
            if private and info.private is False:
                raise ClipsetError(
                    f"{repo} turned out to be public. Make it private in its settings."
                )
            self._head = info.sha
            # A token that could not see the repository may have met one that exists.
            self.refuse_to_destroy()
        if approval:
            self.gate(approval)  # Before any file is there for a crawler to read.
        return hub_api.call(repo, self._commit)

    def add_tag(self, commit: str) -> str:
        """Read the commit back, tag it, and return the commit that the tag then has."""
        self._refuse_unless_whole(commit, "The commit was not tagged")
        hub_api.call(self._repo, lambda hub: self._tag(hub, commit))
        self._refuse_unless_whole(
            self.tagged_commit, f"{self.tag} was made by another push; raise `version`"
        )
        return self.tagged_commit

    def _commit(self, hub: HfApi) -> str:
        head = hub.dataset_info(self._repo).sha
        upload, delete = self.changes(head)
        if head and not upload and not delete:
            return head  # An earlier try landed, though its reply may have been lost.
        moved = ClipsetError(
            f"{self._repo} changed during the push. Look at what changed, then push again."
        )
        if head != self._head:
            raise moved
        try:
            return hub.create_commit(
                self._repo,
                [
                    *(CommitOperationAdd(name, self._paths[name]) for name in upload),
                    *(CommitOperationDelete(name, is_folder=False) for name in delete),
                ],
                commit_message=f"Release {self._release.info.version}",
                repo_type="dataset",
                parent_commit=self._head,
            ).oid
        except JSONDecodeError:
            # The client reads the card's validation as JSON, even when it is an error page.
            raise network.BadReply("the reply was not JSON") from None
        except (OSError, ValueError, RuntimeError) as error:
            if network.status_of(error) == PARENT_MOVED:
                raise network.BadReply("the repository moved on") from None
            if isinstance(error, OSError):
                raise
            # The client wraps a failed upload, and a card that the Hub rejects, in these.
            cause = error.__cause__
            if cause and network.may_pass(cause):
                raise cause from None
            raise ClipsetError(f"The Hub refused the commit to {self._repo}: {error}") from None

    def _tag(self, hub: HfApi, commit: str) -> None:
        try:
            hub.create_tag(self._repo, tag=self.tag, revision=commit, repo_type="dataset")
        except OSError as error:
            if network.status_of(error) != CONFLICT:  # The read-back shows whose tag it is.
                raise

    def _differing(self, commit: str) -> list[str]:
        upload, delete = self.changes(commit)
        return upload + delete

    def _refuse_unless_whole(self, commit: str, consequence: str) -> None:
        if differing := self._differing(commit):
            raise ClipsetError(
                f"Read back from {self._repo}, {some(differing)} differ from the release. "
                f"{consequence}."
            )

    def _same(self, name: str, remote: Remote) -> bool:
        if remote.checksum and remote.checksum.startswith("sha256:"):
            return remote.checksum == f"sha256:{self._sha256[name]}"
        return bool(remote.checksum) and download.matches(remote, self._paths[name])
