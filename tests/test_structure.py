"""The rules of the layout that import-linter cannot state."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

from bot.app import PLUGINS

ROOT = Path(__file__).parents[1]
PACKAGES = ("adapters", "bot", "memory")


def test_no_module_imports_another_in_a_circle_even_for_typing():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}

    assert len(list(TopologicalSorter(imports).static_order())) > 300


def test_no_public_class_name_is_defined_twice():
    trees = (ast.parse(path.read_bytes()) for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))

    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_every_feature_is_wired():
    features = {f"bot.features.{path.parent.name}.plugin" for path in (ROOT / "bot/features").glob("*/__init__.py")}

    assert features <= {plugin.__name__ for plugin in PLUGINS}


def test_no_service_speaks():
    """A service returns a result. Its callers word that, and a file of its own tells other people."""
    speech = {"say", "say_not_found", "Reply", "Question", "formatting", "commit_and_finish"}
    found, services = [], 0
    for path in (ROOT / "bot").rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and node.name.endswith("Service"):
                services += 1
                used = {getattr(each, "id", None) or getattr(each, "attr", None) for each in ast.walk(node)}
                found += [(node.name, name) for name in used & speech]

    assert (found, services > 30) == ([], True)
