"""One of a question's options, named by its text or letter, and which one a reply decides on."""

import re
import string
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .base import AnswerType, Posed
from .reading import (
    CONCLUDES,
    DECORATION,
    GOES_ON,
    LIST_GLUE,
    SECOND_THOUGHTS,
    SENTENCE_END,
    UNCLEAR,
    Statement,
    fold,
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
LETTERS = string.ascii_uppercase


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


class Choice(AnswerType):
    widget = "choice"

    def label(self, typed: str, question: Posed) -> str:
        options = question.options or ()
        for option in (typed, *options):
            if option in options and fold(option) == fold(typed):
                return option
        raise ValueError(f"'{typed}' is not one of its options.")

    def instruction(self, question: Posed) -> str:
        options = question.options or ()
        if not question.lettered:
            return f"Choose one of: {', '.join(options)}. "
        return f"{lettered_list(options)}\nAnswer with the letter of one option. "

    def target(self, question: Posed) -> str:
        return str(self.class_of(question))

    def read(self, statement: Statement, question: Posed) -> str | None:
        options = tuple(question.options or ())
        text = statement.cased or statement.text
        if whole := _whole(text, options, question.lettered):
            return whole
        mentions = mentions_in(text, options, question.lettered)
        return verdict(statement, mentions or _reworded(text, options))

    def gives_up(self, statement: Statement, question: Posed) -> bool:
        if question.unclear_option:
            # In a list such as "yes, no, unclear", the word must not earn the mark.
            statement = Statement.of(LISTED_UNCLEAR.sub("", statement.text))
        return super().gives_up(statement, question)

    def chance(self, question: Posed) -> float:
        options = question.options or "?"
        return max(1, options.count(str(question.answer))) / len(options)

    def class_of(self, question: Posed) -> str | None:
        if question.lettered and question.options and question.answer in question.options:
            return LETTERS[question.options.index(question.answer)]
        return question.answer


CHOICE = Choice()

# "no gloves" and "a dog" name no choice; "no because" and "A is right" do.
BEFORE_NOUN = re.compile(
    r" +(?!(?:and|as|based|because|but|for|given|i|in|is|it|or|since|so|that|the|there|they|this"
    r"|was|wait|seems|fits|matches|would|does|doesn't|isn't|cannot|which|best|here)\b)[^\W\d_]",
    re.I,
)
LISTED_UNCLEAR = re.compile(rf"(?:[,/]|\bor|\b[a-z][.)]) *{UNCLEAR}|{UNCLEAR} *(?:[,/]|or\b)")
COMPARISON = re.compile(r"[<>\u2264\u2265]=? *\d")
LETTER = re.compile(
    r"(?<![A-Za-z0-9'/-])([A-Z])(?![A-Za-z0-9'-]|\.[A-Z]\.)|(?<=[A-Z]/)([A-Z])\b"
    r"|(?:(?<=\()(?=.[),])|(?<=[Oo]ption )|(?<=[Cc]hoice ))([a-z])\b"
    r"|\A[\s*]*([a-z])(?=[.):,]| because| or )"
    r"|(?<= or )([a-z])\W*\Z"
)
AFTER_LETTER = re.compile(r"[.):\]*]*[ \t]*[-\u2013\u2014:(]?[ \t*\"']*")
IN_PROSE = re.compile(r"(?: (?:and|or) [A-Z])? (?!because|since|or\b|and\b)[a-z]")
NAMES_A_LETTER = re.compile(r"(?:option|choice|answer is) \Z", re.I)
ARTICLE = r"(?:an?|the|his|her|its|their)"
# The words that may stand for the "is" or the "it" of an option. None of them may turn its sense.
FEW_WORDS = r"(?:(?!(?:not|no|never|less|than|and|or|but|while)\b)[a-z]{2,} |a ){1,5}?"


def lettered_list(options: Sequence[str]) -> str:
    return "".join(f"{LETTERS[n]}. {option}\n" for n, option in enumerate(options))


def _whole(text: str, options: tuple[str, ...], lettered: bool) -> str | None:
    """The option that is all of `text`. "A" is read as a letter, even if an option is "A"."""
    bare = text if COMPARISON.search(text) else text.strip(DECORATION)
    by_letter = dict(zip(LETTERS, options, strict=False)) if lettered else {}
    if bare in by_letter:
        return by_letter[bare]
    spellings = {fold(_plain(option)): option for option in (UNCLEAR, *options)}
    for typed in (fold(text), "".join(text.casefold().split()), fold(bare)):
        if typed in spellings:
            return spellings[typed]
    return by_letter.get(bare.upper())


def mentions_in(text: str, options: tuple[str, ...], lettered: bool) -> list[Mention]:
    """The mentions of options in `text`, in order. A letter with its text is one mention."""
    # If options have letters, an option of one character counts only as the whole reply.
    wordy = tuple(option for option in (*options, UNCLEAR) if len(option) > 1 or not lettered)
    if not lettered and all(len(option) == 1 and option.isupper() for option in options):
        letters, wordy = {option: option for option in options}, (UNCLEAR,)
    else:
        letters = dict(zip(LETTERS, options, strict=False)) if lettered else {}
    by_text = {mention.start: mention for mention in _texts(text, wordy)}
    covered = {at for mention in by_text.values() for at in range(mention.start, mention.end)}
    found = []
    for letter in _letters(text, letters):
        if letter.start in covered:
            continue
        glue = AFTER_LETTER.match(text, letter.end)
        following = by_text.get(glue.end()) if glue else None
        if following and following.option == letter.option:
            letter = letter._replace(end=by_text.pop(following.start).end)
        elif following and not text[following.end :].strip(DECORATION):
            letter = Mention(None, letter.start, by_text.pop(following.start).end)
        found.append(letter)
    return sorted([*found, *by_text.values()], key=lambda mention: mention.start)


def _letters(text: str, options: dict[str, str]) -> Iterator[Mention]:
    # With the option "B is taller", the B of "B stands in the shade" names a thing in the picture.
    names = set(re.findall(r"\b([A-Z]) is\b", " ".join(options.values())))
    for match in LETTER.finditer(text) if options else ():
        start, end = match.span(match.lastindex or 0)
        letter, before = text[start:end].upper(), text[max(0, start - 10) : start]
        opens_sentence = re.search(r"(?:\A|[.!?:\n])[\s*\"'-]*\Z", before)
        in_prose = IN_PROSE.match(text, end)
        is_word = (letter == "A" and opens_sentence and BEFORE_NOUN.match(text, end)) or (
            in_prose
            and (letter == "I" or letter in names)
            and not (APPROVAL.match(text, end) or NAMES_A_LETTER.search(before))
        )
        if letter in options and not is_word:
            yield Mention(options[letter], start, end)


def _texts(text: str, options: tuple[str, ...]) -> Iterator[Mention]:
    # Compiling a pattern for each question would cost more than all the rest of reading.
    folded = text.casefold()
    present = tuple(option for option in options if _words(option.casefold())[0] in folded)
    for match in _pattern(present).finditer(text) if present else ():
        (start, end), matched = match.span(), match[0].casefold()
        if _is_part_of_number(text[max(0, start - 4) : start], matched, text[end : end + 2]):
            continue
        before_noun = matched in ("no", "a") and bool(BEFORE_NOUN.match(text, end))
        if not (before_noun and matched == "a"):
            yield Mention(present[int(str(match.lastgroup)[1:])], start, end, before_noun)


def _is_part_of_number(before: str, mention: str, after: str) -> bool:
    signed = re.search(r"(?:-|\d[.:]|[<>\u2264\u2265]=? *)\Z", before) and mention[0].isdigit()
    return bool(signed or (mention[-1].isdigit() and re.match(r"[.:]\d", after)))


@lru_cache(maxsize=1024)
def _pattern(options: tuple[str, ...]) -> re.Pattern[str]:
    # The longest first, so that "very high" is not read as "high".
    alternatives = "|".join(
        f"(?P<c{n}>" + _spelling(option) + ")"
        for n, option in sorted(enumerate(options), key=lambda pair: -len(pair[1]))
    )
    return re.compile(rf"(?<![^\W_])(?<!\w-)(?:{alternatives})(?![^\W_]|-\w)", re.I)


def _spelling(option: str) -> str:
    """A pattern for an option's words. "B is taller" also matches "B looks much taller"."""
    words = _words(option)
    if named := re.fullmatch(r"(.*)\b([A-Z]) is (\w+)", " ".join(words)):
        return f"{re.escape(named[1])}(?-i:{named[2]}) {FEW_WORDS}{named[3]}"
    return r"[\s_-]+".join(map(re.escape, words))


def _reworded(text: str, options: tuple[str, ...]) -> list[Mention]:
    """Mentions with other articles, a noun for "it", an adverb, or "is" for a leading verb."""
    found = []
    for option in options:
        words = [word for word in _words(option) if not re.fullmatch(ARTICLE, word, re.I)]
        if not words or not re.fullmatch(r"[^\W\d_]{3,}", words[-1]):
            continue
        parts = [FEW_WORDS if word == "it" else rf"{re.escape(word)} " for word in words[:-1]]
        if len(words) == 2 and words[0].endswith("ing"):
            parts = [rf"(?:{parts[0]}|is (?=\w+\W*\Z))"]
        pattern = rf"(?:{ARTICLE} )?".join([*parts, words[-1]])
        found += [
            Mention(option, *match.span())
            for match in re.finditer(rf"\b{pattern}(?:ly)?\b(?!-)", text, re.I)
        ]
    return sorted(found, key=lambda mention: mention.start)


def _words(option: str) -> list[str]:
    return re.split(r"(?<=\w)[\s_-]+(?=\w)", _plain(option).rstrip(".") or option)


def _plain(option: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", option).replace("\u2019", "'").split())
