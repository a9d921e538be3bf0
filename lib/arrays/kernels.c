/* The gpu dialect becomes what adlir/kernel.h makes of C: kernels that are functions of the module,
 * and launches that are calls. So they run on a GPU if there is one, and otherwise on the CPU. */
#include "arrays/lower.h"

#include "adlir/offload.h"
#include "arrays/arrays.h"
#include "bridge/arrays.h"
#include "ir/report.h"

#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

enum { WARP = 32, SHARED_SPACE = 3 };

typedef struct {
  Ir *ir;
  Map shared; /* Name -> its global. */
} Porter;

static Value coordinate(const Builder *b, int which) {
  Ir *ir = b->ir;
  Op call =
      build_pure_call(b, "__adlir_coordinate", ir->i32, VALUES(build_integer(b, ir->i32, which)));
  return build_value(b, OP_INDEX_CAST, index_type(ir), results(ir, call));
}

/* The last word of an attribute such as #gpu<dim x>, with its bracket. */
static const char *choice(const Ir *ir, Op op, const char *name) {
  return strrchr(print_attr(ir, attr_of(op, name)), ' ') + 1;
}

static Value read_coordinate(const Builder *b, Op op) {
  if (is_named(op, "gpu.lane_id"))
    return coordinate(b, AD_LANE_ID);
  if (is_named(op, "gpu.subgroup_size"))
    return make_index(b, WARP);
  int axis = *choice(b->ir, op, "dimension") - 'x';
  if (!is_named(op, "gpu.global_id"))
    return coordinate(b, axis + (is_named(op, "gpu.thread_id")   ? AD_THREAD_ID
                                 : is_named(op, "gpu.block_id")  ? AD_BLOCK_ID
                                 : is_named(op, "gpu.block_dim") ? AD_BLOCK_DIM
                                                                 : AD_GRID_DIM));
  Value first =
      apply(b, "arith.muli",
            VALUES(coordinate(b, AD_BLOCK_ID + axis), coordinate(b, AD_BLOCK_DIM + axis)));
  return apply(b, "arith.addi", VALUES(first, coordinate(b, AD_THREAD_ID + axis)));
}

static Value own_lane(const Builder *b) {
  return build_value(b, OP_INDEX_CAST, b->ir->i32, VALUES(coordinate(b, AD_LANE_ID)));
}

static Value read_lane(const Builder *b, Value value, Value lane, Value lanes) {
  const char *name = runtime_name(b->ir, "shuffle", type_of(value));
  return result(build_external_call(b, name, type_of(value), VALUES(value, lane, lanes)), 0);
}

/* The others stay, and so are refused. */
static bool can_shuffle(const Ir *ir, Op op) {
  Type type = type_of(operand(op, 0));
  return (SAME(type, ir->f32) || SAME(type, ir->f64) || SAME(type, ir->i32)) &&
         !has_attr(op, "cluster_size");
}

/* The lanes below the width take part. */
static Values shuffle(const Builder *b, Op op) {
  Ir *ir = b->ir;
  const char *mode = choice(ir, op, "mode");
  Value own = own_lane(b);
  OpKind kind = *mode == 'x' ? OP_XOR : *mode == 'u' ? OP_SUB : OP_ADD;
  Value lane = *mode == 'i' ? operand(op, 1) : build_binary(b, kind, own, operand(op, 1));
  Value valid = build_compare(b, ULT, lane, operand(op, 2));
  Value absent = build_binary(b, OP_SUB, build_integer(b, ir->i32, WARP), operand(op, 2));
  Value lanes = build_binary(b, OP_LSHR, build_integer(b, ir->i32, -1), absent);
  Values outputs = {0};
  APPEND(ir->arena, outputs,
         VALUES(read_lane(b, operand(op, 0), build_select(b, valid, lane, own), lanes), valid));
  return outputs;
}

/* A butterfly over the whole warp. The attribute names an op of arith, but for a sum or a product.
 */
