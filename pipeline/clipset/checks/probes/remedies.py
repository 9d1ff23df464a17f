"""Which clips, or which words, would break the pattern that a probe has found."""

import shlex
from collections import Counter
from collections.abc import Mapping
from statistics import mode

from clipset.checks.probes.pictures import Probe
from clipset.records import LedgerEntry, Question, Record


class Addition(Record):
    label: str
    count: int
    source: str
    like: str
    """The id of a clip from the scene in which more clips with this label are needed."""
    command: str


def additions(
    probe: Probe,
    questions: list[Question],
    entries: Mapping[str, LedgerEntry],
    find: list[str],
    size: int,
) -> list[Addition]:
    """Clips to add, so that the labels are mixed alike wherever the probe guesses one label.

    `find` is the start of the command that finds clips. `size` counts all questions, of which
    `questions` are a sample.
    """
    shares, found = Counter(str(question.answer) for question in questions), []
    for guessed in sorted(set(probe.answers.values())):
        members = [questions[n] for n, answer in probe.answers.items() if answer == guessed]
        present = Counter(str(question.answer) for question in members)
        source = mode(entries[question.clip_id].source for question in members)
        like = next(entries[q.clip_id] for q in members if entries[q.clip_id].source == source)
        for label in sorted(shares.keys() - {guessed}):
            lacking = present[guessed] * shares[label] / shares[guessed] - present[label]
            if (number := round(lacking * size / len(questions))) > 0:
                words = [*find, "--contrast", guessed, "--source", source, "--count", str(number)]
                words += ["--seconds", f"{like.end_sec - like.start_sec:.3g}"]
                command = shlex.join(words) if find else ""
                found.append(
                    Addition(
                        label=label, count=number, source=source, like=like.clip_id, command=command
                    )
                )
    return found


def rewording(probe: Probe, questions: list[Question]) -> str:
    """What to change in the questions that a probe of the words has answered."""
    answered = [questions[n] for n, pick in probe.answers.items() if pick == questions[n].answer]
    if 2 * sum(bool(question.options) for question in answered) < len(answered):
        return "Reword the questions, or add some with the same wording and other answers."
    if probe.name.startswith("option "):
        return "Reorder the options, so that the right one is in each place equally often."
    return "Reword the options, so that the right one does not stand out."
