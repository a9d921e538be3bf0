"""The wheel's commands, which become the native tools.

They are apart from `adlir`, whose import would add NumPy's start to every compile.
"""

import os
import signal
import sys
from importlib.util import find_spec


def _become(tool: str) -> None:
    package = find_spec("adlir")
    # Python ignores these, and the tool would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    for folder in (package and package.submodule_search_locations) or []:
        path = os.path.join(folder, "_native", "bin", tool)
        if os.access(path, os.X_OK):
            os.execv(path, [path, *sys.argv[1:]])
    sys.exit(f"adlir: error: the package has no program '{tool}': install Adlir again")


def cc() -> None:
    _become("ad-cc")


def cxx() -> None:
    _become("ad-c++")


def flang() -> None:
    _become("ad-flang")


def opt() -> None:
    _become("ad-opt")


def translate() -> None:
    _become("ad-translate")
