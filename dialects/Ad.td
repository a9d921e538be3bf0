// The `ad` dialect: derivative requests, the linear ops and the tape.

include "Constraints.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/CallInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ad_Dialect : Dialect {
  let name = "ad";
  let cppNamespace = "::adlir::ad";
  let summary = "Automatic differentiation";
  let description = [{
    Requests ask for a derivative. Linearizing a function adds linear ops, which compute
    tangents; transposing them gives the reverse sweep, which reads the forward sweep's values
    through the tape ops.
  }];
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def Ad_Linear : TypeDef<Ad_Dialect, "Linear"> {
  let mnemonic = "linear";
  let summary = "a tangent or adjoint";
  let description = [{ `width` derivatives of one float, which lower to a vector. }];
  let parameters = (ins "::mlir::FloatType":$element,
                        DefaultValuedParameter<"unsigned", "1">:$width);
  let assemblyFormat = "`<` $element (`,` $width^)? `>`";
}

def Ad_Slot : TypeDef<Ad_Dialect, "Slot"> {
  let mnemonic = "slot";
  let summary = "a place on the tape";
  let parameters = (ins "::mlir::Type":$element);
  let assemblyFormat = "`<` $element `>`";
}

def Pointer : Type<CPred<"::llvm::isa<::mlir::LLVM::LLVMPointerType>($_self)">, "pointer",
                   "::mlir::LLVM::LLVMPointerType">;
def FlatPointer : Type<CPred<"$_self == ::mlir::LLVM::LLVMPointerType::get($_self.getContext())">,
                       "generic pointer", "::mlir::LLVM::LLVMPointerType">,
                  BuildableType<"::mlir::LLVM::LLVMPointerType::get($_builder.getContext())">;

class ElementOf<string container, string cppType, string element>
    : TypesMatchWith<"'" # element # "' has the element type of '" # container # "'", container,
                     element, "::llvm::cast<" # cppType # ">($_self).getElement()">;

class Ad_Op<string mnemonic, list<Trait> traits = []> : 
    Op<Ad_Dialect, mnemonic, !listconcat(traits, [WellSpelt])>;

// In bytecode, MLIR writes an op's attributes by position. An op that has gained some since version
// 1 writes them by name. `old` has those of version 1, with a question mark if they are optional.
class ByName<string old> {
  string text = [{
    ::llvm::LogicalResult $cppClass::readProperties(::mlir::DialectBytecodeReader &reader,
                                                    ::mlir::OperationState &state) {
      return ::adlir::readByName(reader, state, "}] # old # [{");
    }
    void $cppClass::writeProperties(::mlir::DialectBytecodeWriter &writer) {
      writer.writeOptionalAttribute((*this)->getPropertiesAsAttribute());
    }
  }];
}

class CallLike<string mnemonic, list<Trait> traits = []>
    : Ad_Op<mnemonic, !listconcat(traits, [DeclareOpInterfaceMethods<SymbolUserOpInterface>])> {
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);
  let assemblyFormat = "$callee `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)";
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verifySymbolUses(::mlir::SymbolTableCollection &symbols) {
      return ::adlir::verifyCallee(*this, getCalleeAttr(), symbols);
    }
  }];
}

//===- Requests ------------------------------------------------------------===//

def Activity : OneOf<["const", "dup", "out"]>;

class Request<string mnemonic> : CallLike<mnemonic> {
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$inputs,
                       TypedArrayAttrBase<Activity, "array of activities">:$activity,
                       OptionalAttr<StrAttr>:$layout, OptionalAttr<StrArrayAttr>:$names,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntMinValue<1>, IntMaxValue<256>]>>:$width,
                       UnitAttr:$sparsity, UnitAttr:$split, UnitAttr:$uniform, UnitAttr:$derived,
                       OptionalAttr<Letters<"01">>:$needs, UnitAttr:$inner, UnitAttr:$existing);
  let assemblyFormat = [{
    $callee `(` $inputs `)` $activity attr-dict `:` functional-type($inputs, $outputs)
  }];
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verifySymbolUses(::mlir::SymbolTableCollection &symbols) {
      return ::adlir::verifyRequest(*this, getCalleeAttr(), getActivity(), symbols);
    }
  }] # ByName<"activity callee derived? layout? names? sparsity? split? uniform? width?">.text;
  let useCustomPropertiesEncoding = 1;
}

