"""Deciding which of the options that a reply mentions is its answer."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from .reading import (
    CONCLUDES,
    DECORATION,
    GOES_ON,
    LIST_GLUE,
    SECOND_THOUGHTS,
    SENTENCE_END,
    UNCLEAR,
    Statement,
)

DENIAL = re.compile(
    r"(?:\bnot|n't|\brather than|\binstead of|\bneither|\bnor|\bunlike|\brul(?:es?|ing) out"
    r"|\beliminat\w+)(?: be)?[ *_\"'(]+(?:(?:an?|option|choice) [*(]*)?\Z",
    re.I,
)
REJECTION = re.compile(
    r"[ *_\"')]*(?:\([^()]*\) *)?(?:(?:is|are|seems|would be) (?:\w+ly |also )?"
    r"(?:wrong|incorrect|false|unlikely|not\b|ruled out)|(?:isn't|doesn't|does not|can't|cannot)"
    r"\b|[-:\u2013\u2014] *(?:wrong|incorrect|no\b(?! \w)))",
    re.I,
)
APPROVAL = re.compile(
    r"[ *_\"')]*(?:\([^()]*\) *)?(?:(?:is|seems) (?:the )?(?:\w+ly )?(?:correct|right|best|answer)"
    r"\b(?! (?:of|hand))|(?:fits|matches) best|[-:\u2013\u2014] *correct)",
    re.I,
)
STANDS_ALONE = re.compile(r"[*_\"')\]]*(?:[.,:;!)]|[ \t]*(?:\n|[-\u2013\u2014(]|because\b))")
SETS_ASIDE = re.compile(
    r"\b(?:than|compared (?:to|with)|unlike|whereas|while|although|though|if|whether|nothing|hardly"
    r"|neither|no (?:sign|evidence|indication)|at first)\b(?:(?!\bbut\b|\bso\b)[^,;:])*\Z",
    re.I,
)
"""Matches a clause that compares, concedes or supposes, up to an option that it mentions."""
CONTRASTS = re.compile(r"\b(?:on the other hand|(?:in|by) contrast|lacks|less|different)\b", re.I)
SUPERLATIVE = re.compile(r"\b(?<!at )(?:most(?! of)|best|closest)\b", re.I)
SUMS_UP = re.compile(r"\W*(?:based on|given|considering)\b", re.I)
NAMES = re.compile(r"\b(?:is|be)[\s:*\"(]+(?:(?:option|choice) \(?)?\Z", re.I)
TURNS = re.compile(r"\b(?:but|no)\b(?:\W+\w+){0,3}\W*\Z", re.I)
MARKUP = DECORATION + "#-"
FAVOURS = re.compile(r"\b(?:most|best|more \w+|closer|same|corresponds?|match\w*)\b", re.I)
LOOK_BACK = 120
"""How many characters before a mention are searched. It keeps a reply that loops quick to read."""


class Mention(NamedTuple):
    option: str | None
    """None for a letter that is followed by another letter's text."""
    start: int
    end: int
    weak: bool = False
    """Whether it counts only if nothing else does, like the "No" of "No hand is visible"."""


class _Claim(NamedTuple):
    """The option that one sentence puts forward."""

    mention: Mention
    before: str
    after: str
    opens: bool
    """Whether this is the reply's first sentence."""

    @property
    def is_bare(self) -> bool:
        """Whether the option stands by itself, and is not a heading."""
        return not self.sentence.strip(MARKUP) and ":" not in self.after

    @property
    def sentence(self) -> str:
        return f"{self.before} {self.after}"

    @property
    def concludes(self) -> bool:
        if self.after.startswith(" would") and not FAVOURS.search(self.after):
            return False
        return bool(
            CONCLUDES.search(self.before) or (SUMS_UP.match(self.before) and not self.opens)
        )

    @property
    def gives_up(self) -> bool:
        about_the_answer = re.search(r"\bit(?: is|'s| remains) \Z", self.before, re.I)
        return self.mention.option == UNCLEAR and bool(about_the_answer)

    @property
    def is_named(self) -> bool:
        """Whether the sentence has the form "the thing is OPTION"."""
        return bool(NAMES.search(self.before))


