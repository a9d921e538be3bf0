/* Linearizes loads, stores, copies and fills. Where a pointer may or may not have a shadow, it is
 * compared with its shadow at run time: they are equal exactly when it has none. */
#include "analysis/loops/races.h"
#include "diff/dynamic_shared.h"
#include "diff/linearizer.h"
#include "ir/motion.h"
#include "ir/teams.h"

#include <string.h>

/* Accesses in different spaces never overlap. A shadow's space follows its primal's. */
static Attr space_attr(Linearizer *l, Value address, bool shadow) {
  Cell cell = cell_of(l->p, address);
  if (!cell.node)
    return (Attr){0};
  int *number = &(int){0};
  bool may_overlap = shadow && !has_attr(l->p->request, MARK_APART);
  if (!has_flag(cell, NODE_ALIASED | (may_overlap ? NODE_DUPLICATED : 0))) {
    number = RECORD(l->ir->arena, &l->spaces, cell.node, int);
    *number = *number ? *number : l->spaces.entries.count;
  }
  return mlirIntegerAttrGet(l->ir->i64, 2 * *number + shadow);
}

void mark_passing(const Linearizer *l, Op op, Value address) {
  const Node *node = cell_of(l->p, address).node;
  if (node && !l->ir->device && map_get(&l->stability.passing, node))
    set_mark(op, MARK_PASSING);
}

static void mark_retyping(const Linearizer *l, Op op, Value address) {
  mark_passing(l, op, address);
  set_mark(op, MARK_UNSEEN);
  bool others = node_kinds(cell_of(l->p, address).node) & HOLDS_FLOAT & ~HOLDS_F64;
  if (l->p->reverse && !l->ir->device)
    set_attr(op, MARK_RETYPES, string_attr(l->ir, others ? "others" : "doubles"));
}

void set_space_of(Linearizer *l, Op op, Value address, bool shadow) {
  mark_passing(l, op, address);
  Attr space = space_attr(l, address, shadow);
  if (space.ptr)
    set_attr(op, MARK_SPACE, space);
}

void describe_access(Linearizer *l, Op op, Op copy, Value address) {
  static const struct {
    Quality quality;
    const char *mark;
  } hints[] = {{IS_STABLE, MARK_STABLE},
               {IS_UNDOABLE, MARK_UNDOABLE},
               {IS_SETTLED, MARK_SETTLED},
               {IS_UNSEEN, MARK_UNSEEN},
               {IS_HIDDEN, MARK_HIDDEN}};
  set_space_of(l, copy, address, false);
  for (int i = 0; i < COUNT_OF(hints); i++)
    if (has_quality(&l->stability, op, hints[i].quality))
      set_mark(copy, hints[i].mark);
  const uint64_t *writers = map_get(&l->stability.writers, op.ptr);
  if (writers && !has_attr(copy, MARK_UNSEEN))
    set_attr(copy, MARK_WRITERS, mlirIntegerAttrGet(l->ir->i64, (int64_t)*writers));
}

void describe_inactive_access(Linearizer *l, Step step) {
  bool takes = step.role == ROLE_LOAD || step.role == ROLE_COPY || step.role == ROLE_FILL ||
               step.role == ROLE_FREE;
  if (takes || step.role == ROLE_STORE)
    describe_access(l, step.op, step.op, operand(step.op, !takes));
  else if (step.role == ROLE_ALLOCA || step.role == ROLE_ALLOCATE)
    set_space_of(l, step.op, result(step.op, 0), false);
  else if ((step.role == ROLE_ATOMIC || step.role == ROLE_ACCESS) && operand_count(step.op))
    mark_passing(l, step.op, operand(step.op, 0));
  if (step.role == ROLE_ALLOCATE)
    set_attr(step.op, MARK_BLOCK, string_attr(l->ir, PRIMAL_BLOCK));
}

static bool is_tagged(const Linearizer *l, Value address) {
  return l->p->reverse && has_flag(cell_of(l->p, address), NODE_TAGGED);
}

static void set_sharing(const Linearizer *l, Op op, Value address) {
  const char *sharing = map_get(&l->sharing, address.ptr);
  if (sharing && (!l->ir->device || kind_of(l->ir, op) == OP_LINEAR_LOAD))
    set_attr(op, "sharing", string_attr(l->ir, sharing));
}

