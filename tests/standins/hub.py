"""A stand-in for the Hugging Face Hub, speaking what huggingface_hub and datasets send."""

import base64
import hashlib
import json
from dataclasses import dataclass, field
from urllib.parse import parse_qs

from tests.standins.server import Reply, Server, content_of

API, REPO = r"/api/datasets/([^/]+/[^/]+)", r"/datasets/([^/]+/[^/]+)"
LARGE_SUFFIXES = (".parquet", ".mp4", ".m4v", ".mov", ".jpg", ".gif", ".webm")
PAGE = 50


@dataclass
class File:
    blob: object
    size: int
    sha256: str
    git_id: str

    @classmethod
    def of(cls, blob):
        data = content_of(blob)
        git_id = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
        return cls(blob, len(data), hashlib.sha256(data).hexdigest(), git_id)


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    head: str = ""
    gated: object = False
    other_refs: dict = field(default_factory=dict)
    """Pull requests and the viewer's copy, such as refs/pr/1."""
    deleted: set = field(default_factory=set)

    def commit(self, files, sha=None):
        summary = repr([self.head, sorted((name, file.sha256) for name, file in files.items())])
        self.head = sha or hashlib.sha1(summary.encode()).hexdigest()
        self.commits[self.head] = files
        return self.head

    def resolve(self, revision):
        named = self.tags | self.other_refs
        sha = self.head if revision in ("", "main") else named.get(revision, revision)
        return sha if sha in self.commits else None

    def files(self, revision="main"):
        return self.commits[self.resolve(revision)]


def missing(code):
    return Reply({"error": code}, 404, {"X-Error-Code": code})


def at_revision(handler):
    def resolved(self, request, name, revision="", *rest):
        if name not in self.repos:
            return missing("RepoNotFound")
        sha = self.repos[name].resolve(revision)
        return handler(self, request, name, sha, *rest) if sha else missing("RevisionNotFound")

    return resolved


def is_large(path):
    return path.lower().endswith(LARGE_SUFFIXES)


