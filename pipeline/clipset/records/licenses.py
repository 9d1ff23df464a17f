"""Licences, the ways people spell them, and their duties. Guidance, not legal advice."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from clipset.records import Origin, Terms
from clipset.records.settings import CustomLicense, SourceSettings

UNKNOWN = "LicenseRef-Unknown"
GENERATED = "CC0-1.0"
TEXTS = Path(__file__).with_name("license_texts")


@dataclass(frozen=True)
class License:
    id: str
    url: str | None = None
    known: bool = True
    needs_credit: bool = True
    needs_text: bool = False
    needs_copyright: bool = False
    share_alike: bool = False
    commercial: bool = True
    clips_shareable: bool = True

    @property
    def strictness(self) -> tuple[bool, ...]:
        # CC BY outranks MIT and Apache: it also asks for a link and a note of the changes.
        return (
            not self.known,
            not self.clips_shareable,
            not self.commercial,
            self.share_alike,
            self.id.startswith(("CC-BY", "LicenseRef")),
            self.id.startswith("LicenseRef"),
            self.needs_credit,
        )

    def allows(self, use: str) -> bool:
        return use == "private" or (
            self.clips_shareable and (self.commercial or use != "commercial")
        )

    @property
    def standard_text(self) -> str | None:
        path = TEXTS / f"{self.id}.txt"
        return path.read_text(encoding="utf-8") if self.id in KNOWN and path.is_file() else None


def _creative_commons() -> Iterable[License]:
    for version in ("2.0", "2.5", "3.0", "4.0"):
        for kind in ("BY", "BY-SA", "BY-NC", "BY-NC-SA", "BY-ND", "BY-NC-ND"):
            yield License(
                f"CC-{kind}-{version}",
                f"https://creativecommons.org/licenses/{kind.lower()}/{version}/",
                share_alike="SA" in kind,
                commercial="NC" not in kind,
                clips_shareable="ND" not in kind,
            )


def _with_notice(name: str) -> License:
    url = f"https://opensource.org/licenses/{name}"
    return License(name, url, needs_text=True, needs_copyright=True)


KNOWN = {
    license.id: license
    for license in (
        License(
            "CC0-1.0", "https://creativecommons.org/publicdomain/zero/1.0/", needs_credit=False
        ),
        License("PDDL-1.0", "https://opendatacommons.org/licenses/pddl/1-0/", needs_credit=False),
        License("Apache-2.0", "https://www.apache.org/licenses/LICENSE-2.0", needs_text=True),
        License("CDLA-Permissive-2.0", "https://cdla.dev/permissive-2-0/", needs_text=True),
        *map(_with_notice, ("MIT", "BSD-2-Clause", "BSD-3-Clause")),
        *_creative_commons(),
    )
}

_SYNONYMS = {
    r"https?://(www\.)?|/(legalcode|deed)[\w.-]*$|\.(html|txt|php)$": "",
    r"creative ?commons(\.org/(licenses|publicdomain))?": "cc",
    r"attribution": "by",
    r"non-? ?commercial": "nc",
    r"share-? ?alike": "sa",
    r"no-? ?deriv\w*": "nd",
    r"zero": "0",
    r"(opensource|spdx)\.org|\b(the|licen[sc]es?|version|international|universal|unported)\b": "",
    r"(?<=\d)\.0\b|\bv(?=\d)": "",
    r"[\W_]": "",
}


def _spelling(text: str) -> str:
    text = text.strip().lower()
    for pattern, replacement in _SYNONYMS.items():
        text = re.sub(pattern, replacement, text)
    return text


_BY_SPELLING = {
    _spelling(spelt): license
    for license in KNOWN.values()
    for spelt in (license.id, license.url or "")
} | {"cc0": KNOWN["CC0-1.0"]}


class Catalogue:
    """The known licences, together with those that a dataset defines."""

    def __init__(self, custom: Mapping[str, CustomLicense] | None = None) -> None:
        self._found: dict[str, tuple[License, ...]] = {}
        self._custom = {
            name.lower(): License(
                name,
                needs_text=True,
                share_alike=terms.share_alike,
                commercial="commercial" in terms.permits,
                clips_shareable={"share", "adapt"} <= set(terms.permits),
            )
            for name, terms in (custom or {}).items()
        }

    def __getitem__(self, name: str) -> License:
        found = self._custom.get(name.strip().lower()) or _BY_SPELLING.get(_spelling(name))
        return found or License(UNKNOWN, known=False, commercial=False, clips_shareable=False)

    def identify(self, text: str) -> tuple[License, ...]:
        """The licences to obey: all of `A AND B`, and the mildest of `A OR B`."""
        if text not in self._found:
            compound = re.search(r" (AND|OR) ", text)
            self._found[text] = self._expression(text) if compound else (self[text],)
        return self._found[text]

    def _expression(self, text: str) -> tuple[License, ...]:
        from license_expression import ExpressionError, Licensing

        licensing = Licensing()
        try:
            choices = licensing.dnf(licensing.parse(text))
        except ExpressionError:
            return (self[UNKNOWN],)
        options = [
            tuple(self[key] for key in licensing.license_keys(option))
            for option in (choices.args if isinstance(choices, licensing.OR) else [choices])
        ]
        return min(options, key=lambda option: strictest(option).strictness)

    def terms(
        self, name: str, source: SourceSettings, origin: Origin, license: str = "", credit: str = ""
    ) -> Terms:
        """Join what the host declared with params, and with a sheet's `license` and `credit`."""
        stated = license or source.license or (GENERATED if origin.generated else None)
        applying = list(self.identify(stated)) if stated else []
        if origin.declared:
            # Defining a custom licence is how users say what a host's own terms allow.
            explained = any(named.id.lower() in self._custom for named in applying)
            declared = self.identify(origin.declared.license)
            applying += [named for named in declared if named.known or not explained]
        applying = applying or [self[UNKNOWN]]
        credits = dict.fromkeys(filter(None, (credit or source.credit, origin.credit)))
        return Terms(
            source=name,
            license=strictest(applying).id,
            licenses=tuple(dict.fromkeys(named.id for named in applying)),
            stated=stated,
            declared=origin.declared,
            credit="; ".join(credits) or None,
            copyright=source.copyright,
            notice=origin.notice,
            url=source.url or origin.url,
            doi=origin.doi or source.doi,
            revision=origin.revision,
            paper_doi=source.paper_doi,
            citation=source.citation or origin.citation,
            generated=origin.generated,
        )

    def applying(self, terms: Iterable[Terms]) -> list[License]:
        return [
            self[name] for name in sorted({name for source in terms for name in source.licenses})
        ]


def strictest(licenses: Iterable[License]) -> License:
    return max(licenses, key=lambda license: license.strictness)


def governing(licenses: Iterable[License]) -> License | None:
    """The share-alike licence, in its latest version, that the release must then take."""
    alike = [license for license in licenses if license.share_alike]
    return max(alike, key=lambda license: (license.strictness, license.id), default=None)


def conflicts(licenses: list[License]) -> list[tuple[License, License]]:
    """Pairs of a share-alike licence and another that cannot be released under it."""
    alike = governing(licenses)
    if alike is None:
        return []

    def fits(other: License) -> bool:
        if other.share_alike and other.id.startswith("CC-") and alike.id.startswith("CC-"):
            return other.commercial == alike.commercial
        if other.share_alike:
            return other == alike
        return other.commercial or not alike.commercial

    return [(alike, other) for other in licenses if other.clips_shareable and not fits(other)]
