"""Turns the tables of rules, effects and attributes into C data, documentation and a numeric test.

usage: tables.py WHAT RECORDS.json... -o OUTPUT

The records are what `llvm-tblgen --dump-json` prints for dialects/Rules.td, Effects.td and
Marks.td.
"""

import argparse
import ast
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Tables = dict[str, list[Record]]

OPERANDS = ("x", "y", "z")
OPERATORS = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Div: "Div"}
TESTS = {ast.Eq: "IF_EQUAL", ast.Lt: "IF_LESS"}


def load(paths: list[Path]) -> Tables:
    """Groups the records by class, each group sorted by name."""
    tables: Tables = {}
    for path in paths:
        records = json.loads(path.read_text())
        for kind, names in records["!instanceof"].items():
            tables[kind] = [records[name] for name in names]
    return tables


def term(kind: str, index: int = 0, number: float = 0) -> str:
    return f"{{TERM_{kind}, {index}, {number!r}}}"


def prefix_terms(node: ast.expr, numbers: dict[str, int]) -> list[str]:
    """The expression as the terms of ir/tables.h. `numbers` finds a rule by either of its names."""
    children: list[ast.expr] = []
    match node:
        case ast.Name("r"):
            head = term("RESULT")
        case ast.Name("inf"):
            head = "{TERM_NUMBER, 0, INFINITY}"
        case ast.Name(name):
            head = term("OPERAND", OPERANDS.index(name))
        case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
            head = term("NUMBER", number=float(ast.literal_eval(node)))
        case ast.UnaryOp(ast.USub(), value):
            head, children = term("RULE", numbers["Neg"]), [value]
        case ast.BinOp(left, operator, right):
            head, children = term("RULE", numbers[OPERATORS[type(operator)]]), [left, right]
        case ast.IfExp(ast.Compare(left, [test], [right]), chosen, otherwise):
            head, children = term(TESTS[type(test)]), [left, right, chosen, otherwise]
        case ast.IfExp(ast.Call(ast.Name("whole"), [value]), chosen, otherwise):
            head, children = term("IF_WHOLE"), [value, chosen, otherwise]
        case ast.Call(ast.Name("float"), children):
            head = term("TO_FLOAT")
        case ast.Call(ast.Name(name), children):
            head = term("RULE", numbers[name])
        case _:
            raise ValueError(f"a partial cannot contain '{ast.unparse(node)}'")
    return [head, *(one for child in children for one in prefix_terms(child, numbers))]


def rules_c(tables: Tables) -> Iterator[str]:
    rules = tables["Rule"]
    numbers = {rule[key]: at for at, rule in enumerate(rules) for key in ("!name", "libm")}

    def terms(text: str) -> str:
        found = prefix_terms(ast.parse(text, mode="eval").body, numbers) if text else []
        return f"(const Term[]){{{', '.join(found)}}}" if found else "NULL"

    for rule in rules:
        partials = ", ".join(map(terms, rule["partials"])) or "NULL"
        fields = [
            *(json.dumps(rule[key]) for key in ("op", "source", "libm", "intrinsic")),
            *(str(rule[key]) for key in ("cheap", "deviceOnly", "steep", "jumps")),
            str(max(len(rule["partials"]), 1)),
            f"{{{partials}}}",
            *(terms(rule[key]) for key in ("common", "body", "kink")),
        ]
        yield f"{{{', '.join(fields)}}},"


def effects_c(tables: Tables) -> Iterator[str]:
    for effect in tables["Effect"]:
        overrides = effect["overrides"]
        for name in effect["names"]:
            row = f'"{name}", Effect{effect["kind"]}, "{effect["operands"]}", {overrides}'
            yield f"{{{row}, Replay{effect['replay']}, {effect['written']}}},"


def in_c(rule: Record) -> str:
    return str(rule["inC"] or f"{rule['libm']}({', '.join('xyz'[: len(rule['partials'])])})")


