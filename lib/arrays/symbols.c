/* Symbols that lowering adds, and those that it moves between modules. */
#include "arrays/arrays.h"
#include "arrays/lower.h"
#include "ir/report.h"

#include <ctype.h>
#include <mlir-c/Dialect/LLVM.h>

static Attr linkage(const Ir *ir, MlirLLVMLinkage kind) {
  return mlirLLVMLinkageAttrGet(ir->context, kind);
}

static const char *unused_name(const Ir *ir, const char *name) {
  const char *own = name;
  for (int number = 1; find_symbol(ir, own).ptr; number++)
    own = format(ir->arena, "%s.%d", name, number);
  return own;
}

const char *plain_name(const Ir *ir, const char *name) {
  char *plain = format(ir->arena, "%s", name);
  for (char *at = plain; *at; at++)
    *at = isalnum((unsigned char)*at) ? *at : '_';
  return plain;
}

void make_internal(const Ir *ir, Op function) {
  set_attr(function, "llvm.linkage", linkage(ir, MlirLLVMLinkageInternal));
}

void set_note_of(const Ir *ir, Op function, const char *key, const char *text) {
  Attr note =
      mlirArrayAttrGet(ir->context, 2, (Attr[]){string_attr(ir, key), string_attr(ir, text)});
  set_attr(function, "passthrough", mlirArrayAttrGet(ir->context, 1, &note));
}

Op define_function(const Builder *b, const char *name, Type returned, Types parameters) {
  Op function = declare_external(b, unused_name(b->ir, name), returned, parameters);
  Builder body = builder_in_new_block(b);
  EACH (type, parameters)
    add_argument(&body, type);
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(function, 0), body.block);
  mlirOperationSetLocation(function, b->location);
  set_attr(function, "linkage", linkage(b->ir, MlirLLVMLinkageInternal));
  return function;
}

Value build_detached(const Builder *b, Value value) {
  Ir *ir = b->ir;
  Type type = type_of(value);
  const char *name = format(ir->arena, "adlir_detach_%s", print_type(ir, type));
  if (IS_NULL(find_symbol(ir, name))) {
    Builder body =
        builder_at_end(ir, function_body(define_function(b, name, type, TYPES(type))), b->location);
    build_effect(&body, OP_LLVM_RETURN, block_arguments(ir, body.block));
  }
  return result(build_external_call(b, name, type, VALUES(value)), 0);
}

Value build_aggregate(const Builder *b, Type type, Values members) {
  Ir *ir = b->ir;
  Types types = types_of(ir, members);
  Value whole = build_poison(
      b,
      type.ptr ? type : mlirLLVMStructTypeLiteralGet(ir->context, types.count, types.items, false));
  EACH (member, members)
    whole = result(build_op(b, OP_INSERT_VALUE, TYPES(type_of(whole)), VALUES(whole, member),
                            parse_attrs(ir, "position = array<i64: %d>", member_at)),
                   0);
  return whole;
}

Op define_list(const Builder *b, const char *name, Values items, bool for_llvm) {
  Ir *ir = b->ir;
  Type type = mlirLLVMArrayTypeGet(type_of(items.items[0]), (unsigned)items.count);
  build_effect(b, OP_LLVM_RETURN, VALUES(build_aggregate(b, type, items)));
  Builder top = builder_at_end(ir, region_block(ir->module, 0), b->location);
  Op global = build_named(
      &top, kind_name(OP_GLOBAL), NO_TYPES, NO_VALUES,
      ATTRS({"sym_name", string_attr(ir, name)}, {"global_type", mlirTypeAttrGet(type)},
            {"linkage", linkage(ir, for_llvm ? MlirLLVMLinkageAppending : MlirLLVMLinkageInternal)},
            {"section", for_llvm ? string_attr(ir, "llvm.metadata") : (Attr){0}}),
      BLOCKS(b->block));
  mlirSymbolTableInsert(ir->symbols, global);
  return global;
}

static bool is_declaration(const Ir *ir, Op op) {
  return is_function(ir, op) && IS_NULL(function_body(op));
}

static void settle_clash(Ir *ir, Op inner, Op op, Op known) {
  const char *name = symbol_name(ir, op);
  if (is_declaration(ir, known)) {
    mlirSymbolTableErase(ir->symbols, known);
  } else if (has_attr(op, "sym_visibility")) {
    const char *own = unused_name(ir, name);
    mlirSymbolTableReplaceAllSymbolUses(text_ref(name), text_ref(own), inner);
    set_attr(op, "sym_name", string_attr(ir, own));
  } else {
    report(ir, op, "two modules of this file define '%s'", name);
  }
}

void take_symbols(Ir *ir, Op inner) {
  EACH_OP (op, region_block(inner, 0)) {
    Op known = has_attr(op, "sym_name") ? find_symbol(ir, symbol_name(ir, op)) : (Op){0};
    if (known.ptr && !SAME(known, inner) && !is_declaration(ir, op))
      settle_clash(ir, inner, op, known);
  }
  Ops ops = block_ops(ir, region_block(inner, 0)), moved = {0};
  EACH (op, ops) {
    Op known = has_attr(op, "sym_name") ? find_symbol(ir, symbol_name(ir, op)) : (Op){0};
    if (has_attr(op, "sym_name") && (IS_NULL(known) || SAME(known, inner))) {
      mlirOperationMoveBefore(op, inner);
      PUSH(ir->arena, moved, op);
    }
  }
  if (has_attr(inner, "sym_name"))
    mlirSymbolTableErase(ir->symbols, inner);
  else
    mlirOperationDestroy(inner);
  EACH (op, moved)
    mlirSymbolTableInsert(ir->symbols, op);
}

void flatten_modules(Ir *ir) {
  EACH_OF (inner, inner_modules(ir)) {
    Ir own = ir_open(ir->arena, inner);
    flatten_modules(&own);
    ir->failed |= own.failed;
    ir_close(&own);
    take_symbols(ir, inner);
  }
}
