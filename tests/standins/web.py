"""A web server with files and archives."""

import io
import tarfile
import zipfile
import zlib

from tests.standins.server import Reply, Server


class Web(Server):
    routes = (("GET|HEAD", r"/(.*)", "get"),)

    def __init__(self):
        super().__init__()
        self.files = {}

    def get(self, request, name):
        if name in self.files:
            return self.file(
                request, self.files[name], {"ETag": f'"{zlib.crc32(self.files[name])}"'}
            )
        links = "".join(
            f'<a href="{self.url}/{one}">x</a>' for one in self.files if one.startswith(name)
        )
        return Reply(links.encode(), 200 if links else 404, {"Content-Type": "text/html"})


def archive(name, members, compression=zipfile.ZIP_STORED):
    data = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(data, "w", compression) as packed:
            for member, content in members.items():
                packed.writestr(member, content)
    else:
        with tarfile.open(fileobj=data, mode="w:gz" if name.endswith("gz") else "w") as packed:
            for member, content in members.items():
                info = tarfile.TarInfo(member)
                info.size = len(content)
                packed.addfile(info, io.BytesIO(content))
    return data.getvalue()
