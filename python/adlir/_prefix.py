"""Finds the prefix that holds Adlir's tools, and loads its libraries."""

import ctypes
import functools
import os
from pathlib import Path

from .errors import InstallationError

_PACKAGES = {"libMLIR": "libmlir-22", "libLLVM": "libllvm22", "libstdc++": "libstdc++6"}


@functools.cache
def prefix() -> Path:
    """$ADLIR_PREFIX, else the folder inside a wheel, else a checkout's build folder."""
    package = Path(__file__).resolve().parent
    chosen = os.environ.get("ADLIR_PREFIX")
    folders = [Path(chosen)] if chosen else [package / "_native", package.parent.parent / "build"]
    for folder in folders:
        if (folder / "lib" / "libadlir.so").exists():
            return folder.resolve()
    raise InstallationError(
        f"Adlir's native part is not in {' or '.join(map(str, folders))}: "
        "run tools/run build in the checkout, or install the package with pip"
    )


@functools.cache
def load(relative: str) -> ctypes.CDLL:
    """A library under the prefix."""
    try:
        return ctypes.CDLL(str(prefix() / relative))
    except OSError as error:
        package = next((_PACKAGES[name] for name in _PACKAGES if name in str(error)), None)
        advice = f": install the package {package}" if package else ""
        raise InstallationError(f"cannot load {relative} ({error}){advice}") from None
