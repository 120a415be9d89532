import importlib
import sys
from types import ModuleType

import numpy as np
import pytest

import writer_features as wf
from writer_features.extraction.code_keys import code_key

CELL = """
import functools
import numpy as np
import writer_features as wf

CONSTANT, TABLE, WORDS = 1, np.ones(2000), {"a", "b"}

@functools.cache
def cached():
    return 1

def helper(default=1):
    return default + 1

def enclosing(value):
    return lambda: value

class Tool:
    def use(self):
        return 1

enclosed, tool = enclosing(1), Tool()

class Base(wf.GlobalSource):
    def inherited(self):
        return 1

class Mine(Base):
    name = "mine"

    @staticmethod
    def static():
        return 1

    @property
    def derived(self):
        return 1

    def embed(self, ink):
        parts = CONSTANT, TABLE[1000:1001].sum(), cached(), helper(), enclosed(), tool.use(), len(WORDS)
        return np.array([*parts, self.inherited(), self.static(), self.derived])
"""
EDITS = [
    ("= 1, np", "= 2, np"),
    ("np.ones(2000)", "np.ones(2000) + (np.arange(2000) == 1000)"),
    ("default + 1", "default + 2"),
    ("default=1", "default=2"),
    ("enclosing(1)", "enclosing(2)"),
    *(
        (f"{head}:\n{indent}return 1", f"{head}:\n{indent}return 2")
        for head, indent in [("cached()", " " * 4)]
        + [(head, " " * 8) for head in ("use(self)", "inherited(self)", "static()", "derived(self)")]
    ),
]


@pytest.fixture
def run_cell(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))

    def run(cell):
        exec(cell, vars(notebook))
        return notebook.Mine()

    return run


def vector(source, pages, jobs=1):
    options = {"sources": [source], "jobs": jobs}
    plain = {"sources": ["mine"], "whitening.enabled": False, "fusion": {"bridge": 0, "weights": "equal"}}
    return wf.encode(pages, wf.fit(pages, overrides=plain, **options), **options).vectors[0]


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_an_edit_in_a_notebook_gives_new_results(run_cell, pages, old, new):
    folder = pages / "test/generated-010"
    assert old in CELL and not np.allclose(
        vector(run_cell(CELL), folder), vector(run_cell(CELL.replace(old, new)), folder)
    )


def test_running_a_cell_again_keeps_the_cache(run_cell):
    assert code_key(type(run_cell(CELL))) == code_key(type(run_cell("\n\n" + CELL)))


def test_workers_do_not_keep_a_module_that_was_edited(pages, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited_source.py").write_text(CELL)
    module = importlib.import_module("edited_source")
    before = vector(module.Mine(), pages / "test", jobs=2)
    (tmp_path / "edited_source.py").write_text(CELL.replace("default + 1", "default + 100"))
    assert not np.allclose(vector(importlib.reload(module).Mine(), pages / "test", jobs=2), before)
