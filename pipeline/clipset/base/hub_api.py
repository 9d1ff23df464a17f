"""The Hugging Face Hub through its own client, with retries and errors in plain words."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from json import JSONDecodeError
from typing import TypeVar
from urllib.parse import quote

import httpx2
import huggingface_hub
from huggingface_hub import HfApi, RepoFile, errors
from huggingface_hub.utils._http import default_client_factory

from clipset.base import network
from clipset.base.network import GATED, LOG_IN, PAYMENT_DUE, Remote
from clipset.errors import ClipsetError, Unreachable

PATHS_A_REQUEST = 200
TIMEOUT = httpx2.Timeout(60, connect=network.TIMEOUT.connect)
WRITE_TIMEOUT = httpx2.Timeout(300, connect=network.TIMEOUT.connect)

Result = TypeVar("Result")


class NotOnHub(ClipsetError):
    """The repository, revision or file does not exist, or is not visible to this user."""


@cache
def api() -> HfApi:
    huggingface_hub.set_client_factory(_client)
    return HfApi()


def _client() -> httpx2.Client:
    client = default_client_factory()
    client.event_hooks["request"].append(_limit_wait)
    return client


def _limit_wait(request: httpx2.Request) -> None:
    """Give a timeout to a request that has none. The Hub's client makes many such requests."""
    if not any(request.extensions.get("timeout", {}).values()):
        limit = TIMEOUT if request.method in ("GET", "HEAD") else WRITE_TIMEOUT
        request.extensions["timeout"] = limit.as_dict()


def call(repo: str, request: Callable[[HfApi], Result]) -> Result:
    subject = f"Hub dataset {repo}"

    def attempt() -> Result:
        try:
            return request(api())
        except (JSONDecodeError, UnicodeDecodeError):
            raise network.BadReply(
                "the reply was a page and not the Hub's JSON, as from a proxy or a login portal"
            ) from None
        except (KeyError, TypeError, AttributeError):
            raise network.BadReply("the reply was not as the Hub's API describes") from None

    try:
        return network.retrying(subject, attempt)
    except errors.OfflineModeIsEnabled:
        raise Unreachable(f"{subject}: HF_HUB_OFFLINE is set. Unset it.") from None
    except errors.GatedRepoError:
        raise ClipsetError(f"{subject} {GATED}") from None
    except errors.RepositoryNotFoundError:
        raise NotOnHub(
            f"{subject} does not exist, or is private. Check the name. {LOG_IN}"
        ) from None
    except errors.RevisionNotFoundError:
        raise NotOnHub(f"{subject} has no such revision. Check its tags on the Hub.") from None
    except errors.EntryNotFoundError:
        raise NotOnHub(f"{subject} has no such file or folder. Check the path.") from None
    except errors.HfHubHTTPError as error:
        status = network.status_of(error)
        denied = f"The token lacks the right to this. {LOG_IN}"
        fix = {401: denied, 402: PAYMENT_DUE, 403: denied}.get(status or 0, "")
        reason = error.server_message or error.response.reason_phrase
        raise ClipsetError(f"{subject}: the Hub answered {status} ({reason}). {fix}") from error


def commit_of(repo: str, revision: str) -> str:
    return str(call(repo, lambda hub: hub.dataset_info(repo, revision=revision)).sha)


def versions_of(repo: str) -> list[str]:
    """The versions that the repository has a tag for, the oldest first."""
    tags = call(repo, lambda hub: hub.list_repo_refs(repo, repo_type="dataset")).tags
    versions = [tag.name[1:] for tag in tags if re.fullmatch(r"v\d+\.\d+\.\d+", tag.name)]
    return sorted(versions, key=lambda version: list(map(int, version.split("."))))


def list_files(repo: str, commit: str, folder: str = "") -> dict[str, Remote]:
    """Every file below `folder`."""
    entries = call(
        repo,
        lambda hub: list(
            hub.list_repo_tree(
                repo, folder or None, recursive=True, revision=commit, repo_type="dataset"
            )
        ),
    )
    return _remotes(repo, commit, entries)


def find_files(repo: str, commit: str, paths: Iterable[str]) -> dict[str, Remote]:
    """The files among `paths`. Unlike a listing, this is quick in a huge repository."""

    def look_up(batch: list[str]) -> dict[str, Remote]:
        entries = call(
            repo, lambda hub: hub.get_paths_info(repo, batch, revision=commit, repo_type="dataset")
        )
        return _remotes(repo, commit, entries)

    wanted = sorted(set(paths))
    found: dict[str, Remote] = {}
    for start in range(0, len(wanted), PATHS_A_REQUEST):
        found |= look_up(wanted[start : start + PATHS_A_REQUEST])
    return found


def page_url(repo: str) -> str:
    return f"https://huggingface.co/datasets/{repo}"


def auth_headers() -> dict[str, str]:
    token = huggingface_hub.get_token()
    return {"Authorization": f"Bearer {token}"} if token else {}


def rebased(url: str) -> str:
    """Point a Hub address at HF_ENDPOINT. Records always store the public Hub's address."""
    return url.replace("https://huggingface.co", api().endpoint, 1)


def _remotes(repo: str, commit: str, entries: Iterable[object]) -> dict[str, Remote]:
    remotes = {}
    for entry in entries:
        if isinstance(entry, RepoFile):
            checksum = f"sha256:{entry.lfs.sha256}" if entry.lfs else f"git-sha1:{entry.blob_id}"
            remotes[entry.path] = Remote(
                url=f"{page_url(repo)}/resolve/{commit}/{quote(entry.path)}",
                size=entry.size,
                # A gated repository masks its checksums.
                checksum=checksum if re.search(r":[0-9a-f]{40,}$", checksum) else None,
                host="hub",
            )
    return remotes