static void set_owner(const Linearizer *l, Op op, Op access) {
  const Owner *owner = map_get(&l->owners, access.ptr);
  if (!owner)
    return;
  set_attr(op, "sharing", string_attr(l->ir, owner->sharing));
  set_attr(op, "owner", mlirIntegerAttrGet(l->ir->i64, owner->number));
}

static void describe_shadow_access(Linearizer *l, Op op, Value address, Part part) {
  set_space_of(l, op, address, true);
  if (is_tagged(l, address))
    set_mark(op, "tagged");
  else if (part.mixed)
    set_mark(op, "mixed");
  if (l->ir->device &&
      has_flag(cell_of(l->p, address), NODE_DUPLICATED | NODE_GLOBAL | NODE_ALIASED))
    set_mark(op, "contended");
  set_sharing(l, op, address);
}

/* Accesses share one test, so that the tape can hold that in place of the pointer. */
Value shadow_test(const Linearizer *l, const Builder *b, Value address) {
  if (origin_of(l->p, address) == ORIGIN_SHADOWED)
    return NO_VALUE;
  Value base = base_of(l->ir, address), shadow = shadow_of(l, base), pointer = primal(l, base);
  if (IS_NULL(definition(shadow)) || !is_available(pointer, definition(shadow)))
    return build_compare(b, NE, shadow, pointer);
  Value *test =
      RECORD(l->ir->arena, RECORD(l->ir->arena, l->tests, shadow.ptr, Map), pointer.ptr, Value);
  Builder after = builder_after_value(l->ir, shadow);
  return *test = test->ptr ? *test : build_compare(&after, NE, shadow, pointer);
}

bool may_have_shadow(const Linearizer *l, Value address) {
  return has_shadow(l->p, cell_of(l->p, address)) && origin_of(l->p, address) != ORIGIN_CONSTANT;
}

static Value load_tangent(Linearizer *l, const Builder *b, Op op, Part part) {
  Value address = operand(op, 0), test = shadow_test(l, b, address);
  Type type = channel_type(l, result(op, 0), part);
  Arm arms[] = {{*b}, {*b}};
  if (test.ptr) {
    arms[0] = begin_arm(b);
    arms[1] = begin_arm(b);
  }
  Value place = build_offset(&arms[0].builder, shadow_of(l, address), part.offset);
  Value tangent =
      build_value(&arms[0].builder, is_atomic_take(l->ir, op) ? OP_LINEAR_TAKE : OP_LINEAR_LOAD,
                  type, VALUES(place));
  describe_shadow_access(l, definition(tangent), address, part);
  set_owner(l, definition(tangent), op);
  if (IS_NULL(test))
    return tangent;
  arms[0].yields = VALUES(tangent);
  arms[1].yields = VALUES(build_value(&arms[1].builder, OP_LINEAR_ZERO, type, NO_VALUES));
  return result(build_if(b, test, arms[0], arms[1]), 0);
}

/* Without a shadow this reads the pointer itself, which then stands for its own shadow. */
static Value load_shadow_pointer(Linearizer *l, const Builder *b, Op op, Part part) {
  Value address = operand(op, 0), place = build_offset(b, shadow_of(l, address), part.offset);
  Value found = build_load(b, channel_type(l, result(op, 0), part), place);
  bool shares_word =
      window_kinds(window_at(l->p, shifted(cell_of(l->p, address), part.offset), 8)) & HOLDS_FLOAT;
  if (has_quality(&l->stability, op, IS_STABLE) && !shares_word)
    set_mark(definition(found), MARK_STABLE);
  else if (has_quality(&l->stability, op, IS_SETTLED) && !shares_word)
    set_mark(definition(found), MARK_SETTLED);
  if (origin_of(l->p, address) == ORIGIN_SHADOWED)
    set_space_of(l, definition(found), address, true);
  return found;
}

void linearize_load(Linearizer *l, const Builder *b, Op op) {
  Op copy = clone_op(b, op, &l->values);
  Value address = operand(op, 0), output = result(op, 0);
  describe_access(l, op, copy, address);
  if (has_no_origin(l->p, address) && value_window(l->p, output).parts.count)
    build_failure(b, "cannot tell what this pointer, which was made from an integer, points to "
                     "[ad-unknown-type]");
  bool shadowed = may_have_shadow(l, address) && !is_declared_integer(l->p, op);
  if (shadowed && reads_fragment(l->p, op) && becomes_float(l->p, output))
    require_no_shadow(b, primal(l, output), build_load(b, type_of(output), shadow_of(l, address)));
  EACH_OF (part, needed_parts(l, output)) {
    Value found = NO_VALUE;
    if (shadowed)
      found = part.kind == HOLDS_POINTER ? load_shadow_pointer(l, b, op, part)
                                         : load_tangent(l, b, op, part);
    if (is_pointer(output) && part.kind == HOLDS_POINTER)
      set_found_shadow(l, b, output, found);
    else
      set_channel(l, output, part, found);
  }
}

