"""Serving a page that answers only itself, on this machine."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path

import flask
import waitress
from flask.typing import ResponseReturnValue

from clipset.base import files
from clipset.errors import ClipsetError

POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'"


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


def guarded_app(page_file: str) -> tuple[flask.Flask, str]:
    """The app, and the token that its page must send as X-Page-Token with every POST."""
    app, token = flask.Flask("clipset.pages", static_url_path="/static"), secrets.token_urlsafe()
    # Another name for this machine would let a foreign page pass for our own.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=100_000)

    @app.before_request
    def refuse_other_sites() -> None:
        request = flask.request
        own_origin = request.host_url.rstrip("/")
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if request.headers.get("Origin", own_origin) != own_origin or (
            foreign and request.path != "/"
        ):
            flask.abort(403)

    @app.before_request
    def require_token() -> ResponseReturnValue | None:
        request = flask.request
        sent = request.headers.get("X-Page-Token", "")
        is_change = request.method == "POST" and request.endpoint
        if is_change and not secrets.compare_digest(sent.encode(), token.encode()):
            return {"error": "This page is from an earlier run. Reload it."}, 403
        return None

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(
            {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}
        )
        return response

    @app.get("/")
    def page() -> ResponseReturnValue:
        return app.send_static_file(page_file)

    return app, token
