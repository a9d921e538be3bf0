/* Tells LLVM what the analysis knows: that accesses in different spaces never overlap. Without it,
 * no loop that touches a primal, a shadow and a tape would vectorise. */
#include "ir/control.h"
#include "ir/symbols.h"
#include "lower/lower.h"

/* Further spaces share scopes, which keeps LLVM's queries short. */
enum { SCOPE_LIMIT = 48 };

typedef VEC(Attr) AttrList;

static Attr list_attr(const Ir *ir, AttrList list) {
  return mlirArrayAttrGet(ir->context, list.count, list.items);
}

static void apply_scopes(Ir *ir, const Map *spaces) {
  AttrList scopes = {0};
  while (scopes.count < spaces->entries.count && scopes.count < SCOPE_LIMIT)
    PUSH(ir->arena, scopes,
         bridge_alias_scope(ir->context, scopes.count ? scopes.items[0] : (Attr){0}));
  EACH (entry, spaces->entries) {
    AttrList others = {0};
    EACH (scope, scopes)
      if (scope_at != entry_at % SCOPE_LIMIT)
        PUSH(ir->arena, others, scope);
    Attr own = list_attr(ir, LIST(AttrList, Attr, scopes.items[entry_at % SCOPE_LIMIT]));
    Attr apart = list_attr(ir, others);
    EACH (op, *(Ops *)entry.value) {
      set_attr(op, "alias_scopes", own);
      set_attr(op, "noalias_scopes", apart);
    }
  }
}

static bool stores_in_space(const Ir *ir, Op loop) {
  EACH_OF (store, nested_ops_of_kind(ir, loop, OP_STORE))
    if (has_attr(store, MARK_SPACE))
      return true;
  return false;
}

/* The facts hold within one request. Inlined into a loop of its caller, they would be taken to hold
 * between requests too, where one's shadow may be the next one's input. So a request whose loops
 * only read does without them. */
static void lower_function(Ir *ir, Op function, bool is_outermost) {
  Map spaces = {0};
  bool gains = false;
  EACH_OF (op, nested_ops(ir, function)) {
    gains |= kind_of(ir, op) == OP_FUNCTION_CALL || (is_loop(ir, op) && stores_in_space(ir, op));
    Attr space = attr_of(op, MARK_SPACE);
    if (space.ptr && (kind_of(ir, op) == OP_LOAD || kind_of(ir, op) == OP_STORE)) {
      Ops *members = RECORD(ir->arena, &spaces, space.ptr, Ops);
      PUSH(ir->arena, *members, op);
    }
  }
  if (is_outermost && !gains)
    return;
  if (is_outermost)
    add_function_flag(ir, function, "noinline");
  if (spaces.entries.count > 1 && !function_note(ir, function, "optsize"))
    apply_scopes(ir, &spaces);
}

/* A device has no vector units to gain, and wants its calls inlined. */
void lower_alias_spaces(Ir *ir) {
  Map outermost = {0};
  Ops calls = nested_ops_of_kind(ir, ir->module, OP_FUNCTION_CALL),
      functions = module_functions(ir);
  EACH (call, calls)
    if (kind_of(ir, outer_function(ir, call)) == OP_LLVM_FUNCTION)
      map_add(ir->arena, &outermost, referenced_symbol(ir, call).ptr);
  EACH (function, functions)
    if (kind_of(ir, function) == OP_FUNCTION && !ir->device)
      lower_function(ir, function, map_get(&outermost, function.ptr));
}

/* What describes the source holds for an outer request too. */
void remove_marks(Ir *ir) {
  Strings marks = LIST(Strings, const char *, HINT_MARKS);
  /* These last until ad-lower-arrays. */
  Strings rules = LIST(Strings, const char *, MARK_BODY, MARK_FORWARD, MARK_BACKWARD);
  APPEND(ir->arena, marks,
         ir->inner ? LIST(Strings, const char *, MARK_BLOCK, MARK_FRESH, MARK_PASSING, MARK_RETYPES)
                   : LIST(Strings, const char *, FACT_MARKS));
  Ops ops = nested_ops(ir, ir->module);
  EACH_REVERSED (op, ops) {
    for (int i = 0; i < marks.count && mlirOperationGetNumDiscardableAttributes(op); i++)
      if (!contains(rules, marks.items[i]))
        take_mark(op, marks.items[i]);
    OpKind kind = kind_of(ir, op);
    if (kind == OP_ABORT_IF && !ir->inner) {
      Builder b = builder_before(ir, op), stop = take_body(ir, op);
      build_when(&b, operand(op, 0), &stop);
      mlirOperationDestroy(op);
    } else if (kind == OP_BORROW || kind == OP_TAPE_MARK || kind == OP_TAPE_REWIND) {
      mlirOperationDestroy(op); /* Version 1 kept their marks past ad-tape-arena. */
    }
  }
}
