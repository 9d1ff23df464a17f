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
    """Clips that are spread evenly over each video. They overlap if it is too short."""

    seconds: Annotated[Decimal, Field(ge=Decimal("0.001"), le=1_000_000)]
    """The length of each clip."""
    per_video: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS)] = 1
    """How many clips to cut from each video."""


class Crop(Settings):
    """Margins to remove from the upright picture: pixels such as `24`, or a share such as `10%`."""

    top: Margin = "0"
    """The top margin."""
    bottom: Margin = "0"
    """The bottom margin."""
    left: Margin = "0"
    """The left margin."""
    right: Margin = "0"
    """The right margin."""


class Blur(Settings):
    """What to do about faces."""

    faces: bool | None = None
    """`true` blurs them, and `false` publishes them. Until it is stated, a face stops a push."""
    model: Text | None = None
    """A file of YuNet's weights, in place of the publisher's download."""


class SourceSettings(Settings):
    """What params.yaml may say of a source of any type."""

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
    """An SPDX id or expression, a usual spelling such as "CC BY 4.0", or the licence's URL."""
    credit: Text | None = None
    """Who made the footage."""
    copyright: Text | None = None
    """The footage's copyright line, which MIT, BSD and Apache licences ask for."""
    url: Url | None = None
    """The public page of the footage as a whole, to which the release links."""
    doi: Doi | None = None
    """The DOI of the footage as a whole."""
    paper_doi: Doi | None = None
    """The DOI of a paper for the card to cite."""
    citation: Text | None = None
    """A citation for the card."""
    window: Window | None = None
    """Cuts evenly spaced clips from each video."""
    crop: Crop | None = None
    """The margins to remove from this source's pictures."""
    blur: Blur | None = None
    """Whether to blur the faces in this source's clips, and with which detector."""
    assume: dict[str, Text] = {}
    """A provisional label for clips that have no other, such as `{hands: no}`."""
    split: SplitOrShares | None = None
    """The split of this source's clips, or shares of splits, in place of the dataset's."""
    withhold: Splits = []
    """Splits to publish without answers, beside those that the dataset names."""
    tags: dict[Tag, Text] = {}
    """Tags for every question about its clips, such as `{tier: robot}`."""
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
