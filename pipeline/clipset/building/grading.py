"""From prepared clips to an answer sheet: grade, compare, adjudicate, merge."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, fold, nfc, some, suggest
from clipset.building import freshness, sharing
from clipset.building.planning import Planner, read_plan, replan
from clipset.errors import ClipsetError, SettingsError
from clipset.labels.grading.agreement import measure, measure_own
from clipset.labels.grading.grades import Gradable, Grade, Grades, grade_files
from clipset.labels.grading.settle import behind, settle, write_into, write_own
from clipset.labels.sheets.sheet import QuestionRow
from clipset.project import Workspace
from clipset.records import OWN_TASK, PROVISIONAL_ORIGINS, Agreement, LedgerEntry, Question

GRADER_NAME = re.compile(r"\w[\w.-]{0,63}")


@dataclass(frozen=True)
class Gate:
    agreement: float = 0.95
    kappa: float = 0.8

    def admits(self, measured: Agreement) -> bool:
        """An undefined kappa shows nothing, and passes only where no kappa is asked for."""
        # The margin keeps 19 of 20 from missing 0.95 by a rounding error.
        reached = measured.agreement is not None and measured.agreement >= self.agreement - 1e-9
        if measured.kappa is None:
            return reached and self.kappa <= 0
        return reached and measured.kappa >= self.kappa - 1e-9


class Grading:
    def __init__(self, workspace: Workspace, planner: Planner, entries: list[LedgerEntry]) -> None:
        self.workspace, self._planner = workspace, planner
        self._told: set[str] = set()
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

    def grades(self, grader: str, *, is_model: bool = False) -> Grades:
        """A name is the same in any case, and however its accents are typed."""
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
            grades.of_clip = Grades(twin, self.gradable).of_clip | grades.of_clip
        if grades.lapsed:
            self._tell(
                f"{path.name}: {count(len(grades.lapsed), 'answer')} not counted, as the "
                "question has changed."
            )
        if grades.unused_rows:
            self._tell(
                f"{self.workspace.project.relative(path)}: not counted, as the clip is not in the "
                f"dataset or its footage was replaced: row {some(map(str, grades.unused_rows))}."
            )
        return grades

    def graders(self, names: list[str] | None = None) -> list[Grades]:
        """Those named, or else all."""
        known = grade_files(self.workspace.grades)
        for name in names or []:
            if fold(name) not in map(fold, known):
                folder = self.workspace.project.relative(self.workspace.grades)
                hint = (
                    suggest(name, known)
                    or f" Run `clipset grade {self.workspace.name} --grader {name}`."
                )
                raise SettingsError(f"{folder} has no grades by '{name}'.{hint}")
        return [self.grades(name) for name in {fold(one): one for one in names or known}.values()]

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            notice(message)

    def unfinished(self, graders: list[Grades]) -> dict[str, tuple[int, int]]:
        """For each who lacks answers that another gave: how many they have, of how many."""
        given = {
            one.name: {
                (clip, step) for clip, grade in one.of_clip.items() for step in grade.answers
            }
            for one in graders
        }
        total = len(set().union(*given.values()))
        return {name: (len(own), total) for name, own in given.items() if len(own) < total}

    def behind(self, graders: list[Grades], adjudicator: Grades) -> list[str]:
        """The clips whose label in the sheet is not yet what the grades settle."""
        if not (graders or adjudicator.of_clip):
            return []
        return behind(self.gradable, settle(self.gradable, graders, adjudicator))

    def agreement(self, graders: list[Grades]) -> dict[str, Agreement]:
        def answers(grader: Grades, task: str) -> dict[str, str]:
            return {
                clip: grade.answers[task]
                for clip, grade in grader.of_clip.items()
                if task in grade.answers
            }

        tasks = self.workspace.dataset.tasks
        measured = {t: measure({one.name: answers(one, t) for one in graders}) for t in tasks}
        if self.workspace.dataset.has_own_questions:
            given = {
                one.name: dict(
                    pair for grade in one.of_clip.values() for pair in grade.answers.items()
                )
                for one in graders
            }
            measured[OWN_TASK] = measure_own(given, self.own_questions)
        return measured

    @cached_property
    def own_questions(self) -> dict[str, Question]:
        return {
            name: question
            for entry in self.gradable.entries
            for name, question in self.gradable.own_questions(entry.clip_id).items()
        }

    def adjudicator(self, *, is_model: bool = False) -> Grades:
        graders = self.graders()
        voters = [one for one in graders if not one.is_model] or graders

        def votes(clip_id: str, step: str) -> object:
            return sorted(
                (fold(one.name), said) for one in voters if (said := one.answer(clip_id, step))
            )

        rulings = Grades(
            self.workspace.settled, self.gradable, is_model=is_model, shared=True, votes=votes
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
            settled = settle(self.gradable, graders, self.adjudicator())
            outcomes = write_into(sheet, self.gradable, settled)
            outcomes += write_own(self.workspace.graded_answers, self.gradable, settled)
            given = {
                (c, step)
                for one in graders
                for c, grade in one.of_clip.items()
                for step in grade.answers
            }
            outcomes["waiting"] = sum(step not in settled.get(clip, ()) for clip, step in given)
            freshness.expire_report_if_stale(self.workspace)
            return outcomes

    def to_grade(
        self, *, unlabelled: bool = False, limit: int | None = None
    ) -> list[tuple[LedgerEntry, list[str]]]:
        """A `limit` takes the same clips for every grader, which is what a pilot needs."""
        tasks, queue = self.workspace.dataset.tasks, []
        for entry in self.gradable.entries:
            steps = self.gradable.steps(entry.clip_id)
            if unlabelled:
                due = [s for s in steps if self._origin(entry, s) in (None, *PROVISIONAL_ORIGINS)]
                steps = [s for s in steps if s in due or (s in tasks and tasks.keys() & due)]
            queue += [(entry, steps)] * bool(steps)
        if unlabelled:
            queue.sort(key=lambda item: self.certainty.get(item[0].clip_id, 1))
        return queue[:limit]

    @cached_property
    def certainty(self) -> dict[str, float]:
        """Of the clips that a student has labelled."""
        return {
            clip: grade.certainty
            for grader in self.graders()
            for clip, grade in grader.of_clip.items()
            if grade.certainty
        }

    def _origin(self, entry: LedgerEntry, step: str) -> str | None:
        """Of the label that a step has, if it has one."""
        said = self._planner.annotations[entry.clip_id]
        if question := self.own_questions.get(step):
            return None if said.obstacles.get(step) == "unlabelled" else question.label_origin
        return said.labels[step].origin if step in said.labels else None

    def unanswered(self) -> list[tuple[LedgerEntry, str]]:
        return [
            (entry, step)
            for entry, steps in self.to_grade()
            for step in steps
            if self._origin(entry, step) is None
        ]

    def lacking_labels(self, task: str) -> list[LedgerEntry]:
        return [entry for entry, step in self.unanswered() if step == task]

    def disputes(self, measured: dict[str, Agreement]) -> list[tuple[LedgerEntry, list[str]]]:
        def is_disputed(entry: LedgerEntry, step: str) -> bool:
            task, key = (OWN_TASK, step) if step in self.own_questions else (step, entry.clip_id)
            return task in measured and key in measured[task].disagreements

        disputed = (
            (entry, [step for step in steps if is_disputed(entry, step)])
            for entry, steps in self.to_grade()
        )
        return [(entry, tasks) for entry, tasks in disputed if tasks]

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
        import waitress

        from clipset.pages.grading import Assignment, create_app

        workspace = self.workspace

        def place(item: tuple[LedgerEntry, list[str]]) -> tuple[float, str]:
            # Not by id, so that a grader's order outlives the key, as their grades do.
            lot = files.digest(grades.name, item[0].video_key, item[0].span)
            return self.certainty.get(item[0].clip_id, 1), lot

        notes: dict[str, list[str]] = defaultdict(list)
        for grader in self.graders() if grades.path == workspace.settled else ():
            for clip, grade in grader.of_clip.items():
                notes[clip] += [grade.note] * bool(grade.note)
        assignment = Assignment(
            title=f"{workspace.name}: {grades.name}",
            tasks=workspace.dataset.tasks,
            queue=sorted(queue, key=place),
            media=workspace.media,
            grades=grades,
            questions=self.own_questions,
            notes=notes,
            times=self._times,
            save=lambda entry, grade: self.save(grades, [(entry, grade)]),
        )
        listen = partial(
            waitress.create_server, create_app(assignment), host="127.0.0.1", threads=16
        )
        ports = files.read_cached_json(ports_file := workspace.project.private / "ports.json")
        try:
            server = listen(port=port or ports.get(assignment.title, 0))
        except OSError as error:
            if port:
                raise ClipsetError(
                    f"Cannot use port {port} ({error.strerror}). Choose another with --port."
                ) from None
            server = listen(port=0)
        files.write_json(ports_file, ports | {assignment.title: int(server.effective_port)})
        announce(
            f"{count(len(queue), 'clip')} to grade at http://127.0.0.1:{server.effective_port}/"
        )
        server.run()

    def _times(self, entry: LedgerEntry) -> dict[str, list[float]]:
        """In the clip's seconds: of each frame of its video, then its end, and of each still."""
        timeline = self.gradable.timeline_of(entry.video_key).part(entry.span)
        frames = [*timeline.shown_at(self.workspace.dataset.media.fps).values(), timeline.duration]
        stills = (timeline.time(frame - entry.start_frame) for frame in entry.sampled_frames)
        return {"frames": list(map(float, frames)), "stills": list(map(float, stills))}
