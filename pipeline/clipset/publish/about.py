"""cards/NAME/about.md: the prose that only a dataset's author can write."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from clipset.base.decoding import read_text
from clipset.base.text import fold

DATASHEET = (
    "Motivation", "Collection", "Uses", "Biases", "Sensitive content", "Social impact",
    "Maintenance",
)  # fmt: skip


@dataclass(frozen=True)
class About:
    """The text of about.md, without its comments and its empty sections."""

    introduction: str = ""
    sections: dict[str, str] = field(default_factory=dict)

    def section(self, title: str) -> str | None:
        return next(
            (text for name, text in self.sections.items() if fold(name) == fold(title)), None
        )

    @property
    def text(self) -> str:
        return "\n\n".join([self.introduction, *(f"{t}\n\n{b}" for t, b in self.sections.items())])


def read_about(path: Path, encoding: str | None = None) -> About:
    if not path.is_file():
        return About()
    text = read_text(path, encoding).content
    text = re.sub(r"<!--.*?-->", "", re.sub(r"\r\n?", "\n", text), flags=re.DOTALL)
    introduction, *rest = re.split(r"^## +(.+?)[ #]*$", text, flags=re.MULTILINE)
    sections: dict[str, str] = {}
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if body.strip():
            sections[title] = f"{sections.get(title, '')}\n\n{body}".strip()
    return About(introduction.strip(), sections)