static Value reduce_warp(const Builder *b, Op op) {
  Ir *ir = b->ir;
  const char *kind = choice(ir, op, "op");
  int length = (int)strlen(kind) - 1;
  Value sum = operand(op, 0), all = build_integer(b, ir->i32, -1);
  const char *combiner = format(ir->arena, "arith.%.*s%s", length, kind,
                                length > 3      ? ""
                                : is_float(sum) ? "f"
                                                : "i");
  for (int distance = 1; distance < WARP; distance *= 2) {
    Value lane = build_binary(b, OP_XOR, own_lane(b), build_integer(b, ir->i32, distance));
    sum = apply(b, combiner, VALUES(sum, read_lane(b, sum, lane, all)));
  }
  return sum;
}

static Values word_extents(const Builder *b, Type type, Values dynamic) {
  Values extents = {0};
  for (int axis = 0, next = 0; axis < mlirShapedTypeGetRank(type); axis++)
    PUSH(b->ir->arena, extents,
         mlirShapedTypeIsDynamicDim(type, axis)
             ? build_value(b, OP_INDEX_CAST, b->ir->i64, VALUES(dynamic.items[next++]))
             : build_size(b, mlirShapedTypeGetDimSize(type, axis)));
  return extents;
}

static Value shared_memref(Porter *p, const Builder *b, Type type, const char *name) {
  Ir *ir = p->ir;
  Op *global = RECORD(ir->arena, &p->shared, intern(ir, text_ref(name)), Op);
  unsigned count = 1;
  for (int axis = 0; axis < mlirShapedTypeGetRank(type); axis++)
    count *= (unsigned)mlirShapedTypeGetDimSize(type, axis);
  Type element = bridge_lowered_type(mlirShapedTypeGetElementType(type));
  if (IS_NULL(*global))
    *global = declare_thread_variable(ir, format(ir->arena, "%s_shared", name),
                                      mlirLLVMArrayTypeGet(element, count));
  return memref_at(b, bridge_without_space(type), build_address(b, *global),
                   word_extents(b, type, NO_VALUES));
}

static bool is_shared(const Ir *ir, Type type) {
  Attr space = mlirMemRefTypeGetMemorySpace(type);
  return space.ptr &&
         (mlirAttributeIsAInteger(space) ? mlirIntegerAttrGetValueInt(space) == SHARED_SPACE
                                         : strstr(print_attr(ir, space), "workgroup") != NULL);
}

static void port_op(Porter *p, Op op) {
  Ir *ir = p->ir;
  Builder b = builder_before(ir, op);
  if (is_among(op, "gpu.thread_id gpu.block_* gpu.grid_dim gpu.global_id gpu.lane_id "
                   "gpu.subgroup_size")) {
    replace_op(op, VALUES(read_coordinate(&b, op)));
  } else if (is_named(op, "gpu.barrier")) {
    build_external_call(&b, "__adlir_barrier", (Type){0}, NO_VALUES);
    mlirOperationDestroy(op);
  } else if (is_named(op, "gpu.subgroup_reduce") && can_shuffle(ir, op)) {
    replace_op(op, VALUES(reduce_warp(&b, op)));
  } else if (is_named(op, "gpu.shuffle") && can_shuffle(ir, op)) {
    replace_op(op, shuffle(&b, op));
  } else if (is_named(op, "gpu.return")) {
    build_effect(&b, OP_RETURN, operands(ir, op));
    mlirOperationDestroy(op);
  } else if (is_named(op, "memref.get_global") && is_shared(ir, type_of(result(op, 0)))) {
    replace_op(op, VALUES(shared_memref(p, &b, type_of(result(op, 0)), text_attr(ir, op, "name"))));
  }
}

