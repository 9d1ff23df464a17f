import json

import pytest

import clipset
from tests import studio as studios


@pytest.mark.processes
def test_build_verify_and_score(project):
    """Through DVC, so each stage meets the real pool of workers."""
    studio = project.labelled(2)
    (built,) = clipset.build(project=studio.root)
    assert (built.name, built.release) == (studios.NAME, studio.release)
    assert "power" in {finding.check for finding in built.findings if finding.level == "warn"}
    assert clipset.verify(built.release).ok

    lines = [{"clip_id": row["clip_id"], "model": "m", "response": "no"} for row in studio.rows()]
    replies = studio.write("replies.jsonl", "\n".join(map(json.dumps, lines)))
    assert clipset.score(built.release, replies)["m"]["hands"].accuracy == 0.5

    (built.release / "README.md").write_text("changed")
    assert [fault.check for fault in clipset.verify(built.release).faults] == ["checksums"]


def test_errors_are_clipsets(tmp_path):
    with pytest.raises(clipset.ClipsetError, match=r"no params\.yaml"):
        clipset.build(project=tmp_path)
