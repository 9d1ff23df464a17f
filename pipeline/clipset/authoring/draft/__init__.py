"""`clipset draft`: a vision model proposes or rewrites questions, which then wait for review."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

from clipset.authoring.clips import Pictures, clips_in
from clipset.authoring.draft.prompt import (
    DEFAULT_BRIEF,
    Draft,
    Unusable,
    drafting_prompt,
    objects_in,
    rewriting_brief,
)
from clipset.authoring.draft.rows import DraftRows, Earlier
from clipset.base import limits
from clipset.base.console import notice, progress
from clipset.base.files import read_text
from clipset.base.text import encodable, nfc, slug
from clipset.building.footage import Library, StreamCache
from clipset.building.prepared import PreparedDataset
from clipset.errors import ClipsetError, MediaError, SettingsError
from clipset.evaluate.models import Request
from clipset.evaluate.models.client import Outcome
from clipset.evaluate.models.server import Server
from clipset.evaluate.runner import FAILURES_BEFORE_GIVING_UP, Tally, ask_all
from clipset.evaluate.setup import Options, Setup
from clipset.grading.review import Flagged, flagged_questions
from clipset.project import Workspace
from clipset.records import OWN_TASK, Clip, Question

TRIES_A_TURN = 3
"""After this many unusable replies, a clip waits as if it had got a draft."""
UNUSABLE_BEFORE_GIVING_UP = 15
QUESTIONS_TRIED = 10
"""The most questions of one reply that are looked at."""
REPLY_QUOTED = 200
BLANK = Question(
    question_id="", clip_id="", group="", split="", task=OWN_TASK, question="", answer_type="text"
)
"""With it, an example holds a clip's pictures as any question would get them."""


@dataclass(eq=False)
class Turn:
    """A clip's place in the queue of calls."""

    clip: Clip
    drafts: int = 0
    other_questions: int = 0
    old: Flagged | None = None
    """The question to rewrite. Such a turn ends with its draft, or after too many misses."""
    misses: int = 0
    fault: str = ""
    """What was wrong with the last reply about the clip."""
    is_being_asked: bool = False

    @property
    def rounds(self) -> int:
        return self.drafts + self.misses // TRIES_A_TURN

    @property
    def is_over(self) -> bool:
        return bool(self.old and self.rounds)

    @property
    def wait(self) -> tuple[int, int, int]:
        """The clip with the lowest value goes next."""
        return self.rounds, self.misses, self.other_questions


def turns_of(clips: Sequence[Clip], earlier: Iterable[Earlier], seed: int) -> list[Turn]:
    """The clips in a random order, in which every video comes once before any comes twice."""
    shuffled = random.Random(seed).sample(clips, len(clips))
    rounds, seen = defaultdict(list), Counter[object]()
    for clip in shuffled:
        rounds[seen[clip.video_key]].append(clip)
        seen[clip.video_key] += 1
    asked = Counter((question.video, question.span, question.is_draft) for question in earlier)
    return [
        Turn(clip, asked[clip.video_key, clip.span, True], asked[clip.video_key, clip.span, False])
        for in_round in rounds.values()
        for clip in in_round
    ]


@dataclass
class Drafting:
    """What a run has done."""

    earlier: int = 0
    """How many drafts the model had made before, also if they were reviewed since."""
    drafted: int = 0
    clip_ids: set[str] = field(default_factory=set)
    unusable: Counter[str] = field(default_factory=Counter)
    """How many replies were not used, by cause."""
    calls: Tally = field(default_factory=Tally)
    stopped_because: str = ""


