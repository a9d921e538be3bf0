"""A program as a tree of text.

Whatever makes a construct safe (initialisation, the loop counter, the call to free) is in a node's
head or tail. Dropping any node therefore gives a program that is still defined or does not compile.
"""

from dataclasses import dataclass, field


@dataclass
class Node:
    head: str
    children: list["Node"] = field(default_factory=list)
    tail: str = ""


def lines(node: Node) -> list[str]:
    inner = [line for child in node.children for line in lines(child)]
    return node.head.splitlines() + inner + node.tail.splitlines()


def render(node: Node) -> str:
    """Indents the text by its braces."""
    depth, text = 0, ""
    for line in lines(node):
        text += "  " * (depth - line.startswith("}")) + line + "\n"
        depth += line.count("{") - line.count("}")
    return text
