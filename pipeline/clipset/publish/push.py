"""Publish a release as one commit and one tag, and keep what is needed to trace it later."""

from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

from clipset.base import files, hub_api
from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.building import freshness, sharing
from clipset.building.takedown import Takedown
from clipset.errors import ClipsetError, NetworkError
from clipset.project import Workspace
from clipset.project.history import History, PushedVersion, Upload, changes_of_secrecy
from clipset.publish.faces import refuse_faces
from clipset.publish.gate import Contents
from clipset.publish.purge import Holdings, holdings
from clipset.records import Record
from clipset.release.diff import Diff, diff_of
from clipset.release.info import version_key
from clipset.release.reader import Release


class Receipt(Record):
    status: Literal["pushed", "unchanged", "dry run"]
    repo: str | None
    tag: str
    commit: str | None = None
    upload: list[str] = []
    delete: list[str] = []
    compared_with: str | None = None
    """The earlier version that `changes` refers to."""
    changes: Diff | None = None
    asked_hub: bool = True
    gate: str | None = None
    """The kind of gate that this push sets, if the repository did not have it yet."""
    still_held: list[Holdings] = []
    """What the Hub holds of footage that is now withdrawn or blurred."""


class Allowed(NamedTuple):
    """What the user's flags allow."""

    new_key: bool = False
    take_over: bool = False
    publish_withheld: bool = False
    withhold_published: bool = False


def push(
    workspace: Workspace, allowed: Allowed, *, dry_run: bool = False, auto: bool = False
) -> Receipt:
    """Publish the release. With `auto`, stay offline unless `hub.auto_push` is set."""
    hub = workspace.dataset.hub
    with workspace.locked():
        sharing.require(workspace, "pack")
        release, history = Release(workspace.release), History(workspace)
        if (auto and not hub.auto_push) or (dry_run and not hub.repo):
            receipt = _rehearse_offline(workspace, release)
        elif not hub.repo:
            raise workspace.wrong_setting(
                ("hub", "repo"), "there is nowhere to push. Add hub: {repo: owner/name}."
            )
        else:
            try:
                receipt = _publish(workspace, release, hub.repo, dry_run, allowed)
            except NetworkError as error:
                if not dry_run:
                    raise
                notice(str(error))
                receipt = _rehearse_offline(workspace, release)
        if history.folder.is_dir():
            held = holdings(workspace, Takedown(workspace))
            receipt = receipt.model_copy(update={"still_held": held})
        receipt.save(workspace.receipt)
        history.share()
        files.write_json(
            workspace.history / "versions.json", [v.number for v in history.versions()]
        )
        return receipt


def _publish(
    workspace: Workspace, release: Release, repo: str, dry_run: bool, allowed: Allowed
) -> Receipt:
    from clipset.publish.hub import Publication, require_token

    dataset = workspace.dataset
    if dataset.use == "private" and not dataset.hub.private:
        raise ClipsetError(
            f"{workspace.name} has `use: private`, so it cannot be public. Set `hub.private: true`."
        )
    if not dry_run:
        require_token()
    publication = Publication(repo, release)
    if publication.is_public and dataset.hub.private:
        alternative = "" if dataset.use == "private" else ", or set `hub.private: false`"
        raise ClipsetError(
            f"{repo} is public, but {workspace.name} is to be private. "
            f"Make the repository private in its settings{alternative}."
        )
    approval = dataset.hub.gated
    gate = approval if approval != publication.approval else None
    if publication.approval and not approval:
        audited = Contents.cached(workspace.audited)
        if not publication.is_tagged and (not audited or audited.failures):
            raise ClipsetError(
                f"{repo} is gated, but its card would show true answers to everyone. "
                "Set `hub.gated`, and build again."
            )
        notice(
            f"{repo} is gated, though `hub.gated` is not set. clipset never removes a gate: "
            "to do that, use the repository's settings."
        )
    history = History(workspace)
    if not publication.is_tagged:
        publication.refuse_to_destroy(take_over=allowed.take_over)
    elsewhere = _learn_from_tags(workspace, publication.tagged_releases(), repo, dry_run)
    _refuse_other_content(workspace, release)
    if publication.is_tagged:
        if not dry_run:
            history.confirm(history.attempt(), _upload(workspace, repo, publication.tagged_commit))
        if gate and not dry_run:
            publication.gate(gate)
        return Receipt(
            status="dry run" if gate and dry_run else "unchanged",
            repo=repo,
            tag=publication.tag,
            commit=publication.tagged_commit,
            gate=gate,
        )

    earlier = sorted([*history.public_before(), *elsewhere], key=lambda v: version_key(v.number))
    previous = _previous(earlier, release)
    if refusals := list(_refusals(workspace, earlier, release, allowed)):
        raise ClipsetError("\n".join(refusals))
    if not dry_run:
        freshness.require(workspace, "pack")  # The card must list the versions just learnt of.
    refuse_faces(workspace, release, is_public=not dataset.hub.private)
    (upload, delete), commit = publication.changes(), None
    changes = diff_of(previous.release, release) if previous else None
    if not dry_run:
        if previous and changes:
            notice(f"Since {previous.number}: {changes.summary()}.")
        attempt = history.attempt()
        commit = publication.upload(private=dataset.hub.private, approval=approval)
        attempt.add(_upload(workspace, repo, commit))
        history.confirm(attempt, _upload(workspace, repo, commit := publication.add_tag(commit)))
    return Receipt(
        status="dry run" if dry_run else "pushed",
        repo=repo,
        tag=publication.tag,
        commit=commit,
        gate=gate,
        upload=upload,
        delete=delete,
        compared_with=previous.number if previous else None,
        changes=changes,
    )


