"""`clipset find`: adding unlabelled spans to the sheet."""

from clipset.authoring.find.search import Query, Search
from clipset.base.workers import Pool
from clipset.building.footage import Library
from clipset.building.freshness import expire_report
from clipset.errors import SettingsError
from clipset.grading.grades import place_of, put_cells
from clipset.project import Workspace
from clipset.questions.sheets.sheet import table_of
from clipset.questions.table import Table
from clipset.records import UNSETTLED, Clip, Video


def find(workspace: Workspace, pool: Pool, query: Query) -> list[Clip]:
    dataset = workspace.dataset
    workspace.require_footage("find")
    if not dataset.tasks and (query.contrast or query.task):
        raise SettingsError(
            f"--contrast and --task need a task's labels, and {workspace.name} has no task. "
            "Use --motion, --like or --text, or add a task under `tasks` in params.yaml."
        )
    if sum(map(bool, (query.like, query.text, query.contrast))) > 1:
        raise SettingsError("Rank by only one of --like, --text and --contrast.")
    for flag, given, known in (
        ("source", query.sources, dataset.sources),
        ("task", [query.task], dataset.tasks),
    ):
        for name in set(filter(None, given)).difference(known):
            raise SettingsError(f"--{flag}: there is no '{name}'. It has {', '.join(known)}.")

    def wanted(video: Video) -> bool:
        return not query.sources or video.source in query.sources or bool(query.like)

    with workspace.locked():
        library = Library(workspace, pool, wanted)
        if clips := Search(library, query).run():
            _add_rows(workspace, clips)
            expire_report(workspace, "Spans have been added to the sheet since.")
    return clips


def _add_rows(workspace: Workspace, clips: list[Clip]) -> None:
    dataset, path = workspace.dataset, workspace.sheet or workspace.default_sheet
    header = ["filename", "start", "end", *dataset.tasks, *dataset.sheet_context]
    table = table_of(path, dataset) if path.exists() else Table(path, [header])
    number = max((n for n, row in enumerate(table.grid, 1) if any(row)), default=1)
    for number, clip in enumerate(clips, number + 1):  # noqa: B020
        cells = place_of(clip, table)
        if len(dataset.sources) == 1 and "source" not in table.columns:
            del cells["source"]
        # A source's assumed label may be wrong for clips that a search picked, so unsettle it.
        for task in dataset.sources[clip.source].assume:
            cells |= {task: UNSETTLED, f"{task}_label_origin": "assumed"}
        put_cells(table, dataset, number, cells)
    table.save()