/* Its attributions are the arguments that its type does not have. */
static void port_function(Porter *p, Op function) {
  Ir *ir = p->ir;
  Block body = function_body(function);
  Builder b = builder_at_start(ir, body, location_of(function));
  int count =
      (int)mlirFunctionTypeGetNumInputs(mlirTypeAttrGetValue(attr_of(function, "function_type")));
  Values attributions = values_from(block_arguments(ir, body), count);
  EACH_REVERSED (memory, attributions) {
    Type type = bridge_without_space(type_of(memory));
    const char *name =
        format(ir->arena, "%s_%d", symbol_name(ir, function), p->shared.entries.count);
    mlirValueReplaceAllUsesOfWith(
        memory, memory_at < integer_attr(function, "workgroup_attributions")
                    ? shared_memref(p, &b, type, name)
                    : result(make_op(&b, "memref.alloca", TYPES(type), NO_VALUES,
                                     parse_attrs(ir, "operandSegmentSizes = array<i32: 0, 0>")),
                             0));
    mlirBlockEraseArgument(body, (unsigned)(count + memory_at));
  }
  b = builder_before(ir, function);
  Op plain = build_named(&b, kind_name(OP_FUNCTION), NO_TYPES, NO_VALUES,
                         ATTRS({"sym_name", attr_of(function, "sym_name")},
                               {"function_type", attr_of(function, "function_type")}),
                         BLOCKS((Block){0}));
  mlirRegionTakeBody(mlirOperationGetRegion(plain, 0), mlirOperationGetRegion(function, 0));
  if (has_attr(function, "gpu.kernel"))
    add_function_flag(ir, plain, NOTE_KERNEL);
  mlirOperationDestroy(function);
}

static void drop_spaces(Ir *ir) {
  EACH_OF (op, nested_ops(ir, ir->module)) {
    Values values = results(ir, op);
    EACH_INNER_BLOCK (block, op)
      APPEND(ir->arena, values, block_arguments(ir, block));
    EACH (value, values)
      mlirValueSetType(value, bridge_without_space(type_of(value)));
    if (kind_of(ir, op) == OP_FUNCTION || is_named(op, "memref.global")) {
      const char *name = kind_of(ir, op) == OP_FUNCTION ? "function_type" : "type";
      set_attr(op, name,
               mlirTypeAttrGet(bridge_without_space(mlirTypeAttrGetValue(attr_of(op, name)))));
    }
  }
}

static void annotate_shared(Porter *p) {
  Ir *ir = p->ir;
  if (!p->shared.entries.count)
    return;
  Builder b = builder_at_end(ir, mlirBlockCreate(0, NULL, NULL), location_of(ir->module));
  Value text = build_string(&b, "adlir_shared");
  Values entries = {0};
  EACH (entry, p->shared.entries)
    PUSH(ir->arena, entries,
         build_aggregate(&b, (Type){0},
                         VALUES(build_address(&b, *(Op *)entry.value), text, text,
                                build_integer(&b, ir->i32, 0), build_null(&b, ir->pointer))));
  define_list(&b, "llvm.global.annotations", entries, true);
}

/* PTX has no dots in names. Outlining gives the kernels of one function the same name, and their
 * modules different ones. */
static const char *entry_name(const Ir *ir, Op kernels, const char *name) {
  const char *module = symbol_name(ir, kernels);
  return plain_name(ir,
                    starts_with(module, name) || find_symbol(ir, name).ptr
                        ? format(ir->arena, "%s%s", module, starts_with(module, name) ? "" : name)
                        : name);
}

/* What a gpu.module defines gets the module's name after its own, but for a kernel that others
 * launch. */
static void open_module(Porter *p, Op kernels, bool launched) {
  Ir *ir = p->ir;
  bridge_decompose(kernels);
  run_passes_on(ir, kernels, "convert-linalg-to-loops");
  EACH_OF (op, nested_ops(ir, kernels))
    if (is_named(op, "gpu.func"))
      port_function(p, op);
  EACH_OP (op, region_block(kernels, 0)) {
    const char *name = text_attr(ir, op, "sym_name");
    if (!name || (is_function(ir, op) && IS_NULL(function_body(op))))
      continue;
    bool stays = !launched && is_function(ir, op) && function_note(ir, op, NOTE_KERNEL);
    const char *own = stays ? entry_name(ir, kernels, name)
                            : format(ir->arena, "%s.%s", name, symbol_name(ir, kernels));
    mlirSymbolTableReplaceAllSymbolUses(text_ref(name), text_ref(own), kernels);
    set_attr(op, "sym_name", string_attr(ir, own));
    if (!stays)
      set_attr(op, "sym_visibility", string_attr(ir, "private"));
  }
  take_symbols(ir, kernels);
}

