// Rules for a dialect that Adlir has never seen, through the C API. The body of toy.power drops
// derivatives, so only its rule can give them.
// UNSUPPORTED: sanitizers
// RUN: clang %s -I%root/include $(llvm-config --cppflags) -L%build/lib -ladlir -Wl,-rpath,%build/lib -o %t.register
// RUN: python3 %S/Inputs/cases.py table %S/Inputs/toy.mlir > %t.h
// RUN: python3 %S/Inputs/cases.py requests %S/Inputs/toy.mlir | %t.register > %t.mlir
// RUN: ad-opt --irdl-file=%S/Inputs/toy.irdl.mlir -ad-arrays %t.mlir -o %t.arrays.mlir
// RUN: not grep -E 'ad\.(gradient|tangent)' %t.arrays.mlir
// RUN: %compile-cases %t.arrays.mlir && %run-cases
// RUN: ad-opt --irdl-file=%S/Inputs/toy.irdl.mlir -ad-import -ad-pipeline %t.mlir -o %t.loops.mlir
// RUN: %compile-cases %t.loops.mlir && %run-cases
#include <adlir/compiler.h>
#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <stdio.h>

static MlirStringRef text(const char *string) { return mlirStringRefCreateFromCString(string); }

/* Its result has the type of operands[0], also where there are none. */
static MlirValue append(MlirBlock block, const char *name, int count, MlirValue *operands,
                        const char *attribute, MlirAttribute value) {
  MlirOperationState state = mlirOperationStateGet(text(name), mlirValueGetLocation(operands[0]));
  mlirOperationStateAddOperands(&state, count, operands);
  mlirOperationStateAddResults(&state, 1, (MlirType[]){mlirValueGetType(operands[0])});
  if (attribute)
    mlirOperationStateAddAttributes(
        &state, 1,
        &(MlirNamedAttribute){mlirIdentifierGet(mlirAttributeGetContext(value), text(attribute)),
                              value});
  MlirOperation op = mlirOperationCreate(&state);
  mlirBlockAppendOwnedOperation(block, op);
  return mlirOperationGetResult(op, 0);
}

static MlirValue number(MlirBlock block, MlirValue like, double x) {
  MlirType type = mlirValueGetType(like);
  return append(block, "arith.constant", 0, &like, "value",
                mlirFloatAttrDoubleGet(mlirTypeGetContext(type), type, x));
}

static MlirValue times(MlirBlock block, MlirValue x, MlirValue y) {
  return append(block, "arith.mulf", 2, (MlirValue[]){x, y}, NULL, (MlirAttribute){0});
}

static MlirAttribute exponent(MlirOperation op) {
  return mlirOperationGetAttributeByName(op, text("n"));
}

static bool power_body(MlirOperation op, MlirBlock block, MlirValue *results, void *data) {
  MlirValue x = mlirBlockGetArgument(block, 0);
  x = append(block, "ad.detach", 1, &x, NULL, (MlirAttribute){0});
  *results = number(block, x, 1);
  for (int i = 0; i < mlirIntegerAttrGetValueInt(exponent(op)); i++)
    *results = times(block, *results, x);
  return true;
}

static bool power_forward(MlirOperation op, MlirBlock block, MlirValue *results, void *data) {
  MlirValue x = mlirBlockGetArgument(block, 0), dx = mlirBlockGetArgument(block, 1);
  int64_t n = mlirIntegerAttrGetValueInt(exponent(op));
  MlirValue lower = append(block, "toy.power", 1, &x, "n",
                           mlirIntegerAttrGet(mlirAttributeGetType(exponent(op)), n - 1));
  *results = times(block, times(block, lower, number(block, x, (double)n)), dx);
  return true;
}

/* The module has a function for it. */
static bool shift_argument(MlirBlock block, int at, MlirValue *results, void *module) {
  MlirValue x = mlirBlockGetArgument(block, at);
  *results =
      append(block, "func.call", 1, &x, "callee",
             mlirFlatSymbolRefAttrGet(mlirModuleGetContext(*(MlirModule *)module), text("shift")));
  return true;
}

static bool shift_body(MlirOperation op, MlirBlock block, MlirValue *results, void *data) {
  return shift_argument(block, 0, results, data);
}

static bool shift_forward(MlirOperation op, MlirBlock block, MlirValue *results, void *data) {
  return shift_argument(block, 1, results, data);
}

static void print(MlirStringRef piece, void *stream) {
  fwrite(piece.data, 1, piece.length, stream);
}

int main(void) {
  static char source[1 << 20];
  size_t size = fread(source, 1, sizeof source - 1, stdin);
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ad_register_dialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirContextSetAllowUnregisteredDialects(context, true);
  MlirModule module = mlirModuleCreateParse(context, mlirStringRefCreate(source, size));
  const AdOpRule rules[] = {{"toy.power", power_forward, NULL, power_body, NULL},
                            {"toy.shift", shift_forward, NULL, shift_body, &module}};
  if (mlirModuleIsNull(module) || !ad_register_rules(module, rules, 2))
    return 1;
  mlirOperationPrint(mlirModuleGetOperation(module), print, stdout);
}
