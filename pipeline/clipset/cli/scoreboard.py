"""Scores as text."""

from clipset.base.stats import Interval
from clipset.base.text import count, some
from clipset.cli.common import print_json, print_table
from clipset.evaluate.scores import Gap, Score, Scores


def print_scores(scores: Scores, as_json: bool, format_reward_weight: float = 0) -> None:
    if as_json:
        print_json(
            {
                model: {task: one.model_dump() for task, one in tasks.items()}
                for model, tasks in scores.items()
            }
        )
        return
    for model, tasks in scores.items():
        for task, score in tasks.items():
            print(f"{model} on {task} ({score.setup})")
            print(
                "".join(
                    f"  {title:<16}{text}\n"
                    for title, text in _lines(score, format_reward_weight)
                    if text
                )
            )
            slices = {
                "source": score.by_source,
                "split": score.by_split,
                "family": score.by_family,
                "tier": score.by_tier,
            }
            rows = [
                [f"{kind} {name}", one.n, f"{one.accuracy:.1%}", _range(one.wilson)]
                for kind, parts in slices.items()
                if len(parts) > 1
                for name, one in parts.items()
            ]
            if rows:
                print_table(["", "clips", "accuracy", "95% interval"], rows)
                print()


def _lines(score: Score, format_reward_weight: float) -> list[tuple[str, str]]:
    lines = []
    if score.accuracy is not None:
        lines += [
            (
                "accuracy",
                f"{score.accuracy:.1%} on {count(score.n, 'clip')}, "
                f"{count(score.responses, 'reply', 'replies')}",
            ),
            (
                "95% interval",
                f"{_range(score.wilson)}; clustered by recording, {_range(score.clustered)}",
            ),
            ("recall", ", ".join(f"{label} {share:.1%}" for label, share in score.recall.items())),
            (
                "replies",
                f"{score.abstained:.1%} abstain, {score.unparsed:.1%} give no answer, "
                f"{score.format_compliance:.1%} keep the format",
            ),
        ]
        if format_reward_weight:
            lines.append(
                ("reward", f"{score.accuracy + format_reward_weight * score.format_compliance:.3f}")
            )
    if score.selection_f1 is not None:
        lines.append(
            (
                "selections",
                f"F1 {score.selection_f1:.2f}; {score.over_selection:.1%} take a wrong cell",
            )
        )
    lines.append(
        ("baselines", ", ".join(f"{name} {share:.1%}" for name, share in score.baselines.items()))
    )
    lines += [(name.replace("_", " "), _gap(gap)) for name, gap in score.ablations.items()]
    lines += [("versus", f"{name}: {_gap(gap)}") for name, gap in score.versus.items()]
    lines += [
        ("wrong", f"{one.clip_id} is {one.label}; the reply ends {one.response[-60:]!r}")
        for one in score.failures
    ]
    lines.append(
        (
            "failed calls",
            f"{score.failed_calls}, not counted as wrong" if score.failed_calls else "",
        )
    )
    ids = {
        "missing": score.missing,
        "repeated": score.repeated,
        "unknown": score.unknown,
        "not comparable": score.not_comparable,
        "withheld": score.withheld,
    }
    if score.withheld:
        lines.append(("to score", "send the replies to the dataset's owner, who has the answers"))
    return lines + [
        (title, f"{len(clips)}: {some(clips, 3)}") for title, clips in ids.items() if clips
    ]


def _range(interval: Interval | None) -> str:
    return "{:.1%} to {:.1%}".format(*interval) if interval else "unknown"


def _gap(gap: Gap) -> str:
    interval = (
        " (95% interval {:+.1f} to {:+.1f})".format(*(100 * end for end in gap.interval))
        if gap.interval
        else ""
    )
    return (
        f"{gap.accuracy:.1%}, "
        f"a gap of {100 * gap.gap:+.1f} points{interval} on {count(gap.n, 'clip')}"
    )
