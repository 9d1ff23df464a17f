"""A gated repository asks for its terms before it holds any file."""

import pytest
from huggingface_hub import DatasetCard

from tests.standins.server import Reply
from tests.studio import NAME

REPO = "me/set"
PUBLIC = {"repo": REPO, "private": False}


@pytest.fixture
def studio(studio):
    return studio.source(blur={"faces": False})


def test_the_gate_comes_before_any_upload_and_is_never_removed(studio, hub):
    terms = 'No training: "ever".\n---\n# Really'
    studio.labelled(2).set(hub=PUBLIC | {"gated": True, "terms": terms}).until()
    header = DatasetCard(studio.card()).data
    assert header.extra_gated_prompt == terms and header.configs
    assert "would be gated" in studio.run("push", NAME, "--dry-run").out and not hub.repos

    studio.run("push", NAME)
    written = [request.path for request in hub.requests if request.method != "GET"]
    assert written[:2] == ["/api/repos/create", f"/api/datasets/{REPO}/settings"]
    assert hub.repos[REPO].gated == "auto"

    studio.set(hub=PUBLIC | {"gated": "manual", "terms": terms}).until()
    assert "No file changed" in studio.run("push", NAME).out
    studio.set(hub=PUBLIC, version="1.0.1").until()
    assert "extra_gated" not in studio.card()
    assert "never removes a gate" in studio.run("push", NAME).err
    assert hub.repos[REPO].gated == "manual"


@pytest.mark.parametrize("reply", [Reply({"error": "No"}, 403), Reply({})], ids=["403", "ignored"])
def test_nothing_is_uploaded_if_the_gate_fails(studio, hub, reply):
    studio.labelled(2).set(hub=PUBLIC | {"gated": True}).until()
    hub.fail("PUT", "/settings", reply)
    studio.run("push", NAME, status=1)
    assert list(hub.repos[REPO].files()) == [".gitattributes"] and not hub.uploads
    studio.run("push", NAME)
    assert hub.repos[REPO].gated == "auto"
