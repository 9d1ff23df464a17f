"""Asking a model for drafts until there are enough, or until it is clear that none will come."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from clipset.authoring.draft.prompt import drafting_prompt
from clipset.authoring.draft.replies import Proposal, Unusable, objects_in
from clipset.authoring.draft.rows import DraftRows
from clipset.authoring.draft.turns import Turn, turns_of
from clipset.authoring.pictures import Pictures
from clipset.base.console import notice, progress
from clipset.errors import MediaError
from clipset.evaluate.calls import FAILURES_BEFORE_GIVING_UP, Tally, ask_all
from clipset.evaluate.models.client import Outcome
from clipset.evaluate.models.messages import Request
from clipset.evaluate.models.server import Server
from clipset.evaluate.setup import Setup
from clipset.grading.vetted import Flagged
from clipset.records import OWN_TASK, Clip, Question

UNUSABLE_BEFORE_GIVING_UP = 15
QUESTIONS_TRIED = 10
"""The most questions of one reply that are looked at."""
REPLY_QUOTED = 200
BLANK = Question(
    question_id="", clip_id="", group="", split="", task=OWN_TASK, question="", answer_type="text"
)
"""With it, an example holds a clip's pictures as any question would get them."""


@dataclass
class Drafting:
    """What a run has done."""

    earlier: int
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
        self._done = Drafting(rows.count_at_start)
        self._turns: list[Turn] = []
        self._failed_in_a_row = self._unusable_in_a_row = 0

    def run(self, clips: list[Clip], server: Server, count: int) -> Drafting:
        """Go on until the model has made `count` drafts in all. Each is saved as it comes."""
        done = self._done
        self._turns, due = turns_of(clips, self._rows.earlier, self._seed), count - done.earlier
        with progress("Drafting", max(due, 0)) as advance:
            while done.drafted < due and not done.stopped_because:
                keep = partial(self._keep, advance)
                ask_all(self._calls(due), server, keep, done.calls, lambda turn: turn.misses)
                if done.calls.stopped:
                    done.stopped_because = (
                        f"The calls keep failing ({done.calls.last_error}), so the run was "
                        "stopped. Check the server, --base-url and --model, then run it again."
                    )
                if not self._turns:
                    done.stopped_because = "No clip could be cut. See the causes above."
        if done.drafted >= due:
            done.stopped_because = ""  # Calls that were under way have made up the number.
        return done

    def _calls(self, due: int) -> Iterator[tuple[Request, Turn]]:
        """Calls for as long as one is needed. They are never about the same clip at once."""
        while not self._done.stopped_because:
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
        # What people wrote is not released yet, so the model is only told of other drafts.
        drafts = [question for question in self._rows.earlier if question.is_draft]
        drafts.sort(key=lambda question: question.overlaps(turn.clip))
        wordings = [question.asked.wordings[0] for question in drafts]
        return replace(
            example, prompt=drafting_prompt(introduction, self._brief, wordings, turn.fault)
        )

    def _keep(self, advance: Callable[[int], None], turn: Turn, outcome: Outcome) -> str | None:
        """Save the draft in a call's outcome. Return the error if the server gave no reply."""
        done, turn.is_being_asked = self._done, False
        self._failed_in_a_row = 0 if "response" in outcome else self._failed_in_a_row + 1
        if self._failed_in_a_row:
            turn.misses += 1
            done.calls.stopped |= self._failed_in_a_row >= FAILURES_BEFORE_GIVING_UP
            return str(outcome["error"])
        try:
            save_first_usable(outcome["response"], self._rows, turn.clip, self._brief, self._seed)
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


def save_first_usable(
    reply: str, rows: DraftRows, clip: Clip, brief: str, seed: int, old: Flagged | None = None
) -> None:
    """Save one draft of a reply, which keeps the drafts spread over the clips."""
    fault = Unusable("it held no whole JSON object with a question")
    for fields in islice(objects_in(reply), QUESTIONS_TRIED):
        try:
            proposal = Proposal.of(fields, brief).shuffled(f"{seed} {clip.clip_id}")
            return rows.add(proposal, clip, old)
        except Unusable as error:
            fault = error
    raise fault
