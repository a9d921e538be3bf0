# RUN: %pytest
import subprocess
import sys

import adlir
import pytest
from adlir import _cache

SOURCE = '#include "k.h"\nstatic int calls;\ndouble f(double x) { return K * x + calls++; }'


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """The commands that have been run."""
    monkeypatch.setenv("ADLIR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "include").mkdir()
    (tmp_path / "include/k.h").write_text("#define K 2\n")
    commands, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: commands.append(a) or run(*a, **k))
    return commands


def build(*flags, **options):
    return adlir.compile(SOURCE, flags=["-Iinclude", *flags], **options)


def test_a_second_compile_runs_no_compiler_and_has_its_own_variables(runs):
    first = build()
    assert adlir.value_and_grad(first.f)(1) == (2, 2)
    runs.clear()
    second = build()
    assert [second.f(0), second.f(0), adlir.value_and_grad(second.f)(0)[0]] == [0, 1, 2]
    assert first.f(0) == 1 and not runs


def test_what_the_code_depends_on_is_in_the_key(runs, tmp_path, monkeypatch):
    assert build().f(1) == 2
    (tmp_path / "include/k.h").write_text("#define K 3\n")
    assert build().f(1) == 3
    assert build("-Dcalls=other").other == 0
    (tmp_path / "k.h").write_text("#define K 4\n")
    assert build().f(1) == 4
    runs.clear()
    monkeypatch.setattr(_cache, "_installation", lambda: ["another build or processor"])
    assert build().f(1) == 4 and runs


def test_a_damaged_entry_is_replaced(runs):
    build()
    (entry,) = adlir.cache_folder().iterdir()
    whole = entry.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + b"damage" + whole[middle + 6 :]):
        entry.write_bytes(damaged)
        runs.clear()
        assert build().f(1) == 2 and runs
    runs.clear()
    assert build().f(1) == 2 and not runs
    adlir.clear_cache()
    assert not entry.exists()


def test_a_cache_that_cannot_be_written(runs, tmp_path):
    assert build(cache=False).f(1) == 2 and not (tmp_path / "cache").exists()
    (tmp_path / "cache").write_text("a file")
    assert build().f(1) == 2


def test_the_oldest_entries_go(runs, monkeypatch):
    build()
    (old,) = adlir.cache_folder().iterdir()
    monkeypatch.setattr(_cache, "LIMIT", old.stat().st_size * 3 // 2)
    build("-DOTHER")
    (new,) = adlir.cache_folder().iterdir()
    assert new != old


def test_processes_fill_it_at_once(runs):
    script = f"import adlir; assert adlir.compile({SOURCE!r}, flags='-Iinclude').f(1) == 2"
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    assert [one.wait() for one in processes] == [0, 0]
    assert build().f(1) == 2 and not runs and len(list(adlir.cache_folder().iterdir())) == 1
