"""A source type: the videos that a folder's M3U playlist names."""

from typing import Literal

from clipset.records import Origin, Video
from clipset.sources.base import Source
from clipset.sources.context import SourceContext


class PlaylistSource(Source):
    type: Literal["playlist"]
    path: str
    playlist: str = "playlist.m3u"

    def list_videos(self, context: SourceContext) -> list[Video]:
        folder = context.folder(self.path)
        if not (folder / self.playlist).is_file():
            raise context.wrong("playlist", f"{folder} has no {self.playlist}. Correct the name.")
        lines = (folder / self.playlist).read_text(encoding="utf-8-sig").splitlines()
        names = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
        return [context.file_video(name, folder / name, Origin()) for name in names]