Op build_shadow_copy(const Linearizer *l, const Builder *b, Value target, Values places,
                     Value bytes, const char *pattern) {
  Ir *ir = b->ir;
  Value from =
      places.count > 1 ? build_flat_pointer(b, places.items[1]) : build_null(b, ir->pointer);
  Op copy = build_op(
      b, OP_LINEAR_COPY, NO_TYPES, VALUES(build_flat_pointer(b, places.items[0]), from, bytes),
      ATTRS({"sweep", string_attr(ir, "tangents")}, {"pattern", string_attr(ir, pattern)}));
  if (is_tagged(l, target))
    set_mark(copy, "tagged_target");
  set_sharing(l, copy, target);
  mark_passing(l, copy, target);
  return copy;
}

/* Memory that holds now a float and now a pointer must not pass one's shadow off as the other's. A
 * caller's shadow is left as it is, since the forward sweep would wipe its seeds. */
static void separate_uses(Linearizer *l, const Builder *b, Op op, Value place, Part part) {
  Cell cell = shifted(cell_of(l->p, operand(op, 1)), part.offset);
  if (!l->p->reverse || part.mixed || has_flag(cell, NODE_DUPLICATED))
    return;
  if (part.kind != HOLDS_POINTER) {
    if ((kinds_at(cell, 0) | kinds_at(shifted(cell, -4), 0)) & HOLDS_POINTER)
      mark_retyping(
          l,
          build_store(b,
                      build_null(b, mlirIntegerTypeGet(l->ir->context,
                                                       8 * (unsigned)(kind_size(part.kind) < 8
                                                                          ? kind_size(part.kind)
                                                                          : 8))),
                      place),
          operand(op, 1));
  } else if (window_kinds(window_at(l->p, cell, 8)) & HOLDS_FLOAT) {
    mark_retyping(l, build_shadow_copy(l, b, operand(op, 1), VALUES(place), build_size(b, 8), "|b"),
                  operand(op, 1));
  }
}

static void store_part(Linearizer *l, const Builder *b, Op op, Part part, bool overlaid) {
  Value value = operand(op, 0), address = operand(op, 1);
  Cell cell = cell_of(l->p, address);
  const Field *field = find_field(shifted(cell, part.offset));
  if (part.kind == HOLDS_POINTER ? !has_shadow(l->p, field->pointee)
                                 : !holds_varied(l->p, cell) || part.kind == HOLDS_OTHER_FLOAT)
    return;
  Value place = build_offset(b, shadow_of(l, address), part.offset);
  Value stored = channel(l, b, value, part);
  if (!overlaid)
    separate_uses(l, b, op, place, part);
  if (part.kind != HOLDS_POINTER) {
    Op store = build_effect(b, OP_LINEAR_STORE, VALUES(stored, place));
    describe_shadow_access(l, store, address, part);
    set_owner(l, store, op);
    if (overlaid)
      set_mark(store, "overlaid");
  } else if (part.mixed && !overlaid)
    mark_retyping(l,
                  build_external_call(b, "__adlir_store_mixed", (Type){0},
                                      VALUES(build_flat_pointer(b, place), stored)),
                  address);
  else
    set_space_of(l, build_store(b, stored, place), address, true);
}

/* The caller uses the shadow of a container as an object like it, so it needs its sizes and
 * indices. */
static bool keeps_integers(const Linearizer *l, Cell cell) {
  if (!has_flag(cell, NODE_DUPLICATED) || has_flag(cell, NODE_SMEARED) || l->ir->device)
    return false;
  return has_flag(cell, NODE_FOREIGN) || (node_kinds(resolve(cell).node) & HOLDS_POINTER);
}

static bool is_only_integer(const Linearizer *l, Cell cell, int64_t bytes) {
  Window window = window_at(l->p, cell, bytes);
  return kinds_at(cell, 0) == HOLDS_INTEGER && !window.parts.count && !window.partial;
}

