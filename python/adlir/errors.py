"""What the compiler and the compiled code report, as exceptions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

_HEADLINE = re.compile(
    r"(?P<file>\S.*?)??(?::(?P<line>\d+)(?::(?P<column>\d+))?)?(?:^|: )"
    r"(?:fatal )?(?P<severity>error|warning|note|remark): (?P<message>.*)"
)
_QUOTED = re.compile(r" *\d* \| ")


@dataclass(frozen=True)
class Diagnostic:
    """One message. `file` is None, and `line` and `column` are 0, where it has no place."""

    severity: str
    message: str
    file: str | None = None
    line: int = 0
    column: int = 0
    source_line: str | None = None

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line, self.column) if part)
        lines = [f"{place} {self.severity}: {self.message}".lstrip()]
        if self.source_line is not None:
            lines.append(self.source_line)
            before = self.source_line.encode()[: self.column - 1].decode(errors="ignore")
            lines += [re.sub(r"[^\t]", " ", before) + "^"] if self.column else []
        return "\n".join(lines)

    def quoting(self, texts: Mapping[str, str]) -> Diagnostic:
        """With its source line, from `texts` by the file's name, or else from the disk."""
        if not self.file or not self.line:
            return self
        try:
            text = texts.get(self.file) or Path(self.file).read_text("utf-8", "replace")
            return replace(self, source_line=text.split("\n")[self.line - 1].rstrip("\r"))
        except (OSError, IndexError):
            return self


def parse_diagnostics(output: str, texts: Mapping[str, str]) -> list[Diagnostic]:
    """Reads messages in clang's form, which all the tools and the runtime use."""
    found: list[Diagnostic] = []
    for line in output.split("\n"):
        match = None if _QUOTED.match(line) else _HEADLINE.fullmatch(line)
        if not match or (found and line == found[-1].source_line):
            continue
        number, column = int(match["line"] or 0), int(match["column"] or 0)
        file = match["file"] if number else None
        diagnostic = Diagnostic(match["severity"], match["message"], file, number, column)
        found.append(diagnostic.quoting(texts))
    return found


class Error(Exception):
    """The base of Adlir's own exceptions."""


class InstallationError(Error, ImportError):
    """A part of Adlir, or a system package that it needs, is missing."""


class LocatedError(Error):
    """Has all the `diagnostics`. The other attributes are those of the first error among them."""

    def __init__(self, diagnostics: Iterable[Diagnostic], text: str | None = None) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics, text)
        self._text = text or "\n".join(map(str, self.diagnostics))
        errors = (one for one in self.diagnostics if one.severity == "error")
        first = next(errors, Diagnostic("error", self._text))
        self.message = first.message
        self.file = first.file
        self.line = first.line
        self.column = first.column
        self.source_line = first.source_line

    def __str__(self) -> str:
        return self._text


class CompileError(LocatedError):
    """The source, the IR or a derivative of it was refused."""


class RunError(LocatedError, RuntimeError):
    """The compiled code stopped: a check of the runtime, an assertion, or a C++ exception."""


class StaleHandleError(Error, ReferenceError):
    """The IR that a handle stood for has been erased or replaced."""


class CompileWarning(UserWarning):
    """A warning of the compiler."""
