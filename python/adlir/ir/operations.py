"""Operations, values, blocks and regions, and the builder that adds to them.

Every op is always in its module, and nothing that is still used can be erased. So an edit can make
the IR invalid, which `Module.verify` reports, but cannot leave a dangling pointer.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple, overload

from ._api import NewOperation, api, handles, printed, string_ref
from ._attributes import Attribute, from_python, spell, to_python
from ._document import Handle


class Location(NamedTuple):
    file: str
    line: int
    column: int


class Use(NamedTuple):
    operation: Operation
    operand: int


class Value(Handle):
    """An op's result, or a block's argument."""

    @property
    def type(self) -> str:
        return printed(api.mlirTypePrint, api.mlirValueGetType(self._live()))

    @type.setter
    def type(self, text: str) -> None:
        api.mlirValueSetType(self._live(), self._document.parse_type(text))

    @property
    def owner(self) -> Operation | Block:
        if api.mlirValueIsAOpResult(self._live()):
            return self._document.handle(Operation, api.mlirOpResultGetOwner(self._address))
        return self._document.handle(Block, api.mlirBlockArgumentGetOwner(self._address))

    @property
    def definition(self) -> Operation | None:
        """None for a block's argument."""
        owner = self.owner
        return owner if isinstance(owner, Operation) else None

    @property
    def uses(self) -> list[Use]:
        found, use = [], api.mlirValueGetFirstUse(self._live())
        while use:
            user = self._document.handle(Operation, api.mlirOpOperandGetOwner(use))
            found.append(Use(user, api.mlirOpOperandGetOperandNumber(use)))
            use = api.mlirOpOperandGetNextUse(use)
        return found

    def replace_all_uses_with(self, other: Value, *, except_in: Operation | None = None) -> None:
        self._document.address(Value, other)
        for user, at in self.uses:
            if user is not except_in:
                user.operands[at] = other

    def __repr__(self) -> str:
        if not self.alive:
            return "<ir.Value, stale>"
        return f"<ir.Value {self.type} of {self.definition.name if self.definition else 'a block'}>"


class Operands(Sequence[Value]):
    """Assign to an item to change it."""

    def __init__(self, op: Operation) -> None:
        self._op = op

    def _all(self) -> list[Value]:
        return self._op._list(Value, api.mlirOperationGetNumOperands, api.mlirOperationGetOperand)

    def __len__(self) -> int:
        return int(api.mlirOperationGetNumOperands(self._op._live()))

    def __iter__(self) -> Iterator[Value]:
        return iter(self._all())

    @overload
    def __getitem__(self, at: int) -> Value: ...
    @overload
    def __getitem__(self, at: slice) -> list[Value]: ...
    def __getitem__(self, at: int | slice) -> Value | list[Value]:
        return self._all()[at]

    def __setitem__(self, at: int, value: Value) -> None:
        address = self._op._document.address(Value, value)
        api.mlirOperationSetOperand(self._op._live(), range(len(self))[at], address)

    def __repr__(self) -> str:
        return repr(self._all())


class Attributes(MutableMapping[str, Any]):
    """Numbers, booleans, texts and lists are Python's. Any other is an `Attribute`."""

    def __init__(self, op: Operation) -> None:
        self._op = op

    def _all(self) -> dict[str, int]:
        op = self._op._live()
        named = (
            api.mlirOperationGetAttribute(op, at)
            for at in range(api.mlirOperationGetNumAttributes(op))
        )
        return {str(api.mlirIdentifierStr(one.name)): one.attribute for one in named}

    def __len__(self) -> int:
        return len(self._all())

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __getitem__(self, name: str) -> Any:
        return to_python(self._op._document, self._all()[name])

    def __setitem__(self, name: str, value: Any) -> None:
        old = self._all().get(_attribute_name(name))
        new = from_python(self._op._document, value, old)
        api.mlirOperationSetAttributeByName(self._op._live(), string_ref(name), new)
        if self._all().get(name) != new:  # MLIR drops one of the wrong kind without a word.
            if old:
                api.mlirOperationSetAttributeByName(self._op._live(), string_ref(name), old)
            raise TypeError(f"'{name}' of {self._op.name} cannot be {value!r}")

    def __delitem__(self, name: str) -> None:
        if name not in self._all():
            raise KeyError(name)
        api.mlirOperationRemoveAttributeByName(self._op._live(), string_ref(name))
        if name in self._all():
            raise ValueError(f"'{name}' cannot be removed from {self._op.name}")

    def __repr__(self) -> str:
        return repr(dict(self))


