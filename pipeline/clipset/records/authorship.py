"""Who or what made a question, and whether a person has reviewed it."""

from typing import Literal, NamedTuple

How = Literal["written", "drafted", "derived"]
ReviewStatus = Literal["", "accepted", "rejected"]


class Authorship(NamedTuple):
    how: How
    by: str
    """The author's name, the drafting model's name, or `clipset derive`."""
    status: ReviewStatus = ""
    reviewer: str = ""
    rewrite_of: str = ""
    """The key of the question that this one replaces, once it is accepted."""

    @property
    def saw_answer(self) -> list[str]:
        """The names of those who gave the question's answer, or accepted it."""
        names = ["" if self.how == "derived" else self.by, self.reviewer if self.status else ""]
        return list(filter(None, names))

    @property
    def awaits_review(self) -> bool:
        return self.how == "drafted" and not self.status
