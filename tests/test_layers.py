"""Imports point down this list only."""

import ast

from support import ROOT

LAYERS = [
    {"cli"},
    {"__init__", "api", "spark"},
    {"analyses"},
    {"scoring"},
    {"stats"},
    {"estimators"},
    {"evidence"},
    {"pmf", "kde"},
    {"options"},
    {"plotting"},
    {"matching"},
    {"io"},
    {"core"},
    {"errors", "version"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
PACKAGE = ROOT / "probjoin_cli"


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                stem = [node.module] if isinstance(node, ast.ImportFrom) else []
                for alias in node.names:
                    yield path.relative_to(PACKAGE), ".".join([*stem, alias.name]).split(".")


def test_imports_point_down():
    ours = [(path, module[1]) for path, module in imports() if module[0] == "probjoin_cli"]
    assert len(ours) > 100
    assert not [
        (str(path), name) for path, name in ours if DEPTH[name] < DEPTH[path.parts[0].removesuffix(".py")]
    ]


def test_only_render_imports_rich():
    assert {str(path) for path, module in imports() if module[0] == "rich"} == {"cli/render.py"}
