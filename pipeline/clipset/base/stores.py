"""Objects at an address: on the web, in a bucket or on disk. Secrets stay in this process."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import urlsplit, urlunsplit

import fsspec

from clipset.base import network
from clipset.base.network import Remote
from clipset.errors import ClipsetError, SettingsError, Unreachable

BLOCK = 8 * 1024 * 1024
EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
TAG_FIELDS = ("ETag", "etag", "generation", "md5Hash")
_secret_of: dict[str, str] = {}
Result = TypeVar("Result")


class Changed(ClipsetError):
    def __init__(self, url: str) -> None:
        super().__init__(
            f"{url} has changed since it was pinned in sources.lock. Restore it, or take the new "
            "one with `clipset fetch NAME --update`."
        )


def redacted(url: str) -> str:
    """The address without a password or a signature. Only this form is stored or shown."""
    if not is_web(url):
        return re.sub(r"(?<=://)[^/]*:[^/]*@", "", url)
    parts = urlsplit(url)
    public = urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))
    _secret_of[public] = url
    return public


def with_secrets(url: str) -> str:
    return _secret_of.get(url, url)


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def tag_in(headers: Mapping[str, str]) -> str | None:
    return headers.get("ETag", "").removeprefix("W/") or headers.get("Last-Modified")


def find(pattern: str) -> list[Remote]:
    """The objects that match the pattern now."""
    url = redacted(pattern)
    if is_web(url) and "*" not in url:
        return [_on_the_web(url)]

    def look_up(system: Any, path: str) -> Any:
        return system.glob(path, detail=True) if "*" in url else {path: system.info(path)}

    with _explained(url):
        found = _ask(url, look_up, skip_instance_cache=True)
    if is_web(url):
        return [_on_the_web(redacted(address)) for address in sorted(found)]
    scheme = url.partition("://")[0]
    return [
        Remote(
            url=f"{scheme}://{name}",
            size=details["size"],
            checksum=None,
            host="store",
            tag=_tag(details),
        )
        for name, details in sorted(found.items())
        if details["type"] == "file"
    ]


def blocks(remote: Remote, start: int, end: int) -> Iterator[bytes]:
    """Bytes [start, end) of a store's object."""
    with _explained(remote.url):
        file = _opened(remote.url, remote.tag, threading.get_ident())
        file.seek(start)
        while start < end and (block := file.read(min(BLOCK, end - start))):
            start += len(block)
            yield block


def forget_handles() -> None:
    _opened.cache_clear()


@lru_cache(maxsize=32)
def _opened(url: str, tag: str | None, thread: int) -> Any:
    """An open file, cached to save requests. Later reads from S3 fail if its ETag changes."""

    def open_anew(system: Any, path: str) -> Any:
        system.invalidate_cache()
        return system.open(path, "rb", cache_type="none")

    file = _ask(url, open_anew)
    if not url.startswith("file://") and _tag(file.details) != tag:
        raise Changed(url)
    return file


def _ask(url: str, request: Callable[[Any, str], Result], **options: Any) -> Result:
    """Make a request. If S3 finds no credentials, try without any: the bucket may be public."""
    options |= _options(url)
    try:
        return request(*fsspec.core.url_to_fs(url, **options))
    except Exception as error:
        if type(error).__name__ != "NoCredentialsError":  # Its class comes with the `s3` extra.
            raise
    return request(*fsspec.core.url_to_fs(url, anon=True, **options))


def _options(url: str) -> dict[str, Any]:
    return {"client_kwargs": {"trust_env": True}} if is_web(url) else {}


def _tag(details: Mapping[str, Any]) -> str | None:
    return next((str(details[name]) for name in TAG_FIELDS if details.get(name)), None)


def _on_the_web(url: str) -> Remote:
    """Find a web file's size and tag with a ranged GET, because a signed link refuses HEAD."""

    def attempt() -> Remote:
        headers = {"Range": "bytes=0-0", "Accept-Encoding": "identity"}
        with network.client().stream("GET", with_secrets(url), headers=headers) as response:
            status, reply_headers = response.status_code, response.headers
            if status in network.PASSING_STATUSES:
                response.raise_for_status()
        size = (
            reply_headers.get("Content-Range", "").rpartition("/")[2]
            if status == 206
            else reply_headers.get("Content-Length", "")
        )
        if status not in (200, 206) or not size.isdigit():
            cause = f"answered {status}" if status >= 300 else "does not give its size"
            raise ClipsetError(
                f"{url}: the server {cause}. Check the address, or renew a signed link."
            )
        return Remote(url=url, size=int(size), checksum=None, host="web", tag=tag_in(reply_headers))

    return network.retrying(url, attempt)


@contextmanager
def _explained(url: str) -> Iterator[None]:
    """Turn a store's errors into clipset's. Their text is dropped, as it can hold a credential."""
    try:
        yield
    except ClipsetError:
        raise
    except ImportError:
        extra = EXTRAS.get(url.partition("://")[0])
        fix = f"clipset with its `{extra}` extra" if extra else "fsspec's package for it"
        raise SettingsError(f"{url} needs a client that is not here. Install {fix}.") from None
    except Exception as error:  # noqa: BLE001
        forget_handles()
        kind = type(error).__name__
        if kind == "FileExpired":
            raise Changed(url) from None
        if isinstance(error, FileNotFoundError | ValueError):
            raise ClipsetError(f"{url} does not exist. Check the address.") from None
        if isinstance(error, PermissionError) or re.search("Credential|Auth|Token", kind):
            raise ClipsetError(
                f"{url}: access was refused ({kind}). Set the store's usual credentials, such as "
                "AWS_ACCESS_KEY_ID or GOOGLE_APPLICATION_CREDENTIALS."
            ) from None
        if re.search("EndpointConnection|Connector", kind):
            raise Unreachable(
                f"{url}: the store cannot be reached. Check the connection."
            ) from None
        raise network.BadReply(f"the store failed ({kind})") from None
