"""Files in a dataset repository on the Hugging Face Hub."""

from typing import TYPE_CHECKING, Literal

from clipset.records import Video
from clipset.records.settings.fields import Repo, Text
from clipset.sources.base import RemoteFilesSource
from clipset.sources.context import SourceContext, fixed_folder

if TYPE_CHECKING:
    from clipset.sources.storage.repository import Repository


class HubSource(RemoteFilesSource):
    type: Literal["hub"]
    repo: Repo
    revision: Text = "main"

    def list_videos(self, context: SourceContext) -> list[Video]:
        # Imported here, as the Hub's client is slow to load and every command reads params.
        from clipset.sources.storage.repository import Repository, list_pinned

        def list_at(repository: Repository) -> list[Video]:
            return list_videos(repository, self)

        return list_pinned(context, self.repo, self.revision, list_at, {"files"})


def list_videos(repository: "Repository", source: HubSource) -> list[Video]:
    remotes = repository.find([pattern for pattern in source.files if "*" not in pattern])
    for folder in {fixed_folder(pattern) for pattern in source.files if pattern not in remotes}:
        # For a mistyped name, list its folder, so that the error can suggest a name.
        remotes |= repository.below(folder) or repository.below(folder.rpartition("/")[0])
    context, origin = repository.context, repository.origin()
    return [
        context.file_video(name, context.download_path(name), origin, remotes[name])
        for name in context.select(remotes, source.files)
    ]