class Drafter:
    def __init__(
        self, rows: DraftRows, pictures: Pictures, setup: Setup, brief: str, seed: int
    ) -> None:
        self._rows, self._pictures, self._setup = rows, pictures, setup
        self._brief, self._seed = brief, seed
        self._done = Drafting()
        self._turns: list[Turn] = []
        self._failed_in_a_row = self._unusable_in_a_row = 0

    def draft(self, clips: list[Clip], server: Server, count: int) -> Drafting:
        """Go on until the model has made `count` drafts in all. Each is saved as it comes."""
        done = self._done
        done.earlier = self._rows.count_at_start
        turns, due = turns_of(clips, self._rows.earlier, self._seed), count - done.earlier
        if not self._run(turns, server, due) and not done.stopped_because:
            done.stopped_because = "No clip could be cut. See the causes above."
        return done

    def rewrite(self, flagged: Sequence[Flagged], server: Server) -> Drafting:
        """Add one draft for each of these questions."""
        done = self._done
        if not self._run([Turn(old.entry.clip, old=old) for old in flagged], server, len(flagged)):
            cause = done.calls.last_error or "the replies could not be used"
            done.stopped_because = (
                f"{len(flagged) - done.drafted:,} of {len(flagged):,} got no rewrite ({cause}). "
                "Run the command again, or try another --model."
            )
        return done

    def _run(self, turns: list[Turn], server: Server, due: int) -> bool:
        """Ask until `due` drafts are saved, and say whether they are."""
        done, self._turns = self._done, turns
        with progress("Drafting", max(due, 0)) as advance:
            while done.drafted < due and self._turns and not done.stopped_because:
                keep = partial(self._keep, advance)
                ask_all(self._calls(due), server, keep, done.calls, lambda turn: turn.misses)
                if done.calls.stopped:
                    done.stopped_because = (
                        f"The calls keep failing ({done.calls.last_error}), so the run was "
                        "stopped. Check the server, --base-url and --model, then run it again."
                    )
        if done.drafted >= due:
            done.stopped_because = ""  # Calls that were under way have made up the number.
        return done.drafted >= due

    def _calls(self, due: int) -> Iterator[tuple[Request, Turn]]:
        """Calls for as long as one is needed. They are never about the same clip at once."""
        while not self._done.stopped_because:
            self._turns = [turn for turn in self._turns if not turn.is_over]
            free = [turn for turn in self._turns if not turn.is_being_asked]
            if not free or self._done.drafted + len(self._turns) - len(free) >= due:
                return
            turn = min(free, key=lambda turn: turn.wait)
            if turn.rounds > 1 + min(other.rounds for other in self._turns):
                return  # Slow calls must finish first, or the quick clips get all the drafts.
            try:
                request = self._request(turn)
            except MediaError as error:
                notice(f"Passed over {error}")
                self._turns.remove(turn)
                continue
            turn.is_being_asked = True
            yield request, turn

    def _request(self, turn: Turn) -> Request:
        example = self._pictures.example(BLANK, [self._pictures.cut(turn.clip)], self._setup)
        introduction = example.benchmark.introduction(example.row, self._setup)
        if turn.old:
            findings = [row.finding for row in turn.old.rows]
            brief, drafts = rewriting_brief(turn.old.question, findings, self._brief), []
        else:
            # What people wrote is not released yet, so the model is only told of other drafts.
            brief, drafts = self._brief, [q for q in self._rows.earlier if q.is_draft]
        drafts.sort(key=lambda question: question.overlaps(turn.clip))
        wordings = [question.asked.wordings[0] for question in drafts]
        return replace(example, prompt=drafting_prompt(introduction, brief, wordings, turn.fault))

    def _keep(self, advance: Callable[[int], None], turn: Turn, outcome: Outcome) -> str | None:
        """Save the draft in a call's outcome. Return the error if the server gave no reply."""
        done, turn.is_being_asked = self._done, False
        self._failed_in_a_row = 0 if "response" in outcome else self._failed_in_a_row + 1
        if self._failed_in_a_row:
            turn.misses += 1
            done.calls.stopped |= self._failed_in_a_row >= FAILURES_BEFORE_GIVING_UP
            return str(outcome["error"])
        try:
            self._save_first_usable(outcome["response"], turn)
        except Unusable as fault:
            turn.misses, turn.fault = turn.misses + 1, str(fault)
            self._count_unusable(outcome.get("error") or turn.fault, outcome["response"])
        else:
            turn.drafts, turn.misses, turn.fault = turn.drafts + 1, 0, ""
            self._unusable_in_a_row = 0
            done.drafted += 1
            done.clip_ids.add(turn.clip.clip_id)
            advance(1)
        return None

    def _count_unusable(self, cause: str, reply: str) -> None:
        self._done.unusable[cause] += 1
        self._unusable_in_a_row += 1
        if self._unusable_in_a_row == UNUSABLE_BEFORE_GIVING_UP:
            self._done.stopped_because = (
                f"{UNUSABLE_BEFORE_GIVING_UP} replies in a row gave no new draft, so the run was "
                f"stopped. The last began {reply[:REPLY_QUOTED]!r}. Try a stronger --model, "
                "another --brief, or more clips."
            )

    def _save_first_usable(self, reply: str, turn: Turn) -> None:
        """Save one draft of a reply, which keeps the drafts spread over the clips."""
        fault = Unusable("it held no whole JSON object with a question")
        for fields in islice(objects_in(reply), QUESTIONS_TRIED):
            try:
                proposal = Draft.of(fields, self._brief)
                shuffled = proposal.shuffled(f"{self._seed} {turn.clip.clip_id}")
                return self._rows.add(shuffled, turn.clip, turn.old)
            except Unusable as error:
                fault = error
        raise fault


def can_be_rewritten(flagged: Flagged) -> bool:
    """A draft is a choice about one clip. A paired question cannot change without its partner."""
    question = flagged.question
    is_alone = not (question.other_clip_ids or question.pair)
    return question.is_own and is_alone and question.answer_type in ("choice", "yes_no")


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
        stream_cache = StreamCache(workspace, pool, library.planner.available)
        rows = DraftRows(library, stream_cache, server.model)
        drafter = Drafter(rows, Pictures(stream_cache), setup, brief, seed)
        if rewrites:
            return drafter.rewrite(_to_rewrite(workspace, rows)[:count], server)
        return drafter.draft(clips, server, count or 0)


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
