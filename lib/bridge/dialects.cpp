// The generated classes of the `ad` and `offload` dialects, behind C API handles.
#include "bridge/bridge.h"
#include "marks.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Bytecode/BytecodeImplementation.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Registration.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/InliningUtils.h>

namespace adlir {

struct TapeResource : mlir::SideEffects::Resource::Base<TapeResource> {
  llvm::StringRef getName() final { return "Tape"; }
};

static llvm::LogicalResult verifyCallee(mlir::Operation *op, mlir::FlatSymbolRefAttr callee,
                                        mlir::SymbolTableCollection &symbols) {
  if (symbols.lookupNearestSymbolFrom<mlir::FunctionOpInterface>(op, callee))
    return mlir::success();
  return op->emitOpError() << callee << " is not a function";
}

struct DebuggerResource : mlir::SideEffects::Resource::Base<DebuggerResource> {
  llvm::StringRef getName() final { return "Debugger"; }
};

static bool areLanesOf(mlir::Type wide, mlir::TypeRange lanes);
static bool isOneOrEach(mlir::Type given, mlir::Type scalar, mlir::Type wide);
static bool isSlice(mlir::Operation *op);
static mlir::ParseResult parseFactorType(mlir::OpAsmParser &parser, mlir::Type &type,
                                         mlir::Type wide);
static mlir::ParseResult parseConditionType(mlir::OpAsmParser &parser, mlir::Type &type,
                                            mlir::Type wide);

static void printFactorType(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::Type type,
                            mlir::Type) {
  if (llvm::isa<mlir::VectorType>(type))
    printer << " lanewise";
}
constexpr auto printConditionType = printFactorType;

static bool isWellSpelt(mlir::Operation *op) {
  for (const mlir::NamedAttribute given : op->getDiscardableAttrs())
    for (const mlir::StringAttr own : op->getName().getAttributeNames())
      if (!given.getNameDialect() && own.strref().edit_distance(given.getName()) <= own.size() / 4)
        return false;
  return true;
}

static bool takesOperands(mlir::Operation *op) {
  return llvm::equal(op->getRegion(0).getArgumentTypes(), op->getOperandTypes());
}

static bool yieldsResults(mlir::Operation *op) {
  return llvm::all_of(op->getRegion(0), [&](mlir::Block &body) {
    return !body.empty() && body.back().getName().getStringRef() == "ad.yield" &&
           llvm::equal(body.back().getOperandTypes(), op->getResultTypes());
  });
}

static bool isRewound(mlir::Operation *mark) {
  mlir::Operation *user = mark->getResult(0).hasOneUse() ? *mark->getResult(0).user_begin() : mark;
  return user->getName().getStringRef() == "ad.tape_rewind" && user->getBlock() == mark->getBlock();
}

static llvm::LogicalResult readByName(mlir::DialectBytecodeReader &reader,
                                      mlir::OperationState &state, llvm::StringRef old) {
  const bool named = mlir::succeeded(reader.getDialectVersion("ad"));
  for (llvm::StringRef name : llvm::split(named ? "?" : old, ' ')) {
    mlir::Attribute value;
    if (mlir::failed(name.consume_back("?") ? reader.readOptionalAttribute(value)
                                            : reader.readAttribute(value)))
      return mlir::failure();
    if (const auto all = llvm::dyn_cast_or_null<mlir::DictionaryAttr>(value))
      state.addAttributes(all.getValue());
    else if (value && !named)
      state.addAttribute(name, value);
  }
  return mlir::success();
}

using Words = std::initializer_list<llvm::StringRef>;

template <typename Type>
static llvm::LogicalResult verifyAs(mlir::Operation *op, mlir::NamedAttribute mark, Words ops,
                                    Words values) {
  const auto text = llvm::dyn_cast<mlir::StringAttr>(mark.getValue());
  if (ops.size() && !llvm::is_contained(ops, op->getName().getStringRef()))
    return op->emitOpError() << "cannot have the attribute " << mark.getName();
  if (!llvm::isa<Type>(mark.getValue()) ||
      (values.size() && !llvm::is_contained(values, text.strref())))
    return op->emitOpError() << "cannot have " << mark.getValue() << " as its " << mark.getName();
  return mlir::success();
}

static llvm::LogicalResult verifyMark(mlir::Operation *op, mlir::NamedAttribute mark) {
#define VERIFY(name, Type, ...)                                                                    \
  if (mark.getName() == name)                                                                      \
    return verifyAs<mlir::Type>(op, mark, __VA_ARGS__);
  EACH_MARK(VERIFY)
  return op->emitOpError() << "has the unknown attribute " << mark.getName();
}

static llvm::LogicalResult verifyRequest(mlir::Operation *op, mlir::FlatSymbolRefAttr callee,
                                         mlir::ArrayAttr activity,
                                         mlir::SymbolTableCollection &symbols) {
  if (failed(verifyCallee(op, callee, symbols)))
    return mlir::failure();
  auto function = symbols.lookupNearestSymbolFrom<mlir::FunctionOpInterface>(op, callee);
  if (activity.size() != function.getNumArguments())
    return op->emitOpError() << "needs one activity for each argument of " << callee;
  const bool forward = op->getName().stripDialect() == "tangent";
  llvm::SmallVector<mlir::Type> inputs;
  llvm::SmallVector<mlir::Type> outputs(function.getResultTypes());
  const auto lanes = op->getAttrOfType<mlir::IntegerAttr>("width");
  const int64_t width = lanes ? lanes.getInt() : 1;
  const bool split = op->hasAttr("split");
  if (forward ? split || (width > 1 && op->hasAttr("sparsity"))
              : op->hasAttr("sparsity") || (split && width > 1))
    return op->emitOpError() << "has attributes that do not go together";
  for (int64_t lane = 0; forward && lane < width; lane++)
    llvm::append_range(outputs, function.getResultTypes());
  for (auto [name, type] :
       llvm::zip(activity.getAsValueRange<mlir::StringAttr>(), function.getArgumentTypes())) {
    const bool pointer = llvm::isa<mlir::LLVM::LLVMPointerType, mlir::BaseMemRefType>(type);
    if (name == "out" ? forward || pointer : name == "dup" && !forward && !pointer)
      return op->emitOpError() << "cannot take " << type << " as \"" << name << "\"";
    inputs.append(name == "dup" ? 1 + width : 1, type);
    if (name == "out" && !split)
      outputs.append(width, type);
  }
  if (!forward && !split && width == 1 && op->getNumOperands() > inputs.size())
    llvm::append_range(inputs, function.getResultTypes());
  inputs.append(split ? 1 : 0, mlir::LLVM::LLVMPointerType::get(op->getContext()));
  outputs.append(split ? 2 : 0, mlir::LLVM::LLVMPointerType::get(op->getContext()));
  if (llvm::equal(inputs, op->getOperandTypes()) && llvm::equal(outputs, op->getResultTypes()))
    return mlir::success();
  return op->emitOpError() << "must have type "
                           << mlir::FunctionType::get(op->getContext(), inputs, outputs);
}

} // namespace adlir

