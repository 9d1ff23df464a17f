"""Showing how a dataset that `init` has made will be read, so that its owner can check it."""

from textwrap import indent

from clipset.base.console import notice
from clipset.cli.init import read_as_the_build_will
from clipset.errors import ClipsetError
from clipset.project import Workspace
from clipset.questions.questions_survey import TO_FILL_IN
from clipset.records.settings.dataset import Questions
from clipset.sources.lerobot import LerobotSource


def print_new_dataset(workspace: Workspace) -> None:
    dataset, questions = workspace.dataset, workspace.dataset.questions
    if any(isinstance(source, LerobotSource) for source in dataset.sources.values()):
        print("  The footage is a LeRobot dataset. A video is named like episode_000003/CAMERA.")
    for name, task in dataset.tasks.items():
        print(f"  Task '{name}': {task.question} ({', '.join(task.choices)})")
    for ours, theirs in dataset.columns.items():
        print(f"  The column {theirs!r} is read as `{ours}`.")
    if questions:
        _print_settings(questions)
    copies = " and ".join(filter(None, (dataset.sheet, questions.file if questions else None)))
    if copies:
        print(f"  Edit that in params.yaml. The project's own sheet is {copies}.")
    else:
        print("  It has no task. To ask one question of every clip, add `tasks` in params.yaml.")
    if questions:
        try:
            _print_reading(workspace)
        except ClipsetError as error:
            notice(f"The build stops until you correct this:\n{error}")


def _print_settings(questions: Questions) -> None:
    for ours, theirs in questions.columns.items():
        if not theirs:
            print(f"  The column '{ours}' is not read, as it holds no `{ours}` that clipset knows.")
        elif ours == "frame_rate":
            print(f"  Times are read as frame numbers, at the rate in the column {theirs!r}.")
        elif theirs != TO_FILL_IN.get(ours):
            print(f"  The column {theirs!r} is read as `{ours}`.")
        else:
            print(f"  No column looks like the `{ours}`. Name one under `questions.columns`.")
    if questions.columns.get("answer") == TO_FILL_IN["answer"]:
        print("  If the file has no answers yet, write `answer: ''` there.")
    if questions.prefix:
        print(
            f"  The file's names and the videos' names differ by the prefix {questions.prefix!r}."
        )
    if questions.answers:
        print(f"  Answers are read as `{questions.answers}`.")
    if questions.tags:
        print(f"  Published as tags: {', '.join(questions.tags)}.")


def _print_reading(workspace: Workspace) -> None:
    reading = read_as_the_build_will(workspace)
    if reading.first_prompt:
        counts = (f"{number:,} {name}" for name, number in reading.answer_types.most_common())
        print(f"  Questions by answer type: {', '.join(counts)}.")
        print("  After the pictures are introduced, a model gets the first question as:")
        print(f"\n{indent(reading.first_prompt, '    ')}\n")
    reading.sheet.check()
