"""Each run imports a small package afresh, as a new process would."""

import sys
from importlib import import_module, invalidate_caches

import numba
import pytest

KERNEL = "from residlens.kernels import kernel\n{}\n@kernel()\ndef {}(x): return {}\n"
FILES = {
    "solver": KERNEL.format(
        "from toy import sun\nfrom toy.fluxes import flux\nfrom toy.units import SCALE, check",
        "solve",
        "SCALE * flux(x) + sun.ANGLE",
    ),
    "fluxes": KERNEL.format("from toy.air import vapour", "flux", "vapour(x) + 1"),
    "air": KERNEL.format("", "vapour", "2 * x"),
    "sun": "ANGLE = 0\n",
    "units": "SCALE = 10\ndef check(): return 1\n",
    "unrelated": KERNEL.format("", "other", "3 * x"),
    "__init__": "from toy import unrelated\n",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    return tmp_path / "toy"


def run():
    """The answer, and whether it came from the cache."""
    invalidate_caches()
    try:
        solve = import_module("toy.solver").solve
        return solve(1), bool(solve.stats.cache_hits)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_a_kernel_is_compiled_again_only_when_what_it_uses_changes(toy):
    assert [run(), run()] == [(30, False), (30, True)]
    edit(toy / "unrelated.py", "3 * x", "4 * x")
    edit(toy / "units.py", "return 1", "return 2")
    assert run() == (30, True)
    edit(toy / "fluxes.py", "+ 1", "+ 2")
    assert run() == (40, False)
    edit(toy / "air.py", "2 * x", "5 * x")
    assert run() == (70, False)
    edit(toy / "units.py", "10", "100")
    assert run() == (700, False)
    edit(toy / "sun.py", "0", "1")
    assert [run(), run()] == [(701, False), (701, True)]


@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_installation_runs(toy, has_home):
    # A file in a folder's place makes it unwritable even for root, whom permissions would not stop.
    (toy / "__pycache__").touch()
    if not has_home:
        (toy.parent / "home").touch()
    assert [run(), run()] == [(30, False), (30, has_home)]
