"""The settings that every type of source has, and the registry of source types."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, SerializeAsAny
from pydantic_core import PydanticCustomError

from clipset.base import limits
from clipset.base.registry import Registry
from clipset.base.text import suggest
from clipset.records.settings.fields import (
    Doi,
    Margin,
    Problem,
    Settings,
    SplitOrShares,
    Splits,
    Tag,
    Text,
    Url,
)

if TYPE_CHECKING:
    from clipset.records.settings.dataset import Dataset

NOT_PLANNING = {
    "license", "credit", "copyright", "url", "paper_doi", "citation", "crop", "assume", "download",
    "withhold", "split", "tags", "blur", "publish_origin",
}  # fmt: skip
"""Settings that do not change which clips a source gives."""


PLANNING_IF_SET = ("where", "around", "fields")


class Window(Settings):
    seconds: Annotated[Decimal, Field(ge=Decimal("0.001"), le=1_000_000)]
    per_video: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS)] = 1


class Crop(Settings):
    """Margins to remove from the upright picture."""

    top: Margin = "0"
    bottom: Margin = "0"
    left: Margin = "0"
    right: Margin = "0"


class Blur(Settings):
    faces: bool | None = None
    """Until it is stated, a face in the source's clips stops a push."""
    model: Text | None = None
    """A file of YuNet's weights, in place of the publisher's."""


class SourceSettings(Settings):
    """What params.yaml says of a source. To add a type, subclass `clipset.sources.base.Source`."""

    own_tasks: ClassVar[dict[str, Any]] = {}
    """Tasks that the source defines itself. Such a source must be alone in its dataset."""
    asks: ClassVar[bool] = False
    """Whether the source gives questions for its videos."""
    is_generated: ClassVar[bool] = False
    """Whether clipset draws its pictures, and knows their labels."""
    noun: ClassVar[str] = "clip"
    templates: ClassVar[str | None] = None
    """A package whose templates/ replace those of the release's pages."""

    license: Text | None = None
    credit: Text | None = None
    copyright: Text | None = None
    url: Url | None = None
    doi: Doi | None = None
    paper_doi: Doi | None = None
    citation: Text | None = None
    window: Window | None = None
    crop: Crop | None = None
    blur: Blur | None = None
    assume: dict[str, Text] = {}
    split: SplitOrShares | None = None
    withhold: Splits = []
    tags: dict[Tag, Text] = {}
    publish_origin: bool = False
    """Whether its rows name their video and their seconds in it."""

    def problems(self, name: str, dataset: "Dataset") -> Iterator[Problem]:
        """The conflicts between this source's settings and the dataset's other settings."""
        return iter(())

    @property
    def blurs_faces(self) -> bool:
        return bool(self.blur and self.blur.faces)

    @property
    def states_faces(self) -> bool:
        """Whether the owner has said what to do about faces."""
        return self.blur is not None and self.blur.faces is not None

    @property
    def needs_network(self) -> bool:
        return False

    @property
    def folder(self) -> str | None:
        """The folder that the source reads, as typed. `fetch` runs again when it changes."""
        return getattr(self, "path", None)

    def local_files(self, resolve: Callable[[str], Path]) -> list[Path]:
        """Source files outside `folder`. `fetch` runs again when one of them changes."""
        return []

    def supplies(self, column: str) -> bool:
        """Whether the source may give this context column, so that no sheet has to."""
        return False

    def watched(self, names: list[str]) -> list[str]:
        """The files among `names` whose change makes `fetch` run again."""
        return names

    @property
    def stream_rate(self) -> Fraction | None:
        """The frame rate for bare streams, such as .h264 files, that do not state one."""
        return None

    @property
    def withheld(self) -> Sequence[str]:
        """The splits that are published without answers."""
        return self.withhold

    def planning_settings(self) -> dict[str, Any]:
        unset = {"fps"} if getattr(self, "fps", None) is None else set()
        unset |= {key for key in PLANNING_IF_SET if not getattr(self, key, None)}
        return self.model_dump(mode="json", exclude=NOT_PLANNING | unset)


SOURCE_TYPES: Registry[type[SourceSettings]] = Registry(
    "clipset.sources",
    {
        name: f"clipset.sources.{name}:{name.title()}Source"
        for name in (
            "local",
            "corpus",
            "lerobot",
            "hub",
            "figshare",
            "url",
            "controls",
            "motion",
            "puzzles",
        )
    },
)


def source_type(settings: object) -> type[SourceSettings] | None:
    """The class that a source's `type` names, or None if there is no such type."""
    return SOURCE_TYPES.get(str(settings.get("type"))) if isinstance(settings, dict) else None


def _of_its_type(settings: object) -> object:
    if kind := source_type(settings):
        return kind.model_validate(settings)
    if not isinstance(settings, dict):
        return settings
    if typed := str(settings.get("type", "")):
        hint = suggest(typed, SOURCE_TYPES) or f" The types are {', '.join(SOURCE_TYPES)}."
        problem = f"unknown source type '{typed}'.{hint}"
    else:
        problem = "this key is required. Add it, such as type: local."
    raise PydanticCustomError("source_type", "{problem}", {"problem": problem})


AnySource = Annotated[SerializeAsAny[SourceSettings], BeforeValidator(_of_its_type)]
