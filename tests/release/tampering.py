"""Changing a release as a forger would."""

import hashlib
import json


def reseal(folder):
    """Make release.json agree with the files again, as someone who tampers would."""
    info = json.loads((folder / "release.json").read_text())
    present = {name: folder / name for name in info["files"] if (folder / name).exists()}
    info["files"] = {
        name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in present.items()
    }
    (folder / "release.json").write_text(json.dumps(info))
