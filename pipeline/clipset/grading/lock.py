"""What each grade was an answer to, so that the grade lapses when that changes.

A hidden file beside each sheet of grades holds fingerprints. An answer that is new to this file,
such as one typed by hand, counts as an answer to today's question.
"""

from pathlib import Path

from clipset.base import files


class GradeLock:
    def __init__(self, grades: Path) -> None:
        self._path = grades.with_name(f".{grades.stem}.lock")
        self._lines = self._saved_lines()
        self._answers = {line.partition("-")[0] for line in self._lines}
        self._is_saved = True

    def is_current(self, answer: object, occasion: object) -> bool:
        """Whether `answer` was given on this `occasion`: to this question, with these votes."""
        if files.digest(answer)[:12] not in self._answers:
            self.note(answer, occasion)
        return _line(answer, occasion) in self._lines

    holds = is_current

    def note(self, answer: object, occasion: object) -> None:
        self._is_saved &= _line(answer, occasion) in self._lines
        self._lines.add(_line(answer, occasion))

    def save(self) -> None:
        if not self._is_saved:
            self._lines |= self._saved_lines()  # Another server may have added some.
            text = "".join(f"{line}\n" for line in sorted(self._lines))
            files.write(self._path, text, durable=True)
            self._is_saved = True

    def _saved_lines(self) -> set[str]:
        return set(self._path.read_text().split()) if self._path.exists() else set()


def _line(answer: object, occasion: object) -> str:
    return f"{files.digest(answer)[:12]}-{files.digest(occasion)[:8]}"
