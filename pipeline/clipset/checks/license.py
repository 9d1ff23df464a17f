"""Do the sources' licences allow this release, and are their duties met?"""

from collections import defaultdict
from collections.abc import Iterator

from clipset.base.text import suggest
from clipset.checks import AuditContext, ids_of, or_passed
from clipset.records import Finding, Level, Terms
from clipset.records.licenses import KNOWN, Catalogue, License, conflicts

Verdict = tuple[Level, str, str]


def check_license(subject: AuditContext) -> Iterator[Finding]:
    dataset = subject.dataset
    catalogue = Catalogue(dataset.licenses)
    clips_of: dict[Terms, list[str]] = defaultdict(list)
    for item in subject.items:
        clips_of[item.terms].append(item.clip_id)
    verdicts: dict[Verdict, list[str]] = defaultdict(list)
    for terms, clips in clips_of.items():
        for verdict in _verdicts(terms, catalogue, dataset.use):
            verdicts[verdict] += clips
    findings = [
        Finding(check="license", level=level, message=message, fix=fix, clips=sorted(clips))
        for (level, message, fix), clips in sorted(verdicts.items())
    ]
    licenses = catalogue.applying(clips_of)
    findings += _conflicts(subject, licenses)
    findings += _missing_texts(subject, licenses)
    if subject.items:
        listed = ", ".join(license.id for license in licenses)
        yield from or_passed(
            findings, "license", f"Every source allows {dataset.use} use ({listed})."
        )


def _verdicts(terms: Terms, catalogue: Catalogue, use: str) -> Iterator[Verdict]:
    source, private = f"Source '{terms.source}'", use == "private"
    declared = terms.declared.license if terms.declared else None
    licenses = catalogue.applying([terms])
    differs = bool(terms.stated and declared and len(licenses) > 1)
    for license in licenses:
        by_host = differs and license not in catalogue.identify(str(terms.stated))
        under = f"{source} is under {license.id}" + (", as its host declares" if by_host else "")
        if not license.known:
            unknown = [
                t for t in (terms.stated, declared) if t and license in catalogue.identify(t)
            ]
            what = f"the terms of '{unknown[0]}' are unknown" if unknown else "no licence is known"
            hint = suggest(unknown[0], KNOWN).strip() if unknown else ""
            fix = (
                "Set `license` on the source, define the licence under `licenses`, "
                "or set `use: private`."
            )
            yield "unknown" if private else "fail", f"{source}: {what}.", f"{hint} {fix}".strip()
        elif not license.clips_shareable and not private:
            fix = "Remove the source, or set `use: private`."
            yield "fail", f"{under}, which does not allow sharing changed copies.", fix
        elif not license.allows(use):
            fix = "Set `use: non-commercial`, or remove the source."
            yield "fail", f"{under}, which does not allow commercial use.", fix
        elif license.needs_credit and not (terms.credit or terms.copyright):
            yield (
                "warn" if private else "fail",
                f"{under}, which requires credit, and none is given.",
                "Set `credit` on the source.",
            )
        elif license.needs_copyright and not terms.copyright and not by_host:
            fix = "Set `copyright` on the source to the line in its licence file."
            yield (
                "warn",
                f"{under}, whose copyright line is not given; the credit is used instead.",
                fix,
            )
    if differs and all(license.known for license in licenses):
        message = (
            f"{source} is given as {terms.stated}, but its host declares {declared}. "
            f"Both are recorded, and the stricter, {terms.license}, is obeyed."
        )
        stated_is_stricter = catalogue[terms.license] in catalogue.identify(str(terms.stated))
        yield (
            ("pass", message, "")
            if stated_is_stricter
            else ("warn", message, "Check which is right, and correct `license`.")
        )


def _conflicts(context: AuditContext, licenses: list[License]) -> Iterator[Finding]:
    for alike, other in conflicts(licenses):
        concerned = [
            item for item in context.items if {alike.id, other.id} & set(item.terms.licenses)
        ]
        sources = ", ".join(sorted({item.entry.source for item in concerned}))
        yield Finding(
            check="license",
            level="warn" if context.dataset.use == "private" else "fail",
            message=f"Share-alike puts the release under {alike.id}, "
            f"which conflicts with {other.id} ({sources}).",
            fix="Release those sources as separate datasets.",
            clips=ids_of(concerned),
        )


def _missing_texts(context: AuditContext, licenses: list[License]) -> Iterator[Finding]:
    for license in licenses:
        custom = context.dataset.licenses.get(license.id)
        if custom and not context.contents.custom_licenses.get(license.id, "").strip():
            yield Finding(
                check="license",
                level="fail",
                message=f"The text of {license.id} is missing or empty.",
                fix=f"Put it in {custom.text}.",
                clips=ids_of(item for item in context.items if license.id in item.terms.licenses),
            )