static bool may_be_written(const Ir *ir, Value memref, int depth) {
  EACH_USE (use, memref) {
    Op user = mlirOpOperandGetOwner(use);
    Op callee = kind_of(ir, user) == OP_FUNCTION_CALL ? referenced_symbol(ir, user) : (Op){0};
    Value passed =
        callee.ptr && function_body(callee).ptr
            ? mlirBlockGetArgument(function_body(callee), mlirOpOperandGetOperandNumber(use))
        : is_view(user) ? result(user, 0)
                        : NO_VALUE;
    if (passed.ptr && depth ? may_be_written(ir, passed, depth - 1)
                            : !is_among(user, "*.load memref.dim vector.transfer_read"))
      return true;
  }
  return false;
}

static Value allocate(const Builder *b, Type type, Value count) {
  Type element = bridge_lowered_type(mlirShapedTypeGetElementType(type));
  Value bytes = build_binary(b, OP_MUL, count, build_size(b, size_of(b->ir, element)));
  return result(build_external_call(b, "ad_alloc", b->ir->pointer, VALUES(bytes)), 0);
}

static void release(const Builder *b, Value buffer) {
  build_external_call(b, "ad_free", (Type){0}, VALUES(split_memref(b, buffer).items[0]));
}

/* A copy in the runtime's memory, with the same layout. */
static Value stage(const Builder *b, Value memref) {
  Values pieces = split_memref(b, memref);
  Value one = build_size(b, 1), count = build_binary(b, OP_ADD, pieces.items[1], one);
  for (int axis = 0, rank = rank_of(memref); axis < rank; axis++) {
    Value last = build_binary(b, OP_SUB, build_extreme(b, SGT, pieces.items[2 + axis], one), one);
    count = build_binary(b, OP_ADD, count,
                         build_binary(b, OP_MUL, last, pieces.items[2 + rank + axis]));
  }
  pieces.items[0] = allocate(b, type_of(memref), count);
  return copy_array(b, memref, join_memref(b, type_of(memref), pieces));
}

/* A kernel that takes each memref as its pieces, so as one pointer. */
static Op entry_of(Ir *ir, Op kernel, Values given) {
  Op entry = begin_function(ir, kernel, "kernel");
  Builder b = builder_at_end(ir, function_body(entry), location_of(kernel));
  Values inputs = {0};
  EACH (value, given) {
    bool splits = mlirTypeIsAMemRef(type_of(value));
    Values pieces = VALUES(add_argument(&b, splits ? ir->pointer : type_of(value)));
    for (int i = 0; splits && i <= 2 * rank_of(value); i++)
      PUSH(ir->arena, pieces, add_argument(&b, ir->i64));
    PUSH(ir->arena, inputs, splits ? join_memref(&b, type_of(value), pieces) : pieces.items[0]);
  }
  build_call(&b, OP_FUNCTION_CALL, kernel, NO_TYPES, inputs);
  finish_function(&b, entry, NO_VALUES);
  add_function_flag(ir, entry, NOTE_KERNEL);
  remove_function_note(ir, kernel, NOTE_KERNEL);
  return entry;
}

