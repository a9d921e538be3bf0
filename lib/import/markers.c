/* Imports a module, and turns the calls and intrinsics that stand for ad and offload ops into
 * those ops. */
#include "import/internal.h"
#include "ir/symbols.h"
#include "parallel/openmp.h"

#include <stdlib.h>
#include <string.h>

static Location parse_place(const Ir *ir, const char *place) {
  char *file = format(ir->arena, "%s", place);
  unsigned numbers[2] = {0};
  for (int i = 1; i >= 0 && strrchr(file, ':'); i--) {
    char *colon = strrchr(file, ':');
    numbers[i] = (unsigned)strtoul(colon + 1, NULL, 10);
    *colon = 0;
  }
  return mlirLocationFileLineColGet(ir->context, text_ref(file), numbers[0], numbers[1]);
}

static const char *note_or_empty(const Ir *ir, Op function, const char *key) {
  const char *note = function_note(ir, function, key);
  return note ? note : "";
}

static Attr parse_list(const Ir *ir, const char *words, const char *ending) {
  VEC(Attr) items = {0};
  for (size_t length; (length = strcspn(words, ending)); words += length + (words[length] != 0))
    PUSH(ir->arena, items, string_attr(ir, arena_string(ir->arena, words, length)));
  return mlirArrayAttrGet(ir->context, items.count, items.items);
}

static Attr flag_attr(const Ir *ir, Op marker, const char *key) {
  return function_note(ir, marker, key) ? mlirUnitAttrGet(ir->context) : (Attr){0};
}

/* Null for a null pointer. */
static Attr function_operand(Op call, int at) {
  return attr_of(definition(operand(call, at)), "global_name");
}

static Attrs request_attrs(const Ir *ir, Op call, Op marker) {
  const char *layout = note_or_empty(ir, marker, "adlir-layout");
  const char *needs = note_or_empty(ir, marker, "adlir-needs");
  long width = strtol(note_or_empty(ir, marker, "adlir-width"), NULL, 10);
  Attrs attrs = {0};
  APPEND(ir->arena, attrs,
         ATTRS({"callee", function_operand(call, 0)},
               {"activity", parse_list(ir, note_or_empty(ir, marker, "adlir-activity"), " ")},
               {"names", parse_list(ir, note_or_empty(ir, marker, "adlir-names"), ";")},
               {"layout", *layout ? string_attr(ir, layout) : (Attr){0}},
               {"needs", *needs ? string_attr(ir, needs) : (Attr){0}},
               {"width", width > 1 ? mlirIntegerAttrGet(ir->i64, width) : (Attr){0}},
               {"sparsity", flag_attr(ir, marker, "adlir-sparsity")},
               {"uniform", flag_attr(ir, marker, "adlir-uniform")},
               {"derived", flag_attr(ir, marker, "adlir-derived")},
               {"split", flag_attr(ir, marker, "adlir-split")}));
  return attrs;
}

static void convert_request(Ir *ir, Op call, Op marker) {
  Builder b = builder_before(ir, call);
  b.location = parse_place(ir, note_or_empty(ir, marker, "adlir-place"));
  Type bundle = result_count(call) ? type_of(result(call, 0)) : (Type){0};
  Types types = {0};
  for (int i = 0; bundle.ptr && i < member_count(bundle); i++)
    PUSH(ir->arena, types, member_type(bundle, i));
  bool forward = same_text(function_note(ir, marker, "adlir-request"), "tangent");
  Op request = build_op(&b, forward ? OP_TANGENT : OP_GRADIENT, types,
                        values_from(operands(ir, call), 1), request_attrs(ir, call, marker));
  Value packed = bundle.ptr ? build_poison(&b, bundle) : NO_VALUE;
  for (int64_t i = 0; i < types.count; i++) {
    Named position = {"position", mlirDenseI64ArrayGet(ir->context, 1, &i)};
    Values inputs = VALUES(packed, result(request, (int)i));
    packed = result(build_op(&b, OP_INSERT_VALUE, TYPES(bundle), inputs, ATTRS(position)), 0);
  }
  replace_op(call, bundle.ptr ? VALUES(packed) : NO_VALUES);
}

