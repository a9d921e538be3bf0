"""Finds the prefix that holds Adlir's tools, checks that they can run, and loads its libraries."""

import ctypes
import functools
import os
import subprocess
import sys
from pathlib import Path

from .errors import InstallationError


def _candidates() -> list[Path]:
    if chosen := os.environ.get("ADLIR_PREFIX"):
        return [Path(chosen)]
    # An editable installation has two folders: the checkout's and its own.
    in_wheel = [Path(folder) / "_native" for folder in sys.modules["adlir"].__path__]
    return [*in_wheel, Path(__file__).resolve().parents[2] / "build"]


def _check_packages(folder: Path) -> None:
    """The compiler knows what it needs. Asking it keeps LLVM out of this process."""
    command = [str(folder / "bin" / "ad-cc"), "--ad-prefix"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise InstallationError(f"cannot run Adlir's compiler: {error}") from None
    if done.returncode:
        problems = done.stderr.decode(errors="replace").replace("adlir: error: ", "").strip()
        raise InstallationError(problems or f"{command[0]} failed with status {done.returncode}")


@functools.cache
def prefix() -> Path:
    """$ADLIR_PREFIX, else the folder inside a wheel, else a checkout's build folder."""
    folders = _candidates()
    for folder in folders:
        if (folder / "lib" / "libadlir.so").exists():
            _check_packages(folder)
            return folder.resolve()
    raise InstallationError(
        f"Adlir's native part is not in {' or '.join(map(str, folders))}: "
        "run tools/run build in the checkout, or install the package with pip"
    )


def version() -> str:
    """That of the native part, which the package is released with."""
    facts = (prefix() / "lib" / "pkgconfig" / "adlir.pc").read_text()
    return facts.partition("Version:")[2].split()[0]


@functools.cache
def load(relative: str) -> ctypes.CDLL:
    """A library under the prefix."""
    try:
        return ctypes.CDLL(str(prefix() / relative))
    except OSError as error:
        raise InstallationError(f"cannot load {relative}: {error}") from None


prefix()  # What is missing fails the import, and not some later call.