class Hub(Server):
    routes = (
        ("POST", r"/api/repos/create", "create"),
        ("POST", r"/api/validate-yaml", "accept"),
        ("GET", API + r"(?:/revision/([^/]+))?", "info"),
        ("PUT", API + r"/settings", "settings"),
        ("GET", API + r"/refs", "refs"),
        ("GET", API + r"/tree/([^/]+)(?:/(.*))?", "tree"),
        ("POST", API + r"/paths-info/([^/]+)", "paths_info"),
        ("POST", API + r"/preupload/([^/]+)", "preupload"),
        ("POST", API + r"/commit/([^/]+)", "commit"),
        ("POST", API + r"/tag/([^/]+)", "tag"),
        ("GET", API + r"/lfs-files", "large_files"),
        ("POST", API + r"/lfs-files/batch", "delete_large_files"),
        ("POST", REPO + r"\.git/info/lfs/objects/batch", "batch"),
        ("PUT", r"/upload/(\w+)", "upload"),
        ("GET|HEAD", REPO + r"/resolve/([^/]+)/(.+)", "download"),
    )

    def __init__(self, storage):
        super().__init__()
        self.storage, self.repos, self.uploads = storage, {}, {}

    def add(self, name, files, sha=None, license=None, private=False):
        """Commit `files`, given as bytes or paths, in place of what the repository held."""
        card = {"README.md": f"---\nlicense: {license}\n---\n".encode()} if license else {}
        repo = self.repos.setdefault(name, Repo(private))
        return repo.commit({path: File.of(blob) for path, blob in (files | card).items()}, sha)

    def add_folder(self, name, folder, **options):
        paths = {
            path.relative_to(folder).as_posix(): path
            for path in folder.rglob("*")
            if path.is_file()
        }
        return self.add(name, paths, **options)

    def create(self, request):
        asked = request.json()
        name = f"{asked['organization']}/{asked['name']}"
        reply = Reply({"url": f"{self.url}/datasets/{name}"}, 409 if name in self.repos else 200)
        if name not in self.repos:
            private = asked.get("visibility") == "private" or bool(asked.get("private"))
            self.add(name, {".gitattributes": b"*.parquet filter=lfs\n"}, private=private)
        return reply

    def accept(self, request):
        return {}

    @at_revision
    def info(self, request, name, sha):
        siblings = [{"rfilename": path} for path in self.repos[name].commits[sha]]
        access = {"private": self.repos[name].private, "gated": self.repos[name].gated}
        return {"id": name, "sha": sha, "siblings": siblings, **access}

    @at_revision
    def settings(self, request, name, sha):
        self.repos[name].gated = request.json()["gated"]
        return {}

    @at_revision
    def refs(self, request, name, sha):
        tags = [
            {"name": t, "ref": f"refs/tags/{t}", "targetCommit": c}
            for t, c in self.repos[name].tags.items()
        ]
        main = {"name": "main", "ref": "refs/heads/main", "targetCommit": sha}
        others = [
            {"name": ref.rpartition("/")[2], "ref": ref, "targetCommit": commit}
            for ref, commit in self.repos[name].other_refs.items()
        ]
        requests = [ref for ref in others if "/pr/" in ref["ref"]]
        converts = [ref for ref in others if ref not in requests]
        return {"branches": [main], "tags": tags, "converts": converts, "pullRequests": requests}

    @at_revision
    def large_files(self, request, name, sha):
        repo = self.repos[name]
        stored = {
            file.sha256: {"fileOid": file.sha256, "oid": file.git_id, "size": file.size}
            | {"filename": "only/a/possible.name", "pushedAt": "2026-01-01T00:00:00.000Z"}
            for files in repo.commits.values()
            for path, file in files.items()
            if is_large(path) and file.sha256 not in repo.deleted
        }
        return list(stored.values())

    @at_revision
    def delete_large_files(self, request, name, sha):
        self.repos[name].deleted.update(request.json()["deletions"]["sha"])
        return {}

    def entries(self, name, sha):
        found = {}
        for path, file in self.repos[name].commits[sha].items():
            found[path] = {"type": "file", "path": path, "oid": file.git_id, "size": file.size}
            if is_large(path):
                found[path]["lfs"] = {"oid": file.sha256, "size": file.size, "pointerSize": 130}
            while path := path.rpartition("/")[0]:
                found[path] = {"type": "directory", "path": path, "oid": "0" * 40, "size": 0}
        return dict(sorted(found.items()))

    @at_revision
    def tree(self, request, name, sha, folder):
        prefix, recursive = (
            f"{folder}/" if folder else "",
            request.query.get("recursive", "").lower() == "true",
        )
        below = [
            e
            for p, e in self.entries(name, sha).items()
            if p.startswith(prefix) and (recursive or "/" not in p[len(prefix) :])
        ]
        if folder and not below:
            return missing("EntryNotFound")
        start = int(request.query.get("cursor", 0))
        link = f'<{self.url}{request.path}?recursive={recursive}&cursor={start + PAGE}>; rel="next"'
        return Reply(
            below[start : start + PAGE], headers={"Link": link} if start + PAGE < len(below) else {}
        )

    @at_revision
    def paths_info(self, request, name, sha):
        entries = self.entries(name, sha)
        return [
            entries[path] for path in parse_qs(request.body.decode())["paths"] if path in entries
        ]

    @at_revision
    def preupload(self, request, name, sha):
        paths = [file["path"] for file in request.json()["files"]]
        return {
            "files": [
                {
                    "path": p,
                    "uploadMode": "lfs" if is_large(p) else "regular",
                    "shouldIgnore": False,
                }
                for p in paths
            ]
        }

    def batch(self, request, name):
        objects = request.json()["objects"]
        for wanted in objects:
            if wanted["oid"] not in self.uploads:
                wanted["actions"] = {"upload": {"href": f"{self.url}/upload/{wanted['oid']}"}}
        return {"objects": objects}

    def upload(self, request, oid):
        self.uploads[oid] = request.body
        return b""

    @at_revision
    def commit(self, request, name, sha):
        if "authorization" not in request.headers:
            return Reply({"error": "Invalid credentials"}, 401)
        files = dict(self.repos[name].commits[sha])
        for line in map(json.loads, request.body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "header" and value.get("parentCommit", sha) != sha:
                return Reply({"error": "A commit has happened since"}, 412)
            if key == "file":
                files[value["path"]] = File.of(base64.b64decode(value["content"]))
            elif key == "lfsFile":
                files[value["path"]] = File.of(self.uploads[value["oid"]])
            elif key == "deletedFile":
                del files[value["path"]]
        made = self.repos[name].commit(files)
        return {"commitOid": made, "commitUrl": f"{self.url}/datasets/{name}/commit/{made}"}

    @at_revision
    def tag(self, request, name, sha):
        tags, tag = self.repos[name].tags, request.json()["tag"]
        if tag in tags:
            return Reply({"error": "Tag reference exists already"}, 409)
        tags[tag] = sha
        return {}

    @at_revision
    def download(self, request, name, sha, path):
        file = self.repos[name].commits[sha].get(path)
        if not file or file.sha256 in self.repos[name].deleted:
            return missing("EntryNotFound")
        if not is_large(path):
            return self.file(request, file.blob, {"X-Repo-Commit": sha, "ETag": f'"{file.git_id}"'})
        self.storage.blobs[file.sha256] = file.blob
        linked = {
            "X-Repo-Commit": sha,
            "X-Linked-Etag": f'"{file.sha256}"',
            "X-Linked-Size": file.size,
        }
        return Reply(
            status=302, headers={"Location": f"{self.storage.url}/signed/{file.sha256}", **linked}
        )
