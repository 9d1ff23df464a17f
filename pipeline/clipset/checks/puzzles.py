"""Are the generated puzzles unique, hard to guess and correctly answered?"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from clipset.answers import type_of
from clipset.answers.reading import numbers_in
from clipset.base.text import count, some
from clipset.checks import AuditContext, or_passed
from clipset.puzzles.solver import solve
from clipset.records import Finding
from clipset.release.manifest import ManifestRow
from clipset.sources.puzzles import PuzzlesSource, dealt_puzzles

SHARE_OVER_CHANCE, PUZZLES_OVER_CHANCE = 0.10, 3
"""A constant answer may beat chance by this share or this many puzzles, whichever is more."""
REMAKE = "Delete raw/{0} and run `clipset build {0}`. If it stays, the generator is at fault."


def check_puzzles(subject: AuditContext) -> Iterator[Finding]:
    if not isinstance(subject.dataset.question_source, PuzzlesSource):
        return
    rows, fix = subject.rows, REMAKE.format(subject.workspace.name)
    verdicts = [
        (
            "repeats",
            _repeated(rows, "fingerprint") | _repeated(rows, "image_sha256"),
            "The same scene or picture is in {}.",
            "No scene or picture repeats, within a split or across them.",
        ),
        (
            "questions",
            {row.clip_id for row in rows if _gives_away(row["question"], str(row.answer))},
            "The question holds the answer in {}.",
            "No question gives away its answer.",
        ),
        (
            "solver",
            _unsolved(subject),
            "An independent solver finds another answer, or no single one, for {}.",
            f"An independent solver gets all {len(rows):,} answers from the scenes. "
            "That checks the generator, and is no model's result.",
        ),
    ]
    for name, faulty, failed, passed in verdicts:
        if faulty:
            message = failed.format(count(len(faulty), "puzzle"))
            yield Finding(check=name, level="fail", message=message, fix=fix, clips=sorted(faulty))
        else:
            yield Finding(check=name, level="pass", message=passed)
    passed = "In every split and family, the best constant answer stays near chance."
    yield from or_passed(_guessable(subject), "chance", passed)


def _repeated(rows: list[ManifestRow], field: str) -> set[str]:
    times = Counter(row[field] for row in rows)
    return {row.clip_id for row in rows if times[row[field]] > 1}


def _gives_away(question: str, answer: str) -> bool:
    words = set(re.findall(r"\w+", question.casefold()))
    words |= set(numbers_in(question.casefold()))
    return not words.isdisjoint(answer.casefold().split(","))


def _unsolved(context: AuditContext) -> set[str]:
    ids = context.workspace.project.ids
    scenes = {ids.scene(puzzle.digest): puzzle.scene for puzzle in dealt_puzzles(context.workspace)}
    return {
        row.clip_id
        for row in context.rows
        if not (scene := scenes.get(row["fingerprint"]))
        or solve(row["question"], scene) != row.answer
    }


def _guessable(context: AuditContext) -> Iterator[Finding]:
    """Warn if a constant answer beats chance. The message is public, so it omits that answer."""
    chance_of = {q.clip_id: type_of(q).chance(q) for q in context.questions}
    parts: dict[str, list[ManifestRow]] = defaultdict(list)
    for row in context.rows:
        parts[f"{row['family']} in {row.split}"].append(row)
    found, clips = [], []
    for part, rows in sorted(parts.items()):
        best = max(Counter(row.answer for row in rows).values())
        luck = sum(chance_of[row.clip_id] for row in rows)
        if best - luck > max(SHARE_OVER_CHANCE * len(rows), PUZZLES_OVER_CHANCE):
            found.append(f"{part} ({best / len(rows):.0%} against {luck / len(rows):.0%})")
            clips += [row.clip_id for row in rows]
    if found:
        yield Finding(
            check="chance",
            level="warn",
            message=f"A constant answer beats chance on {some(found)}.",
            fix="Exclude fewer puzzles, or raise `counts`.",
            clips=sorted(clips),
        )
