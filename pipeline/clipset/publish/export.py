"""The folder form of a release: manifest.jsonl beside the media files."""

import re
import shutil
from pathlib import Path

import yaml

from clipset.base import files
from clipset.base.console import progress
from clipset.release import examples
from clipset.release.info import EVAL_YAML, INFO, MANIFEST, QUESTIONS
from clipset.release.reader import Release

FOLDER_NOTE = "> This is the folder form of the release: a row's media are paths into `media/`."


def export(release: Release, target: Path) -> int:
    """Export a release and return its number of rows. The folder appears only when complete."""
    with files.new_folder(target) as folder, progress("Exporting", len(release.rows)) as advance:
        pages = {
            name: release.file(name) for name in release.info.files if not name.endswith(".parquet")
        }
        extra = MANIFEST if release.is_bare else INFO
        for name, path in (pages | {extra: release.root / extra}).items():
            shutil.copyfile(path, _path_with_parents(folder, name))
        if not release.is_exported:
            _describe_as_folder(folder)
        for _, media in release.with_media(release.rows):
            for name, data in media.items():
                _path_with_parents(folder, name).write_bytes(data)
            advance(1)
    return len(release.rows)


def _describe_as_folder(folder: Path) -> None:
    """Rewrite the card and release.json to list the exported files instead of Parquet files."""
    clips = _data_files(folder, MANIFEST, "")
    _, header, body = (folder / "README.md").read_text(encoding="utf-8").split("---\n", 2)
    fields = yaml.safe_load(header)
    fields.pop("dataset_info", None)
    fields["configs"] = [
        config
        for config in fields.get("configs", [])
        if config["config_name"] not in ("eval", examples.CONFIG)
    ]
    body = re.sub(rf"(?ms)^{examples.CARD_HEADING}$.*?(?=^## )", "", body, count=1)
    for config in fields["configs"]:
        is_questions = config["config_name"] == "questions"
        config["data_files"] = (
            _data_files(folder, QUESTIONS, "-questions") if is_questions else [*map(dict, clips)]
        )
    header = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=1000)
    files.write(folder / "README.md", f"---\n{header}---\n\n{FOLDER_NOTE}\n{body}")
    for name in ("croissant.json", EVAL_YAML):
        (folder / name).unlink(missing_ok=True)
    sums = {name: files.checksum(folder / name) for name in files.walk(folder) if name != INFO}
    files.write_json(folder / INFO, files.read_cached_json(folder / INFO) | {"files": sums})


def _data_files(folder: Path, name: str, ending: str) -> list[dict[str, str]]:
    """The card's entry for the lines in `name`. With several splits, each gets a file."""
    lines = list(files.read_jsonl(folder / name))
    splits = dict.fromkeys((line["split"] for line in lines), name)
    for split in splits if len(splits) > 1 else ():
        splits[split] = f"splits/{split}{ending}.jsonl"
        split_lines = (line for line in lines if line["split"] == split)
        files.write_jsonl(files.inside(folder, splits[split]), split_lines)
    return [{"split": split, "path": path} for split, path in splits.items()]


def _path_with_parents(folder: Path, name: str) -> Path:
    path = files.inside(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
