"""A file in a folder's place makes it unwritable even for root, whom permissions would not stop."""

import os
import sys
import tempfile
from importlib.util import module_from_spec, spec_from_file_location

import numba
import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs POSIX permissions")


@pytest.fixture
def private(tmp_path, monkeypatch):
    """The last resort of an installation whose own folder and home folder cannot be written."""
    (tmp_path / "double.py").write_text(
        "from residlens.kernels import kernel\n@kernel()\ndef double(x): return 2 * x\n"
    )
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir(mode=0o700)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    return tmp_path / "tmp" / f"residlens-kernels-{os.geteuid()}"


def cache_hits(folder):
    spec = spec_from_file_location("double", folder / "double.py")
    module = module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "double", module)
        spec.loader.exec_module(module)
        assert module.double(21) == 42
    return sum(module.double.stats.cache_hits.values())


def test_a_read_only_installation_caches_in_the_home_folder(private, tmp_path):
    (tmp_path / "home").unlink()
    assert [cache_hits(tmp_path), cache_hits(tmp_path)] == [0, 1]
    assert list((tmp_path / "home").rglob("*.nbc"))
    assert not private.exists()


def test_without_a_home_the_cache_is_a_private_temporary_folder(private, tmp_path):
    assert [cache_hits(tmp_path), cache_hits(tmp_path)] == [0, 1]
    assert private.stat().st_mode & 0o777 == 0o700
    assert numba.config.CACHE_DIR == ""


@pytest.mark.parametrize("fault", ["open", "link", "open parent", "another owner", "no folder"])
def test_a_folder_that_is_not_private_is_never_used(private, tmp_path, monkeypatch, fault):
    if fault == "open":
        private.mkdir()
        private.chmod(0o777)
    elif fault == "link":
        (tmp_path / "elsewhere").mkdir(mode=0o700)
        private.symlink_to(tmp_path / "elsewhere")
    elif fault == "open parent":
        private.parent.chmod(0o777)
    elif fault == "another owner":
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    else:
        private.parent.rmdir()
    assert [cache_hits(tmp_path), cache_hits(tmp_path)] == [0, 0]
    assert not list(tmp_path.rglob("*.nbc"))
