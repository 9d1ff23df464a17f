"""From the marks of single questions to the figures of a table."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from clipset.base.stats import weighted_wilson
from clipset.evaluate.scores import Breakdown, blind_scores
from clipset.evaluate.table.model import Figure
from clipset.records import Question

Shares = Mapping[str, float]
"""The share of right answers to each question, by its `question_id`."""


@dataclass(frozen=True)
class Averaging:
    """The questions of a table, and how much each one counts."""

    questions: Mapping[str, Question]
    """By `question_id`."""
    stratum_of: Breakdown
    """Each of its values counts equally in a mean, however many questions have it."""

    def groups(self, keys: Iterable[str]) -> list[str]:
        return [self.questions[key].group for key in keys]

    def weights(self, keys: Collection[str]) -> list[float]:
        """The weight of each question in a mean of these questions. The weights average 1."""
        strata = [self.stratum_of(self.questions[key]) for key in keys]
        sizes = Counter(strata)
        return [len(keys) / len(sizes) / sizes[stratum] for stratum in strata]

    def figure(self, shares: Shares, of: int) -> Figure:
        values, weights = list(shares.values()), self.weights(shares)
        return Figure(
            n=len(values),
            of=of,
            partial=len(values) < of,
            accuracy=fmean(values, weights),
            interval=weighted_wilson(values, self.groups(shares), weights),
        )

    def guesses(self, keys: Collection[str]) -> dict[str, float]:
        """What the best constant answer to each task scores on these questions, and chance."""
        alike = defaultdict(list)
        for key, weight in zip(keys, self.weights(keys), strict=True):
            alike[self.questions[key].task, weight].append(self.questions[key])
        scores = [blind_scores(part, self._of_task[task]) for (task, _), part in alike.items()]
        sizes = [weight * len(part) for (_, weight), part in alike.items()]
        return {
            "constant": fmean([score["constant"] for score in scores], sizes),
            "chance": fmean([score["random"] for score in scores], sizes),
        }

    @cached_property
    def _of_task(self) -> dict[str, list[Question]]:
        found = defaultdict(list)
        for question in self.questions.values():
            found[question.task].append(question)
        return found
