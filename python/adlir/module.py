"""`compile`, and the modules and functions that it gives."""

from __future__ import annotations

import ctypes
import functools
import itertools
import operator
import os
import re
import shlex
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from . import _glue
from ._arguments import Borrowed, Pointer, address_of, check_overlap, fits_word
from ._calls import Binder, Entry, Frame, symbol_address, word_format
from ._mlir import with_entry
from ._program import DEFAULT_FLAGS, Options, Program, in_place_of_client
from ._shapes import Shapes
from ._sources import Language, SourceLike, read_sources
from .errors import Diagnostic
from .signatures import Parameter, Signature, Type, TypeTable, number_type, pointer_to

if TYPE_CHECKING:
    from ._plans import Plan

Shape: TypeAlias = int | Sequence[int]
_NO_PICKLE = "compiled code cannot be copied or pickled; compile it again, which uses the cache"
_EXTENTS = Parameter(
    "launch_shape", replace(pointer_to(number_type(np.dtype("i8"))), spelling="shape")
)


def to_python(array: np.ndarray[Any, Any]) -> Any:
    """A number or a record in place of an array of no dimensions."""
    if array.ndim:
        return array
    return array.view((np.record, array.dtype))[()] if array.dtype.names else array.item()


class Function:
    """A compiled function. Call it with numbers and NumPy arrays, or pass it to `grad`."""

    def __init__(self, program: Program, facts: dict[str, Any], signature: Signature) -> None:
        self.signature = signature
        self.__name__ = signature.name
        self._program, self._facts = program, facts
        place = Diagnostic("error", "", facts["file"] or None, facts["line"])
        self._place = place.quoting(program.texts)
        self._bound: tuple[Any, ...] = ()  # Arguments that follow the caller's.
        self._plans: dict[object, Plan] = {}

    def __repr__(self) -> str:
        return f"<adlir.{type(self).__name__} {self.signature}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(_NO_PICKLE)

    @property
    def pointer(self) -> Pointer:
        """Its address. Passing the function itself for a function pointer does the same."""
        return Pointer(symbol_address(self._program.library, self._facts["symbol"]))

    @functools.cached_property
    def _callee(self) -> _glue.Callee:
        by_value = [one.type for one in self.signature.parameters] + [self.signature.result]
        odd = [
            f"'{one}' cannot be passed"
            for one in by_value
            if one.dtype is None and one.kind != "void"
        ]
        if self._facts["obstacle"] or odd:
            raise TypeError(
                f"{self.__name__}() cannot be called from Python: "
                f"{self._facts['obstacle'] or odd[0]}"
            )
        extra = (_EXTENTS,) if self._facts["kernel"] else ()
        signature = replace(self.signature, parameters=self.signature.parameters + extra)
        launches = bool(self._facts["launches"])
        threaded = launches or self._program.threaded
        return _glue.Callee(self._facts["symbol"], signature, launches, threaded)

    @functools.cached_property
    def _shapes(self) -> Shapes:
        return Shapes(self.__name__, self.signature.parameters)

    @functools.cached_property
    def _arity(self) -> int:
        """The number of arguments of a call that leaves out none; -1 if it always does."""
        parameters = self.signature.parameters
        return -1 if any(one.hidden for one in parameters) else len(parameters)

    def _extend(self, clients: Sequence[str]) -> ctypes.CDLL:
        return self._program.extend(clients, lambda one: in_place_of_client(one, self._place))

    def _entry_address(self) -> int:
        return symbol_address(self._program.library, self._facts["symbol"] + ".entry")

    def _result_reader(self, offset: int) -> Callable[[Frame], Any]:
        result = self.signature.result
        unpack = struct.Struct("<" + word_format(result)).unpack_from
        if result.kind == "pointer":
            return lambda frame: Pointer(unpack(frame, offset)[0])
        return (
            (lambda frame: None)
            if result.kind == "void"
            else lambda frame: unpack(frame, offset)[0]
        )

    @functools.cached_property
    def _call(self) -> Callable[[Sequence[Any]], Any]:
        parameters, result = self._callee.signature.parameters, self.signature.result
        binder = Binder(self.__name__, parameters, False, self._callee.launches)
        in_memory = result.kind in ("record", "number") and not fits_word(result)
        formats = [word_format(one.type) for one in parameters] + ["Q"] * in_memory
        call = Entry(self._program, self._entry_address(), formats, self._place).call
        read, indirect, conflicts = (
            self._result_reader(8 * len(formats)),
            binder.indirect,
            binder.conflicts,
        )
        written = [at for at, one in enumerate(parameters) if one.written]

        def run(arguments: Sequence[Any]) -> Any:
            values = binder.convert(arguments)
            words, copied = values.copy(), False
            for at in indirect:
                words[at] = address_of(values[at])
                copied = copied or values[at] is not arguments[at]
            if copied:
                moved = {at for at in indirect if _is_copy(values[at], arguments[at])}
                check_overlap(
                    parameters, arguments, [pair for pair in conflicts if moved & set(pair)]
                )
            if in_memory:
                values.append(np.zeros((), result.dtype))
                words.append(address_of(values[-1]))
            frame = call(words, values)
            for at in written if copied else ():
                if isinstance(values[at], Borrowed):
                    values[at].original[...] = values[at].copy
            return to_python(values[-1]) if in_memory else read(frame)

        return run

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and len(args) == self._arity:
            return self._call(args + self._bound)
        arguments = self._shapes.arrange(args, kwargs)
        allocated = self._shapes.complete(arguments)
        result = self._call((*arguments, *self._bound))
        made = [arguments[at] if arguments[at].ndim else arguments[at].item() for at in allocated]
        given = made if self.signature.result.kind == "void" else [result, *made]
        return tuple(given) if len(given) > 1 else given[0] if given else None

    def __getitem__(self, shape: tuple[Shape, Shape]) -> Function:
        """`kernel[blocks, threads]` is the function that launches a kernel in that shape."""
        raise TypeError(f"{self.__name__}() is not an AD_KERNEL")


