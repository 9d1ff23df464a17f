"""Have graders flagged or noted anything that nobody has reviewed?"""

from collections import Counter
from collections.abc import Iterator

from clipset.base.text import count
from clipset.checks import AuditContext
from clipset.grading.review import ReviewItem
from clipset.records import Finding


def check_flags(subject: AuditContext) -> Iterator[Finding]:
    for kind, verb in (("flag", "flagged"), ("note", "left notes on")):
        items = [item for item in subject.remarked if item.kind == kind]
        if not items:
            continue
        flags = Counter(remark.flag for item in items for remark in item.remarks if remark.flag)
        tally = ", ".join(f"{times} {flag}" for flag, times in flags.most_common())
        detail = f" (flags: {tally}). That is not released without a review" if tally else ""
        name = subject.workspace.name
        yield Finding(
            check="flags",
            level="warn" if kind == "flag" else "pass",  # A note alone reports no fault.
            message=f"Graders have {verb} {_counted(items)}{detail}.",
            fix=f"Read them in the report, or with `clipset agree {name}`. Accept, edit or "
            f"reject each with `clipset write {name} --author YOU`.",
            clips=sorted({item.entry.clip_id for item in items if item.entry}),
            questions=sorted({item.question.question_id for item in items if item.question}),
            unreleased=True,  # Remarks are private, and may be about what is not released.
        )


def _counted(items: list[ReviewItem]) -> str:
    nouns = Counter("question" if item.question else "whole clip" for item in items)
    return " and ".join(count(number, noun) for noun, number in sorted(nouns.items()))
