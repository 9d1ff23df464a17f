"""A real S3 server on loopback, and a relay that counts what passes and can cut the line."""

import contextlib
import http.client
import json
import socket
import subprocess
import time

from tests.standins.server import Reply, Server

KEY, SECRET = "clipset-tests", "a-secret-of-the-tests"


@contextlib.contextmanager
def running(folder):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)]
        ports = iter([one.getsockname()[1] for one in sockets])
    flags = {
        f"-{part}.port{kind}": next(ports)
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    }
    identity = {"name": "t", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
    command = [
        "weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}",
        f"-s3.config={folder}/s3.json", "-master.telemetry=false", "-volume.max=100",
        "-master.volumeSizeLimitMB=64", "-s3.port.iceberg=0", "-master.raftHashicorp",
        *(f"{flag}={port}" for flag, port in flags.items()),
    ]  # fmt: skip
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            for _ in range(600):
                assert server.poll() is None, (folder / "log").read_text()[-2000:]
                with (
                    contextlib.suppress(OSError),
                    socket.create_connection(("127.0.0.1", flags["-s3.port"])),
                ):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{flags['-s3.port']}"
        finally:
            server.kill()


class Relay(Server):
    routes = (("GET|HEAD", ".*", "relay"),)

    def __init__(self, url):
        super().__init__()
        self._port = int(url.rpartition(":")[2])

    def relay(self, request):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request(request.method, request.target, headers=request.headers)
            reply = connection.getresponse()
            headers = {k: v for k, v in reply.getheaders() if k.lower() != "transfer-encoding"}
            return Reply(reply.read(), reply.status, headers)
