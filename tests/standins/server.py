"""A loopback HTTP server that logs requests, serves ranges, and misbehaves on demand."""

import json
import re
import socket
import struct
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    target: str = ""
    sent: int = 0

    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    reset_after: int | None = None


def content_of(blob):
    return blob.read_bytes() if isinstance(blob, Path) else blob


class Server:
    """Subclasses list `routes` as (method, pattern, method name)."""

    routes = ()

    def __init__(self):
        self.requests = []
        self.honours_ranges = True
        self.bytes_a_second = None
        self._faults = []
        self._link_free_at = 0
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def fail(self, method, pattern, fault, times=1):
        """`fault` is a Reply, or a function of the proper answer that returns one."""
        self._faults += [(method, pattern, fault)] * times

    def recover(self):
        self._faults.clear()

    def seen(self, method, pattern=""):
        return [r for r in self.requests if r.method == method and re.search(pattern, r.path)]

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            due = [
                f for f in self._faults if f[0] == request.method and re.search(f[1], request.path)
            ]
            if due:
                self._faults.remove(due[0])
        if due:
            fault = due[0][2]
            return fault if isinstance(fault, Reply) else fault(lambda: self._route(request))
        return self._route(request)

    def _route(self, request):
        for method, pattern, name in self.routes:
            if request.method in method.split("|") and (
                match := re.fullmatch(pattern, request.path)
            ):
                reply = getattr(self, name)(
                    request, *(unquote(group or "") for group in match.groups())
                )
                return reply if isinstance(reply, Reply) else Reply(reply)
        return Reply({"message": "no such route"}, 404)

    def file(self, request, blob, headers=()):
        size = blob.stat().st_size if isinstance(blob, Path) else len(blob)
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("range", ""))
        if not (asked and self.honours_ranges):
            return Reply(content_of(blob), headers=dict(headers))
        start, last = int(asked[1]), min(int(asked[2] or size), size - 1)
        if isinstance(blob, Path):
            with blob.open("rb") as file:
                file.seek(start)
                part = file.read(last + 1 - start)
        else:
            part = blob[start : last + 1]
        return Reply(part, 206, {"Content-Range": f"bytes {start}-{last}/{size}", **dict(headers)})

    def throttle(self, size):
        """All connections share one link."""
        if self.bytes_a_second:
            with self._lock:
                start = max(self._link_free_at, time.monotonic() - 0.01)
                self._link_free_at = due = start + size / self.bytes_a_second
            time.sleep(max(0, due - time.monotonic()))


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        url, server = urlsplit(self.path), self.server.owner
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        request = Request(
            self.command,
            url.path,
            query,
            {k.lower(): v for k, v in self.headers.items()},
            body,
            self.path,
        )
        reply = server.answer(request)
        if reply is None:
            return self.reset()
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        kind = "application/octet-stream" if isinstance(reply.body, bytes) else "application/json"
        for key, value in (
            {"Content-Type": kind, "Content-Length": len(data)} | reply.headers
        ).items():
            self.send_header(key, str(value))
        self.end_headers()
        data = memoryview(data)[: 0 if self.command == "HEAD" else reply.reset_after]
        try:
            for start in range(0, len(data), 1 << 16):
                block = data[start : start + (1 << 16)]
                server.throttle(len(block))
                request.sent += len(block)
                self.wfile.write(block)
        except ConnectionError:
            return None
        if reply.reset_after is not None:
            time.sleep(0.2)  # A reset discards what the client has not yet read.
            self.reset()
        return None

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = handle_any

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()

    def log_message(self, *_):
        pass


class Storage(Server):
    """The other host to which downloads are redirected."""

    routes = (("GET|HEAD", r"/signed/(\w+)", "signed"),)

    def __init__(self):
        super().__init__()
        self.blobs = {}

    def signed(self, request, key):
        return self.file(request, self.blobs[key])

    @property
    def bytes_sent(self):
        return sum(request.sent for request in self.requests)
