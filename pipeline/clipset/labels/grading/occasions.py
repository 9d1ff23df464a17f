"""What each grade was an answer to, so that it lapses when that changes.

A hidden file beside each sheet of grades holds fingerprints. An answer that it does not know, such
as one typed by hand, is taken to be to today's question.
"""

from pathlib import Path

from clipset.base import files


class Occasions:
    def __init__(self, grades: Path) -> None:
        self._path = grades.with_name(f".{grades.stem}.lock")
        self._lines = set(self._path.read_text().split()) if self._path.exists() else set()
        self._answers = {line.partition("-")[0] for line in self._lines}
        self._saved = len(self._lines)

    def holds(self, answer: object, occasion: object) -> bool:
        if files.digest(answer)[:12] not in self._answers:
            self.note(answer, occasion)
        return _line(answer, occasion) in self._lines

    def note(self, answer: object, occasion: object) -> None:
        self._lines.add(_line(answer, occasion))

    def save(self) -> None:
        if len(self._lines) > self._saved:
            files.write(
                self._path, "".join(f"{line}\n" for line in sorted(self._lines)), durable=True
            )
            self._saved = len(self._lines)


def _line(answer: object, occasion: object) -> str:
    return f"{files.digest(answer)[:12]}-{files.digest(occasion)[:8]}"