def _is_copy(value: Any, argument: Any) -> bool:
    return isinstance(argument, np.ndarray) and address_of(value) != argument.ctypes.data


def _extents(shape: Shape) -> list[int]:
    axes = [operator.index(one) for one in (shape if isinstance(shape, Sequence) else [shape])]
    if not 1 <= len(axes) <= 3:
        raise ValueError(f"a launch has one to three axes, not {len(axes)}")
    return axes + [1] * (3 - len(axes))


class Kernel(Function):
    """An AD_KERNEL. `kernel[blocks, threads](arguments)` launches it."""

    def __getitem__(self, shape: tuple[Shape, Shape]) -> Function:
        if not isinstance(shape, tuple) or len(shape) != 2:
            raise TypeError(f"launch it as {self.__name__}[blocks, threads](...)")
        launch = Function(self._program, self._facts, self.signature)
        launch._bound = (np.array(_extents(shape[0]) + _extents(shape[1]), np.int64),)
        launch._plans = self._plans
        launch._call = lambda arguments: self._call(arguments)
        return launch

    def _entry_address(self) -> int:
        return symbol_address(self._extend([_glue.launcher(self._callee)]), _glue.ENTRY)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(
            f"{self.__name__} is a kernel; launch it as {self.__name__}[blocks, threads](...)"
        )


def launch(kernel: Function, blocks: Shape, threads: Shape, /, *args: Any, **kwargs: Any) -> None:
    """Runs a kernel in each thread of each block, on the GPU if there is one."""
    kernel[blocks, threads](*args, **kwargs)


def _mismatch(own: Type, value: Any) -> int:
    """0 for a value of this very type, and more the more it has to be converted."""
    wanted = own.element.dtype
    found = np.dtype(np.int32) if type(value) is int else np.asarray(value).dtype
    if wanted is None or found.hasobject:
        return 1
    return 0 if found == wanted else 1 if found.kind == wanted.kind else 2


class Overloads:
    """Functions of one name. The arguments of a call choose among them."""

    def __init__(self, name: str, functions: Sequence[Function]) -> None:
        self.__name__, self.functions = name, tuple(functions)
        self._chosen: dict[object, Function] = {}

    def __repr__(self) -> str:
        return f"<adlir.Overloads {'; '.join(str(one.signature) for one in self.functions)}>"

    def resolve(self, /, *args: Any, **kwargs: Any) -> Function:
        """The one that these arguments need the least conversion for."""
        key = (
            *kwargs,
            *((type(one), getattr(one, "dtype", None)) for one in (*args, *kwargs.values())),
        )
        if key in self._chosen:
            return self._chosen[key]
        costs = {
            one: cost for one in self.functions if (cost := _cost(one, args, kwargs)) is not None
        }
        best = [one for one in costs if costs[one] == min(costs.values())]
        if len(best) != 1:
            listed = "".join(f"\n  {one.signature}" for one in best or self.functions)
            problem = "several overloads fit" if best else "no overload fits"
            raise TypeError(f"{self.__name__}(): {problem} these arguments:{listed}")
        if all(
            isinstance(one, int | float | np.number | np.ndarray)
            for one in (*args, *kwargs.values())
        ):
            self._chosen[key] = best[0]
        return best[0]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.resolve(*args, **kwargs)(*args, **kwargs)


