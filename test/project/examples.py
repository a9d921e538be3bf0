"""Runs the examples of every page of the manual. docs/testing.md says how they are written."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(
    r"^(?:```(\w*)\n(.*?)^```|<!-- (\$ .*?) -->)\n(?:```text\n(.*?)^```\n)?", re.M | re.S
)
FILE_NAME = re.compile(r"(?:/\*|//|#|!) ([\w-]+\.\w+)\b")
RUNNERS = {
    "c": ("model.c", "ad-cc model.c -lm -o model && ./model"),
    "cpp": ("model.cpp", "ad-c++ model.cpp -o model && ./model"),
    "python": ("model.py", f"{shlex.quote(sys.executable)} model.py"),
}


class Mismatch(Exception):
    pass


def run(command, folder, errors=subprocess.STDOUT):
    shell = ["bash", "-o", "pipefail", "-c", command]
    return subprocess.run(shell, cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True)


def excerpt_pattern(lines):
    """Lines may be left out. `...` is any text, and `%name` the same value throughout."""
    pattern, names = "", set()
    for line in lines:
        pattern += r"(?:.*\n)*?[ \t]*"
        for piece in re.split(r"(\.\.\.|%[A-Za-z]\w*|\s+)", line.strip()):
            if piece.startswith("%") and piece[1:].isidentifier():
                name = piece[1:]
                pattern += f"(?P={name})" if name in names else rf"(?P<{name}>%\w+)"
                names.add(name)
            else:
                pattern += (
                    ".*" if piece == "..." else r"[ \t]+" if piece.isspace() else re.escape(piece)
                )
        pattern += r"[ \t]*\n"
    return pattern


def run_session(text, folder):
    for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.M)[1:]:
        command, *lines = step.splitlines()
        typed = [line.removeprefix("(gdb) ") for line in lines if line.startswith("(gdb) ")]
        if typed:
            command += " -nx -batch " + " ".join(f"-ex {shlex.quote(line)}" for line in typed)
        shown = [line for line in lines if line.strip() and not line.startswith("(gdb) ")]
        done = run(command, folder)
        fails = any("error: " in line for line in shown)
        if bool(done.returncode) != fails or not re.match(excerpt_pattern(shown), done.stdout):
            raise Mismatch(f"{command}\nexited with {done.returncode}, and printed\n{done.stdout}")
        yield command


def run_page(page, folder):
    """Yields each command that did as the page says."""
    for block in BLOCK.finditer(page.read_text()):
        language, text, hidden, wanted = block.groups()
        if hidden or language == "console":
            yield from run_session(hidden or text, folder)
            continue
        if named := FILE_NAME.match(text):
            (folder / named[1]).write_text(text)
        if wanted is not None and language in RUNNERS:
            name, command = RUNNERS[language]
            (folder / name).write_text(text)
            done = run(command, folder, errors=None)
            if done.returncode or done.stdout != wanted:
                raise Mismatch(f"an example printed\n{done.stdout}instead of\n{wanted}")
            yield command
        elif language in RUNNERS and "int main(" in text and not named:
            (folder / RUNNERS[language][0]).write_text(text)


def broken_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if path.is_file() else []
        anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        if not path.exists() or (anchor and anchor not in anchors):
            yield f"{page}: a link leads nowhere: {target}#{anchor}"


def prepare(folder, root, build):
    """Commands run as if at the top of a checkout, beside the README's example."""
    folder.mkdir(parents=True)
    for name in ("dialects", "include", "lib", "python", "test", "tools"):
        (folder / name).symlink_to(root / name)
    (folder / "build").symlink_to(build)
    blocks = BLOCK.findall((root / "README.md").read_text())
    (folder / "model.c").write_text(next(text for kind, text, *_ in blocks if kind == "c"))


def main(root, build, scratch, *chosen):
    shutil.rmtree(scratch, ignore_errors=True)
    readme = root / "README.md"
    faults, count = [], 0
    for page in chosen or [readme, *sorted(root.glob("docs/**/*.md"))]:
        faults += broken_links(page)
        if page.resolve().parent == root / "docs" and f"docs/{page.name}" not in readme.read_text():
            faults.append(f"{page} is not in the README's table")
        prepare(scratch / page.stem, root, build)
        try:
            count += len(list(run_page(page, scratch / page.stem)))
        except Mismatch as mismatch:
            faults.append(f"{page}: {mismatch}")
    print(f"{count} commands ran")
    sys.exit("\n".join(faults) or not count)


main(*map(Path, sys.argv[1:]))