#include "AdDialect.h.inc"
#include "OffloadDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "AdTypes.h.inc"
#define GET_OP_CLASSES
#include "AdOps.h.inc"
#define GET_OP_CLASSES
#include "OffloadOps.h.inc"

#include "AdDialect.cpp.inc"
#include "OffloadDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "AdTypes.cpp.inc"
#define GET_OP_CLASSES
#include "AdOps.cpp.inc"
#define GET_OP_CLASSES
#include "OffloadOps.cpp.inc"

static mlir::Type forEachLane(mlir::Type scalar, mlir::Type wide) {
  return mlir::VectorType::get(llvm::cast<adlir::ad::LinearType>(wide).getWidth(), scalar);
}

bool adlir::isOneOrEach(mlir::Type given, mlir::Type scalar, mlir::Type wide) {
  return given == scalar ||
         (llvm::cast<ad::LinearType>(wide).getWidth() > 1 && given == forEachLane(scalar, wide));
}

// A step of 0 spreads a derivative of width 1 over a power of two of lanes.
bool adlir::isSlice(mlir::Operation *op) {
  auto slice = llvm::cast<ad::SliceOp>(op);
  ad::LinearType whole = slice.getValue().getType(), part = slice.getType();
  if (slice.getTransposed())
    std::swap(whole, part);
  const uint64_t first = slice.getFirst(), step = slice.getStep(), width = whole.getWidth();
  return whole.getElement() == part.getElement() && part.getWidth() > 1 && first < width &&
         (step ? step < width && first + (part.getWidth() - 1) * step < width
               : width == 1 && llvm::isPowerOf2_32(part.getWidth()));
}