def _upload(workspace: Workspace, repo: str, commit: str) -> Upload:
    withdrawn = sorted(Takedown(workspace).pictures)
    return Upload(repo=repo, commit=commit, date=date.today(), withdrawn=withdrawn)


def _learn_from_tags(
    workspace: Workspace, tagged: list[Release], repo: str, dry_run: bool
) -> list[PushedVersion]:
    """Add the repository's versions to the history. Return those that stay outside it."""
    history, outside = History(workspace), []
    for release in tagged:
        known, number = history.get(release.info.version), release.info.version
        is_known = history.holding(release)
        if known and is_known and any(upload.repo == repo for upload in known.uploads):
            continue
        is_ours = release.info.key_fingerprint == workspace.project.ids.fingerprint()
        if is_ours and not known:
            notice(
                f"The card does not list v{number}, which another clone pushed to {repo}. "
                "Run `dvc pull`, and build again."
            )
        if is_ours and not dry_run and (is_known or not (known and known.uploads)):
            commit = hub_api.commit_of(repo, f"v{number}")
            history.adopt(release, Upload(repo=repo, commit=commit, date=date.today()))
        elif not is_known and release.questions and release.rows:  # This downloads both.
            outside.append(PushedVersion(release.root))
    return outside


def _refuse_other_content(workspace: Workspace, release: Release) -> None:
    """A version means the same clips, questions and answers, wherever it is pushed."""
    history, number = History(workspace), release.info.version
    if not ((known := history.get(number)) and known.uploads):
        return
    major, minor, _ = version_key(number)
    if changed := known.changed_answers(files.read_cached_json(workspace.withheld)):
        what = f"{count(len(changed), 'withheld answer')} that you have since changed"
    elif not history.holding(release):
        what = "other clips, questions or answers"
    else:
        return
    raise ClipsetError(
        f"Version {number} was pushed to {known.uploads[0].repo} with {what}, and its scores must "
        f"not change. Set `version: {major}.{minor + 1}.0`."
    )


def _previous(earlier: list[PushedVersion], release: Release) -> PushedVersion | None:
    """The latest tagged version of the same minor version, or else the latest of all."""
    tagged = [version for version in earlier if version.tag == f"v{version.number}"]
    minor = version_key(release.info.version)[:2]
    return next(reversed([v for v in tagged if version_key(v.number)[:2] == minor] or tagged), None)


def _refusals(
    workspace: Workspace, earlier: list[PushedVersion], release: Release, allowed: Allowed
) -> Iterator[str]:
    """Why this release may not follow the earlier versions."""
    new, previous = release.info, _previous(earlier, release)
    is_rekeyed = previous and previous.release.info.key_fingerprint != new.key_fingerprint
    if previous and is_rekeyed and not allowed.new_key:
        yield (
            f"Version {previous.number} was made with another id key, so every clip id would "
            "change. Restore .clipset/id.key or set CLIPSET_ID_KEY, or push with --new-key."
        )
    major, minor, _ = version_key(new.version)
    if previous and version_key(previous.number)[:2] == (major, minor):
        changes = diff_of(previous.release, release)
        changed = previous.changed_answers(files.read_cached_json(workspace.withheld))
        if changes.alters_scores or changed:
            what = count(len(changed), "withheld answer") if changed else changes.summary()
            yield (
                f"{new.version} is a patch version of {previous.number}, but its content differs "
                f"({what}), so scores would not compare. Set `version: {major}.{minor + 1}.0`."
            )
    later = [
        v for v in History(workspace).versions() if version_key(v.number) > version_key(new.version)
    ]
    revealed, hidden = changes_of_secrecy([*earlier, *later], release)
    if revealed and not allowed.publish_withheld:
        yield (
            f"This release publishes the answers to {count(len(revealed), 'question')} on clips "
            f"that {some(sorted(set(revealed)))} withheld, which cannot be undone. Restore "
            "`withhold`, or push with --publish-withheld."
        )
    if hidden and not allowed.withhold_published:
        yield (
            f"This release withholds {count(len(hidden), 'answer')} that "
            f"{some(sorted(set(hidden)))} published, where anyone can still read them. Withhold "
            "only new questions, or push with --withhold-published. The card then names that tag."
        )


def _rehearse_offline(workspace: Workspace, release: Release) -> Receipt:
    """Compare with the last version in the history."""
    history = History(workspace)
    previous = next(reversed(history.versions()), None)
    for refusal in _refusals(workspace, history.public_before(), release, Allowed()):
        if not history.get(release.info.version):
            notice(refusal)
    there, here = previous.release.checksums() if previous else {}, release.checksums()
    if previous and previous.number == release.info.version:
        if there != here or previous.changed_answers(files.read_cached_json(workspace.withheld)):
            notice(
                f"Version {previous.number} was pushed with other content. "
                "Raise `version` in params.yaml before you push again."
            )
    elif previous and version_key(previous.number) > version_key(release.info.version):
        notice(f"Version {previous.number} was pushed. The next must be above that.")
    return Receipt(
        status="dry run",
        repo=workspace.dataset.hub.repo,
        tag=f"v{release.info.version}",
        upload=sorted(name for name in here if there.get(name) != here[name]),
        delete=sorted(there.keys() - here.keys()),
        compared_with=previous.number if previous else None,
        changes=diff_of(previous.release, release) if previous else None,
        asked_hub=False,
    )
