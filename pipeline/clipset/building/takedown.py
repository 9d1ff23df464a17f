"""Which of the footage that was once built or published has since been withdrawn or blurred."""

from collections import defaultdict
from collections.abc import Iterable

from clipset.building.planner import plan_on_held, read_plan
from clipset.project import Workspace
from clipset.project.history import History, PushedVersion
from clipset.records import LedgerEntry, names
from clipset.records.clip import FACES_BLURRED
from clipset.release.manifest import ManifestRow


class Takedown:
    """A clip is known here by the checksum of its picture, as blurring keeps its id."""

    def __init__(self, workspace: Workspace) -> None:
        self._dataset, history = workspace.dataset, History(workspace)
        self.versions = [*history.versions(), *history.attempts()]
        self._videos: set[tuple[str, str]] = set()
        self._spans = defaultdict(list)
        if workspace.dataset.exclude:
            plan = read_plan(workspace)
            planner = plan_on_held(workspace, plan)
            self._videos = {v.key for v in planner.listed} - {v.key for v in planner.available}
            for clip in planner.withdrawn:
                self._spans[clip.video_key].append(clip.span)
        self._current = {_picture(entry) for entry in LedgerEntry.read_lines(workspace.ledger)}
        # An entry of `exclude` may be removed once its file is gone, so each push notes these.
        noted = (each.withdrawn for version in self.versions for each in version.uploads)
        self.pictures = set[str]().union(*noted) - self._current
        for version in self.versions:
            self.include(version.entries)
            self.pictures.update(r.picture_sha256 for r in version.release.rows if self._is_gone(r))
        self.pictures -= self._current

    def include(self, entries: Iterable[LedgerEntry]) -> set[str]:
        """Add those of these clips that are kept out now, and return their ids."""
        gone = [entry for entry in entries if self._is_kept_out(entry)]
        self.pictures.update(map(_picture, gone))
        return {entry.clip_id for entry in gone}

    def clips_in(self, version: PushedVersion) -> set[str]:
        return {row.clip_id for row in version.release.rows if row.picture_sha256 in self.pictures}

    def _is_kept_out(self, entry: LedgerEntry) -> bool:
        if _picture(entry) in self._current:
            return False
        spans = self._spans[entry.video_key]
        return (
            entry.video_key in self._videos
            or any(entry.start_frame < end and start < entry.end_frame for start, end in spans)
            or self._lacks_blur(entry.source, FACES_BLURRED in entry.corrections)
        )

    def _is_gone(self, row: ManifestRow) -> bool:
        """What a public row tells, where another machine has the ledger."""
        is_blurred = FACES_BLURRED in row["changes"]
        return row.clip_id in self._dataset.exclude or self._lacks_blur(row.source, is_blurred)

    def _lacks_blur(self, source: str, is_blurred: bool) -> bool:
        settings = self._dataset.sources.get(source)
        return bool(settings and settings.blurs_faces and not is_blurred)


def _picture(entry: LedgerEntry) -> str:
    return entry.files.get(names.FILMSTRIP) or entry.files[names.IMAGE]
