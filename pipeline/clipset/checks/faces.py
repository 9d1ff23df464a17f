"""Would a release show faces that nobody has blurred?"""

from collections.abc import Iterator, Mapping
from functools import partial

from clipset.base.text import count
from clipset.checks import AuditContext
from clipset.project.weights import weights_at_hand
from clipset.publish.faces import face_choice, showing_faces, stills_of
from clipset.records import Finding
from clipset.release.manifest import ManifestRow

STILLS_IN_AN_AUDIT = 3
# A finding depends on whether this machine has the detector, and a card must not.
_of_faces = partial(Finding, check="faces", unreleased=True)


def check_faces(subject: AuditContext) -> Iterator[Finding]:
    workspace, sources = subject.workspace, subject.dataset.sources
    filmed = {item.clip_id for item, _ in subject.seen() if not item.video.origin.generated}
    rows = [r for r in subject.rows if r.clip_id in filmed and not sources[r.source].blurs_faces]
    if subject.dataset.use == "private" or not rows:
        return
    if not (weights := weights_at_hand(workspace)):
        if unstated := [row for row in rows if not sources[row.source].states_faces]:
            yield _of_faces(
                level="unknown",
                message=f"{count(len(unstated), 'clip')} could not be checked for faces, because "
                "the detector is not on this machine.",
                fix=f"`clipset push` gets it, and looks first. "
                f"Or decide now: {face_choice(unstated)}",
            )
        return

    def prepared(rows: list[ManifestRow]) -> Iterator[tuple[ManifestRow, Mapping[str, bytes]]]:
        for row in rows:
            stills = stills_of(row, STILLS_IN_AN_AUDIT)
            yield row, {path: (workspace.prepared / path).read_bytes() for path in stills}

    if showing := showing_faces(
        workspace, subject.pool, weights, rows, prepared, STILLS_IN_AN_AUDIT
    ):
        yield _of_faces(
            level="warn",
            message=f"Faces can be seen in {count(len(showing), 'clip')}, and are not blurred.",
            fix=face_choice(showing).capitalize(),
            clips=sorted(row.clip_id for row in showing),
        )
    else:
        yield _of_faces(
            level="pass", message="No face was found in the clips that are not blurred."
        )
