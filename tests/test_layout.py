"""Rules about the code's layout that the linters do not check."""

import ast
from collections import Counter
from pathlib import Path

import clipset


def nodes_below(folder):
    for path in folder.rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def test_no_two_classes_share_a_name():
    nodes = nodes_below(Path(clipset.__file__).parent)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_no_test_module_imports_another():
    imports = (n for n in nodes_below(Path(__file__).parent) if isinstance(n, ast.ImportFrom))
    assert [node.module for node in imports if ".test_" in node.module] == []
