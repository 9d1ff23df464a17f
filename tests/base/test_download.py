import hashlib
import random

import pytest

from clipset.base import download, hub_api
from clipset.errors import NetworkError
from tests.standins.server import Reply

DATA = random.Random(0).randbytes(300_000)


@pytest.fixture
def remote(hub):
    commit = hub.add("lab/videos", {"a.mp4": DATA})
    return hub_api.find_files("lab/videos", commit, ["a.mp4"])["a.mp4"]


def reset_midway(answer):
    reply = answer()
    reply.reset_after = 100_000
    return reply


FAULTS = {
    "empty 202": Reply(status=202),
    "error page as 200": Reply(b"<Error>Request has expired</Error>"),
    "wrong bytes": Reply(DATA[::-1]),
    "429": Reply(status=429, headers={"Retry-After": "0"}),
    "expired link": Reply(b"<Error/>", status=403),
    "no reply": lambda _: None,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_from_the_lasting_address(remote, hub, storage, tmp_path, fault):
    storage.fail("GET", "", FAULTS[fault], times=2)
    download.download(remote, tmp_path / "out/a.mp4")
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [DATA]
    assert len(hub.seen("GET", "a.mp4")) == 3


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_an_error_and_keeps_nothing(remote, storage, tmp_path, fault):
    storage.fail("GET", "", FAULTS[fault], times=99)
    with pytest.raises(NetworkError, match=r"a\.mp4"):
        download.download(remote, tmp_path / "out/a.mp4")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_reset_resumes_where_the_server_allows(remote, storage, tmp_path, honours_ranges):
    storage.honours_ranges = honours_ranges
    storage.fail("GET", "", reset_midway)
    download.download(remote, tmp_path / "a.mp4")
    assert (tmp_path / "a.mp4").read_bytes() == DATA
    assert storage.requests[1].headers["range"] == "bytes=100000-299999"
    assert (storage.bytes_sent == len(DATA)) == honours_ranges


def test_a_range_is_kept_only_if_it_is_the_range_asked_for(remote, storage, tmp_path):
    storage.fail("GET", "", Reply(DATA[:10], 206, {"Content-Range": "bytes 0-9/300000"}))
    storage.fail("GET", "", FAULTS["error page as 200"])
    download.download_range(remote, 10, 20, tmp_path / "pieces")
    (piece,) = (tmp_path / "pieces").iterdir()
    assert piece.name == f"10-20-{hashlib.sha256(DATA[10:20]).hexdigest()}"


def test_the_token_does_not_follow_a_redirect(remote, hub, storage, tmp_path):
    download.download(remote, tmp_path / "a.mp4")
    assert hub.seen("GET", "a.mp4")[0].headers["authorization"] == "Bearer hf_secret"
    assert "authorization" not in storage.requests[0].headers
