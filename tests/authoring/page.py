"""The writing page's server, called as the page calls it."""

from clipset.authoring.write import Writing
from clipset.authoring.write.routes import create_app

CHOICE = {"answer_type": "choice", "options": ["cup", "pen", "key"], "answer": "cup"}


class Page:
    def __init__(self, studio, author="ana"):
        workspace = studio.workspace
        self.client = create_app(Writing(workspace, workspace.pool(), author)).test_client()
        self.session = self.get("/api/session").json
        self.video = self.session["videos"][0]["id"]

    def get(self, url, status=200):
        reply = self.client.get(url)
        assert reply.status_code == status, reply.text
        reply.get_data()
        reply.close()
        return reply

    def post(self, route, status=200, **body):
        headers = {"X-Page-Token": self.session["token"]}
        address = f"/api/{route}?since={self.session['version']}"
        reply = self.client.post(address, json=body, headers=headers)
        assert reply.status_code == status, reply.text
        if "version" not in (state := reply.json):
            return state
        rows, (start, gone) = (
            self.session["rows"],
            state["splice"] or (0, len(self.session["rows"])),
        )
        rows[start : start + gone], self.session["version"] = state["rows"], state["version"]
        live = [row for row in rows if not row["is_rejected"]]
        return state | {"rows": live, "rejected": [row for row in rows if row["is_rejected"]]}

    def clip(self, start=5, end=25, edit=""):
        return {"video": self.video, "start": start, "end": end, "edit": edit}

    def form(self, **fields):
        return {"clips": [self.clip()], "question": "What is picked up?"} | (
            fields if "answer_type" in fields else CHOICE | fields
        )

    def add(self, **fields):
        return self.post("save", question=self.form(**fields))["handle"]

    def open(self, key):
        return self.get(f"/api/questions/{key}").json["question"]

    def parts(self, preview):
        return [
            part.get("text") or (part["mime"], self.get(part["url"]).data)
            for part in preview["parts"]
        ]
