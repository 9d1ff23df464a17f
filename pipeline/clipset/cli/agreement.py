"""What `clipset agree` prints: the figures, the disagreements, and the flags and notes."""

from typing import TYPE_CHECKING, Any

from clipset.base.console import notice
from clipset.base.text import count, one_line
from clipset.cli.common import print_json, print_table

if TYPE_CHECKING:
    from clipset.grading.agree import Comparison
    from clipset.grading.review import ReviewItem
    from clipset.records import LedgerEntry


def print_comparison(compared: "Comparison") -> None:
    for task in compared.measured:
        _print_agreement(task, compared)
    if compared.remarked:
        print("Flags and notes that wait for review:\n")
    for item in compared.remarked:
        assert item.entry
        print(f"{item.key}  {item.entry.filename} from {_start(item.entry)}")
        print(f"  {one_line(item.text) or 'The whole clip'}")
        print(*(f"    {one_line(reason)}" for reason in item.reasons), sep="\n", end="\n\n")


def print_comparison_json(compared: "Comparison") -> None:
    from clipset.records import Agreement

    remarked = compared.remarked_by_task()
    unmeasured = Agreement(graders=[], n=0, statistic="cohen_kappa")
    report = {}
    for task in compared.measured | remarked:
        is_measured = task in compared.measured
        remarks = [remark for item in remarked.get(task, ()) for remark in _remarks(item)]
        report[task] = compared.measured.get(task, unmeasured).model_dump() | {
            "passed": is_measured and task not in compared.below_gate,
            "unfinished": compared.unfinished,
            "wordings": compared.disputed_wordings(task) if is_measured else {},
            "flags": [remark for remark in remarks if remark["flag"]],
            "notes": [remark for remark in remarks if not remark["flag"]],
        }
    print_json(report)


def tell_of_overruled(compared: "Comparison") -> None:
    for entry, asked, label, _ in compared.overruled:
        question = asked.question
        change = f"{question.question} '{question.answer}' is now '{label.value}'."
        notice(f"Overruled: {entry.filename} from {_start(entry)}: {one_line(change)}")


def _remarks(item: "ReviewItem") -> list[dict[str, Any]]:
    assert item.entry
    about = {
        "question_id": item.question and item.question.question_id,
        "question": item.text or None,
        "clip_id": item.entry.clip_id,
        "filename": item.entry.filename,
        "start": item.entry.start_sec,
    }
    return [about | remark._asdict() for remark in item.remarks]


def _print_agreement(task: str, compared: "Comparison") -> None:
    measured, wordings = compared.measured[task], compared.disputed_wordings(task)
    if measured.agreement is None:
        print(f"{task}: no clip has been graded twice.\n")
        return
    print(
        f"{task}: {measured.agreement:.1%} agreement on "
        f"{count(measured.n, 'question' if measured.by_type else 'clip')}. "
        f"{measured.beyond_chance()}.\n"
    )
    corner = " \\ ".join(measured.graders) if len(measured.graders) == 2 else "all pairs"
    if not measured.confusion:
        shares = ([name, f"{share:.1%}"] for name, share in measured.by_type.items())
        print_table(["answer type", "agreement"], shares)
    else:
        counts = ([label, *row.values()] for label, row in measured.confusion.items())
        print_table([corner, *measured.confusion], counts)
    if measured.disagreements:
        print()
        print_table(
            ["disagreement", *measured.graders, "video", "from", "question"],
            (
                [
                    clip,
                    *map(votes.get, measured.graders),
                    compared.entries[clip].filename,
                    _start(compared.entries[clip]),
                    wordings[clip],
                ]
                for clip, votes in measured.disagreements.items()
            ),
        )
    print()


def _start(entry: "LedgerEntry") -> str:
    return " ".join([f"{entry.start_sec:.2f} s", *entry.excerpt.variant])