/* After a store, a copy or a fill. An integer is taken to reach to the next word, or to what lies
 * before that. */
static void mirror_integers(Linearizer *l, const Builder *b, Value address, int64_t length) {
  enum { LONGEST = 256 };
  Cell cell = cell_of(l->p, address);
  for (int64_t at = 0, size; length <= LONGEST && at < length && keeps_integers(l, cell);
       at += size) {
    size = 8 - (cell.offset + at & 7) < length - at ? 8 - (cell.offset + at & 7) : length - at;
    while (size > 1 && !is_only_integer(l, shifted(cell, at), size))
      size--;
    if (!is_only_integer(l, shifted(cell, at), size))
      continue;
    Type type = mlirIntegerTypeGet(l->ir->context, 8 * (unsigned)size);
    Op load = unaligned(definition(build_load(b, type, build_offset(b, primal(l, address), at))));
    set_space_of(l, load, address, false);
    set_space_of(
        l, unaligned(build_store(b, result(load, 0), build_offset(b, shadow_of(l, address), at))),
        address, true);
  }
}

static void store_shadow(Linearizer *l, const Builder *b, Op op) {
  Value value = operand(op, 0), address = operand(op, 1);
  Window window = access_window(l->p, op);
  bool overlaid =
      window.ambiguous || (is_tagged(l, address) && !scalar_kind(l->ir, type_of(value)));
  bool unclear = window.partial || overlaid;
  Cell cell = cell_of(l->p, address);
  if (unclear && l->p->reverse && !has_flag(cell, NODE_DUPLICATED))
    mark_retyping(l,
                  unaligned(build_store(b, build_null(b, type_of(value)), shadow_of(l, address))),
                  address);
  if (unclear) {
    Value bytes = build_size(b, stored_size(l->ir, type_of(value)));
    Op clear = build_shadow_copy(l, b, address, VALUES(shadow_of(l, address)), bytes, "|b");
    if (writes_fragment(l->p, op))
      set_attr(clear, "message", string_attr(l->ir, MANGLED_MESSAGE));
  }
  /* A mixed word's pointer replaces its tangent; overlaid floats are added to the pointer. */
  for (int floats = 0; floats < 2; floats++)
    EACH (part, window.parts)
      if ((part.kind != HOLDS_POINTER) == (overlaid ? floats : !floats) &&
          (!unclear || find_channel(l, value, part).ptr))
        store_part(l, b, op, part, overlaid);
  if (!scalar_kind(l->ir, type_of(value)))
    mirror_integers(l, b, address, stored_size(l->ir, type_of(value)));
}

static void check_unshadowed_store(Linearizer *l, const Builder *b, Value value) {
  if (is_pointer(value) && !SAME(shadow_of(l, value), primal(l, value)))
    build_failure_if(b, build_compare(b, NE, shadow_of(l, value), primal(l, value)), LOST_STORE);
  EACH_OF (part, needed_parts(l, value))
    if (part.kind != HOLDS_POINTER && !part.mixed) {
      guard_value(l, b, value, LOST_STORE);
      return;
    }
}

/* The reverse sweep takes the store back, and the end of the request makes it again. */
static void undo_and_redo(const Builder *b, Op store) {
  Ir *ir = b->ir;
  Value value = operand(store, 0), address = operand(store, 1);
  Builder before = builder_before(ir, store);
  Value old = result(unaligned(definition(build_load(&before, type_of(value), address))), 0);
  build_op(b, OP_UNDO, NO_TYPES, VALUES(old, address),
           ATTRS({MARK_SPACE, attr_of(store, MARK_SPACE)}));
  int64_t size = stored_size(ir, type_of(value));
  if (is_float(value))
    value = build_value(b, OP_BITCAST, size == 4 ? ir->i32 : ir->i64, VALUES(value));
  Op redo =
      declare_external(b, "__adlir_store_again", (Type){0}, TYPES(ir->pointer, ir->i64, ir->i64));
  build_effect(b, OP_RELEASE,
               VALUES(build_address(b, redo), address, build_resize(b, value, ir->i64, false),
                      build_size(b, size)));
}

static bool is_unneeded(const Linearizer *l, Value address) {
  const char *needs = text_attr(l->ir, l->p->request, "needs");
  int parameter = root_parameter_of(l->p, address);
  return needs && parameter >= 0 && parameter < (int)strlen(needs) && needs[parameter] == '0';
}

