"""`clipset draft`: a vision model proposes questions about a dataset's clips."""

from pathlib import Path

from clipset.authoring.clips import clips_in
from clipset.authoring.draft.drafter import Drafter, Drafting
from clipset.authoring.draft.prompt import DEFAULT_BRIEF
from clipset.authoring.draft.rows import DraftRows
from clipset.authoring.pictures import Pictures
from clipset.authoring.shelf import Shelf
from clipset.base import limits
from clipset.base.decoding import read_text
from clipset.base.text import encodable, nfc, slug
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.chat import Server
from clipset.evaluate.options import Options
from clipset.evaluate.setup import Setup
from clipset.finding.library import Library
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
    count: int,
    brief: str = DEFAULT_BRIEF,
    modality: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Drafting:
    """Add drafts to written.csv, until the model has made `count` of them."""
    server.check()
    chosen = Options.parse(modality=modality).modality
    setup = Setup(modality=chosen or workspace.dataset.default_modality)
    if setup.is_blind:
        raise SettingsError("A model must see a clip to ask about it. Choose another --modality.")
    if workspace.dataset.question_source:
        raise SettingsError(f"{workspace.name} generates its own questions, so it takes no drafts.")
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
        return Drafter(rows, Pictures(shelf), setup, brief, seed).run(clips, server, count)
