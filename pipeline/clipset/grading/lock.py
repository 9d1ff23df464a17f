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
        self._unsaved: set[str] = set()
        self._state_when_saved: str | None = None

    def is_current(self, answer: object, occasion: object) -> bool:
        """Whether `answer` was given on this `occasion`: to this question, with these votes."""
        if files.digest(answer)[:12] not in self._answers:
            self.note(answer, occasion)
        return _line(answer, occasion) in self._lines

    def note(self, answer: object, occasion: object) -> None:
        if (line := _line(answer, occasion)) not in self._lines:
            self._lines.add(line)
            self._unsaved.add(line)

    def save(self) -> None:
        if not self._unsaved:
            return
        if files.state(self._path) == self._state_when_saved:
            files.append(self._path, _text(self._unsaved).encode())
        else:
            self._lines |= self._saved_lines()  # Another server may have added some.
            files.write(self._path, _text(self._lines), durable=True)
        self._unsaved, self._state_when_saved = set(), files.state(self._path)

    def _saved_lines(self) -> set[str]:
        return set(self._path.read_text().split()) if self._path.exists() else set()


def _text(lines: set[str]) -> str:
    return "".join(f"{line}\n" for line in sorted(lines))


def _line(answer: object, occasion: object) -> str:
    return f"{files.digest(answer)[:12]}-{files.digest(occasion)[:8]}"
