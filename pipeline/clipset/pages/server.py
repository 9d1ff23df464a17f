"""Serving a page on this machine, at the port that it had last time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import flask
import waitress

from clipset.base import files
from clipset.errors import ClipsetError


def serve(
    app: flask.Flask, title: str, port: int, ports_file: Path, announce: Callable[[str], None]
) -> None:
    """Serve until interrupted. With the port 0, an open tab finds a restarted server again."""
    listen = partial(waitress.create_server, app, host="127.0.0.1", threads=16)
    ports = files.read_cached_json(ports_file)
    try:
        server = listen(port=port or ports.get(title, 0))
    except OSError as error:
        if port:
            raise ClipsetError(
                f"Cannot use port {port} ({error.strerror}). Choose another with --port."
            ) from None
        server = listen(port=0)
    files.write_json(ports_file, ports | {title: int(server.effective_port)})
    announce(f"http://127.0.0.1:{server.effective_port}/")
    server.run()
