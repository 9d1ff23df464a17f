"""A project's private state: paths, the key, locks and pins."""

from clipset.project.paths import Project, Workspace

__all__ = ["Project", "Workspace"]
