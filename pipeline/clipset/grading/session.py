"""From prepared clips to an answer sheet: grade, compare, adjudicate, merge."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from clipset.answers import type_of
from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, fold, nfc, some, suggest
from clipset.errors import SettingsError
from clipset.grading.agreement import measure_all
from clipset.grading.consensus import as_meant, consensus, is_click, with_stated_region
from clipset.grading.gradable import Gradable as Gradable
from clipset.grading.grades import Grade, Grades, grade_files
from clipset.grading.remarks import FLAGS
from clipset.grading.settle import behind, settle, write_into, write_settlements
from clipset.labels.annotation import hold_back_incomplete
from clipset.labels.resolve import UNTYPED, Asked, untyped_questions
from clipset.labels.sheets.sheet import QuestionRow
from clipset.media.playback import player_times
from clipset.outputs import freshness, sharing
from clipset.planning.labelling import with_picture_size, with_times
from clipset.planning.planner import Planner, plan_on_held, read_plan, replan
from clipset.project import Workspace
from clipset.records import PROVISIONAL_ORIGINS, UNSETTLED, Agreement, LedgerEntry, Question, Video

GRADER_NAME = re.compile(r"\w[\w.-]{0,63}")


@dataclass(frozen=True)
class Gate:
    """The least agreement between graders that `agree` accepts."""

    agreement: float = 0.95
    kappa: float = 0.8

    def admits(self, measured: Agreement) -> bool:
        """Whether the agreement is high enough. An undefined kappa passes only a gate of 0."""
        # The margin keeps 19 of 20 from missing 0.95 by a rounding error.
        reached = measured.agreement is not None and measured.agreement >= self.agreement - 1e-9
        if measured.kappa is None:
            return reached and self.kappa <= 0
        return reached and measured.kappa >= self.kappa - 1e-9


class Grading:
    """A dataset's prepared clips with their questions, and all the grades that were given."""

    def __init__(self, workspace: Workspace, planner: Planner, entries: list[LedgerEntry]) -> None:
        self.workspace, self._planner = workspace, planner
        self._told: set[str] = set()
        hold_back_incomplete(planner.annotations, {entry.clip_id for entry in entries})
        replaced = frozenset(
            r.number for r, _ in planner.replaced if not isinstance(r, QuestionRow)
        )
        self.gradable = Gradable(
            workspace.dataset,
            planner.listed,
            entries,
            planner.timeline_of,
            replaced,
            planner.annotations,
        )

    @classmethod
    def open(cls, workspace: Workspace) -> "Grading":
        if source := workspace.dataset.question_source:
            raise SettingsError(
                f"The answers of {workspace.name} are known by construction, and need no grading. "
                f"To look at the {source.noun}s, run "
                f"`clipset preview {workspace.name} --out FILE.png`."
            )
        with workspace.locked():
            sharing.require(workspace, "prepare")
            planner = replan(workspace, read_plan(workspace))
            return cls(workspace, planner, LedgerEntry.read_lines(workspace.ledger))

    @classmethod
    def of_prepared(cls, workspace: Workspace, videos: list[Video] | None = None) -> "Grading":
        """The clips that are prepared and still wanted, even if the dataset is now stale."""
        planner = plan_on_held(workspace, read_plan(workspace), videos, is_prepared=True)
        entries = LedgerEntry.read_lines(workspace.ledger)
        return cls(workspace, planner, [e for e in entries if e.clip_id in planner.annotations])

    def grades(self, grader: str, *, is_model: bool = False) -> Grades:
        """One grader's grades. Letter case and the form of accents in the name do not matter."""
        known, grader = grade_files(self.workspace.grades), nfc(grader)
        own = [path for name, path in known.items() if fold(name) == fold(grader)]
        if not own and not GRADER_NAME.fullmatch(grader):
            raise SettingsError(
                f"'{grader}' cannot be a grader's name. Use letters, digits, - and _."
            )
        path, *twins = own or [self.workspace.grades / f"{grader}.csv"]
        grades = Grades(path, self.gradable, is_model=is_model)
        for twin in twins:
            self._tell(
                f"{twin.name} and {path.name} are one grader's. Where they differ, "
                f"{path.name} counts."
            )
            other = Grades(twin, self.gradable)
            grades.of_clip = other.of_clip | grades.of_clip
            grades.has_answers |= other.has_answers
        if unknown := grades.unknown_flags:
            self._tell(
                f"{path.name}: row {some(map(str, unknown))}: not counted as a flag: "
                f"{some(map(repr, dict.fromkeys(unknown.values())), 3)}. Use {', '.join(FLAGS)}."
            )
        if lapsed := len(grades.lapsed) + len(grades.reworded):
            self._tell(
                f"{path.name}: {count(lapsed, 'answer')} not counted, as the question has changed. "
                "If you only mended its wording, give the old wording as `first_asked`."
            )
        if grades.unused_rows:
            self._tell(
                f"{self.workspace.project.relative(path)}: not counted, as the clip or question is "
                "not in the dataset, or its footage was replaced: "
                f"row {some(map(str, grades.unused_rows))}."
            )
        return grades

    def graders(self, names: list[str] | None = None) -> list[Grades]:
        """The grades of the named graders, or of all. Flags and notes alone make no grader."""
        return [sheet for sheet in self.sheets(names) if sheet.is_grader]

    def sheets(self, names: list[str] | None = None) -> list[Grades]:
        """The named sheets in grades/, or all of them, whether or not they hold an answer."""
        known = grade_files(self.workspace.grades)
        for name in names or []:
            if fold(name) not in map(fold, known):
                folder = self.workspace.project.relative(self.workspace.grades)
                hint = (
                    suggest(name, known)
                    or f" Run `clipset grade {self.workspace.name} --grader {name}`."
                )
                raise SettingsError(f"{folder} has no grades by '{name}'.{hint}")
        return [
            self.grades(name) for name in {fold(name): name for name in names or known}.values()
        ]

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            notice(message)

    def unfinished(self, graders: list[Grades]) -> dict[str, tuple[int, int]]:
        """For each grader who has not finished: the number of their answers, and of all answers."""
        given = {grader: grader.voted_on() for grader in graders}
        everyones = set().union(*given.values())
        progress = {
            grader.name: (
                len(own),
                len(own) + sum(grader.owes(*place) for place in everyones - own),
            )
            for grader, own in given.items()
        }
        return {name: (done, total) for name, (done, total) in progress.items() if done < total}

    def behind(self, graders: list[Grades], adjudicator: Grades) -> list[str]:
        """The clips whose label in the sheet is not yet what the grades settle."""
        if not (graders or adjudicator.of_clip):
            return []
        return behind(self.gradable, settle(self.gradable, graders, adjudicator))

    def agreement(
        self, graders: list[Grades], questions: Sequence[Question] | None = None
    ) -> dict[str, Agreement]:
        """The agreement on each task, over `questions` or else over every question."""
        asked = self.questions if questions is None else questions
        return measure_all(asked, {grader.name: grader.vote for grader in graders})

    @cached_property
    def questions(self) -> list[Question]:
        return [self.posed(with_stated_region(asked)) for _, asked in self._asked()]

    def posed(self, question: Question) -> Question:
        """The question with the times and the picture size that a release would give it."""
        entries = self.gradable.entry_of
        timed = with_times(question, entries[question.clip_id], self.gradable.timeline_of)
        return with_picture_size(timed, entries)

    def _asked(self) -> Iterator[tuple[LedgerEntry, Asked]]:
        for entry in self.gradable.entries:
            for asked in self.gradable.asked(entry.clip_id).values():
                yield entry, asked

    def adjudicator(self, *, is_model: bool = False) -> Grades:
        sheets = self.sheets()
        graders = [sheet for sheet in sheets if sheet.is_grader]
        voters = [grader for grader in graders if not grader.is_model] or graders

        def votes(clip_id: str, step: str) -> object:
            return sorted(
                (fold(voter.name), vote) for voter in voters if (vote := voter.vote(clip_id, step))
            )

        def remarks(clip_id: str, step: str) -> object:
            given = filter(None, (sheet.remark(clip_id, step) for sheet in sheets))
            return sorted((fold(grader), flag, note) for grader, flag, note in given)

        rulings = Grades(
            self.workspace.settled,
            self.gradable,
            is_model=is_model,
            shared=True,
            votes=votes,
            remarks=remarks,
        )
        if rulings.lapsed:
            self._tell(
                f"{count(len(rulings.lapsed), 'ruling')} not counted, as the question or the "
                "graders' answers have changed."
            )
        return rulings

    def write(self, graders: list[Grades]) -> Counter[str]:
        with self.workspace.locked():
            sheet = self.workspace.sheet or self.workspace.default_sheet
            rulings, everyone = self.adjudicator(), self.graders()

            def voters(*place: str) -> list[str]:
                # Whoever makes a ruling is shown the votes of all graders.
                heard = everyone if rulings.answer(*place) else graders
                return [grader.name for grader in heard if grader.vote(*place)]

            settled = settle(self.gradable, graders, rulings)
            outcomes = write_into(sheet, self.gradable, settled)
            outcomes += write_settlements(
                self.workspace.graded_answers, self.gradable, settled, voters
            )
            given = set().union(*(grader.voted_on() for grader in graders))
            outcomes["waiting"] = sum(step not in settled.get(clip, ()) for clip, step in given)
            freshness.expire_report_if_stale(self.workspace)
            return outcomes

    def to_grade(
        self, *, unlabelled: bool = False, limit: int | None = None
    ) -> list[tuple[LedgerEntry, list[str]]]:
        """Each clip with the steps to grade. A `limit` takes the same clips for every grader."""
        self._refuse_untyped()
        queue = []
        for entry in self.gradable.entries:
            annotation = self.gradable.annotations[entry.clip_id]
            gradable = self.gradable.asked(entry.clip_id).values()
            due = [asked for asked in gradable if not unlabelled or _is_open(asked)]
            # A clip's tasks are graded together.
            if any(not asked.question.is_own for asked in due):
                due = [*annotation.of_tasks, *(asked for asked in due if asked.question.is_own)]
            if due:
                queue.append((entry, [asked.question.step for asked in due]))
        if unlabelled:
            queue.sort(key=lambda item: self.certainty.get(item[0].clip_id, 1))
        return queue[:limit]

    def _refuse_untyped(self) -> None:
        untyped = [asked.question for _, asked in self._asked() if asked.obstacle == UNTYPED]
        if untyped:
            raise SettingsError(" ".join(untyped_questions(untyped)))

    @cached_property
    def certainty(self) -> dict[str, float]:
        """The student model's confidence in each clip that it has labelled."""
        return {
            clip: grade.certainty
            for grader in self.graders()
            for clip, grade in grader.of_clip.items()
            if grade.certainty
        }

    def unanswered(self) -> list[tuple[LedgerEntry, str]]:
        self._refuse_untyped()
        return [(entry, asked.question.step) for entry, asked in self._asked() if not asked.winner]

    def lacking_labels(self, task: str) -> list[LedgerEntry]:
        return [entry for entry, step in self.unanswered() if step == task]

    def disputes(self, measured: dict[str, Agreement]) -> list[tuple[LedgerEntry, list[str]]]:
        """Each clip that needs a ruling, with the steps in dispute."""
        disputed: dict[str, tuple[LedgerEntry, list[str]]] = {}
        only_clicked = self.only_clicked()
        for entry, asked in self._asked():
            question = asked.question
            figures = measured.get(question.task)
            if (figures and question.key in figures.disagreements) or question.step in only_clicked:
                disputed.setdefault(entry.clip_id, (entry, []))[1].append(question.step)
        return list(disputed.values())

    def only_clicked(self, *rulings: Grades) -> set[str]:
        """The `point` questions that graders have clicked on, but that still lack a region."""
        places = [question for question in self.questions if type_of(question).needs_frame]
        graders, found = [*self.graders(), *rulings] if places else [], set()
        for question in places:
            votes = list(filter(None, (g.vote(question.clip_id, question.step) for g in graders)))
            are_clicks = votes and all(
                is_click(question, as_meant(question, vote)) for vote in votes
            )
            if are_clicks and consensus(question, votes) == UNSETTLED:
                found.add(question.step)
        return found

    def unruled(self, measured: dict[str, Agreement]) -> int:
        """How many disputed clips still lack a ruling."""
        adjudicator = self.adjudicator()
        return sum(
            not all(adjudicator.answer(entry.clip_id, task) for task in tasks)
            for entry, tasks in self.disputes(measured)
        )

    def save(self, grades: Grades, graded: list[tuple[LedgerEntry, Grade]]) -> None:
        with self.workspace.project.lock(f"{self.workspace.name}.grades", quietly=True):
            grades.record(graded)
        freshness.expire_report(self.workspace, "Grades have been given since.")

    def serve(
        self,
        grades: Grades,
        queue: list[tuple[LedgerEntry, list[str]]],
        port: int,
        announce: Callable[[str], None],
    ) -> None:
        """Serve the page until interrupted. Without a `port`, it is this grader's last one."""
        from clipset.grading.page import Assignment, create_app
        from clipset.pages.server import serve

        workspace = self.workspace

        def place(item: tuple[LedgerEntry, list[str]]) -> tuple[float, str]:
            # Not by id, so that a grader's order outlives the key, as their grades do.
            entry = item[0]
            lot = files.digest(grades.name, entry.video_key, entry.span, *entry.excerpt.variant)
            return self.certainty.get(entry.clip_id, 1), lot

        remarks: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for sheet in self.sheets() if grades.path == workspace.settled else ():
            for clip_id, step, remark in sheet.remarks():
                remarks[clip_id][step].append(remark.unsigned)
        assignment = Assignment(
            title=f"{workspace.name}: {grades.name}",
            tasks=workspace.dataset.tasks,
            queue=sorted(queue, key=place),
            media=workspace.media,
            grades=grades,
            questions={question.step: question for question in self.questions},
            remarks=remarks,
            is_ruling=grades.path == workspace.settled,
            entries=self.gradable.entry_of,
            times=self._times,
            save=lambda entry, grade: self.save(grades, [(entry, grade)]),
        )
        serve(
            create_app(assignment),
            assignment.title,
            port,
            workspace.project.private / "ports.json",
            lambda address: announce(f"{count(len(queue), 'clip')} to grade at {address}"),
        )

    def _times(self, entry: LedgerEntry) -> dict[str, list[float]]:
        timeline = self.gradable.timeline_of(entry.video_key).part(entry.span)
        return player_times(entry, timeline, self.workspace.dataset.media.fps)


def _is_open(asked: Asked) -> bool:
    """Whether the question has no label, or only a provisional one."""
    return asked.winner is None or asked.winner.label.origin in PROVISIONAL_ORIGINS
