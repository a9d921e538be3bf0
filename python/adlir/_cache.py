"""Keeps what the compiler made on disk.

An entry is one zip file, named after a hash of the request, this machine and this build of Adlir.
It lists the files that the compile read, and serves only while they are the same. Whatever is wrong
with an entry or with the folder, the result is a compile.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import platform
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ._prefix import prefix

Files = dict[str, bytes]
LIMIT = 1 << 30
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
_TOOLKITS = ("ADLIR_LLVM_ROOT", "CUDA_PATH", "CUDA_HOME")


def cache_folder() -> Path | None:
    """Where compiled code is kept: $ADLIR_CACHE_DIR, or none if that is empty."""
    chosen = os.environ.get("ADLIR_CACHE_DIR")
    if chosen is not None:
        return Path(chosen) if chosen else None
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "adlir"


def _entries(folder: Path) -> list[Path]:
    return [*folder.glob("*.adlir"), *folder.glob("*.adlir-part")]


def clear_cache() -> None:
    """Removes all compiled code from the disk."""
    folder = cache_folder()
    for entry in [*_entries(folder), *folder.glob("llvmcache*")] if folder else []:
        entry.unlink(missing_ok=True)


def _stamp(path: str | Path) -> str:
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"


def _fingerprint(path: str) -> str:
    """Contents decide, but for the system's many files, which change only by being replaced."""
    try:
        if os.path.normpath(path).startswith(("/usr/", "/lib")):
            return _stamp(path)
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return "absent"


def processor() -> str:
    """The model and features that -march=native stands for."""
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        first = iter(lines.readline, "")
        wanted = ("vendor_id", "cpu family", "model", "flags", "Features")
        return "".join(
            line for _, line in zip(range(32), first, strict=False) if line.startswith(wanted)
        )
    return platform.machine()


@functools.cache
def _installation() -> list[str]:
    root = prefix()
    parts = [root / "lib/libadlir.so", *(root / "lib/adlir").rglob("*")]
    parts += Path(__file__).parent.rglob("*.py")
    clang = Path(os.environ.get("ADLIR_LLVM_ROOT") or "/usr/lib/llvm-22") / "bin/clang"
    return [
        processor(),
        *(f"{one} {_stamp(one)}" for one in sorted([*parts, clang]) if one.is_file()),
    ]


def _read(entry: Path) -> Files | None:
    try:
        with zipfile.ZipFile(entry) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        manifest = json.loads(files.pop("manifest"))
        whole = manifest["key"] == entry.stem and manifest["files"] == list(files)
        if not whole or any(_fingerprint(path) != was for path, was in manifest["inputs"].items()):
            return None
    except Exception:  # A damaged zip file raises errors of many kinds.
        return None
    with suppress(OSError):
        os.utime(entry)
    return files


def _write(entry: Path, files: Files, inputs: dict[str, str]) -> None:
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, part = tempfile.mkstemp(".adlir-part", dir=entry.parent)
    try:
        with open(handle, "wb") as stream, zipfile.ZipFile(stream, "w") as archive:
            manifest = {"key": entry.stem, "files": list(files), "inputs": inputs}
            for name, data in {**files, "manifest": json.dumps(manifest).encode()}.items():
                archive.writestr(name, data)
        os.replace(part, entry)
    finally:
        Path(part).unlink(missing_ok=True)


def _evict(folder: Path) -> None:
    """Removes the entries that were used longest ago, down to the limit."""
    total = 0
    sizes = [(one.stat(), one) for one in _entries(folder)]
    for status, entry in sorted(sizes, key=lambda pair: -pair[0].st_mtime):
        total += status.st_size
        if total > LIMIT:
            entry.unlink(missing_ok=True)


def _changed_since(start: int, paths: Iterable[str]) -> bool:
    return any(start < os.stat(path).st_ctime_ns for path in paths if os.path.exists(path))


def cached(request: object, make: Callable[[], tuple[Files, set[str]]], enabled: bool) -> Files:
    """`make` gives the files, and the paths that they depend on, whether those exist or not."""
    folder = cache_folder() if enabled else None
    if not folder:
        return make()[0]
    environment = [os.environ.get(name) for name in _SEARCH_PATHS + _TOOLKITS]
    key = hashlib.sha256(repr((request, environment, _installation())).encode()).hexdigest()
    entry = folder / f"{key}.adlir"
    files = _read(entry)
    if files is None:
        start = time.time_ns()
        files, paths = make()
        inputs = {path: _fingerprint(path) for path in sorted(paths)}
        with suppress(OSError):
            if not _changed_since(start, paths):
                _write(entry, files, inputs)
                _evict(folder)
    return files
