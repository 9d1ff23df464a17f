"""Where footage comes from."""

from typing import Literal

from clipset.base import files
from clipset.records.record import Record


class Member(Record):
    """A file inside an archive."""

    offset: int
    archive_size: int
    identity: str
    crc: int | None = None
    """The CRC-32 that a zip declares for it."""
    fingerprint: str | None = None
    """A digest by which a member is recognised in a later version of its tar."""


class Remote(Record):
    """A file on a server. `checksum` is `algorithm:hex`, as the host declares it."""

    url: str
    size: int
    checksum: str | None
    host: Literal["hub", "figshare", "web", "store"]
    """A store is anything else that fsspec reads: a bucket, or a local archive."""
    tag: str | None = None
    """The ETag or version that the server gave the object when it was pinned."""
    member: Member | None = None
    """Set if the file lies uncompressed in the archive at `url`."""

    @property
    def identity(self) -> str | None:
        """A name for the file's content, even if there is no checksum to verify it with."""
        if self.member:
            return self.member.identity
        return self.checksum or (self.tag and f"tag:{files.digest(self.tag, self.size)[:32]}")


class Evidence(Record):
    """The licence that a host declared, word for word, and where."""

    license: str
    url: str | None = None
    revision: str | None = None


class Origin(Record):
    """What a host says about where footage comes from."""

    url: str | None = None
    doi: str | None = None
    revision: str | None = None
    credit: str | None = None
    citation: str | None = None
    declared: Evidence | None = None
    notice: str | None = None
    earlier_changes: str | None = None
    generated: bool = False
