"""A stand-in for Figshare's v2 API, with its short pages and its redirects."""

import hashlib
from itertools import count

from tests.standins.server import Reply, Server, content_of

CC_BY = {"value": 1, "name": "CC BY 4.0", "url": "https://creativecommons.org/licenses/by/4.0/"}
PAGE = 10


class Figshare(Server):
    routes = (
        ("GET", r"/v2/collections/(\d+)", "collection"),
        ("GET", r"/v2/collections/(\d+)/articles", "members"),
        ("GET", r"/v2/articles/(\d+)(?:/versions/(\d+))?(/files)?", "article"),
        ("GET", r"/files/(\d+)", "download"),
    )

    def __init__(self, storage):
        super().__init__()
        self.storage, self.articles, self.collections = storage, {}, {}
        self._file_ids = count(1)

    def add(self, number, files, license=CC_BY, authors=("First Author",), collection=None):
        """Publish the next version of an article."""
        versions = self.articles.setdefault(str(number), [])
        doi = f"10.6084/m9.figshare.{number}.v{len(versions) + 1}"
        versions.append(
            {
                "id": number,
                "version": len(versions) + 1,
                "doi": doi,
                "license": license,
                "authors": [{"full_name": name} for name in authors],
                "citation": f"{authors[0]} (2025). {next(iter(files))}. figshare. https://doi.org/{doi}",
                "files": [self._file(name, blob) for name, blob in files.items()],
            }
        )
        if collection:
            self.collections.setdefault(str(collection), {})[number] = None

    def _file(self, name, blob):
        number, data = next(self._file_ids), content_of(blob)
        self.storage.blobs[f"figshare{number}"] = blob
        return {
            "id": number,
            "name": name,
            "size": len(data),
            "is_link_only": False,
            "download_url": f"{self.url}/files/{number}",
            "supplied_md5": "",
            "computed_md5": hashlib.md5(data).hexdigest(),
        }

    def _page(self, request, items):
        start = (int(request.query.get("page", 1)) - 1) * PAGE
        return items[start : start + PAGE]

    def collection(self, request, number):
        if number not in self.collections:
            return Reply({"message": "Entity not found", "code": "EntityNotFound"}, 404)
        doi = f"10.6084/m9.figshare.c.{number}.v1"
        return {
            "id": int(number),
            "version": 1,
            "doi": doi,
            "citation": f"A collection. https://doi.org/{doi}",
        }

    def members(self, request, number):
        return self._page(request, [{"id": member} for member in self.collections[number]])

    def article(self, request, number, version, only_files):
        if number not in self.articles:
            return Reply({"message": "Entity not found", "code": "EntityNotFound"}, 404)
        article = self.articles[number][int(version or 0) - 1]
        return (
            self._page(request, article["files"])
            if only_files
            else article | {"files": article["files"][:PAGE]}
        )

    def download(self, request, number):
        return Reply(
            status=302, headers={"Location": f"{self.storage.url}/signed/figshare{number}"}
        )