static void replace_by(Ir *ir, Op call, OpKind kind, Values inputs, Attrs attrs) {
  Builder b = builder_before(ir, call);
  Op op = build_op(&b, kind, types_of(ir, results(ir, call)), inputs, attrs);
  replace_op(call, results(ir, op));
}

static void convert_typed(Ir *ir, Op call, Op marker) {
  replace_by(ir, call, OP_TYPED, operands(ir, call),
             ATTRS({"layout", string_attr(ir, function_note(ir, marker, "adlir-typed"))}));
}

static void convert_place(Ir *ir, Op call, Op marker) {
  const char *declared = note_or_empty(ir, marker, "adlir-declared");
  replace_by(ir, call, OP_NO_DIFF, operands(ir, call),
             ATTRS({"name", string_attr(ir, note_or_empty(ir, marker, "adlir-no-diff-place"))},
                   {"declared",
                    *declared ? mlirLocationGetAttribute(parse_place(ir, declared)) : (Attr){0}},
                   {"lenient", flag_attr(ir, marker, "adlir-lenient")},
                   {"passed", flag_attr(ir, marker, "adlir-passed")}));
}

static void convert_custom(Ir *ir, Op call, Op marker) {
  Attrs attrs = ATTRS({"everywhere", flag_attr(ir, marker, "adlir-everywhere")},
                      {"writes", parse_attr(ir, function_note(ir, marker, "adlir-custom"))});
  for (int i = 0; i < CALLEE_ROLES; i++)
    PUSH(ir->arena, attrs, (Named){callee_roles[i], function_operand(call, i)});
  replace_by(ir, call, OP_CUSTOM, values_from(operands(ir, call), CALLEE_ROLES), attrs);
}

static void convert_launch(Ir *ir, Op call, Op marker) {
  mlirOperationSetLocation(call, parse_place(ir, note_or_empty(ir, marker, "adlir-place")));
  replace_by(ir, call, OP_LAUNCH, operands(ir, call),
             ATTRS({"kernel", string_attr(ir, function_note(ir, marker, "adlir-launch"))},
                   {"writes", parse_attr(ir, note_or_empty(ir, marker, "adlir-writes"))}));
}

typedef void Converter(Ir *, Op call, Op marker);

static Converter *converter_for(const Ir *ir, Op marker) {
  static const struct {
    const char *note;
    Converter *convert;
  } converters[] = {{"adlir-request", convert_request},
                    {"adlir-typed", convert_typed},
                    {"adlir-launch", convert_launch},
                    {"adlir-no-diff-place", convert_place},
                    {"adlir-custom", convert_custom}};
  for (int i = 0; IS_NULL(function_body(marker)) && i < COUNT_OF(converters); i++)
    if (function_note(ir, marker, converters[i].note))
      return converters[i].convert;
  return NULL;
}

static bool convert_team_marker(Ir *ir, Op call, const char *name) {
  OpKind kind = same_text(name, TEAM_MARKER)      ? OP_TEAM
                : same_text(name, BARRIER_MARKER) ? OP_TEAM_BARRIER
                : same_text(name, EVENT_MARKER)   ? OP_EVENT
                                                  : OP_OTHER;
  if (kind == OP_OTHER)
    return false;
  Builder b = builder_before(ir, call);
  build_op(&b, kind, kind == OP_EVENT ? TYPES(ir->i64) : NO_TYPES, NO_VALUES, NO_ATTRS);
  mlirOperationDestroy(call);
  return true;
}

static void convert_call(Ir *ir, Op call) {
  Op callee = referenced_symbol(ir, call);
  if (callee.ptr && convert_team_marker(ir, call, symbol_name(ir, callee)))
    return;
  Converter *convert = callee.ptr ? converter_for(ir, callee) : NULL;
  if (convert)
    convert(ir, call, callee);
  else if (callee.ptr && is_detach_function(symbol_name(ir, callee)) && operand_count(call) == 1)
    replace_by(ir, call, OP_DETACH, operands(ir, call), NO_ATTRS);
}

