"""A tagged release on the Hub, cached file by file: exactly the version asked for, or an error."""

from functools import cache
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants

from clipset.base import download, files, hub_api
from clipset.base.console import notice, progress
from clipset.errors import ClipsetError, NetworkError
from clipset.release.info import INFO
from clipset.release.reader import Release


class RemoteRelease(Release):
    def __init__(self, repo: str, version: str, *, cached_will_do: bool = True) -> None:
        self._repo, self._tag = repo, f"v{version}"
        host = files.digest(hub_api.api().endpoint)[:8]
        self._root = Path(constants.HF_HOME) / "clipset" / host / repo / self._tag
        self.listing = cache(lambda: hub_api.list_files(repo, hub_api.commit_of(repo, self._tag)))
        try:
            self._download(INFO)
        except NetworkError as error:
            if not (cached_will_do and (self._root / INFO).is_file()):
                raise NetworkError(f"{error} {repo}@{version} cannot be read without it.") from None
            notice(f"The Hub is out of reach; using the cached copy of {repo}@{version}.")
        super().__init__(self._root, self._download)
        if self.info.version != version:
            raise ClipsetError(
                f"The tag {self._tag} of {repo} holds version {self.info.version}, so it has been "
                "moved. Ask the dataset's owner."
            )

    def _download(self, name: str) -> None:
        remote = self.listing().get(name)
        if remote is None:
            raise hub_api.NotOnHub(
                f"{self._repo} has no {name} at {self._tag}, so it is not a whole clipset release."
            )
        path = files.inside(self._root, name)
        if not download.matches(remote, path):
            self._root.mkdir(parents=True, exist_ok=True)
            # Evaluations that start together would append to one partial file.
            with (
                FileLock(self._root / ".lock"),
                progress(f"Downloading {name}", remote.size, in_bytes=True) as advance,
            ):
                download.download(remote, path, advance)
