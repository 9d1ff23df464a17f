"""Errors that a user can act on. Each message names the file or key, the cause and the fix."""

from collections.abc import Sequence

PROBLEMS_SHOWN = 200


class ClipsetError(Exception):
    """The work failed or was refused."""

    exit_status = 1


class SettingsError(ClipsetError):
    """A setting or an argument is wrong."""

    exit_status = 2


class WrongKey(SettingsError):
    """The project's id key is absent, or is not the one that it has had."""


class AnswersWithheld(ClipsetError):
    """Only the dataset's owner can mark these replies."""

    def __str__(self) -> str:
        return "The answers are withheld. Send the replies to the owner, to score in the project."


class SheetError(ClipsetError):
    """A sheet cannot be used as it stands."""


class NetworkError(ClipsetError):
    """A service cannot be reached, or keeps failing."""


class Unreachable(NetworkError):
    """There is no connection at all."""


class MediaError(ClipsetError):
    """One video or picture is unusable. Other clips go on."""


class TransientMediaError(MediaError):
    """The cause may lie with the machine and not the file, so the next run tries again."""


def problem_list(subject: object, problems: Sequence[str]) -> str:
    """One message for all that is wrong with `subject`, so that one edit can mend it."""
    if len(problems) == 1:
        return f"{subject}: {problems[0]}"
    lines = [f"{subject} has {len(problems)} problems:"]
    lines += [f"  {problem}" for problem in problems[:PROBLEMS_SHOWN]]
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"  ... and {len(problems) - PROBLEMS_SHOWN} more")
    return "\n".join(lines)