void linearize_store(Linearizer *l, const Builder *b, Op op) {
  Op copy = clone_op(b, op, &l->values);
  Value address = operand(op, 1);
  describe_access(l, op, copy, address);
  guard_shared_store(l, b, address);
  if (is_float(operand(op, 0)) && is_unneeded(l, address))
    set_mark(copy, MARK_UNNEEDED);
  if (has_quality(&l->stability, op, IS_UNDONE))
    undo_and_redo(b, copy);
  if (!has_shadow(l->p, cell_of(l->p, address)))
    return;
  if (!may_have_shadow(l, address)) {
    if (!has_attr(op, MARK_MUTED) &&
        IS_NULL(defined_by(l->ir, base_of(l->ir, address), OP_NO_DIFF)))
      check_unshadowed_store(l, b, operand(op, 0));
    return;
  }
  Value test = shadow_test(l, b, address);
  if (IS_NULL(test)) {
    store_shadow(l, b, op);
    return;
  }
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  store_shadow(l, &arms[0].builder, op);
  if (!has_attr(op, MARK_MUTED))
    check_unshadowed_store(l, &arms[1].builder, operand(op, 0));
  build_if(b, test, arms[0], arms[1]);
}

/* A set of inputs, or a derivative that is differentiated again, is added while its thread has the
 * turn. */
static void add_to_shadow(Linearizer *l, const Builder *b, Value address, Part part, Value term) {
  Value place = shadow_of(l, address);
  if (!l->ir->device && takes_turns(l->p) && !l->p->reverse) {
    Value old = build_value(b, OP_LINEAR_LOAD, type_of(term), VALUES(place));
    build_effect(b, OP_LINEAR_STORE, VALUES(build_binary(b, OP_LINEAR_ADD, old, term), place));
    return;
  }
  Op sum = build_effect(b, OP_LINEAR_ACCUMULATE, VALUES(term, place));
  describe_shadow_access(l, sum, address, part);
  if (!l->ir->device && !l->p->reverse)
    set_attr(sum, "sharing", string_attr(l->ir, SHARED_ATOMICALLY));
}

void linearize_atomic(Linearizer *l, const Builder *b, Op op) {
  mark_passing(l, clone_op(b, op, &l->values), operand(op, 0));
  Value address = operand(op, 0), term = operand(op, 1);
  Part whole = {0, scalar_kind(l->ir, type_of(term))};
  if (is_atomic_take(l->ir, op) && may_have_shadow(l, address))
    set_channel(l, result(op, 0), whole, load_tangent(l, b, op, whole));
  Value tangent = is_atomic_sum(l->ir, op) ? find_channel(l, term, whole) : NO_VALUE;
  if (IS_NULL(tangent) || !may_have_shadow(l, address))
    return;
  Value test = shadow_test(l, b, address);
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  add_to_shadow(l, &arms[0].builder, address, whole, tangent);
  if (test.ptr)
    guard_value(l, &arms[1].builder, term, LOST_STORE);
  build_if(b, test.ptr ? test : build_integer(b, l->ir->i1, 1), arms[0], arms[1]);
}

typedef struct {
  Value target, source, bytes; /* `source` is null where it has no shadow. */
  Pattern pattern;
  bool settled, on_device;
} Transfer;

static void build_transfer(Linearizer *l, const Builder *b, Transfer t) {
  const char *pattern = !t.pattern.ambiguous                     ? t.pattern.text
                        : t.source.ptr || is_tagged(l, t.target) ? "t"
                                                                 : "|b";
  Values places = VALUES(shadow_of(l, t.target));
  if (t.source.ptr)
    PUSH(l->ir->arena, places, shadow_of(l, t.source));
  Op copy = build_shadow_copy(l, b, t.target, places, t.bytes, pattern);
  if (t.source.ptr && is_tagged(l, t.source))
    set_mark(copy, "tagged_source");
  if (t.settled)
    set_mark(copy, MARK_SETTLED);
  if (t.on_device)
    set_mark(copy, MARK_ON_DEVICE);
  if (l->ir->device)
    set_mark(copy, "contended");
  if (t.source.ptr && !l->ir->device && map_get(&l->sharing, t.source.ptr)) {
    set_mark(copy, "shared_source");
    set_sharing(l, copy, t.source);
  }
}

