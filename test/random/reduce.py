"""Shrinks a failing program by dropping and unwrapping nodes while it fails in the same way."""

import re
from collections.abc import Callable

from check import Checker, Failure
from tree import Node, render


def kind_of(failure: str) -> str:
    """The message without its places, names and numbers."""
    if failure.startswith("wrong"):
        return failure.split(":")[0]
    return re.sub(r"\S*/\S*|'[^']*'|\d+", "", failure)


def shrink(node: Node, still_fails: Callable[[], bool]) -> None:
    """Goes from last to first, so that a declaration is tried after its uses."""
    for i in reversed(range(len(node.children))):
        before, child = node.children, node.children[i]
        node.children = before[:i] + before[i + 1 :]
        if still_fails():
            continue
        node.children = before
        shrink(child, still_fails)
        if child.children:
            node.children = before[:i] + child.children + before[i + 1 :]
            if not still_fails():
                node.children = before


def reduce(checker: Checker, program: Node, flags: str, failure: str, starts: list[int]) -> None:
    def still_fails() -> bool:
        text = render(program)
        try:
            reference = checker.references([text], [starts])[0]
        except Failure:
            return False
        if not reference:
            return False
        return kind_of(checker.failures([text], flags, [reference])[0]) == kind_of(failure)

    shrink(program, still_fails)
