"""Scores as text."""

from collections.abc import Mapping, Sequence

from clipset.base.stats import Interval
from clipset.base.text import count, some
from clipset.cli.common import print_json, print_table
from clipset.evaluate.figures import Score, Scores
from clipset.evaluate.statistics import Gap
from clipset.records import OWN_TASK

FIGURES_OF_THE_RUN = ("judged accuracy", "also", "recall", "reward", "selections", "baselines")
"""The lines below the accuracy whose figures cover the same questions as it does."""


def print_scores(
    scores: Scores, as_json: bool, format_reward_weight: float = 0, by: Sequence[str] = ()
) -> None:
    if as_json:
        print_json(
            {
                model: {task: score.model_dump() for task, score in tasks.items()}
                for model, tasks in scores.items()
            }
        )
        return
    for model, tasks in scores.items():
        for task, score in tasks.items():
            noun = "question" if task == OWN_TASK else "clip"
            print(f"{model} on {task} ({score.setup})")
            lines = _lines(score, format_reward_weight, noun)
            print("".join(f"  {title:<17}{text}\n" for title, text in lines if text))
            _print_slices(score, by, noun)


def _print_slices(score: Score, by: Sequence[str], noun: str) -> None:
    usual = {name: getattr(score, f"by_{name}") for name in ("source", "split", "family", "tier")}
    slices = score.by if by else {name: parts for name, parts in usual.items() if len(parts) > 1}
    rows = [
        [
            f"{kind} {name}",
            f"{part.n:,} of {part.total:,}" if part.partial else part.n,
            f"{part.accuracy:.1%}{' (partial)' if part.partial else ''}"
            + (f" ({part.cut_off_wrong:,} cut off)" if part.cut_off_wrong else ""),
            _range(part.clustered),
            _shares(part.headline_metrics()),
        ]
        for kind, parts in slices.items()
        for name, part in parts.items()
    ]
    if rows:
        print_table(["", f"{noun}s", "accuracy", "95% interval, by group", ""], rows)
        print()


def _shares(shares: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {share:.1%}" for name, share in shares.items())


def _lines(score: Score, format_reward_weight: float, noun: str) -> list[tuple[str, str]]:
    lines = []
    if score.accuracy is not None:
        lines += [
            (
                "accuracy",
                f"{score.accuracy:.1%} {_coverage(score, noun)}, "
                f"{count(score.responses, 'reply', 'replies')}",
            ),
            (
                "95% interval",
                f"{_range(score.wilson)}; clustered by group, {_range(score.clustered)}",
            ),
            ("pictures", " to ".join(map(str, dict.fromkeys(score.pictures or ())))),
            ("cut off", _cut_off(score)),
            ("own drafts", _own_drafts(score)),
            ("filter model", _as_filter(score)),
            ("flags left out", ", ".join(score.without)),
            *_judge_lines(score),
            ("also", _shares(score.headline_metrics())),
            ("recall", _shares(score.recall)),
            (
                "replies",
                f"{score.abstained:.1%} abstain, {score.unparsed:.1%} are unreadable, "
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
    lines.append(("baselines", _shares(score.baselines)))
    if score.partial and score.n:
        same = f" (partial: the same {count(score.n, noun)})"
        lines = [
            (title, text + same if text and title in FIGURES_OF_THE_RUN else text)
            for title, text in lines
        ]
    lines += [
        (name.replace("_", " "), f"{_gap(gap, noun)}; {gap.changed:.1%} of answers change")
        for name, gap in score.ablations.items()
    ]
    lines += [("versus", f"{name}: {_gap(gap, noun)}") for name, gap in score.versus.items()]
    lines += [
        (
            "unreadable" if failure.answer is None else "wrong",
            f"{failure.question_id if noun == 'question' else failure.clip_id} is {failure.label}; "
            + ("" if failure.answer is None else f"read as {failure.answer!r}; ")
            + f"the reply ends {failure.response[-60:]!r}",
        )
        for failure in score.failures
    ]
    if score.failed_calls:
        lines.append(("failed calls", f"{score.failed_calls}, not counted as wrong"))
    lines += [
        ("settings", score.settings or ""),
        ("seed", ", ".join(map(str, score.seeds))),
        ("used", _usage(score)),
    ]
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


def _coverage(score: Score, noun: str) -> str:
    if not score.partial:
        return f"on {count(score.n, noun)}"
    sample = "" if score.is_unfinished else "a sample of "
    repeats = f", {count(score.missing_replies, 'repeat')} missing" if score.missing_replies else ""
    return f"(partial: {sample}{score.n:,} of {count(score.total, noun)}{repeats})"


def _cut_off(score: Score) -> str:
    replies = count(score.cut_off_wrong, "reply", "replies")
    advice = "raise --max-tokens to ask again those that ran out"
    return f"{replies}, counted as wrong; {advice}" if score.cut_off_wrong else ""


def _usage(score: Score) -> str:
    tokens = {
        "input": score.input_tokens,
        "output": score.output_tokens,
        "reasoning": score.reasoning_tokens,
    }
    parts = [count(total, f"{kind} token") for kind, total in tokens.items() if total]
    return ", ".join(parts if score.cost is None else [*parts, f"${score.cost:,.4f}"])


def _as_filter(score: Score) -> str:
    if not score.vetted:
        return ""
    return f"this model vetted the questions ({', '.join(score.vetted)}), which biases its score"


def _own_drafts(score: Score) -> str:
    if not score.drafted:
        return ""
    return f"this model drafted {score.drafted:,} of these questions, which may favour it"


def _judge_lines(score: Score) -> list[tuple[str, str]]:
    if not (judge := score.judge):
        return []
    waiting = f"no verdict on {count(judge.unjudged, 'reply', 'replies')}; run `clipset judge`"
    if score.judged_accuracy is None:
        figure = f"unknown: {waiting}"
    elif judge.partial:
        figure = f"partial, from {score.judged_accuracy:.1%} to {judge.at_most:.1%}: {waiting}"
    else:
        figure = f"{score.judged_accuracy:.1%}; 95% interval by group, {_range(judge.clustered)}"
    checked = judge.agreement.describe() if judge.agreement else "not checked by a person"
    return [
        ("judged accuracy", figure),
        ("judge", f"{judge.name}, {count(judge.verdicts, 'verdict')}; {checked}"),
    ]


def _range(interval: Interval | None) -> str:
    return "{:.1%} to {:.1%}".format(*interval) if interval else "unknown"


def _gap(gap: Gap, noun: str) -> str:
    interval = (
        " (95% interval {:+.1f} to {:+.1f})".format(*(100 * end for end in gap.interval))
        if gap.interval
        else ""
    )
    return (
        f"{gap.accuracy:.1%}"
        + (f" (partial) against {gap.own_accuracy:.1%}" if gap.partial else "")
        + ", "
        f"a gap of {100 * gap.gap:+.1f} points{interval} on {count(gap.n, noun)}, "
        + ("significant" if gap.differ else "not significant")
        + (", with the earlier prompt, which allowed unclear" if gap.invites_unclear else "")
    )
