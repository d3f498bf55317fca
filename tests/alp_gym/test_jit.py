import importlib.util
import resource
import sys

import numba
import pytest

SOURCE = """
from alp_gym.support.jit import kernel

@kernel
def twice(number):
    return 2 * number
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the kernel anew, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        return module.twice

    return load


def zero_the_code(data):
    start = data.index(b"\x7fELF") if b"\x7fELF" in data else len(data) // 2
    return data[: start + 64] + bytes(64) + data[start + 128 :]


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-40], lambda data: data[::-1], zero_the_code]
)
def test_a_damaged_cache_is_replaced(load, tmp_path, ending, damage):
    load()(1)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    for hits in (0, 1):
        twice = load()
        assert twice(21) == 42
        assert len(twice.stats.cache_hits) == hits


def test_code_for_another_signature_is_not_used(load, tmp_path):
    twice = load()
    twice(1), twice(1.5)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert load()(1.25) == 2.5


def test_a_full_disk_costs_only_time(load, tmp_path):
    twice, limits = load(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        result = twice(21)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result == 42
    assert not list(tmp_path.rglob("*.nbc"))
