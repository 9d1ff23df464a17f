"""The pages of a release: its card, task card, attribution and licence.

A release keeps the commit at which its content was first packed. So a later commit that changes
nothing in it, such as the commit of its card or of a withheld answer, does not change its bytes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import yaml

from clipset.answers import ANSWER_TYPES
from clipset.base import files, text
from clipset.base.files import read_text
from clipset.base.text import Verbatim, escaped, fold
from clipset.building.rows import attribution
from clipset.evaluate.submission import rounding_step
from clipset.evaluate.table.formats import latex_text
from clipset.project import Workspace
from clipset.project.git import git
from clipset.publish.gate import PublicRecord
from clipset.publish.sections import sections
from clipset.publish.versions import VersionChange
from clipset.records import PROVISIONAL_ORIGINS, SPLITS, Record, Row, Terms
from clipset.records.licenses import Catalogue, License, governing, strictest
from clipset.records.settings import Dataset
from clipset.records.settings.dataset import Hub
from clipset.release import examples, manifest
from clipset.release.info import PAGES, ReleaseInfo
from clipset.release.manifest import ManifestRow
from clipset.release.questions import clip_ids_in

WRITTEN_BY_A_BUILD = ("raw", "prepared", "runs", "cards", "dvc.lock", "clipset.lock")
DATASHEET = (
    "Motivation", "Collection", "Uses", "Biases", "Sensitive content", "Social impact",
    "Maintenance",
)  # fmt: skip
HUB_LICENSE = re.compile(
    r"cc0-1\.0|pddl|mit|apache-2\.0|bsd-[23]-clause|cdla-permissive-2\.0|cc-by-(2\.[05]|[34]\.0)"
    r"|cc-by-(nc|nc-sa)-[234]\.0|cc-by-(sa|nc-nd)-[34]\.0|cc-by-nd-4\.0"
)
LICENSE = "LICENSE"
"""The Hub takes only this file, LICENSE.md or an address for `license_link`."""
ORIGIN_WORDS = {
    "human": "given by people",
    "model": "model-labelled",
    "source": "taken from the source",
    "generated": "known by construction",
    "assumed": "assumed from the source",
    "unstated": "of unstated origin",
    "withheld": "whose origin is withheld with the answer, and may be assumed or model-labelled",
}
GATE_TERMS = (
    "This dataset is for evaluation only. You agree not to train on it, and not to post its "
    "questions, pictures or answers where a crawler can read them."
)
SIZE_CATEGORIES = {1000: "n<1K", 10_000: "1K<n<10K", 100_000: "10K<n<100K", 1_000_000: "100K<n<1M"}
NOT_LIMITATIONS = ("card", "license", "labels", "drafts", "annotations")
"""Checks whose findings are for the author, or which have their own sections on the card."""


class Commit(Record):
    id: str
    has_uncommitted_changes: bool


class FirstBuilds(Record):
    """cards/NAME/commits.json. It goes into git, so that a clone builds the same card."""

    version: str
    commits: dict[str, Commit] = {}
    """By the digest of a release. Earlier ones stay, so that undoing an edit restores the card."""


def built_from(workspace: Workspace, release_digest: str) -> Commit | None:
    """The commit to name for this content. None if the project has no commit."""
    saved, version = FirstBuilds.cached(workspace.commits), workspace.dataset.version
    commits = saved.commits if saved and saved.version == version else {}
    if release_digest not in commits and (commit := _current_commit(workspace)):
        commits = commits | {release_digest: commit}
        builds = FirstBuilds(version=version, commits=commits)
        files.write_json(workspace.commits, builds.model_dump())
    return commits.get(release_digest)


def _current_commit(workspace: Workspace) -> Commit | None:
    root = workspace.project.root
    head = git(root, "rev-parse", "--verify", "HEAD")
    # The project may lie, untracked, inside another repository. That one's commit says nothing.
    if not head or not git(root, "ls-files", "--", workspace.project.params.name):
        return None
    outputs = (f":(exclude){name}" for name in WRITTEN_BY_A_BUILD)
    edited = git(root, "status", "--porcelain", "--untracked-files=no", "--", ".", *outputs)
    # Of new files, only those that people write count. Footage is seldom kept in git.
    written = (workspace.sheet, workspace.questions, workspace.about, workspace.scores)
    inputs = [
        f":(literal){path}"
        for path in (*written, workspace.default_sheet.parent)
        if path and path.resolve().is_relative_to(root)
    ]
    added = git(root, "status", "--porcelain", "--untracked-files=all", "--", *inputs)
    return Commit(id=head.decode().strip(), has_uncommitted_changes=(edited, added) != (b"", b""))


@dataclass(frozen=True)
class About:
    """The text of about.md, without its comments and its empty sections."""

    introduction: str = ""
    sections: dict[str, str] = field(default_factory=dict)

    def section(self, title: str) -> str | None:
        return next(
            (text for name, text in self.sections.items() if fold(name) == fold(title)), None
        )

    @property
    def text(self) -> str:
        return "\n\n".join([self.introduction, *(f"{t}\n\n{b}" for t, b in self.sections.items())])


def read_about(path: Path, encoding: str | None = None) -> About:
    if not path.is_file():
        return About()
    text = read_text(path, encoding).content
    text = re.sub(r"<!--.*?-->", "", re.sub(r"\r\n?", "\n", text), flags=re.DOTALL)
    introduction, *rest = re.split(r"^## +(.+?)[ #]*$", text, flags=re.MULTILINE)
    sections: dict[str, str] = {}
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if body.strip():
            sections[title] = f"{sections.get(title, '')}\n\n{body}".strip()
    return About(introduction.strip(), sections)


def _link(label: str, url: str | None) -> str:
    if not url or not re.fullmatch(r"https?://[^\s<>]+", url):
        return label
    target = url.translate({ord(char): f"%{ord(char):02X}" for char in "()|\\"})
    return Verbatim(f"[{escaped(label)}]({target})")


def _fenced(body: str) -> Verbatim:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", body)))
    return Verbatim(f"{fence}\n{body.strip()}\n{fence}")


def _lines(body: str) -> Verbatim:
    """Text whose line breaks are kept."""
    return Verbatim("\\\n".join(escaped(line) for line in body.splitlines() if line.strip()))


@cache
def environment(overriding: str | None = None) -> jinja2.Environment:
    """The templates of the package `overriding` come first, and may extend those in `base/`."""
    ours = jinja2.PackageLoader("clipset.publish")
    theirs = [jinja2.PackageLoader(overriding)] if overriding else []
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*theirs, ours, jinja2.PrefixLoader({"base": ours})]),
        finalize=escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "verbatim": Verbatim,
        "link": _link,
        "fenced": _fenced,
        "lines": _lines,
        "counted": text.count,
        "percent": lambda share: f"{share:.1%}",
    }
    return templates


@dataclass
class SourceSummary:
    """The rows of one source under one licence."""

    name: str
    license: License
    terms: list[Terms]
    clips: int
    changes: str

    def each(self, field: str) -> list[str]:
        return list(dict.fromkeys(filter(None, (getattr(terms, field) for terms in self.terms))))


def release_license(licenses: list[License]) -> License:
    hardest = strictest(licenses)
    return (governing(licenses) if hardest.clips_shareable else None) or hardest


def render_pages(
    dataset: Dataset,
    info: ReleaseInfo,
    contents: PublicRecord,
    about: About,
    has_eval: bool = False,
    versions: Sequence[VersionChange] = (),
    exposed: Sequence[str] = (),
    year: str = "",
) -> dict[str, str]:
    """The text of each page, by its path. `exposed` are the tags that show withheld answers."""
    answered = {line["split"] for line in contents.questions if line["answer"] is not None}
    repo = dataset.hub.repo
    rows, catalogue = contents.rows, Catalogue(dataset.licenses)
    license_texts = _license_texts(catalogue, contents)
    values = {
        "header": _header(info, rows, dataset.hub, contents.questions[0], has_eval),
        "info": info,
        "dataset": dataset,
        "contents": contents,
        "about": about,
        "rows": rows,
        "repo": repo,
        "reference": f"{repo}@{info.version}" if repo else "path/to/this/folder",
        "exposed": exposed,
        "bibtex": _bibtex(dataset, info, year),
        "media": info.media,
        "splits": _splits(rows),
        "answer_types": ANSWER_TYPES,
        "recordings": len({row.group for row in rows}),
        "photos": sum(row.is_photo for row in rows),
        "seconds": sum(row.duration_sec or 0 for row in rows),
        "labels": {task: _label_summary(task, contents.questions) for task in info.task_names},
        "own": _own_questions(info, contents.questions),
        "submitting": _submitting(contents.questions),
        "marked_split": next((s for s in ("test", "validation", *SPLITS) if s in answered), None),
        "tested_split": "`test`" if "test" in _splits(rows) else "all splits together",
        "sections": {results.task: sections(results) for results in contents.tables},
        "versions": versions,
        "origin_words": ORIGIN_WORDS,
        "sources": _source_summaries(catalogue, contents),
        "catalogue": catalogue,
        "license": catalogue[info.license],
        "license_texts": license_texts,
        "limitations": limitations(contents),
        "shown_split": "test" if "test" in _splits(rows) else next(iter(_splits(rows))),
    }
    templates = environment(source.templates if (source := dataset.question_source) else None)
    texts = {name: templates.get_template(f"{name}.jinja").render(values) for name in PAGES}
    texts |= license_texts
    if "license_link" in _hub_license(info.license):
        license_text = license_texts.get(f"LICENSES/{info.license}.txt", "")
        texts[LICENSE] = f"{license_text}\n\n{texts['ATTRIBUTION.md']}".lstrip()
    return texts


def commit_section(commit: Commit) -> str:
    """The card's last section. It is added after the rest, because the rest decides the commit."""
    return environment().get_template("commit.md.jinja").render(commit=commit)


