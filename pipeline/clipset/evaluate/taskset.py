"""A release as a verifiers 0.4 taskset. It needs the `verifiers` extra."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import verifiers.v1 as vf
from pydantic import create_model, model_validator

from clipset.base import files
from clipset.base.console import notice
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.examples import Selection
from clipset.evaluate.harnesses import sample_of
from clipset.evaluate.setup import Options
from clipset.evaluate.verifiers_task import ClipTask, OneCall
from clipset.project.releases import open_release
from clipset.release.diff import content_digest
from clipset.release.info import INFO
from clipset.release.reader import Release

__all__ = ["ClipTaskset", "OneCall"]


_OPTIONS: dict[str, Any] = {
    option.name: (option.type, option.default)
    for option in fields(Options)
    if option.name != "task"
}
_OptionsConfig: Any = create_model("OptionsConfig", __base__=vf.TasksetConfig, **_OPTIONS)


class ClipConfig(_OptionsConfig):
    release: str = ""
    release_sha256: str = ""
    """The SHA-256 of release.json. If it is given, any other release is refused."""
    content_sha256: str = ""
    """The digest of the clips, questions and answers. If it is given, others are refused."""
    data_dir: str = ""
    tasks: str | list[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _task_by_name(cls, values: Any) -> Any:
        """verifiers keeps its own settings under `task`, so names given there move to `tasks`."""
        if isinstance(values, dict) and isinstance(values.get("task"), str | list):
            return {key: value for key, value in values.items() if key != "task"} | {
                "tasks": values["task"]
            }
        return values


class _Refusal(SystemExit, ClipsetError):
    """An error that ends vf-eval with its message and no traceback. Python code can catch it."""


class _WrongSettings(_Refusal, SettingsError):
    """A refusal because of a setting."""


def _select(config: ClipConfig) -> Selection:
    release = open_release(config.data_dir or config.release)
    if not config.data_dir:
        _check_pins(config, release)
    values = {name: getattr(config, name) for name in _OPTIONS}
    selection = Selection(release, Options.parse(**values, task=config.tasks))
    if selection.setup.modality == "video":
        raise SettingsError(
            "verifiers takes no video. Use `clipset eval --modality video`, "
            "or choose another modality."
        )
    return selection


def _check_pins(config: ClipConfig, release: Release) -> None:
    if config.content_sha256 and content_digest(release) != config.content_sha256:
        raise ClipsetError(
            f"The clips, questions or answers of {release.info.name} have changed since this "
            f"environment was pinned. Update its folder with `clipset env {config.release} "
            "--to FOLDER`, and install it again."
        )
    if config.release_sha256 and files.checksum(release.root / INFO) != config.release_sha256:
        raise ClipsetError(
            f"{config.release} is not the release that was pinned. Run `clipset env` again, with "
            "a new folder. That environment will accept any rebuild with the same questions."
        )


class ClipTaskset(vf.Taskset[ClipTask, ClipConfig]):
    def load(self) -> Iterator[ClipTask]:
        config = self.config
        try:
            selection = _select(config)
        except SettingsError as error:
            raise _WrongSettings(f"Error: {error}") from None
        except ClipsetError as error:
            raise _Refusal(f"Error: {error}") from None
        if any(question.answer is None for question in selection.questions):
            notice(
                "Some answers are withheld, and `exact_match` is 0 for those. "
                "The dataset's owner can score the traces with `clipset score`."
            )
        for example in selection.examples():
            sample, media = sample_of(example, config.seed)
            yield ClipTask.of(sample, media.__getitem__, config)
