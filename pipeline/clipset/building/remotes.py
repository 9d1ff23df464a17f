"""Whether a project has somewhere for `dvc push` to send its builds."""

from clipset.project import Project


def has_remote(project: Project) -> bool:
    folder = project.root / ".dvc"
    if not folder.is_dir():
        return False
    from dvc.config import Config, ConfigError  # Slow to load.

    try:
        return bool(Config(str(folder), validate=False).get("remote"))
    except ConfigError:
        return True  # DVC reports the damaged file. Until it is mended, the bundles stay.