static mlir::ParseResult parseLanewise(mlir::OpAsmParser &parser, mlir::Type &type, mlir::Type wide,
                                       bool tests) {
  auto linear = llvm::dyn_cast<adlir::ad::LinearType>(wide);
  if (!linear)
    return parser.emitError(parser.getNameLoc(), "expected a derivative's type");
  type = tests ? parser.getBuilder().getI1Type() : mlir::Type(linear.getElement());
  if (linear.getWidth() > 1 && succeeded(parser.parseOptionalKeyword("lanewise")))
    type = forEachLane(type, wide);
  return mlir::success();
}

mlir::ParseResult adlir::parseFactorType(mlir::OpAsmParser &parser, mlir::Type &type,
                                         mlir::Type wide) {
  return parseLanewise(parser, type, wide, false);
}

mlir::ParseResult adlir::parseConditionType(mlir::OpAsmParser &parser, mlir::Type &type,
                                            mlir::Type wide) {
  return parseLanewise(parser, type, wide, true);
}

bool adlir::areLanesOf(mlir::Type wide, mlir::TypeRange lanes) {
  auto type = llvm::cast<ad::LinearType>(wide);
  const mlir::Type lane = ad::LinearType::get(type.getContext(), type.getElement(), 1);
  return lanes.size() == type.getWidth() &&
         llvm::all_of(lanes, [&](mlir::Type one) { return one == lane; });
}

namespace adlir::ad {
// Some ops speak of the function that they stand in, and so have to stay there.
struct Inliner : mlir::DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(mlir::Operation *, mlir::Operation *callee, bool) const final {
    return llvm::isa<mlir::func::FuncOp>(callee) && !callee->hasAttr("no_inline");
  }
  bool isLegalToInline(mlir::Region *, mlir::Region *, bool, mlir::IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(mlir::Operation *op, mlir::Region *, bool, mlir::IRMapping &) const final {
    return !llvm::isa<SlotOp, TurnOp, BorrowOp, FusedOp, TeamOp>(op) && !op->hasAttr("early");
  }
};

// Version 1 wrote no number.
struct Versioned : mlir::BytecodeDialectInterface {
  explicit Versioned(mlir::Dialect *dialect) : BytecodeDialectInterface(dialect) {}
  void writeVersion(mlir::DialectBytecodeWriter &writer) const final { writer.writeVarInt(2); }
  std::unique_ptr<mlir::DialectVersion>
  readVersion(mlir::DialectBytecodeReader &reader) const final {
    uint64_t number = 0;
    return mlir::succeeded(reader.readVarInt(number)) ? std::make_unique<mlir::DialectVersion>()
                                                      : nullptr;
  }
};
} // namespace adlir::ad

llvm::LogicalResult adlir::ad::AdDialect::verifyOperationAttribute(mlir::Operation *op,
                                                                   mlir::NamedAttribute attribute) {
  return verifyMark(op, attribute);
}

llvm::LogicalResult
adlir::offload::OffloadDialect::verifyOperationAttribute(mlir::Operation *op,
                                                         mlir::NamedAttribute attribute) {
  return verifyMark(op, attribute);
}

void adlir::ad::AdDialect::initialize() {
  addInterfaces<Inliner, Versioned>();
  addTypes<LinearType, SlotType>();
  addOperations<
#define GET_OP_LIST
#include "AdOps.cpp.inc"
      >();
}

void adlir::offload::OffloadDialect::initialize() {
  addInterfaces<ad::Inliner>();
  addOperations<
#define GET_OP_LIST
#include "OffloadOps.cpp.inc"
      >();
}

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Ad, ad, adlir::ad::AdDialect)
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Offload, offload, adlir::offload::OffloadDialect)

MlirType bridge_linear_type(MlirType element) {
  auto type = llvm::cast<mlir::FloatType>(unwrap(element));
  return wrap(adlir::ad::LinearType::get(type.getContext(), type, 1));
}

MlirType bridge_wide_type(MlirType linear, unsigned width) {
  auto type = llvm::cast<adlir::ad::LinearType>(unwrap(linear));
  return wrap(adlir::ad::LinearType::get(type.getContext(), type.getElement(), width));
}

MlirType bridge_slot_type(MlirType element) {
  return wrap(adlir::ad::SlotType::get(unwrap(element).getContext(), unwrap(element)));
}

MlirType bridge_linear_element(MlirType type) {
  auto linear = llvm::dyn_cast<adlir::ad::LinearType>(unwrap(type));
  return wrap(linear ? mlir::Type(linear.getElement()) : mlir::Type());
}

unsigned bridge_linear_width(MlirType type) {
  return llvm::cast<adlir::ad::LinearType>(unwrap(type)).getWidth();
}
