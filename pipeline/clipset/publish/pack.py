"""Write exactly what will be uploaded, and scan it for leaks."""

from dataclasses import dataclass
from pathlib import Path

from clipset.base import files
from clipset.base.libraries import tool_versions
from clipset.base.tiles import PLAIN_TILES
from clipset.building import freshness, sharing
from clipset.errors import ClipsetError, problem_list
from clipset.evaluate.examples import with_lengths
from clipset.evaluate.harnesses import copy_marking_code, markable
from clipset.project import Workspace
from clipset.project.history import History, exposing_tags
from clipset.publish import croissant, examples, shards
from clipset.publish.card import (
    built_from,
    commit_section,
    read_about,
    release_license,
    render_pages,
)
from clipset.publish.examples import Examples
from clipset.publish.gate import Contents, PublicRecord
from clipset.publish.leaks import LeakFinder
from clipset.publish.preview import card_preview
from clipset.publish.shards import features_of, question_features
from clipset.publish.versions import list_changes
from clipset.records import Row
from clipset.records.licenses import Catalogue
from clipset.release.diff import Unwritten
from clipset.release.info import (
    INFO,
    MANIFEST,
    MARKS,
    NEWEST_FORMAT,
    PAGES,
    PREVIEW,
    QUESTIONS,
    SCORING,
    MediaInfo,
    QuestionsInfo,
    ReleaseInfo,
    TaskInfo,
)
from clipset.release.questions import format_for, question_of, tags_in
from clipset.sources.base import sources_of

PLOT = "results.png"


@dataclass(frozen=True)
class Packed:
    clips: int
    size: int


def pack(workspace: Workspace) -> Packed:
    with workspace.locked():
        freshness.require(workspace, "audit")
        with freshness.stamping(workspace, "pack"):
            inputs = freshness.made_from(workspace, "pack")
            contents = Contents.cached(workspace.audited)
            if contents is None:
                raise ClipsetError(
                    f"The audit's result is damaged. Run `clipset build {workspace.name}`."
                )
            with files.replacing(workspace.release) as folder:
                _write_release(workspace, contents.public(), folder)
                key = workspace.project.ids.key
                finder = LeakFinder(workspace.name, workspace.dataset, contents, key)
                _refuse_leaks(workspace.name, finder, folder)
            _copy_card(workspace.release, workspace.cards)
            files.write_json(
                workspace.withheld, {row["question_id"]: row for row in contents.withheld}
            )
            sharing.note_packed(workspace, inputs)
        size = sum(
            (workspace.release / name).stat().st_size for name in files.walk(workspace.release)
        )
        return Packed(len(contents.rows), size)


def _copy_card(release: Path, cards: Path) -> None:
    """Copy the card and the files that it links to."""
    files.remove(cards / "LICENSES")
    for name in (
        *PAGES,
        PREVIEW,
        PLOT,
        *(f"LICENSES/{text}" for text in files.walk(release / "LICENSES")),
    ):
        if (release / name).is_file():
            files.write(cards / name, (release / name).read_bytes())
        else:
            files.remove(cards / name)


def _write_release(workspace: Workspace, contents: PublicRecord, folder: Path) -> None:
    dataset, ids = workspace.dataset, workspace.project.ids
    licenses = Catalogue(dataset.licenses).applying(contents.terms)
    source_name = next(iter(dataset.sources))
    info = ReleaseInfo(
        # An older reader would cut a filmstrip with gaps in the wrong places.
        format=format_for(contents.questions)
        if dataset.media.tile_style == PLAIN_TILES
        else NEWEST_FORMAT,
        name=workspace.name,
        version=dataset.version,
        title=dataset.title or workspace.name,
        use=dataset.use,
        tasks={name: TaskInfo.model_validate(task) for name, task in dataset.tasks.items()},
        questions=QuestionsInfo(rules=dataset.questions.rules if dataset.questions else "")
        if dataset.has_own_questions
        else None,
        authorship=contents.authorship,
        filters=contents.filters,
        tags=tags_in(contents.questions),
        withheld=dataset.withheld,
        context=dataset.context,
        media=MediaInfo.model_validate(dataset.media),
        modality=dataset.modality,
        license=release_license(licenses).id,
        licenses=[license.id for license in licenses],
        canary=ids.canary(workspace.name),
        key_fingerprint=ids.fingerprint(),
        tools=tool_versions(),
        generator=sources_of(workspace.dataset)[source_name].generator(
            ids, workspace.name, source_name
        ),
    )
    files.write_jsonl(folder / MANIFEST, contents.rows)
    shard_sums = shards.pack_shards(
        features_of(info, contents.rows[0]),
        contents.rows,
        folder,
        root=workspace.prepared,
        last=workspace.release,
        cache=workspace.shards,
        others=Examples(info, contents, workspace.prepared).shards(),
    )
    files.write_jsonl(folder / QUESTIONS, contents.questions)
    columns = question_features(info.tags, contents.questions[0])
    shard_sums |= shards.pack_questions(columns, contents.questions, folder)
    if evaluated := examples.suited(info, contents, workspace.prepared):
        examples.write_eval(info, evaluated, contents.rows, workspace.prepared, folder)
    files.write(folder / PREVIEW, card_preview(contents.rows, workspace.prepared))
    if tables := contents.model_tables:
        from clipset.evaluate.table.figure import totals_figure  # Slow to load.

        files.write(folder / PLOT, totals_figure(tables))
    questions = [question_of(line, info) for line in contents.questions]
    unwritten, history = Unwritten(info, contents.rows, questions), History(workspace)
    earlier = [version.folder for version in history.earlier()]
    versions = list_changes(unwritten, earlier, workspace.versions)
    exposed = exposing_tags(history.public_before(), unwritten)
    _write_for_strangers(unwritten, contents.marks, folder)
    about = read_about(workspace.about, dataset.encoding)
    published = str(dataset.published or workspace.project.first_packed(info.name, info.version))
    for name, text in render_pages(
        dataset, info, contents, about, bool(evaluated), versions, exposed, published[:4]
    ).items():
        files.write(folder / name, text)
    files.write_json(
        folder / "croissant.json",
        croissant.describe(info, dataset, contents, about, shard_sums, published),
    )
    sums = {
        name: shard_sums.get(name) or files.checksum(folder / name) for name in files.walk(folder)
    }
    if commit := built_from(workspace, files.digest(sorted(sums.items()))):
        card = folder / workspace.card.name
        files.write(card, card.read_bytes() + commit_section(commit).encode())
        sums[card.name] = files.checksum(card)
    files.write_json(folder / INFO, info.model_copy(update={"files": sums}).model_dump(mode="json"))


def _write_for_strangers(release: Unwritten, marks: list[Row], folder: Path) -> None:
    """Write what others need to score a model, and to compare it with the owner's runs."""
    if marks:
        files.write_jsonl(folder / MARKS, marks)
    if answered := [
        q for q in with_lengths(release.questions, release.rows) if q.answer is not None
    ]:
        copy_marking_code(folder / SCORING)
        files.write_jsonl(folder / SCORING / "samples.jsonl", map(markable, answered))


def _refuse_leaks(dataset: str, scanner: LeakFinder, folder: Path) -> None:
    problems = [
        f"{name} would publish {leak}. Remove it from the text that it comes from."
        for name in files.walk(folder)
        for leak in scanner.in_file(folder / name)
    ]
    if problems:
        raise ClipsetError(problem_list(f"The release of {dataset}", problems))