def Ad_GradientOp : Request<"gradient"> {
  let summary = "Asks for a reverse-mode derivative";
  let description = [{
    Takes each argument of `callee`, with its shadow after each `dup` one. Seeds each float of a result
    with 1, unless a seed for each result follows. Gives the callee's results, then the adjoint of each `out` argument.
    `layout` lists what debug types say of the memory behind the arguments, and `names` what
    messages call them. With a `width`, each shadow and each adjoint comes that many times.
    `needs` has a 0 for each argument that need not get its primal results. With `existing`, the memory
    behind `const` arguments gets shadows on demand, as that behind globals does.

    In a kernel, `uniform` says that all threads pass the same arguments and make no other request,
    and `derived` that a host's request has asked for it. `inner` says that another request differentiates the result.

    With `split` it runs only the forward sweep, on the arena that is its last operand. In place
    of adjoints it gives a frame, and the address of a function that takes that frame, a seed and
    the place for a struct of the adjoints.
  }];
}

def Ad_TangentOp : Request<"tangent"> {
  let summary = "Asks for a forward-mode derivative";
  let description = [{
    Takes each argument of `callee`, with its tangent or shadow after each `dup` one. Gives the
    callee's result and its tangent, if it has one. With a `width`, each tangent and shadow comes
    that many times. With `sparsity`, a tangent stands for a set of inputs, as `adlir/runtime.h`
    describes, and a sum is their union.
  }];
}

def Ad_DetachOp : Ad_Op<"detach", [Pure, SameOperandsAndResultType]> {
  let summary = "Its operand, with no derivative";
  let hasFolder = 1;
  let extraClassDefinition = [{
    ::mlir::OpFoldResult $cppClass::fold(FoldAdaptor adaptor) {
      const bool idle = adaptor.getValue() || getValue().getDefiningOp<DetachOp>();
      return idle ? getValue() : ::mlir::Value();
    }
  }];
  let arguments = (ins AnyFloat:$value);
  let results = (outs AnyFloat:$result);
  let assemblyFormat = "$value attr-dict `:` type($result)";
}

def Ad_GuardOp : Ad_Op<"guard"> {
  let summary = "Stops the program with `message` if one of its operands has a derivative";
  let description = [{
    `ad-check` puts one before an op that may lose a derivative. A pointer counts if it has a shadow.
    With no operands it always stops. `ad-linearize` makes it a test.
  }];
  let arguments = (ins Variadic<AnyType>:$suspects, StrAttr:$message);
  let assemblyFormat = "$message (`,` $suspects^ `:` type($suspects))? attr-dict";
}

def Ad_NoDiffOp : Ad_Op<"no_diff", [Pure, AllTypesMatch<["address", "result"]>]> {
  let summary = "Its operand, as the address of a place that cannot hold a derivative";
  let description = [{
    `name` and `declared` are for messages, and `passed` says that a function gets the address. A
    store of a derivative there is an error unless it is `lenient`.
  }];
  let arguments = (ins Pointer:$address, StrAttr:$name, OptionalAttr<LocationAttr>:$declared,
                       UnitAttr:$lenient, UnitAttr:$passed);
  let results = (outs Pointer:$result);
  let assemblyFormat = "$address `,` $name attr-dict `:` type($result)";
}

def Ad_CustomOp : CallLike<"custom"> {
  let summary = "Calls a function that has rules of the user's";
  let description = [{
    Each rule takes the callee's arguments, and then the address of some doubles or of a tape of 16
    bytes. All but `reverse` give the callee's result.

    - `partials` writes one for each float argument. It serves the modes that have a rule when the
      request has a width or asks for sparsity, and with `everywhere` the others too.
    - `forward` has a tangent or shadow after each float and pointer, and writes the tangent.
    - `augment` has a shadow after each pointer, and writes the tape.
    - `reverse` takes the same, then a seed and the address for the adjoints of the floats.

    `writes` lists the arguments through which the callee is known to store floats.
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$inputs,
                       OptionalAttr<FlatSymbolRefAttr>:$forward,
                       OptionalAttr<FlatSymbolRefAttr>:$augment,
                       OptionalAttr<FlatSymbolRefAttr>:$reverse,
                       OptionalAttr<FlatSymbolRefAttr>:$partials, UnitAttr:$everywhere,
                       OptionalAttr<DenseI32ArrayAttr>:$writes);
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verifySymbolUses(::mlir::SymbolTableCollection &symbols) {
      if (!getAugmentAttr() != !getReverseAttr())
        return emitOpError("needs both `augment` and `reverse`, or neither");
      for (auto rule : {getCalleeAttr(), getForwardAttr(), getAugmentAttr(), getReverseAttr(),
                        getPartialsAttr()})
        if (rule && ::mlir::failed(::adlir::verifyCallee(*this, rule, symbols)))
          return ::mlir::failure();
      return ::mlir::success();
    }
  }];
}

def Ad_TypedOp : Ad_Op<"typed"> {
  let summary = "Says what a variable's debug type tells of the memory behind a pointer";
  let description = [{ `layout` is as on a request that has this one argument. }];
  let arguments = (ins Pointer:$address, StrAttr:$layout);
  let assemblyFormat = "$address `,` $layout attr-dict `:` type($address)";
}

def Debugger : Resource<"::adlir::DebuggerResource">;