def _attribute_name(name: str) -> str:
    if not isinstance(name, str) or not name or "\0" in name:
        raise ValueError(f"{name!r} cannot name an attribute")
    return name


class Operation(Handle):
    @property
    def name(self) -> str:
        return str(api.mlirIdentifierStr(api.mlirOperationGetName(self._live())))

    @property
    def operands(self) -> Operands:
        return Operands(self)

    @property
    def results(self) -> list[Value]:
        return self._list(Value, api.mlirOperationGetNumResults, api.mlirOperationGetResult)

    @property
    def result(self) -> Value:
        """The only one."""
        results = self.results
        if len(results) != 1:
            raise ValueError(f"{self.name} has {len(results)} results")
        return results[0]

    @property
    def attributes(self) -> Attributes:
        return Attributes(self)

    @property
    def regions(self) -> list[Region]:
        return self._list(Region, api.mlirOperationGetNumRegions, api.mlirOperationGetRegion)

    @property
    def blocks(self) -> list[Block]:
        """Of all its regions."""
        return [block for region in self.regions for block in region.blocks]

    @property
    def successors(self) -> list[Block]:
        return self._list(Block, api.mlirOperationGetNumSuccessors, api.mlirOperationGetSuccessor)

    @property
    def block(self) -> Block | None:
        """None for the module's own op."""
        address = api.mlirOperationGetBlock(self._live())
        return self._document.handle(Block, address) if address else None

    @property
    def parent(self) -> Operation | None:
        return self.block.parent if self.block else None

    @property
    def location(self) -> Location | None:
        text = api.ad_editor_position(
            self._document.editor, api.mlirOperationGetLocation(self._live())
        )
        if not text:
            return None
        file, line, column = text.decode(errors="replace").rsplit(":", 2)
        return Location(file, int(line), int(column))

    def walk(self, *names: str) -> Iterator[Operation]:
        """Itself and all inside, each op before those that it holds; with `names`, only such ops.

        The loop may erase or replace any op. It does not visit what it adds beside the current one.
        """
        self._live()
        pending = [self]
        while pending:
            op = pending.pop()  # One that was erased meanwhile has no address.
            if op._address and (not names or op.name in names):
                yield op
            if op._address:
                pending += reversed([inner for block in op.blocks for inner in block.operations])

    def _containing_block(self) -> Block:
        if not self.block:
            raise ValueError("this is the module's own op")
        return self.block

    def erase(self) -> None:
        """With all that it holds. Nothing outside it may still use a value of it."""
        self._containing_block()
        ops = dict.fromkeys(self.walk())
        regions = [region for op in ops for region in op.regions]
        blocks = [block for region in regions for block in region.blocks]
        values = [one for op in ops for one in op.results] + [
            one for block in blocks for one in block.arguments
        ]
        for user, _ in (use for value in values for use in value.uses):
            if user not in ops:
                raise ValueError(f"cannot erase {self.name}: {user.name} still uses it")
        api.mlirOperationDestroy(self._address)
        for handle in (*ops, *regions, *blocks, *values):
            handle._forget()

    def replace_with(self, new: Operation | Value | Sequence[Value]) -> None:
        """Gives the uses of its results to others, and erases it."""
        values = (
            new.results
            if isinstance(new, Operation)
            else [new]
            if isinstance(new, Value)
            else list(new)
        )
        if len(values) != len(self.results):
            raise ValueError(f"{self.name} has {len(self.results)} results, not {len(values)}")
        for value in values:
            self._document.address(Value, value)
            if value.definition is self or (
                value.definition and set(value.definition.operands) & set(self.results)
            ):
                raise ValueError(
                    f"the replacement uses {self.name} itself; see Value.replace_all_uses_with"
                )
        for old, value in zip(self.results, values, strict=True):
            old.replace_all_uses_with(value)
        self.erase()

    def text(self, *, locations: bool = False, generic: bool = False) -> str:
        """Invalid IR prints in the generic form."""
        text = api.ad_editor_print(self._document.editor, self._live(), generic, locations)
        if text is None and not generic:
            return self.text(locations=locations, generic=True)
        return str(self._document.check(text).decode(errors="replace"))

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<ir.Operation {self.name}>" if self.alive else "<ir.Operation, stale>"


class Block(Handle):
    @property
    def arguments(self) -> list[Value]:
        return self._list(Value, api.mlirBlockGetNumArguments, api.mlirBlockGetArgument)

    @property
    def operations(self) -> list[Operation]:
        return self._chain(
            Operation, api.mlirBlockGetFirstOperation, api.mlirOperationGetNextInBlock
        )

    @property
    def parent(self) -> Operation:
        return self._document.handle(Operation, api.mlirBlockGetParentOperation(self._live()))

    @property
    def region(self) -> Region:
        return self._document.handle(Region, api.mlirBlockGetParentRegion(self._live()))