def limitations(contents: PublicRecord) -> list[str]:
    return [
        finding.message
        for finding in contents.findings
        if finding.level in ("warn", "unknown") and finding.check not in NOT_LIMITATIONS
    ]


def _splits(rows: list[ManifestRow]) -> dict[str, int]:
    counts = Counter(row.split for row in rows)
    return {split: counts[split] for split in SPLITS if counts[split]}


def _label_summary(task: str, questions: list[Row]) -> dict[str, Any]:
    asked = [line for line in questions if line["task"] == task]
    origins = Counter(line["label_origin"] for line in asked)
    return {
        "total": len(asked),
        "counts": Counter(line["answer"] for line in asked if line["answer"] is not None),
        "origins": origins.most_common(),
        "provisional": sum(origins[origin] for origin in PROVISIONAL_ORIGINS),
    }


def _own_questions(info: ReleaseInfo, questions: list[Row]) -> dict[str, Any]:
    own = [line for line in questions if line["task"] not in info.tasks]
    first_of_type = {line["answer_type"]: line for line in reversed(own)}
    tags = {tag: Counter(line[tag] for line in questions if line[tag]) for tag in info.tags}
    return {
        "clips": len({clip_id for line in own for clip_id in clip_ids_in(line)}),
        "with_several_clips": sum(len(clip_ids_in(line)) > 1 for line in own),
        "has_places": any(ANSWER_TYPES[name].needs_frame for name in first_of_type),
        "types": dict(sorted(Counter(line["answer_type"] for line in own).items())),
        "examples": [first_of_type[name] for name in sorted(first_of_type)],
        "pairs": len({line["pair"] for line in own if line["pair"]}),
        "tags": {tag: values.most_common() for tag, values in tags.items()},
    }