def Ad_ObserveOp : Ad_Op<"observe", [MemoryEffects<[MemWrite<Debugger>]>]> {
  let summary = "Shows its operands to a debugger, or to the check for NaN";
  let description = [{
    `lib/ir/observers.h` lists the kinds. One that is `backward` runs when the reverse sweep comes
    back to it, and sees in place of each tangent the adjoint so far.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs,
                       ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<4>]>:$kind, StrAttr:$name,
                       OptionalAttr<I64Attr>:$variable, OptionalAttr<I64Attr>:$order,
                       OptionalAttr<I64Attr>:$offset, OptionalAttr<I64Attr>:$lane,
                       OptionalAttr<TypeAttr>:$element, UnitAttr:$backward);
  let assemblyFormat = "$name `(` $inputs `)` attr-dict (`:` type($inputs)^)?";
}

def Ad_ApplyOp : Ad_Op<"apply", [Pure]> {
  let summary = "A primitive of the rule table that has no op in `arith` or `math`";
  let arguments = (ins StrAttr:$primitive, Variadic<AnyType>:$inputs);
  let results = (outs AnyTypeOf<[AnyFloat, FixedVectorOfNonZeroRankOf<[AnyFloat]>]>:$result);
  let assemblyFormat = "$primitive `(` $inputs `)` attr-dict `:` functional-type($inputs, $result)";
}

def Ad_YieldOp : Ad_Op<"yield", [Pure, Terminator, ParentOneOf<[
    "AbortIfOp", "ParallelOp", "FusedOp", "ReplayedOp", "CheckpointedOp", "StepsOp"]>]> {
  let summary = "Ends a region, and gives the results of its op";
  let arguments = (ins Variadic<AnyType>:$outputs);
  let assemblyFormat = "attr-dict ($outputs^ `:` type($outputs))?";
}

def Yields : PredOpTrait<"ends its region with an `ad.yield` of its results",
                         CPred<"::adlir::yieldsResults(&$_op)">>;

def Ad_AbortIfOp : Ad_Op<"abort_if", [RecursiveMemoryEffects, NoRegionArguments, SingleBlock,
                                      Yields]> {
  let summary = "Runs code that never returns, and so needs no derivative, if `condition` holds";
  let arguments = (ins I1:$condition);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$condition attr-dict-with-keyword $region";
}

// The region takes the op's operands as its arguments and sees nothing else, so that no stock pass
// moves code into it or out of it.
class Closure<string mnemonic, list<Trait> traits = []>
    : Ad_Op<mnemonic, !listconcat(traits, [
        IsolatedFromAbove, AutomaticAllocationScope, SingleBlock, Yields,
        PredOpTrait<"has a region that takes its operands",
                    CPred<"::adlir::takesOperands(&$_op)">>])> {
  let arguments = (ins Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs) $region
  }];
}

