"""All that one run of `clipset write` works with."""

from clipset.authoring.clips import clips_in
from clipset.authoring.pictures import Pictures
from clipset.authoring.write.editor import Editor
from clipset.authoring.write.reviewing import Reviewing
from clipset.base.text import nfc
from clipset.base.workers import Pool
from clipset.building.footage import Library
from clipset.building.planner import Planner
from clipset.building.shelf import Shelf
from clipset.errors import SettingsError
from clipset.grading.session import GRADER_NAME
from clipset.project import Workspace
from clipset.records import Video
from clipset.sources.listing import list_videos


class Desk:
    def __init__(self, workspace: Workspace, pool: Pool, author: str) -> None:
        """List the videos and the found clips. No stage has to run first."""
        self.workspace, self.author, dataset = workspace, nfc(author), workspace.dataset
        if not GRADER_NAME.fullmatch(self.author):
            raise SettingsError(
                f"'{author}' cannot be an author's name. Use letters, digits, - and _, and the "
                "name under which you grade."
            )
        workspace.require_footage("write")
        with workspace.locked():
            planner = Planner(workspace, list_videos(workspace, pool))
            named = {part.video for sheet in planner.sheets for part in sheet.parts()}

            def may_have_clips(video: Video) -> bool:
                """Other remote videos are left alone until the author opens them."""
                is_used = video.key in named or dataset.sources[video.source].window
                return bool(is_used or dataset.tasks or not video.remote)

            self.found = clips_in(Library(workspace, pool, may_have_clips, whole=False))
        self.shelf = Shelf(workspace, pool, planner.available)
        self.pictures = Pictures(self.shelf)
        self.editor = Editor(self.shelf, planner.listed, self.author)
        self.reviewing = Reviewing(workspace, planner.listed, self.editor, self.author)