def _submitting(questions: list[Row]) -> dict[str, Any] | None:
    withheld = [line for line in questions if line["answer"] is None]
    if not withheld:
        return None
    splits = {line["split"] for line in withheld}
    return {
        "questions": len(withheld),
        "split": splits.pop() if len(splits) == 1 else "all",
        "example": withheld[0]["question_id"],
        "step": rounding_step(len(withheld)),
    }


def _bibtex(dataset: Dataset, info: ReleaseInfo, year: str) -> str:
    repo = dataset.hub.repo
    author = dataset.creator or (repo and repo.partition("/")[0])
    # Double braces keep a title's capitals, and the name of a lab whole.
    fields = {
        "title": f"{{{latex_text(info.title)}}}",
        "author": author
        and (latex_text(author) if " and " in author else f"{{{latex_text(author)}}}"),
        "year": year,
        "note": f"Version {info.version}",
        "url": repo and f"https://huggingface.co/datasets/{repo}/tree/v{info.version}",
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{{info.name}{year},\n{lines}}}"


def _source_summaries(catalogue: Catalogue, contents: PublicRecord) -> list[SourceSummary]:
    by_source, rows = defaultdict(list), defaultdict(list)
    for terms in sorted(
        contents.terms, key=lambda terms: (attribution(terms), terms.model_dump_json())
    ):
        by_source[terms.source, terms.license].append(terms)
    for row in contents.rows:
        rows[row.source, row["source_license"]].append(row["changes"])
    return [
        SourceSummary(key[0], catalogue[key[1]], by_source[key], len(rows[key]), _merged(rows[key]))
        for key in sorted(by_source)
    ]