class OperandIs<int at, Type type, string what> : PredOpTrait<"takes " # what,
  And<[CPred<"$_op.getNumOperands() > " # at>,
       SubstLeaves<"$_self", "$_op.getOperand(" # at # ").getType()", type.predicate>]>>;

//===- Linear ops ----------------------------------------------------------===//

def Ad_ZeroOp : Ad_Op<"zero", [Pure]> {
  let summary = "The zero derivative";
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Ad_AddOp : Ad_Op<"add", [Pure, Commutative, AllTypesMatch<["lhs", "rhs", "result"]>]> {
  let summary = "Adds two derivatives, in any order of association";
  let hasFolder = 1;
  let extraClassDefinition = [{
    ::mlir::OpFoldResult $cppClass::fold(FoldAdaptor) {
      if (getLhs().getDefiningOp<ZeroOp>())
        return getRhs();
      return getRhs().getDefiningOp<ZeroOp>() ? getLhs() : ::mlir::Value();
    }
  }];
  let arguments = (ins Ad_Linear:$lhs, Ad_Linear:$rhs);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` qualified(type($result))";
}

// In text, `lanewise` after the type says that it is a vector.
class OneOrEach<string operand, string scalar>
    : PredOpTrait<"has one '" # operand # "' for all lanes, or a vector with one for each",
                  CPred<"::adlir::isOneOrEach($" # operand # ".getType(), " # scalar #
                        ", $result.getType())">>;

def Ad_ScaleOp : Ad_Op<"scale", [Pure, AllTypesMatch<["value", "result"]>,
    OneOrEach<"factor", "::llvm::cast<::adlir::ad::LinearType>($result.getType()).getElement()">]> {
  let summary = "Multiplies a derivative by a partial, or each lane by its own";
  let hasFolder = 1;
  let extraClassDefinition = [{
    ::mlir::OpFoldResult $cppClass::fold(FoldAdaptor adaptor) {
      const bool idle = getValue().getDefiningOp<ZeroOp>() ||
                        ::mlir::matchPattern(adaptor.getFactor(), ::mlir::m_OneFloat());
      return idle ? getValue() : ::mlir::Value();
    }
  }];
  let description = [{ The result is zero if either operand is, even where the other is not finite. }];
  let arguments = (ins Ad_Linear:$value, AnyType:$factor);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = [{
    $value `by` $factor attr-dict `:` qualified(type($result))
    `` custom<FactorType>(type($factor), ref(type($result)))
  }];
}

def Ad_SelectOp : Ad_Op<"select", [Pure, AllTypesMatch<["chosen", "otherwise", "result"]>,
    OneOrEach<"condition", "::mlir::IntegerType::get($_ctxt, 1)">]> {
  let summary = "Chooses between two derivatives";
  let hasFolder = 1;
  let extraClassDefinition = [{
    ::mlir::OpFoldResult $cppClass::fold(FoldAdaptor adaptor) {
      if (getChosen() == getOtherwise() ||
          ::mlir::matchPattern(adaptor.getCondition(), ::mlir::m_One()))
        return getChosen();
      const bool never = ::mlir::matchPattern(adaptor.getCondition(), ::mlir::m_Zero());
      return never ? getOtherwise() : ::mlir::Value();
    }
  }];
  let arguments = (ins AnyType:$condition, Ad_Linear:$chosen, Ad_Linear:$otherwise);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = [{
    $condition `,` $chosen `,` $otherwise attr-dict `:` qualified(type($result))
    `` custom<ConditionType>(type($condition), ref(type($result)))
  }];
}

def Ad_CastOp : Ad_Op<"cast", [Pure]> {
  let summary = "Changes a derivative's precision";
  let hasFolder = 1;
  let extraClassDefinition = [{
    ::mlir::OpFoldResult $cppClass::fold(FoldAdaptor) {
      return getValue().getType() == getType() ? getValue() : ::mlir::Value();
    }
  }];
  let arguments = (ins Ad_Linear:$value);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($value)) `to` qualified(type($result))";
}

class Lanes<string wide, string lanes>
    : PredOpTrait<"has one operand or result of width 1 for each lane",
                  CPred<"::adlir::areLanesOf($" # wide # ".getType(), $" # lanes # ".getTypes())">>;

def Ad_PackOp : Ad_Op<"pack", [Pure, Lanes<"result", "lanes">]> {
  let summary = "Makes a wide derivative of its lanes";
  let arguments = (ins Variadic<Ad_Linear>:$lanes);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = "$lanes attr-dict `:` functional-type($lanes, $result)";
}

def Ad_UnpackOp : Ad_Op<"unpack", [Pure, Lanes<"value", "lanes">]> {
  let summary = "Gives the lanes of a wide derivative";
  let arguments = (ins Ad_Linear:$value);
  let results = (outs Variadic<Ad_Linear>:$lanes);
  let assemblyFormat = "$value attr-dict `:` functional-type($value, $lanes)";
}

def Ad_SliceOp : Ad_Op<"slice", [Pure, PredOpTrait<"takes lanes that its source has",
    CPred<"::adlir::isSlice(&$_op)">>]> {
  let summary = "Lane `i` is lane `first + i * step`; `transposed`, each lane is added to that one";
  let arguments = (ins Ad_Linear:$value, I64Attr:$first, I64Attr:$step, UnitAttr:$transposed);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = [{
    $value `from` $first `by` $step attr-dict `:` qualified(type($value)) `to` qualified(type($result))
  }];
}

def Ad_ShuffleOp : Ad_Op<"shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "The derivative of `offload.shuffle`; `transposed`, the sum of what lanes send here";
  let arguments = (ins Ad_Linear:$value, I32:$lane, I32:$mask, UnitAttr:$transposed);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = "$value `,` $lane `,` $mask attr-dict `:` qualified(type($result))";
}

def Ad_WrapOp : Ad_Op<"wrap", [Pure, ElementOf<"result", "::adlir::ad::LinearType", "value">]> {
  let summary = "Takes a caller's float as a derivative";
  let arguments = (ins AnyFloat:$value);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($result))";
}

def Ad_UnwrapOp : Ad_Op<"unwrap", [Pure, ElementOf<"value", "::adlir::ad::LinearType", "result">]> {
  let summary = "Hands a derivative to the caller as a float";
  let hasFolder = 1;
  let extraClassDefinition = [{
    ::mlir::OpFoldResult $cppClass::fold(FoldAdaptor) {
      auto wrap = getValue().getDefiningOp<WrapOp>();
      return wrap ? wrap.getValue() : ::mlir::Value();
    }
  }];
  let arguments = (ins Ad_Linear:$value);
  let results = (outs AnyFloat:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($value))";
}

def Ad_RequireZeroOp : Ad_Op<"require_zero"> {
  let summary = "Stops the program with `message` unless a derivative is zero";
  let description = [{
    It guards integer arithmetic on a word that may hold an integer or a float. Values below the
    least normal number, and NaNs, pass: they are integers that a caller keeps in a shadow.
  }];
  let arguments = (ins Ad_Linear:$value, StrAttr:$message);
  let assemblyFormat = "$value `,` $message attr-dict `:` qualified(type($value))";
}

def Ad_TieOp : Ad_Op<"tie"> {
  let summary = "Notes a tie at its place in the source, if `condition` holds";
  let description = [{ `message` is what the program then prints. It changes no memory of the program's. }];
  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

def Ad_IsZeroOp : Ad_Op<"is_zero", [Pure]> {
  let summary = "Whether a derivative is zero, in its whole width";
  let arguments = (ins Ad_Linear:$value);
  let results = (outs I1:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($value))";
}

def Ad_UnusedOp : Ad_Op<"unused", [Pure]> {
  let summary = "A derivative that nothing may depend on; transposes to `ad.require_zero`";
  let arguments = (ins StrAttr:$message);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = "$message attr-dict `:` qualified(type($result))";
}

def Sharing : OneOf<["team", "maker", "atomic", "uniform", "block", "grid", "apart"]>;

class ShadowRead<string mnemonic, list<OpVariableDecorator> effects> : Ad_Op<mnemonic> {
  let arguments = (ins Arg<Pointer, "", effects>:$address, UnitAttr:$mixed, UnitAttr:$contended,
                       UnitAttr:$tagged, UnitAttr:$overlaid,
                       OptionalAttr<Sharing>:$sharing, OptionalAttr<I64Attr>:$owner);
  let results = (outs Ad_Linear:$result);
  let assemblyFormat = "$address attr-dict `:` type($address) `->` qualified(type($result))";
  let extraClassDefinition = ByName<"contended? mixed? overlaid? tagged?">.text;
  let useCustomPropertiesEncoding = 1;
}

class ShadowWrite<string mnemonic, list<OpVariableDecorator> effects, dag more = (ins)>
    : Ad_Op<mnemonic> {
  let arguments = !con((ins Ad_Linear:$value, Arg<Pointer, "", effects>:$address, UnitAttr:$mixed,
                            UnitAttr:$contended, UnitAttr:$tagged, UnitAttr:$overlaid,
                            OptionalAttr<Sharing>:$sharing, OptionalAttr<I64Attr>:$owner), more);
  let assemblyFormat = [{
    $value `,` $address attr-dict `:` qualified(type($value)) `,` type($address)
  }];
  let extraClassDefinition = ByName<"contended? mixed? overlaid? tagged?">.text;
  let useCustomPropertiesEncoding = 1;
}

def Ad_LoadOp : ShadowRead<"load", [MemRead]> {
  let summary = "Reads a derivative from shadow memory; transposes to `ad.accumulate`";
  let description = [{
    On this and the next three ops, `mixed` says that the word may hold a shadow pointer instead,
    which must be left alone, and `contended` that other threads may use the address. `tagged` says that floats of
    either size may lie there, so that adjoints carry their size at run time. `overlaid` says that
    a store writes one reading of a word, and others write the rest.

    `sharing` says who else reaches the address:

    - "team": the threads of an OpenMP team may. With "maker", one of them may have allocated it.
    - "atomic": other threads add to it at the same time.
    - "uniform": the lanes of a warp probably do. The runtime looks, so this may be a guess.
    - "block": no other thread of the block. "grid": no other thread. With "apart", only if no two of
      the kernel's arguments have their shadows in one buffer. These three hold if the function's call
      of `__adlir_owner` for the number `owner` is given true.
  }];
}

def Ad_StoreOp : ShadowWrite<"store", [MemWrite], (ins UnitAttr:$early)> {
  let summary = "Writes a derivative to shadow memory; transposes to `ad.take`";
  let description = [{
    If it is `early`, a function that runs both sweeps at once takes the adjoint as it starts.
  }];
}

def Ad_AccumulateOp : ShadowWrite<"accumulate", [MemRead, MemWrite]> {
  let summary = "Adds a derivative to shadow memory; transposes to `ad.load`";
}

def Ad_TakeOp : ShadowRead<"take", [MemRead, MemWrite]> {
  let summary = "Reads a derivative from shadow memory and leaves zero there";
}

def Ad_CopyOp : Ad_Op<"copy"> {
  let summary = "The shadow of a `memmove` or `memset`";
  let description = [{
    `sweep` is "tangents" as linearized, and transposes to "pointers" in the forward sweep and
    "adjoints" in the reverse one. A null `source` has no derivative, as in a `memset`.
    `pattern` spells the layout, as `adlir/runtime.h` describes. With a `message`, the
    reverse sweep stops the program unless the target, at most a word, has no adjoint. Between two tagged shadows the pattern is "t". `contended` and `sharing` are as on `ad.load`;
    `shared_source` says that the sharing is the source's.
  }];
  let arguments = (ins Arg<FlatPointer, "", [MemRead, MemWrite]>:$target,
                       Arg<FlatPointer, "", [MemRead, MemWrite]>:$source,
                       I64:$bytes, OneOf<["tangents", "pointers", "adjoints"]>:$sweep,
                       Letters<"fdepmwubt.|()0123456789">:$pattern, OptionalAttr<StrAttr>:$message,
                       UnitAttr:$tagged_target, UnitAttr:$tagged_source, UnitAttr:$contended,
                       UnitAttr:$shared_source, OptionalAttr<Sharing>:$sharing);
  let assemblyFormat = "$sweep $pattern $target `from` $source `,` $bytes attr-dict";
  let extraClassDefinition = ByName<"message? pattern sweep tagged_source? tagged_target?">.text;
  let useCustomPropertiesEncoding = 1;
}

def Ad_LibraryOp : Ad_Op<"library"> {
  let summary = "Calls the runtime's derivative of a library's routine";
  let description = [{
    `uses` has a letter for each matrix, as in the table of effects. The operands are the members of
    an `AdMatrix` of `adlir/runtime.h` for each, and then integers. One that is `backward` runs when
    the reverse sweep comes back to it. `muted` says that what it writes has no derivative.
    `shared` has a bit for each matrix whose shadow other threads of a team may add to.
  }];
  let arguments = (ins StrAttr:$routine, StrAttr:$uses, Variadic<AnyType>:$inputs,
                       UnitAttr:$backward, UnitAttr:$muted, OptionalAttr<I64Attr>:$shared,
                       OptionalAttr<Sharing>:$sharing);
  let assemblyFormat = "$routine $uses `(` $inputs `)` attr-dict (`:` type($inputs)^)?";
  let extraClassDefinition = ByName<"backward? muted? routine shared? uses">.text;
  let useCustomPropertiesEncoding = 1;
}

def Ad_CallOp : CallLike<"call", [CallOpInterface]> {
  let summary = "Calls a linearized function";
  let description = [{
    Transposes to `ad.forward_call` and `ad.reverse_call`.
  }];
  let extraClassDeclaration = [{
    ::mlir::ArrayAttr getArgAttrsAttr() { return {}; }
    ::mlir::ArrayAttr getResAttrsAttr() { return {}; }
    void setArgAttrsAttr(::mlir::ArrayAttr) {}
    void setResAttrsAttr(::mlir::ArrayAttr) {}
    ::mlir::Attribute removeArgAttrsAttr() { return {}; }
    ::mlir::Attribute removeResAttrsAttr() { return {}; }
    ::mlir::CallInterfaceCallable getCallableForCallee() { return getCalleeAttr(); }
    void setCalleeFromCallable(::mlir::CallInterfaceCallable callee) {
      (*this)->setAttr(getCalleeAttrName(), ::llvm::cast<::mlir::SymbolRefAttr>(callee));
    }
    operand_range getArgOperands() { return getInputs(); }
    ::mlir::MutableOperandRange getArgOperandsMutable() { return getInputsMutable(); }
  }];
}

def Ad_RuleCallOp : CallLike<"rule_call"> {
  let summary = "As `ad.call`, of a function that already has its two sweeps and an `ad.turn`";
}

def Ad_PullbackOp : CallLike<"pullback"> {
  let summary = "Runs a linearized function forwards, then its transpose";
  let description = [{
    Takes the callee's other arguments, then a seed for each linear result. Gives the callee's
    other results, then the adjoint of each linear argument.
  }];
}

//===- Pieces --------------------------------------------------------------===//

def Ad_FusedOp : Closure<"fused"> {
  let summary = "A piece whose reverse sweep runs right after its forward sweep";
  let description = [{
    That needs the adjoints of its results early, from the seeds alone; where they cannot be had, it
    is an ordinary call. What it puts on the tape is given back at its end, unless it `keeps_tape`.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, UnitAttr:$keeps_tape);
}

def Ad_ReplayedOp : Closure<"replayed"> {
  let summary = "A piece that runs without a tape, and again with both sweeps in the reverse sweep";
}

def Ad_CheckpointedOp : Closure<"checkpointed", [
    OperandIs<0, FlatPointer, "the loop's snapshots first">,
    OperandIs<1, I64, "the number of the step second">]> {
  let summary = "A step of a loop that is replayed from snapshots";
  let description = [{
    Before it replays a step, the reverse sweep restores an earlier snapshot and runs the steps in
    between.
  }];
}

def Ad_StepsOp : Closure<"steps", [
    OperandIs<0, FlatPointer, "the runtime's loop first">,
    OperandIs<1, I64, "the number of the chunk second">]> {
  let summary = "A chunk of a loop's steps, which the runtime has taped or run again from snapshots";
  let description = [{
    While it runs without a tape, its `ad.touch` ops say what belongs in the snapshots.
    It takes the place of `ad.checkpointed`, which only modules of version 1 have.
  }];
}

//===- Teams ---------------------------------------------------------------===//

defvar TeamFlags = (ins UnitAttr:$nested, UnitAttr:$turns, UnitAttr:$reverse_turns, UnitAttr:$adds,
                        UnitAttr:$events, UnitAttr:$arena);

def Ad_ParallelOp : Closure<"parallel", [OperandIs<0, I32, "the number of threads first">]> {
  let summary = "Runs its region in each thread of a new OpenMP team";
  let description = [{
    It gives the sum of the threads' results, and of a pointer the first thread's.

    - `linear`: the region is linearized, so it has a reverse sweep.
    - `nested`: the thread of another team may be running the op.
    - `turns`: one thread runs at a time. With `reverse_turns`, that holds only in a reverse sweep.
    - `adds`: the region holds a reverse sweep. With `events`, it numbers or recalls events.
    - `arena`: its last operand is an arena, for which each thread gets one of its own.
  }];
  let arguments = !con((ins Variadic<AnyType>:$inputs, UnitAttr:$linear), TeamFlags);
}

def Ad_TeamOp : Ad_Op<"team", [ParentOneOf<["::mlir::func::FuncOp", "::mlir::LLVM::LLVMFuncOp"]>]> {
  let summary = "As a module is read or imported, puts each call of its function in an `ad.parallel`";
  let arguments = TeamFlags;
  let assemblyFormat = "attr-dict";
}

def Ad_BarrierOp : Ad_Op<"barrier"> {
  let summary = "Waits for the team; in `reverse`, also until its adjoints are in the shadows";
  let arguments = (ins UnitAttr:$reverse);
  let assemblyFormat = "attr-dict";
}

def Ad_EventOp : Ad_Op<"event"> {
  let summary = "Numbers a point where threads of a team may hand data over; transposes to `ad.recall`";
  let results = (outs I64:$number);
  let assemblyFormat = "attr-dict";
}

def Ad_RecallOp : Ad_Op<"recall"> {
  let summary = "Waits until the team's later events have been recalled";
  let description = [{ A thread's reverse sweep starts with the `last` of its events. }];
  let arguments = (ins I64:$number, UnitAttr:$last);
  let assemblyFormat = "$number attr-dict";
}

//===- Tape ----------------------------------------------------------------===//

def Tape : Resource<"::adlir::TapeResource">;

def Ad_SlotOp : Ad_Op<"slot"> {
  let summary = "Names a stack of values on the tape";
  let results = (outs Res<Ad_Slot, "", [MemAlloc<Tape>]>:$slot);
  let assemblyFormat = "attr-dict `:` qualified(type($slot))";
}

def Ad_SaveOp : Ad_Op<"save", [ElementOf<"slot", "::adlir::ad::SlotType", "value">]> {
  let summary = "Keeps a value of the forward sweep";
  let arguments = (ins AnyType:$value, Arg<Ad_Slot, "", [MemWrite<Tape>]>:$slot);
  let assemblyFormat = "$value `in` $slot attr-dict `:` qualified(type($slot))";
}

def Ad_RestoreOp : Ad_Op<"restore", [ElementOf<"slot", "::adlir::ad::SlotType", "value">]> {
  let summary = "Gives the reverse sweep a saved value";
  let description = [{
    It takes the value that was saved last. Where it stands in as many counted loops as the slot's
    one save does, they must have the same trip counts, and the stack becomes an array: iteration
    `k` of a reverse loop of `n` iterations reads what iteration `n - 1 - k` of the forward loop saved.
  }];
  let arguments = (ins Arg<Ad_Slot, "", [MemRead<Tape>, MemWrite<Tape>]>:$slot);
  let results = (outs AnyType:$value);
  let assemblyFormat = "$slot attr-dict `:` qualified(type($slot))";
}

def Ad_TurnOp : Ad_Op<"turn", [HasParent<"::mlir::func::FuncOp">]> {
  let summary = "Ends a function's forward sweep and starts its reverse sweep";
  let description = [{
    Hands `outputs` to the `ad.forward_call`, and resumes with the `ad.reverse_call`'s seeds.
  }];
  let arguments = (ins Variadic<AnyType>:$outputs);
  let results = (outs Variadic<Ad_Linear>:$seeds);
  let assemblyFormat = "`(` $outputs `)` attr-dict `:` functional-type($outputs, $seeds)";
}

def Ad_ForwardCallOp : CallLike<"forward_call"> {
  let summary = "Runs a function up to its `ad.turn`; the last result is the suspended frame";
}

def Ad_ReverseCallOp : CallLike<"reverse_call"> {
  let summary = "Resumes the frame that is its first operand, and gives the arguments' adjoints";
}

def Ad_ReverseOnlyCallOp : CallLike<"reverse_only_call"> {
  let summary = "Has the reverse sweep make this call when it comes back to this point";
}

def Ad_UndoOp : Ad_Op<"undo"> {
  let summary = "Has the reverse sweep store `value` at `address` when it comes back to this point";
  let arguments = (ins AnyType:$value, Arg<Pointer, "", [MemWrite]>:$address);
  let assemblyFormat = "$value `,` $address attr-dict `:` type($value) `,` type($address)";
}

def Ad_BackupOp : Ad_Op<"backup"> {
  let summary = "Copies bytes to the tape";
  let arguments = (ins Arg<FlatPointer, "", [MemRead]>:$address, I64:$bytes);
  let results = (outs FlatPointer:$copy);
  let assemblyFormat = "operands attr-dict";
}

def Ad_ReloadOp : Ad_Op<"reload", [MemoryEffects<[MemWrite<Tape>]>]> {
  let summary = "Says that the reverse sweep may repeat the load of `value`, until it comes back to this point";
  let description = [{
    By the time that the value is needed, the stores after the load have been undone. It transposes
    to an `ad.deadline`.
  }];
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Ad_DeadlineOp : Ad_Op<"deadline", [MemoryEffects<[MemWrite<Tape>]>]> {
  let summary = "The last point at which the load that gave a restored `value` can be repeated";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Ad_TouchOp : Ad_Op<"touch"> {
  let summary = "Tells the runtime of bytes that are about to change";
  let description = [{
    They join the state of the checkpointed loop that is running. With `journal`, they join those
    that the end of the reverse sweep puts back. One that is `backward` runs when the reverse sweep
    comes back to it. With a `pattern`, as on `ad.copy`, only the pointers count.
  }];
  let arguments = (ins FlatPointer:$address, I64:$bytes, UnitAttr:$journal, UnitAttr:$backward,
                       OptionalAttr<StrAttr>:$pattern);
  let assemblyFormat = "operands attr-dict";
}

def Ad_ForgetOp : Ad_Op<"forget"> {
  let summary = "Says that the program has freed a block whose memory lasts as long as the tape";
  let arguments = (ins FlatPointer:$address);
  let assemblyFormat = "$address attr-dict";
}

def Ad_ScratchOp : Ad_Op<"scratch"> {
  let summary = "Uncleared memory that lives until the reverse sweep ends";
  let arguments = (ins I64:$bytes, I64Attr:$alignment);
  let results = (outs Res<FlatPointer, "", [MemAlloc]>:$address);
  let assemblyFormat = "$bytes `align` $alignment attr-dict";
}

def Ad_BorrowOp : Ad_Op<"borrow", [HasParent<"::mlir::func::FuncOp">]> {
  let summary = "Has its function allocate from `arena`, or else from its caller's";
  let description = [{
    A function without it, and without an `ad.turn`, opens an arena of its own.
  }];
  let arguments = (ins Optional<FlatPointer>:$arena);
  let assemblyFormat = "(`from` $arena^)? attr-dict";
}

def Ad_ArenaOp : Ad_Op<"arena"> {
  let summary = "Gives the arena that its function allocates from";
  let results = (outs FlatPointer:$arena);
  let assemblyFormat = "attr-dict";
}

def Ad_TapeMarkOp : Ad_Op<"tape_mark", [PredOpTrait<"is used by one `ad.tape_rewind` in its block",
                                                    CPred<"::adlir::isRewound(&$_op)">>]> {
  let summary = "Gives the arena's present top, and the end of its block";
  let results = (outs FlatPointer:$top, FlatPointer:$end);
  let assemblyFormat = "attr-dict";
}

def Ad_TapeRewindOp : Ad_Op<"tape_rewind"> {
  let summary = "Gives back what has been allocated since the `ad.tape_mark`";
  let arguments = (ins FlatPointer:$top, FlatPointer:$end);
  let assemblyFormat = "operands attr-dict";
}

def Ad_KeepOp : Ad_Op<"keep"> {
  let summary = "Copies a matrix to the tape; gives null if that turns out to be needless";
  let arguments = (ins Arg<FlatPointer, "", [MemRead]>:$address, I64:$size, I64:$rows, I64:$columns,
                       I64:$down, I64:$across);
  let results = (outs FlatPointer:$copy);
  let assemblyFormat = "operands attr-dict";
}

def Ad_ReleaseOp : Ad_Op<"release"> {
  let summary = "Calls `deallocator` once the reverse sweep has ended";
  let description = [{ It gets `address` and two integers, such as a size and an alignment. }];
  let arguments = (ins FlatPointer:$deallocator, FlatPointer:$address, I64:$first, I64:$second);
  let assemblyFormat = "$deallocator `(` $address `,` $first `,` $second `)` attr-dict";
}