def _cost(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> int | None:
    try:
        parameters = function._callee.signature.parameters
        arguments = function._shapes.bind(args, kwargs)
        Binder("", parameters, True, False).convert(arguments)
    except (TypeError, ValueError, OverflowError):
        return None
    pairs = zip(parameters, arguments, strict=True)
    return sum(
        _mismatch(one.type, value) for one, value in pairs if one.type.element.kind == "number"
    )


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text)


def _spellings(function: Function) -> set[str]:
    """What `module[...]` finds it by."""
    name, types = (
        function.signature.name,
        ",".join(str(one.type) for one in function.signature.parameters),
    )
    template = re.sub(r"(?<!operator)<[^:]*>$", "", name)
    bare = name.rpartition("::")[2] if function._facts["fortran"] else name  # As after `use`.
    spellings = (name, template, bare, f"{name}({types})", function._facts["symbol"])
    return set(map(_squeezed, spellings))


class Namespace:
    """Its functions, variables and inner namespaces are its attributes."""

    def __init__(
        self, program: Program, table: TypeTable, functions: Sequence[Function], scope: str
    ) -> None:
        vars(self).update(_program=program, _table=table, _functions=functions, _scope=scope)

    if TYPE_CHECKING:
        _program: Program
        _table: TypeTable
        _functions: Sequence[Function]
        _scope: str

    def _variable(self, name: str) -> np.ndarray[Any, Any] | None:
        for facts in self._program.description["variables"]:
            own = self._table.type(facts["type"])
            if facts["name"] == name and own.dtype is not None:
                address = symbol_address(self._program.library, facts["symbol"])
                memory = (ctypes.c_char * own.dtype.itemsize).from_address(address)
                view: np.ndarray[Any, Any] = np.ndarray(
                    own.dtype.shape, own.dtype.base, memoryview(memory)
                )
                view.flags.writeable = not (facts["constant"] or own.const)
                return view
        return None

    def _names(self) -> Iterator[str]:
        yield from (one.signature.name for one in self._functions)
        yield from (one["name"] for one in self._program.description["variables"])

    def __getitem__(self, name: str) -> Any:
        """Also takes names such as "ns::f", "f<float>" and "f(const double *, int)"."""
        name = self._scope + name
        found = [one for one in self._functions if _squeezed(name) in _spellings(one)]
        found = [one for one in found if one._facts["symbol"] == name] or found
        if found:
            return found[0] if len(found) == 1 else Overloads(name, found)
        variable = self._variable(name)
        if variable is not None:
            return variable
        if any(one.startswith(f"{name}::") for one in self._names()):
            return Namespace(self._program, self._table, self._functions, f"{name}::")
        raise KeyError(
            f"there is no '{name}'; there are: {', '.join(self._members()[:40]) or 'none'}"
        )

    def __getattr__(self, name: str) -> Any:
        if "_scope" not in vars(self) or (name.startswith("__") and name.endswith("__")):
            raise AttributeError(name)
        try:
            found = vars(self)[name] = self[name]
        except KeyError as error:
            raise AttributeError(error.args[0]) from None
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        variable = getattr(self, name)
        if not isinstance(variable, np.ndarray):
            raise AttributeError(f"'{name}' is not a variable")
        np.copyto(variable, value, "same_kind")

    def _members(self) -> list[str]:
        inside = (
            one.removeprefix(self._scope) for one in self._names() if one.startswith(self._scope)
        )
        names = {re.split("::|<", one)[0] for one in inside}
        return sorted(one for one in names if one.isidentifier() and not one.startswith("__"))

    def __reduce__(self) -> NoReturn:
        raise TypeError(_NO_PICKLE)

    def __dir__(self) -> list[str]:
        return self._members()

    def __iter__(self) -> Iterator[Function]:
        return (one for one in self._functions if one.signature.name.startswith(self._scope))

    def __repr__(self) -> str:
        return f"<adlir.{type(self).__name__} with {', '.join(self._members()) or 'nothing'}>"


