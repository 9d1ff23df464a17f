"""`clipset draft`: a vision model proposes questions about a dataset's clips."""

from pathlib import Path

from clipset.authoring.clips import clips_in
from clipset.authoring.draft.drafter import Drafter, Drafting
from clipset.authoring.draft.prompt import DEFAULT_BRIEF
from clipset.authoring.draft.rewriter import can_be_rewritten, rewrite
from clipset.authoring.draft.rows import DraftRows
from clipset.authoring.pictures import Pictures
from clipset.base import limits
from clipset.base.console import notice
from clipset.base.decoding import read_text
from clipset.base.text import encodable, nfc, slug
from clipset.building.footage import Library
from clipset.building.prepared import PreparedDataset
from clipset.building.shelf import Shelf
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.models.server import Server
from clipset.evaluate.options import Options
from clipset.evaluate.setup import Setup
from clipset.grading.vetted import Flagged, flagged_questions
from clipset.project import Workspace


def brief_from(typed: str | None, path: Path | None, encoding: str | None = None) -> str:
    """The brief that was typed or is in a file, or else the default one."""
    if typed is not None and path:
        raise SettingsError("Give --brief or --brief-file, but not both.")
    if typed is None and not path:
        return DEFAULT_BRIEF
    where = f"--brief-file {path}" if path else "--brief"
    if path and not path.is_file():
        raise SettingsError(f"{where}: there is no such file. Check its path.")
    if typed and len(typed.split()) == 1 and typed.endswith((".txt", ".md")):
        raise SettingsError(f"{where}: '{typed}' looks like a file's name. Use --brief-file.")
    size = path.stat().st_size if path else len(encodable(typed or "").encode())
    if size > limits.BRIEF_BYTES:
        raise SettingsError(
            f"{where} is past the limit of {limits.BRIEF_BYTES:,} bytes. Shorten it."
        )
    text = read_text(path, encoding).content if path else encodable(typed or "")
    if "\0" in text or text.startswith("{\\rtf"):
        raise SettingsError(f"{where} is not plain text. Save it as a .txt file.")
    if not (brief := "\n".join(nfc(text).strip("\ufeff\x1a").strip().splitlines())):
        raise SettingsError(f"{where} is empty. Say what to ask about, or leave the flag out.")
    return brief


def draft_questions(
    workspace: Workspace,
    server: Server,
    count: int | None,
    brief: str = DEFAULT_BRIEF,
    modality: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    rewrites: bool = False,
) -> Drafting:
    """Add drafts to written.csv, until the model has made `count` of them.

    With `rewrites`, the drafts are rewrites of flagged questions, and `count` limits this run.
    """
    server.check()
    chosen = Options.parse(modality=modality).modality
    setup = Setup(modality=chosen or workspace.dataset.default_modality)
    if setup.is_blind:
        raise SettingsError("A model must see a clip to ask about it. Choose another --modality.")
    workspace.require_footage("draft")
    if count is None and not rewrites:
        raise SettingsError("Give --count, or --rewrite.")
    pool = workspace.pool(jobs)
    # Two runs of one model would each make up the whole count.
    with workspace.project.lock(f"{workspace.name}-drafts-of-{slug(server.model)}"):
        with workspace.locked():
            library = Library(workspace, pool, whole=False)
            clips = clips_in(library)
        if not clips:
            raise ClipsetError(
                f"{workspace.name} has no clip to ask about. Check its `sources` and `exclude`."
            )
        shelf = Shelf(workspace, pool, library.planner.available)
        rows = DraftRows(library, shelf, server.model)
        if rewrites:
            due = _to_rewrite(workspace, rows)[:count]
            return rewrite(due, rows, Pictures(shelf), setup, server, brief, seed)
        return Drafter(rows, Pictures(shelf), setup, brief, seed).run(clips, server, count or 0)


def _to_rewrite(workspace: Workspace, rows: DraftRows) -> list[Flagged]:
    if not (workspace.vetted.exists() and workspace.ledger.exists()):
        raise ClipsetError(f"Nothing is flagged. Build, then run `clipset vet {workspace.name}`.")
    flagged = flagged_questions(PreparedDataset.even_if_stale(workspace))
    fitting = list(filter(can_be_rewritten, flagged))
    if others := len(flagged) - len(fitting):
        notice(
            f"Passed over {others:,} of the flagged questions. Only a choice about one clip, "
            "which is no task and in no pair, can be rewritten."
        )
    return [question for question in fitting if question.rows[0].key not in rows.rewritten]