def _merged(changes: list[str]) -> str:
    """One sentence for the `changes` of many rows."""
    lists = [text.split(", ") for text in sorted(set(changes), key=lambda text: (-len(text), text))]
    steps = dict.fromkeys(step for steps in lists for step in steps)
    return ", ".join(s if all(s in steps for steps in lists) else f"{s} (some)" for s in steps)


def _license_texts(catalogue: Catalogue, contents: PublicRecord) -> dict[str, str]:
    texts = {}
    for license in catalogue.applying(contents.terms):
        text = contents.custom_licenses.get(license.id) or license.standard_text
        if text and license.needs_copyright:
            holders = [terms for terms in contents.terms if license.id in terms.licenses]
            notices = sorted(
                {
                    terms.copyright or f"Copyright (c) {terms.credit or terms.source}"
                    for terms in holders
                }
            )
            text = text.replace(
                re.findall(r"Copyright \(c\) <year>.*", text)[0], "\n".join(notices)
            )
        if text:
            texts[f"LICENSES/{license.id}.txt"] = text
    return texts


def _hub_license(spdx: str) -> dict[str, str]:
    name = {"PDDL-1.0": "pddl"}.get(spdx, spdx.lower())
    if HUB_LICENSE.fullmatch(name):
        return {"license": name}
    name = re.sub(r"[^a-z0-9.-]", "-", name)
    return {"license": "other", "license_name": name, "license_link": LICENSE}


def _gate_form(hub: Hub) -> dict[str, object]:
    if not hub.gated:
        return {}
    return {
        "extra_gated_prompt": hub.terms or GATE_TERMS,
        "extra_gated_fields": {"I accept these terms": "checkbox"},
    }


def _header(info: ReleaseInfo, rows: list[ManifestRow], hub: Hub, line: Row, has_eval: bool) -> str:
    # Imported here, so that the audit can use this module without loading `datasets`.
    from clipset.publish.examples import EVAL_COLUMNS, EVAL_CONFIG
    from clipset.publish.shards import example_features, features_of, question_features

    configs = features_of(info, rows[0]) | {"questions": question_features(info.tags, line)}
    configs[examples.CONFIG] = example_features(info)
    configs |= {EVAL_CONFIG: EVAL_COLUMNS} if has_eval else {}
    splits = _splits(rows)
    has_video = not all(row.is_one_picture for row in rows)
    fields = {
        "pretty_name": info.title,
        **_hub_license(info.license),
        **_gate_form(hub),
        "task_categories": ["video-classification", "video-text-to-text"]
        if has_video
        else ["visual-question-answering"],
        "tags": ["video" if has_video else "image", "benchmark", "evaluation", "clipset"],
        "size_categories": [
            next(words for top, words in SIZE_CATEGORIES.items() if len(rows) < top)
        ],
        "configs": [
            {
                "config_name": config,
                **({"default": True} if config == "default" else {}),
                "data_files": [
                    {"split": s, "path": f"{manifest.FOLDERS[config]}/{s}-*.parquet"}
                    for s in (["test"] if config == EVAL_CONFIG else splits)
                ],
            }
            for config in configs
        ],
        "dataset_info": [
            {
                "config_name": config,
                "features": _declared(columns),
            }
            for config, columns in configs.items()
        ],
    }
    return yaml.dump(
        fields, Dumper=_WithoutAnchors, sort_keys=False, allow_unicode=True, width=1000
    ).strip()


class _WithoutAnchors(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _declared(columns: Any) -> object:
    """The types of a `datasets.Features`, as a card's header states them."""
    from datasets.info import DatasetInfo, DatasetInfosDict
    from huggingface_hub import DatasetCardData

    header = DatasetCardData()
    DatasetInfosDict(default=DatasetInfo(features=columns)).to_dataset_card_data(header)
    return header["dataset_info"]["features"]