void forget_adjoints(Linearizer *l, const Builder *b, Value object, Value bytes) {
  Transfer t = {object, NO_VALUE, bytes, pattern_at(l->p, cell_of(l->p, object), UNKNOWN_LENGTH)};
  t.on_device = is_device_call(l->ir, definition(object));
  if (!(t.pattern.kinds & HOLDS_POINTER))
    t.pattern.text = "|b";
  if (l->p->split && holds_varied(l->p, cell_of(l->p, object)))
    build_transfer(l, b, t);
}

static void transfer_from_any(Linearizer *l, const Builder *b, Transfer t) {
  Value test = t.source.ptr ? shadow_test(l, b, t.source) : NO_VALUE;
  if (IS_NULL(test)) {
    build_transfer(l, b, t);
    return;
  }
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  build_transfer(l, &arms[0].builder, t);
  t.source = NO_VALUE;
  build_transfer(l, &arms[1].builder, t);
  build_if(b, test, arms[0], arms[1]);
}

static void check_unshadowed_transfer(Linearizer *l, const Builder *b, Transfer t) {
  if (IS_NULL(t.source) || !t.pattern.kinds)
    return;
  Value moves = build_compare(b, NE, t.bytes, build_size(b, 0)), test = shadow_test(l, b, t.source);
  build_failure_if(b, test.ptr ? build_binary(b, OP_AND, moves, test) : moves, LOST_STORE);
}

static void copy_shadow(Linearizer *l, const Builder *b, Op op, int64_t length) {
  Transfer t = {operand(op, 0), .settled = has_quality(&l->stability, op, IS_SETTLED)};
  t.on_device = is_device_call(l->ir, op);
  t.pattern = pattern_at(l->p, cell_of(l->p, t.target), length);
  Window edges =
      length > 0 && length < 8 ? window_at(l->p, cell_of(l->p, t.target), length) : (Window){0};
  if (effect_of(l->ir, op)->kind == EffectCopy && !is_muted_copy(l->p, op) &&
      may_have_shadow(l, operand(op, 1)))
    t.source = operand(op, 1);
  /* Where only one side is tagged, the other knows the types. */
  if (t.source.ptr && t.pattern.ambiguous && !is_tagged(l, t.source))
    t.pattern = pattern_at(l->p, cell_of(l->p, t.source), length);
  /* The rest of a double that is cut may come with another copy. */
  if (t.source.ptr && !l->ir->device && !(t.pattern.kinds & ~HOLDS_F64) &&
      (cuts_doubles(l->p, cell_of(l->p, t.target), length) ||
       cuts_doubles(l->p, cell_of(l->p, t.source), length)))
    t.pattern = (Pattern){"u", HOLDS_F64};
  /* A tag belongs to a whole, aligned double. */
  if (t.source.ptr && same_text(t.pattern.text, "u") &&
      is_tagged(l, t.source) != is_tagged(l, t.target)) {
    int64_t step = fold_step(cell_of(l->p, t.target));
    if (!step || step >= 8)
      build_failure(b, MANGLED_MESSAGE);
    t.pattern.text = "w";
  }
  /* A fill needs no types: whatever lies there has no derivative afterwards. */
  if (IS_NULL(t.source) && !(t.pattern.kinds & HOLDS_POINTER) &&
      (t.pattern.incomplete || edges.partial))
    t.pattern.text = "|b";
  else if (!t.pattern.kinds && !t.pattern.incomplete)
    return;
  t.bytes = length > 0 ? build_size(b, length)
                       : build_resize(b, primal(l, operand(op, 2)), l->ir->i64, false);
  Value test = shadow_test(l, b, t.target);
  if (IS_NULL(test)) {
    transfer_from_any(l, b, t);
    return;
  }
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  transfer_from_any(l, &arms[0].builder, t);
  check_unshadowed_transfer(l, &arms[1].builder, t);
  build_if(b, test, arms[0], arms[1]);
}

void linearize_copy(Linearizer *l, const Builder *b, Op op) {
  Value target = operand(op, 0);
  describe_access(l, op, clone_op(b, op, &l->values), target);
  if (result_count(op))
    set_shadow(l, result(op, 0), shadow_of(l, target));
  int64_t length = constant_length(l->ir, op);
  if (!may_have_shadow(l, target) || !length)
    return;
  copy_shadow(l, b, op, length);
  if (!is_device_call(l->ir, op))
    mirror_integers(l, b, target, length);
}
