import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "writer_features"
TOP_DOWN = """__main__ cli web api report collection evaluation comparison volume training model migrations extraction
recipes sources execution deep datasets pages scoring retrieval descriptors encoding
outputs settings compilation digests locations text atomic errors"""
LAYERS = TOP_DOWN.split()


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_point_down(path):
    layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py").replace("__init__", "__main__")
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for package, inner, *_ in (f"{module}.__init__".split(".") for module in modules):
        if package == "writer_features" and inner != "__init__":
            assert LAYERS.index(inner) >= LAYERS.index(layer)
        if package in ("torch", "timm"):
            assert layer in ("deep", "training")