def rules_md(tables: Tables) -> Iterator[str]:
    yield "# Derivative rules and known functions\n"
    yield "<!-- Generated from dialects/Rules.td and Effects.td by the `docs` target. -->\n"
    yield "Each rule serves `float` and `double`, in both modes. `r` is the result. A derivative is"
    yield "multiplied by the partial and by the common factor in turn. Only other rules call the"
    yield "`adlir_` functions, which `dialects/Rules.td` defines.\n"
    yield "| Primitive | Op | Partials by x, y and z | Common factor |\n|---|---|---|---|"
    for rule in (rule for rule in tables["Rule"] if rule["partials"]):
        title = f"`{rule['libm'] or rule['inC']}`" + (" (CUDA)" if rule["deviceOnly"] else "")
        partials = ", ".join(f"`{partial}`" for partial in rule["partials"])
        common = f"`{rule['common']}`" if rule["common"] else ""
        yield f"| {title} | `{rule['op'] or 'ad.apply'}` | {partials} | {common} |"
    yield "\n## Known functions\n\nThese need no body.\n\n| Effect | Functions |\n|---|---|"
    for effect in tables["Effect"]:
        yield f"| {effect['summary']} | {', '.join(f'`{name}`' for name in effect['names'])} |"


def rules_test(tables: Tables) -> Iterator[str]:
    """One RULE(name, double form, float form, x, y, z) for each rule that the host has."""
    for rule in tables["Rule"]:
        if rule["partials"] and not rule["deviceOnly"] and rule["tested"]:
            single = in_c(rule).replace(f"{rule['libm']}(", f"{rule['libm']}f(", bool(rule["libm"]))
            point = ", ".join([*rule["point"], "1", "1"][:3])
            yield f"RULE({rule['!name']}, {in_c(rule)}, {single}, {point})"


def marks_h(tables: Tables) -> Iterator[str]:
    """A macro for each name, and one for each list."""

    def quoted(words: list[str]) -> str:
        return ", ".join(map(json.dumps, words))

    for mark in tables["Mark"]:
        yield f'#define MARK_{mark["!name"]} "{mark["name"]}"'
    for note in tables["Note"]:
        yield f'#define {note["!name"]} "{note["name"]}"'
    for kind in ("Hint", "Fact"):
        yield f"#define {kind.upper()}_MARKS {quoted([mark['name'] for mark in tables[kind]])}"
    yield "#define EACH_MARK(X) " + " ".join(
        f'X("{mark["name"]}", {mark["type"]}, {{{quoted(mark["on"])}}}, '
        f"{{{quoted(mark['values'])}}})"
        for mark in tables["Mark"]
    )
    yield "#define NOTE_ROWS " + ", ".join(
        f'{{"{note["name"]}", "{note["becomes"]}", AS_{note["form"] or "NOTE"}}}'
        for note in tables["Note"]
    )


MARK_KINDS = {
    "Hint": ("Hints", "Each holds within one request. Dropping one costs only speed."),
    "Fact": ("Facts of the source", "They stay on an op for as long as it is differentiated."),
    "Setting": ("Settings", "They hold for a whole module."),
    "Retired": (
        "Version 1",
        "A module without `ad.version` is upgraded as it is read: each of these becomes what the"
        " last column says.",
    ),
}


def marks_md(tables: Tables) -> Iterator[str]:
    yield "<!-- Generated from dialects/Marks.td. -->\n\n# Attributes\n"
    yield "The verifier refuses any other attribute whose name starts with `ad.` or `offload.`."
    for kind, (title, text) in MARK_KINDS.items():
        yield f"\n## {title}\n\n{text}\n\n| Attribute | Type | On | |\n|---|---|---|---|"
        for mark in tables[kind]:
            ops = ", ".join(f"`{op}`" for op in mark["on"]) or "any op"
            yield f"| `{mark['name']}` | `{mark['type']}` | {ops} | {mark['summary']} |"


WRITERS: dict[str, Callable[[Tables], Iterator[str]]] = {
    "rules-c": rules_c,
    "effects-c": effects_c,
    "rules-md": rules_md,
    "rules-test": rules_test,
    "marks-h": marks_h,
    "marks-md": marks_md,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=WRITERS)
    parser.add_argument("records", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    lines = WRITERS[options.what](load(options.records))
    options.output.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main()