def verdict(statement: Statement, mentions: list[Mention]) -> str | None:
    """The option that a reply gives as its answer, or None if that is in doubt."""
    text = statement.cased or statement.text
    listed = _listed(text, mentions)
    kept = [mention for mention in mentions if not _is_denied(text, mention)]
    kept = [mention for mention in kept if not mention.weak or mention.start == 0] or kept
    if statement.marked:
        near = kept and (statement.tagged or not SENTENCE_END.search(text[: kept[0].start]))
        return kept[0].option if near and kept[0] not in listed else None
    kept = [mention for mention in kept if mention not in listed]
    if approved := [mention for mention in kept if APPROVAL.match(text, mention.end)]:
        return approved[-1].option
    if changes := list(SECOND_THOUGHTS.finditer(text)):
        kept = [mention for mention in kept if mention.start > changes[-1].start()] or kept
    if kept and _opens(text, kept[0], mentions):
        return kept[0].option
    kept = [mention for mention in kept if not mention.weak] or kept
    return _strongest(_claims(text, kept))


def _strongest(claims: list[_Claim]) -> str | None:
    """The answer of the surest kind of sentence, if the sentences of that kind agree."""
    claims = [claim for claim in claims if not claim.after.rstrip().endswith("?")]
    doubts = [claim for claim in claims[-1:] if claim.gives_up]
    claims = [claim for claim in claims if claim.mention.option != UNCLEAR] or claims
    favourable = [claim for claim in claims if not CONTRASTS.search(claim.sentence)]
    described = {claim.mention.option for claim in claims if not claim.before.strip(MARKUP)}
    # An opening is no answer if the reply describes three options in turn, or turns to another.
    moves_on = any(GOES_ON.match(claim.before) and claim.is_named for claim in claims[1:])
    openings = [claim for claim in claims if claim.opens and (len(described) < 3 or claim.is_named)]
    kinds = (
        [claim for claim in claims if claim.is_bare],
        [claim for claim in claims if claim.concludes][-1:],
        doubts,
        [claim for claim in claims if SUPERLATIVE.search(claim.sentence)],
        [] if moves_on else openings,
        [claim for claim in claims if claim.is_named],
        [claim for claim in favourable if FAVOURS.search(claim.sentence)],
        claims,
    )
    for kind in kinds:
        if len(options := {claim.mention.option for claim in kind}) == 1:
            return options.pop()
    return None


def _claims(text: str, mentions: list[Mention]) -> list[_Claim]:
    """For each sentence, the option that it concludes with, or else its first not set aside."""
    # "The one that fits is:" goes on in the next line.
    text = re.sub(r"\b(is|be|say):\s+", lambda lead: lead[1].ljust(len(lead[0])), text)
    inside = {at for mention in mentions for at in range(mention.start + 1, mention.end)}
    stops = [stop.end() for stop in SENTENCE_END.finditer(text) if stop.end() not in inside]
    starts, ends = [0, *stops], [*stops, len(text)]
    by_sentence = defaultdict(list)
    for mention in mentions:
        place = bisect_right(stops, mention.start)
        before = text[max(starts[place], mention.start - 3 * LOOK_BACK) : mention.start]
        if not SETS_ASIDE.search(before[-LOOK_BACK:]):
            after = text[mention.end : ends[place]]
            by_sentence[place].append(_Claim(mention, before, after, opens=place == 0))
    return [
        next(
            (claim for claim in claims if claim.concludes or TURNS.search(claim.before)), claims[0]
        )
        for claims in by_sentence.values()
    ]


def _listed(text: str, mentions: list[Mention]) -> set[Mention]:
    """The mentions that stand in a list of options, such as "A or B"."""
    gaps = [text[left.end : right.start] for left, right in pairwise(mentions)]
    if len({mention.option for mention in mentions}) > 1:
        around = text[: mentions[0].start] + "".join(gaps) + text[mentions[-1].end :]
        if not re.search(r"[^\W_]", around):
            return set(mentions)
    return {
        mention
        for gap, pair in zip(gaps, pairwise(mentions), strict=True)
        if pair[0].option != pair[1].option
        and LIST_GLUE.fullmatch(gap)
        and not (re.search(r";|\n\s*\n", gap) and re.match(r" \w", text[pair[1].end :][:2]))
        for mention in pair
    }


def _opens(text: str, first: Mention, mentions: list[Mention]) -> bool:
    """Whether the reply starts with its answer, keeps it, and does not go through the options."""
    return bool(
        not text[: first.start].strip(DECORATION + "#")
        and STANDS_ALONE.match(text, first.end)
        and not SECOND_THOUGHTS.search(text)
        and not any(
            other.option != first.option
            and re.search(r"\n[\s*(-]*\Z", text[max(0, other.start - 8) : other.start])
            and not _is_denied(text, other)
            and STANDS_ALONE.match(text, other.end)
            for other in mentions
        )
    )


def _is_denied(text: str, mention: Mention) -> bool:
    before = text[max(0, mention.start - 30) : mention.start]
    return bool(DENIAL.search(before) or REJECTION.match(text, mention.end))