class Module(Namespace):
    """Compiled code. It has no methods, so that any name of the source is an attribute."""


def dtype(module: Module, name: str) -> np.dtype[Any]:
    """NumPy's type for a struct or a typedef that one of the module's functions takes or gives."""
    found = module._table.named(name.removeprefix("struct "))
    if found is None or found.dtype is None:
        raise KeyError(f"no function or variable of the module has the type '{name}'")
    return found.dtype


def _declared(function: Function, given: Signature) -> Signature:
    """Takes the names and types of `given`, where they are passed as the function's own are."""
    own = function.signature

    def passed(signature: Signature) -> list[object]:
        types = [*(one.type for one in signature.parameters if not one.hidden), signature.result]
        return [
            (one.kind, one.dtype is not None and (one.dtype.kind == "f", one.dtype.itemsize))
            for one in types
        ]

    if passed(own) != passed(given):
        raise TypeError(f"the signature '{given}' does not fit the code's, which is '{own}'")
    if any(one.hidden for one in own.parameters):
        raise TypeError(f"'{own}' has shapes of its own, and takes no signature")
    parameters = [
        replace(
            new,
            written=old.written and not new.type.target.const,
            shape=new.shape or old.shape,
            column_major=old.column_major,
        )
        for old, new in zip(own.parameters, given.parameters, strict=True)
    ]
    return Signature(own.name, tuple(parameters), given.result)


def _read_prototypes(prototypes: Sequence[str], cache: bool) -> list[Signature]:
    """Clang is the parser: each prototype gets a body."""
    bodies = "".join(f"{one.strip().rstrip(';')} {{ __builtin_trap(); }}\n" for one in prototypes)
    headers = ["-includestdint.h", "-includestddef.h", "-includestdbool.h", "-w"]
    return [one.signature for one in compile(bodies, language="c", flags=headers, cache=cache)]


def _words(flags: str | Iterable[str | os.PathLike[str]]) -> list[str]:
    return shlex.split(flags) if isinstance(flags, str) else [os.fspath(one) for one in flags]


def make_options(
    flags: str | Iterable[str | os.PathLike[str]],
    libraries: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    cache: bool = True,
) -> Options:
    linked = []
    for one in _words([libraries] if isinstance(libraries, os.PathLike) else libraries):
        is_file = os.sep in one or os.path.isfile(one) and one.endswith((".so", ".a"))
        linked.append(os.path.abspath(one) if is_file else "-l" + one.removeprefix("-l"))
    return Options((*DEFAULT_FLAGS, *_words(flags), "-fPIC"), tuple(linked), cache)


def compile(
    *sources: SourceLike | Sequence[SourceLike],
    language: Language | None = None,
    flags: str | Iterable[str | os.PathLike[str]] = (),
    libraries: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    signatures: str | Iterable[str] = (),
    cache: bool = True,
) -> Module:
    """Compiles C, C++, Fortran, LLVM IR or MLIR, and loads it into this process.

    Each source is text, a path or an `ir.Module`. `flags` are ad-cc's, and follow
    `-O3 -march=native -fno-math-errno`. `libraries` are names or paths. `signatures` are C
    prototypes, which give types to IR that has none, and shapes to arrays.
    """
    program = Program(read_sources(sources, language), make_options(flags, libraries, cache))
    table = TypeTable(program.description["types"])
    functions = [
        (Kernel if facts["kernel"] else Function)(
            program, facts, with_entry(table.signature(facts), facts["entry"])
        )
        for facts in program.description["functions"]
    ]
    for function, source in itertools.product(functions, program.sources):
        with suppress(KeyError, TypeError):  # A pass may have changed it.
            function.signature = _declared(function, source.signatures[function._facts["symbol"]])
    prototypes = [signatures] if isinstance(signatures, str) else list(signatures)
    for given in _read_prototypes(prototypes, cache) if prototypes else []:
        named = [one for one in functions if given.name in _spellings(one)]
        if not named:
            raise ValueError(f"there is no function for the signature '{given}'")
        named[0].signature = _declared(named[0], given)
    return Module(program, table, functions, "")