static void lower_launch(Ir *ir, Op op) {
  enum { FIRST_EXTENT = 1, ARGUMENTS = 11 };
  Builder b = builder_before(ir, op);
  Attr path = attr_of(op, "kernel");
  Op kernel = find_symbol(ir, format(ir->arena, "%s.%s",
                                     intern(ir, mlirSymbolRefAttrGetLeafReference(path)),
                                     intern(ir, mlirSymbolRefAttrGetRootReference(path))));
  Values given = segment(ir, op, ARGUMENTS), inputs = {0}, extents = {0};
  Map staged = {0}, written = {0};
  EACH (value, given) {
    bool splits = mlirTypeIsAMemRef(type_of(value));
    if (splits && !is_named(definition(viewed_memref(value)), "gpu.alloc") &&
        !map_get(&staged, value.ptr))
      map_put(ir->arena, &staged, value.ptr, stage(&b, value).ptr);
    if (splits && may_be_written(ir, mlirBlockGetArgument(function_body(kernel), value_at), 8))
      map_add(ir->arena, &written, value.ptr);
    APPEND(ir->arena, inputs, splits ? split_memref(&b, mapped(&staged, value)) : VALUES(value));
  }
  for (int i = 0; i < LAUNCH_EXTENTS; i++) {
    Value extent = segment(ir, op, FIRST_EXTENT + i).items[0];
    PUSH(ir->arena, extents,
         is_integer(extent) ? build_resize(&b, extent, ir->i64, true)
                            : build_value(&b, OP_INDEX_CAST, ir->i64, VALUES(extent)));
  }
  build_call(&b, OP_FUNCTION_CALL, entry_of(ir, kernel, given), NO_TYPES, inputs);
  build_external_call(&b, "__adlir_launch", (Type){0}, extents);
  EACH (entry, staged.entries) {
    if (map_get(&written, entry.key))
      copy_array(&b, (Value){entry.value}, (Value){entry.key});
    release(&b, (Value){entry.value});
  }
}

static bool is_token(const Ir *ir, Value value) {
  return same_text(print_type(ir, type_of(value)), "!gpu.async.token");
}

/* Everything runs in the order of the program, so tokens mean nothing. */
static void lower_host_op(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Values inputs = {0}, outputs = {0};
  EACH_OF (input, operands(ir, op))
    if (!is_token(ir, input))
      PUSH(ir->arena, inputs, input);
  if (is_named(op, "gpu.alloc")) {
    Type type = type_of(result(op, 0));
    Values extents = word_extents(&b, type, inputs);
    Value count = build_size(&b, 1);
    EACH (extent, extents)
      count = build_binary(&b, OP_MUL, count, extent);
    PUSH(ir->arena, outputs, memref_at(&b, type, allocate(&b, type, count), extents));
  } else if (is_named(op, "gpu.dealloc")) {
    release(&b, inputs.items[0]);
  } else if (is_named(op, "gpu.memcpy")) {
    copy_array(&b, inputs.items[1], inputs.items[0]);
  } else if (is_named(op, "gpu.memset")) {
    fill_array(&b, inputs.items[0], inputs.items[1]);
  } else if (is_named(op, "gpu.launch_func")) {
    lower_launch(ir, op);
  }
  if (outputs.count < result_count(op))
    PUSH(ir->arena, outputs, make(&b, "ub.poison", type_of(result(op, outputs.count)), NO_VALUES));
  replace_op(op, outputs);
}

static Ops ops_among(const Ir *ir, const char *names) {
  Ops found = {0};
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_among(op, names))
      PUSH(ir->arena, found, op);
  return found;
}

bool has_kernels(const Ir *ir) { return ops_among(ir, "gpu.func gpu.launch").count; }

void keep_only_kernels(Ir *ir) {
  EACH_OP (op, region_block(ir->module, 0))
    if (kind_of(ir, op) != OP_GPU_MODULE && has_attr(op, "sym_name"))
      mlirSymbolTableErase(ir->symbols, op);
}

void lower_kernels(Ir *ir) {
  if (!ops_among(ir, "gpu.*").count)
    return;
  run_passes(ir, "gpu-kernel-outlining");
  Porter p = {ir};
  bool launched = module_functions(ir).count;
  EACH_OF (kernels, ir->failed ? (Ops){0} : ops_among(ir, "gpu.module"))
    open_module(&p, kernels, launched);
  if (ir->failed)
    return;
  EACH_OF (op, ops_among(ir, "gpu.* memref.get_global"))
    port_op(&p, op);
  drop_spaces(ir);
  annotate_shared(&p);
  /* A launch has to see which of its memrefs come from a gpu.alloc. */
  EACH_OF (op, ops_among(ir, "gpu.launch_func"))
    lower_host_op(ir, op);
  EACH_OF (op, ops_among(ir, "gpu.*alloc gpu.memcpy gpu.memset gpu.wait gpu.host_*register"))
    lower_host_op(ir, op);
  take_mark(ir->module, "gpu.container_module");
  erase_dead_ops(ir, ir->module);
  erase_unused_functions(ir);
}
