"""Asking a model to rewrite the questions that vetting has flagged."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clipset.authoring.draft.drafter import BLANK, Drafting, save_first_usable
from clipset.authoring.draft.prompt import drafting_prompt, rewriting_brief
from clipset.authoring.draft.replies import Unusable
from clipset.authoring.draft.rows import DraftRows
from clipset.authoring.draft.turns import TRIES_A_TURN
from clipset.authoring.pictures import Pictures
from clipset.base.console import progress
from clipset.evaluate.calls import ask_all
from clipset.evaluate.models.client import Outcome
from clipset.evaluate.models.messages import Request
from clipset.evaluate.models.server import Server
from clipset.evaluate.setup import Setup
from clipset.grading.vetted import Flagged
from clipset.records import Clip


@dataclass
class _Job:
    old: Flagged
    misses: int = 0
    fault: str = ""


def can_be_rewritten(flagged: Flagged) -> bool:
    """A draft is a choice about one clip. A paired question cannot change without its partner."""
    question = flagged.question
    is_alone = not (question.other_clip_ids or question.pair)
    return question.is_own and is_alone and question.answer_type in ("choice", "yes_no")


def rewrite(
    flagged: Sequence[Flagged],
    rows: DraftRows,
    pictures: Pictures,
    setup: Setup,
    server: Server,
    brief: str,
    seed: int,
) -> Drafting:
    """Add one draft for each of these questions. Each is saved as it comes."""
    done, waiting = Drafting(earlier=0), deque(map(_Job, flagged))

    def calls() -> Iterator[tuple[Request, _Job]]:
        while waiting:
            job = waiting.popleft()
            entry, question, findings = job.old
            clip = Clip(**{name: getattr(entry, name) for name in Clip.model_fields})
            example = pictures.example(BLANK, [pictures.cut(clip)], setup)
            introduction = example.benchmark.introduction(example.row, setup)
            task = rewriting_brief(question, [row.finding for row in findings], brief)
            yield replace(example, prompt=drafting_prompt(introduction, task, [], job.fault)), job

    with progress("Rewriting", len(waiting)) as advance:

        def keep(job: _Job, outcome: Outcome) -> str | None:
            if "response" not in outcome:
                return str(outcome["error"])
            try:
                save_first_usable(outcome["response"], rows, job.old.entry, brief, seed, job.old)
            except Unusable as fault:
                job.misses, job.fault = job.misses + 1, str(fault)
                done.unusable[outcome.get("error") or job.fault] += 1
                if job.misses < TRIES_A_TURN:
                    waiting.append(job)
            else:
                done.drafted += 1
                done.clip_ids.add(job.old.entry.clip_id)
                advance(1)
            return None

        while waiting and not done.calls.stopped:
            ask_all(calls(), server, keep, done.calls, lambda job: job.misses)
    if left := len(flagged) - done.drafted:
        cause = done.calls.last_error or "the replies could not be used"
        done.stopped_because = (
            f"{left:,} of {len(flagged):,} got no rewrite ({cause}). Run the command again, "
            "or try another --model."
        )
    return done
