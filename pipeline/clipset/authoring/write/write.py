"""`clipset write`: a page on which to mark clips, write questions and review drafts."""

from collections.abc import Callable

from clipset.authoring.write import Desk
from clipset.authoring.write.routes import create_app
from clipset.base.text import count
from clipset.base.workers import Pool
from clipset.pages.server import serve
from clipset.project import Workspace


def write(
    workspace: Workspace, pool: Pool, author: str, port: int, announce: Callable[[str], None]
) -> None:
    """Serve the page until interrupted. With the port 0, it is this author's last one."""
    desk = Desk(workspace, pool, author)
    videos = count(len(desk.shelf.videos), "video")
    serve(
        create_app(desk),
        f"{workspace.name}: {desk.author} writing",
        port,
        workspace.project.private / "ports.json",
        lambda address: announce(f"Write questions about {videos} at {address}"),
    )
