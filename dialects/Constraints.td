// What the `ad` and `offload` dialects both verify with.
include "mlir/IR/OpBase.td"

class OneOf<list<string> words> : StringBasedAttr<
  CPred<"::llvm::isa<::mlir::StringAttr>($_self) && ::llvm::is_contained<::llvm::StringRef>({\""
        # !interleave(words, "\", \"") # "\"}, ::llvm::cast<::mlir::StringAttr>($_self).getValue())">,
  "one of \"" # !interleave(words, "\", \"") # "\"">;

class Letters<string letters> : StringBasedAttr<
  CPred<"::llvm::isa<::mlir::StringAttr>($_self) && ::llvm::cast<::mlir::StringAttr>($_self)"
        # ".getValue().find_first_not_of(\"" # letters # "\") == ::llvm::StringRef::npos">,
  "string of the characters \"" # letters # "\"">;

// MLIR takes an attribute that an op does not declare for a user's own, and would so ignore a slip.
def WellSpelt : PredOpTrait<"has no attribute that is a misspelling of one of its own",
                            CPred<"::adlir::isWellSpelt(&$_op)">>;
