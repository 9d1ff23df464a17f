"""Every module, class and function of each release answers to the name that it had."""

import ast
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from clipset.compat.moved import MOVED

RELEASES = ("ef88169", "77c73e8")


def git(*arguments):
    done = subprocess.run(
        ["git", *arguments], cwd=Path(__file__).parent.parent, capture_output=True
    )
    if done.returncode:
        pytest.skip("needs the released commits")
    return done.stdout.decode()


@pytest.mark.parametrize("release", RELEASES)
def test_released_names(release):
    paths = git("ls-tree", "-r", "--name-only", release, "pipeline").split()
    lost = []
    for path in (path for path in paths if path.endswith(".py") and "__main__" not in path):
        name = path.removeprefix("pipeline/").removesuffix(".py").removesuffix("/__init__")
        module = import_module(name.replace("/", "."))
        lost += [
            f"{name}:{node.name}"
            for node in ast.parse(git("show", f"{release}:{path}")).body
            if isinstance(node, ast.ClassDef | ast.FunctionDef)
            and not node.name.startswith("_")
            and not hasattr(module, node.name)
        ]
    assert lost == []


def test_every_line_of_the_table_leads_somewhere():
    for old, new in MOVED.items():
        (module, _, name), (home, _, new_name) = old.partition(":"), new.partition(":")
        found, wanted = import_module(f"clipset.{module}"), import_module(f"clipset.{home}")
        assert (
            getattr(found, name) is getattr(wanted, new_name or name) if name else found is wanted
        )


def test_old_ways_to_call(studio, tmp_path):
    from clipset.release.contents import Contents
    from clipset.release.leaks import LeakScanner
    from clipset.release.shards import write_shards

    studio.labelled().until()
    workspace = studio.workspace
    sums = write_shards(workspace, studio.rows(), tmp_path)
    assert all((tmp_path / n).read_bytes() == (studio.release / n).read_bytes() for n in sums)
    scanner = LeakScanner(workspace, Contents.cached(workspace.audited))
    assert scanner.in_texts(["see take0.mp4"]) == ["the private name 'take0.mp4'"]
