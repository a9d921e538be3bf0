"""Runs the compiler. It has a process of its own, so that no crash of it can reach Python."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ._prefix import prefix
from .errors import CompileError, Diagnostic, parse_diagnostics

CC, OPT, TRANSLATE = "bin/ad-cc", "bin/ad-opt", "bin/ad-translate"
FLANG, BUNDLE = "bin/ad-flang", "lib/adlir/ad-bundle"


@dataclass
class Workshop:
    """A temporary folder, and what the tools that worked in it have printed."""

    folder: Path
    texts: Mapping[str, str]
    directory: str | None = None
    log: list[str] = field(default_factory=list)

    def write(self, name: str, data: str | bytes) -> Path:
        path = self.folder / name
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def run(self, tool: str, *arguments: str | Path) -> None:
        self.log.append(self.read(tool, *arguments))

    def read(self, tool: str, *arguments: str | Path) -> str:
        directory = self.directory if self.directory and os.path.isdir(self.directory) else None
        done = subprocess.run(
            [prefix() / tool, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=directory,
            env={**os.environ, "ADLIR_CACHE_DIR": ""},  # _cache.py keeps the whole result.
        )
        output = done.stdout.decode(errors="replace").replace(f"{self.folder}/", "")
        if done.returncode:
            raise CompileError(self._explain(Path(tool).name, done.returncode, output))
        return output

    def _explain(self, tool: str, status: int, output: str) -> list[Diagnostic]:
        found = parse_diagnostics(output, self.texts)
        if status > 0 and any(one.severity == "error" for one in found):
            return found
        how = f"stopped by {signal.strsignal(-status)}" if status < 0 else f"status {status}"
        first_lines = "\n".join(output.strip().split("\n")[:3])
        return [*found, Diagnostic("error", f"{tool} failed ({how}): {first_lines}")]


@contextmanager
def workshop(texts: Mapping[str, str], directory: str | None = None) -> Iterator[Workshop]:
    with tempfile.TemporaryDirectory(prefix="adlir-") as folder:
        yield Workshop(Path(folder).resolve(), texts, directory)
