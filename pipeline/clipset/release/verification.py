"""Checking a finished release, using only its own files."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from clipset.answers import ANSWER_TYPES, type_of
from clipset.base import files
from clipset.base.console import progress
from clipset.base.text import count, some
from clipset.errors import ClipsetError, NetworkError
from clipset.media.inspect import read_back
from clipset.records import MANIFEST_FIELDS, OWN_QUESTION_FIELDS, QUESTION_FIELDS, Finding, Row
from clipset.records.licenses import UNKNOWN, Catalogue
from clipset.release import examples, manifest
from clipset.release.info import INFO, MANIFEST, PAGES, QUESTIONS, ReleaseInfo
from clipset.release.manifest import ManifestRow
from clipset.release.questions import clip_ids_in, format_for, question_of
from clipset.release.reader import MediaBytes, Release, RemoteRelease, read_shard

NEVER_EMPTY = (
    "clip_id",
    "split",
    "group",
    "source",
    "source_license",
    "attribution",
    "changes",
    "label_origin",
    "canary",
)
PASSED = {
    "checksums": "Every file matches release.json, and there is no other.",
    "rows": "The manifest and the media agree, row for row.",
    "decode": "Every medium decodes.",
    "metadata": "No medium holds audio, a tag or a hidden frame.",
    "provenance": "Every row has its source, licence, credit, changes and label origin.",
    "license": "The licence texts and credits that the sources require are there.",
}

Fault = tuple[str, str, str]
"""The name of the check, what is wrong, and the file or clip that it concerns."""


def verify(release: Release) -> list[Finding]:
    if release.is_bare:
        raise ClipsetError(
            f"{release.root} has no {INFO}, so it is not a whole release. Get it again."
        )
    faults = list(_files(release))
    broken = {name for _, _, name in faults}
    ran = list(PASSED) if MANIFEST not in broken else ["checksums"]
    if MANIFEST not in broken:
        faults += [*_provenance(release), *_licenses(release), *_media(release, broken)]
        if release.info.format > 1 and QUESTIONS not in broken:
            faults += _questions(release, broken)
            # The examples are compared with the other files, which must be sound for that.
            is_sound = broken.isdisjoint([*PAGES, *release.info.files]) and not any(
                check in ("rows", "decode", "provenance") for check, _, _ in faults
            )
            if is_sound and not release.is_exported:
                faults += _examples(release)

    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for check, what, name in faults:
        grouped[check, what].append(name)
    ids = {row.get("clip_id") for row in release.rows} if MANIFEST not in broken else set()
    findings = [
        Finding(
            check=check,
            level="fail",
            message=f"{what}: {some(dict.fromkeys(names))}.",
            fix="Do not use this copy. Get it again, or tell its author.",
            clips=sorted(ids.intersection(names)),
        )
        for (check, what), names in grouped.items()
    ]
    unread = any(name.endswith(".parquet") or name in (MANIFEST, QUESTIONS) for name in broken)
    for check in [check for check in PASSED if all(check != failed for failed, _ in grouped)]:
        if check not in ran or (unread and check in ("rows", "decode", "metadata")):
            findings.append(
                Finding(
                    check=check,
                    level="unknown",
                    message="Not checked in full, as files are damaged.",
                )
            )
        else:
            findings.append(Finding(check=check, level="pass", message=PASSED[check]))
    return findings


def _files(release: Release) -> Iterator[Fault]:
    listed = {
        name
        for name in release.info.files
        if not (release.is_exported and name.endswith(".parquet"))
    }
    required = {*PAGES, MANIFEST}
    if release.info.format > 1:
        required.add(QUESTIONS)
    intact = set()
    for name in sorted(listed | required):
        try:
            release.file(name)
            intact.add(name)
        except NetworkError:
            raise
        except ClipsetError:
            yield "checksums", "Missing, or not matching its checksum", name
    present = (
        set(release.listing())
        if isinstance(release, RemoteRelease)
        else set(files.walk(release.root))
    )
    if release.is_exported:
        rows = release.rows if MANIFEST in intact else []
        listed |= {path for row in rows for path, _ in row.media()} if rows else present
    for name in sorted(present - listed - {INFO, ".gitattributes"}):
        yield "checksums", "Not part of the release", name


def _provenance(release: Release) -> Iterator[Fault]:
    for clip_id, times in Counter(str(row.get("clip_id")) for row in release.rows).items():
        if times > 1:
            yield "rows", "In the manifest twice", clip_id
    for row in release.rows:
        clip_id = str(row.get("clip_id"))
        # A clip may have no task label, only questions written for it. Those have the origins.
        untasked = release.info.questions and not any(map(row.get, release.info.tasks))
        for field in MANIFEST_FIELDS:
            needed = field in NEVER_EMPTY and not (untasked and field == "label_origin")
            if field not in row or (needed and not row[field]):
                yield "provenance", f"No `{field}`", clip_id
        if generator := release.info.generator:
            for field in [field for field in OWN_QUESTION_FIELDS if row.get(field) is None]:
                yield "provenance", f"No `{field}`", clip_id
            withheld = row.get("split") in generator.withheld
            if any((row.get(name) is None) != withheld for name in ("answer", *release.info.tasks)):
                what = "An answer that is to be withheld" if withheld else "No answer"
                yield "rows", what, clip_id
        for name, task in release.info.tasks.items():
            if row.get("split") in release.info.withheld and not generator:
                if row.get(name) or row.get("answer"):
                    yield "rows", "An answer that is to be withheld", clip_id
            elif task.choices and row.get(name) not in task.choices and not untasked:
                yield "rows", f"The label for '{name}' is not among its choices", clip_id


def _questions(release: Release, broken: set[str]) -> Iterator[Fault]:
    lines = list(files.read_jsonl(release.file(QUESTIONS)))
    rows = {row.get("clip_id"): row for row in release.rows}
    times = Counter(line.get("question_id") for line in lines)
    shown = {str(clip_id) for line in lines if "clip_id" in line for clip_id in clip_ids_in(line)}
    for clip_id in rows.keys() - shown:
        yield "rows", "No question is asked of it", str(clip_id)
    for line in lines:
        name = str(line.get("question_id"))
        if lacking := [field for field in QUESTION_FIELDS if field not in line]:
            yield "provenance", f"No `{lacking[0]}`", name
        elif times[name] > 1:
            yield "rows", f"In {QUESTIONS} twice", name
        elif fault := _clips_fault(line, rows, release.info) or _question_fault(
            line, rows.get(line["clip_id"]), release.info
        ):
            yield "rows", fault, name
    shards = release.shards(manifest.FOLDERS["questions"])
    if release.is_exported or broken.intersection(shards):
        return
    waiting = {line.get("question_id"): line for line in lines}
    for shard in shards:
        try:
            for packed, _ in read_shard(release.file(shard), fields=()):
                if waiting.pop(packed.get("question_id"), None) != packed:
                    yield (
                        "rows",
                        f"{QUESTIONS} differs from the Parquet row",
                        str(packed["question_id"]),
                    )
        except (OSError, ValueError, TypeError, KeyError):
            yield "rows", "Not readable as this release's Parquet", shard
    yield from (("rows", "Not in the questions' Parquet files", str(name)) for name in waiting)


def _examples(release: Release) -> Iterator[Fault]:
    lines = list(files.read_jsonl(release.file(QUESTIONS)))
    return (("rows", what, name) for what, name in examples.faults_in(release, lines))


def _clips_fault(line: Row, rows: Mapping[Any, Row], info: ReleaseInfo) -> str | None:
    clip_ids = list(map(str, clip_ids_in(line)))
    if clip_ids[:1] != [line["clip_id"]]:
        return "A question's `clip_ids` does not start with its `clip_id`"
    if any(rows.get(other, {}).get("split") != line["split"] for other in clip_ids[1:]):
        return "A question shows a clip that is not a row of its split"
    if any(rows[other].get("group") != line["group"] for other in clip_ids[1:]):
        return "A question shows a clip that is not in its group"
    if format_for([line]) > info.format:
        return f"A question needs a newer format than {INFO} states"
    kind = ANSWER_TYPES.get(line["answer_type"])
    if kind and kind.needs_frame:
        if not ManifestRow(rows.get(clip_ids[-1], {})).is_photo:
            return "A question asks for a place, but its last clip is not one frame"
        if not line.get("picture_size"):
            return "A question asks for a place, but has no `picture_size`"
    if kind and kind.needs_tolerance and not line.get("tolerance_sec"):
        return "A question asks for a moment, but has no `tolerance_sec`"
    return None


def _question_fault(line: Row, row: ManifestRow | None, info: ReleaseInfo) -> str | None:
    answer, task = line["answer"], line["task"]
    if row is None or task not in info.task_names or line["answer_type"] not in ANSWER_TYPES:
        return "A question's clip, task or answer type is unknown"
    if any(line[field] != row.get(field) for field in ("split", "group")) or (
        task in info.tasks and answer != row.get(task)
    ):
        return "A question and its clip's row disagree"
    if (answer is None) != (line["split"] in info.withheld):
        return "No answer" if answer is None else "An answer that is to be withheld"
    if answer is None or task in info.tasks:
        return None
    try:
        question = question_of(line, info)
        kind = type_of(question)
        label = kind.label(answer, question)
        kind.in_clip(label, 0, row.duration_sec or math.inf, 0.001)
        kind.in_picture(label, _inside_picture)
    except (ValueError, TypeError):
        return "An answer does not fit its question or its clip"
    return None


def _inside_picture(x: float, y: float) -> tuple[float, float]:
    if not (0 <= x <= 1 and 0 <= y <= 1):
        raise ValueError("A published place is given in fractions of the picture.")
    return x, y


def _licenses(release: Release) -> Iterator[Fault]:
    catalogue, use = Catalogue(), release.info.use
    for name in sorted(
        {*release.info.licenses, *(str(row.get("source_license")) for row in release.rows)}
    ):
        custom = name.startswith("LicenseRef-") and name != UNKNOWN
        if (
            custom or catalogue[name].needs_text
        ) and f"LICENSES/{name}.txt" not in release.info.files:
            yield "license", "The licence's text is missing", name
        if not custom and not catalogue[name].allows(use):
            yield "license", f"The licence does not allow {use} use", name


def _media(release: Release, broken: set[str]) -> Iterator[Fault]:
    rows = {str(row.get("clip_id")): row for row in release.rows}
    if release.is_exported:
        for row in rows.values():
            paths = {name: files.inside(release.root, name) for name, _ in row.media()}
            yield from _row_media(
                row, {name: p.read_bytes() for name, p in paths.items() if p.is_file()}, True
            )
        return
    for config, columns in manifest.configs(release.rows[0]).items() if rows else ():
        shards = release.shards(manifest.FOLDERS[config])
        times_seen: Counter[str] = Counter()
        with progress(f"Verifying {count(len(rows), 'row')}", len(rows)) as advance:
            for name in [name for name in shards if name not in broken]:
                try:
                    for packed, media in read_shard(release.file(name)):
                        clip_id = str(packed.get("clip_id"))
                        times_seen[clip_id] += 1
                        if packed != {
                            column: rows.get(clip_id, ManifestRow()).get(column)
                            for column in columns
                        }:
                            yield (
                                "rows",
                                f"The manifest differs from the {config} Parquet row",
                                clip_id,
                            )
                        yield from _row_media(packed, media, config == "default")
                        advance(1)
                except (OSError, ValueError, TypeError, KeyError):
                    yield "rows", "Not readable as this release's Parquet", name
        if not broken.intersection(shards):
            for clip_id in [clip_id for clip_id in rows if times_seen[clip_id] != 1]:
                yield "rows", f"Not exactly once in the {config} Parquet files", clip_id


def _row_media(row: ManifestRow, media: MediaBytes, decode: bool) -> Iterator[Fault]:
    clip_id = str(row.get("clip_id"))
    for path, sha256 in row.media():
        if path not in media or hashlib.sha256(media[path]).hexdigest() != sha256:
            yield "rows", "A medium is missing, or does not match its checksum", clip_id
        if decode and path in media:
            reading = read_back(path, media[path])
            if reading.fault:
                yield "decode", f"A medium {reading.fault}", clip_id
            yield from (
                ("metadata", f"A medium holds sound, a tag or other data ({extra})", clip_id)
                for extra in reading.extras
            )