static bool is_block_barrier(Ir *ir, Op op) {
  const char *intrinsic = text_attr(ir, op, "intrin");
  int64_t barrier;
  return same_text(op_name(op), "nvvm.barrier0") ||
         (intrinsic && same_text(intrinsic, "llvm.nvvm.barrier.cta.sync.aligned.all") &&
          constant_integer(ir, operand(op, 0), &barrier) && barrier == 0);
}

static bool is_warp_barrier(Ir *ir, Op op) {
  const char *intrinsic = text_attr(ir, op, "intrin");
  return intrinsic && same_text(intrinsic, "llvm.nvvm.bar.warp.sync");
}

/* In the order of adlir/offload.h's numbers. */
static const char *const coordinates[][2] = {{"nvvm.read.ptx.sreg.tid.", "offload.thread_id"},
                                             {"nvvm.read.ptx.sreg.ctaid.", "offload.block_id"},
                                             {"nvvm.read.ptx.sreg.ntid.", "offload.block_dim"},
                                             {"nvvm.read.ptx.sreg.nctaid.", "offload.grid_dim"}};

static void replace_by_coordinate(Ir *ir, Op op, int which, const char *axis) {
  Builder b = builder_before(ir, op);
  Op read = build_named(&b, coordinates[which][1], TYPES(ir->i32), NO_VALUES,
                        ATTRS({"axis", string_attr(ir, axis)}), (Blocks){0});
  replace_op(op, results(ir, read));
}

static void convert_device_op(Ir *ir, Op op) {
  if (is_block_barrier(ir, op) || is_warp_barrier(ir, op)) {
    replace_by(ir, op, OP_BARRIER, is_warp_barrier(ir, op) ? operands(ir, op) : NO_VALUES,
               NO_ATTRS);
    return;
  }
  for (int i = 0; i < COUNT_OF(coordinates); i++)
    if (starts_with(op_name(op), coordinates[i][0])) {
      replace_by_coordinate(ir, op, i, op_name(op) + strlen(coordinates[i][0]));
      return;
    }
}

/* The calls behind adlir/kernel.h. */
static bool convert_kernel_call(Ir *ir, Op call) {
  static const char *const axes[] = {"x", "y", "z"};
  const char *name = has_attr(call, "callee") ? text_attr(ir, call, "callee") : "";
  int64_t which;
  if (same_text(name, "__adlir_barrier"))
    replace_by(ir, call, OP_BARRIER, NO_VALUES, NO_ATTRS);
  else if (starts_with(name, "__adlir_shuffle_"))
    replace_by(ir, call, OP_WARP_SHUFFLE, operands(ir, call), NO_ATTRS);
  else if (same_text(name, "__adlir_coordinate") &&
           constant_integer(ir, operand(call, 0), &which) && which >= 0 &&
           which / 3 < COUNT_OF(coordinates))
    replace_by_coordinate(ir, call, (int)which / 3, axes[which % 3]);
  else
    return false;
  return true;
}

static void convert_markers(Ir *ir) {
  Ops ops = nested_ops(ir, ir->module);
  EACH (op, ops) {
    if (kind_of(ir, op) != OP_CALL && ir->device)
      convert_device_op(ir, op);
    else if (kind_of(ir, op) == OP_CALL && !(ir->device && convert_kernel_call(ir, op)))
      convert_call(ir, op);
  }
  EACH_OP (op, region_block(ir->module, 0))
    if (is_function(ir, op) && converter_for(ir, op))
      mlirSymbolTableErase(ir->symbols, op);
  erase_dead_ops(ir, ir->module);
}

MlirModule import_module(LLVMModuleRef module, MlirContext context, bool kernels_on_cpu) {
  Arena arena = {0};
  const char *arch = kernels_on_cpu ? "host" : device_arch(&arena, module);
  MlirModule imported = bridge_import(module, context);
  if (imported.ptr) {
    Op top = mlirModuleGetOperation(imported);
    if (arch)
      set_attr(top, MARK_ARCH, mlirStringAttrGet(context, text_ref(arch)));
    Ir ir = ir_open(&arena, top);
    convert_markers(&ir);
    ir_close(&ir);
  }
  arena_free(&arena);
  return imported;
}
