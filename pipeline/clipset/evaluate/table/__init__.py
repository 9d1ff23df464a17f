"""What a results table holds. Every share is a fraction, and every n counts questions."""

from typing import Literal

from clipset.answers.reading import READER
from clipset.evaluate.figures import RunFigure
from clipset.evaluate.statistics import Figure, Gap
from clipset.records import Record

Kind = Literal["model", "blind", "ablation", "people", "constant", "chance"]
"""Only rows of the kind `model` are ranked. The others are there for reference."""


class Column(Record):
    """The questions that have one value of a tag, or one value of each of two crossed tags."""

    name: str
    """The key of a row's `cells`."""
    tags: dict[str, str]
    n: int


class Usage(Record):
    """The average time, tokens and cost of a reply. Each is None if some reply lacks it."""

    seconds: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    cost: float | None = None


class TableRow(RunFigure):
    model: str
    """The run's title."""
    kind: Kind
    groups: int
    rank: tuple[int, int] | None = None
    """The best and the worst rank that the paired tests allow."""
    cells: dict[str, Figure] = {}
    guesses: dict[str, float] = {}
    """`chance` and `constant` on this row's questions, if those rows are on other questions."""
    full_run: str | None = None
    """For a blind run or another ablation, the row that it is compared with."""
    gap: Gap | None = None
    """The full run's accuracy minus this row's, on the questions that both answered."""
    unjudged: int = 0
    """The replies that need a verdict and have none. They make the judged accuracy partial."""
    usage: Usage = Usage()


class Pair(Gap):
    """The first model's accuracy minus the second's."""

    models: tuple[str, str]


class ResultsTable(Record):
    rows: list[TableRow]
    """The models, best first, with the partial ones after the others."""
    references: list[TableRow]
    """Blind runs, other ablations, people, the best constant answer and chance."""
    pairs: list[Pair]
    columns: list[Column] = []
    n: int
    groups: int
    tasks: list[str]
    splits: list[str]
    mean_over: str | None = None
    """The tag whose values count equally. None if every question counts equally."""
    judge: str | None = None
    judged: bool = False
    """Whether the accuracies and ranks use the judge's verdicts."""
    without: list[str] = []
    filter_models: list[str] = []
    reader: int = READER
    """The revision of the rule that read the replies."""

    @property
    def all_rows(self) -> list[TableRow]:
        return [*self.rows, *self.references]