class Region(Handle):
    @property
    def blocks(self) -> list[Block]:
        return self._chain(Block, api.mlirRegionGetFirstBlock, api.mlirBlockGetNextInRegion)

    def add_block(self, *argument_types: str) -> Block:
        region, document = self._live(), self._document
        types = [document.parse_type(one) for one in argument_types]
        locations = [api.mlirOperationGetLocation(document.root)] * len(types)
        block = api.mlirBlockCreate(len(types), handles(types), handles(locations))
        api.mlirRegionAppendOwnedBlock(region, block)
        return document.handle(Block, block)


class Builder:
    """Adds ops, in order, before an op, after it, or at the end of a block.

    They take the source location of that op, or of the block's parent.
    """

    def __init__(
        self,
        *,
        before: Operation | None = None,
        after: Operation | None = None,
        at_end: Block | None = None,
    ) -> None:
        anchors = [one for one in (before, after, at_end) if one is not None]
        if len(anchors) != 1 or not isinstance(anchors[0], Block if at_end else Operation):
            raise TypeError("give one of an op `before`, an op `after` and a block `at_end`")
        self._anchor: Operation | Block = anchors[0]
        self._after, self._document = after is not None, anchors[0]._document
        model = self._anchor if isinstance(self._anchor, Operation) else self._anchor.parent
        self._location = api.mlirOperationGetLocation(model._live())

    def _block(self) -> Block:
        self._anchor._live()
        return self._anchor if isinstance(self._anchor, Block) else self._anchor._containing_block()

    def _check_successors(self, successors: Iterable[Block]) -> None:
        region = self._block().region
        if any(block.region is not region for block in successors):
            raise ValueError("a branch must stay within its region")

    def _insert(self, address: int) -> Operation:
        following = self._anchor._address if isinstance(self._anchor, Operation) else None
        if self._after:
            following = api.mlirOperationGetNextInBlock(following)
        api.mlirBlockInsertOwnedOperationBefore(self._block()._address, following, address)
        op = self._document.handle(Operation, address)
        self._anchor = op if self._after else self._anchor
        return op

    def create(
        self,
        name: str,
        operands: Iterable[Value] = (),
        results: str | Iterable[str] | None = None,
        attributes: Mapping[str, Any] | None = None,
        *,
        regions: int = 0,
        successors: Iterable[Block] = (),
    ) -> Operation:
        """`results` are types. Without them they are inferred, or there are none."""
        document, targets, named = self._document, list(successors), dict(attributes or {})
        blocks = [document.address(Block, one) for one in targets]
        self._check_successors(targets)
        values = [document.address(Value, one) for one in operands]
        types = [
            document.parse_type(one)
            for one in ([results] if isinstance(results, str) else results or ())
        ]
        new = NewOperation(
            *(name.encode(), self._location),
            *(
                len(values),
                len(types) if results is not None else -1,
                len(named),
                len(blocks),
                regions,
            ),
            *(handles(values), handles(types)),
            (ctypes.c_char_p * len(named))(*(_attribute_name(key).encode() for key in named)),
            *(handles([from_python(document, one) for one in named.values()]), handles(blocks)),
        )
        address = api.ad_editor_create(document.editor, ctypes.addressof(new))
        if not address and b"does not support type inference" in api.ad_editor_errors(
            document.editor
        ):
            new.result_count = 0
            address = api.ad_editor_create(document.editor, ctypes.addressof(new))
        op = self._insert(document.check(address))
        if dropped := set(named) - set(op.attributes):
            raise TypeError(f"'{dropped.pop()}' of {name} has the wrong kind of value")
        return op

    def constant(self, value: float, type: str) -> Value:
        """An `arith.constant`."""
        return self.create(
            "arith.constant", (), type, {"value": Attribute(spell(value, type))}
        ).result

    def clone(self, op: Operation) -> Operation:
        """A copy with the same operands."""
        address = self._document.address(Operation, op)
        self._check_successors(op.successors)
        return self._insert(api.mlirOperationClone(address))

    def move(self, op: Operation) -> None:
        """Takes an op from where it is."""
        address = self._document.address(Operation, op)
        self._check_successors(op.successors)
        outer: Operation | None = self._block().parent
        while outer and outer is not op:
            outer = outer.parent
        if outer or op is self._anchor:
            raise ValueError("an op cannot move beside or into itself")
        api.mlirOperationRemoveFromParent(address)
        self._insert(address)
