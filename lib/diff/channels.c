#include "diff/batch.h"
#include "diff/linearizer.h"

typedef struct {
  Part part;
  Value value;
} Channel;
typedef VEC(Channel) Channels;

static const Part whole_pointer = {0, HOLDS_POINTER};

Value primal(const Linearizer *l, Value value) { return mapped(&l->values, value); }

Parts needed_parts(const Linearizer *l, Value value) {
  Parts needed = {0};
  bool varied = is_varied(l->p, value);
  if (!varied && !has_shadow(l->p, cell_of(l->p, value)))
    return needed;
  Window window = value_window(l->p, value);
  EACH (part, window.parts)
    if (part.kind == HOLDS_POINTER ? part_has_shadow(l->p, value, part)
                                   : varied && part.kind != HOLDS_OTHER_FLOAT)
      PUSH(l->ir->arena, needed, part);
  return needed;
}

Type channel_type(const Linearizer *l, Value value, Part part) {
  if (part.kind == HOLDS_POINTER)
    return is_pointer(value) ? type_of(value) : l->ir->pointer;
  if (part.kind & HOLDS_NARROW)
    return bridge_linear_type(
        (part.kind == HOLDS_F16 ? mlirF16TypeGet : mlirBF16TypeGet)(l->ir->context));
  return bridge_linear_type(part.kind == HOLDS_F32   ? l->ir->f32
                            : part.kind == HOLDS_F80 ? l->ir->f80
                                                     : l->ir->f64);
}

Value find_channel(const Linearizer *l, Value value, Part part) {
  const Channels *all = map_get(&l->channels, value.ptr);
  for (int i = 0; all && i < all->count; i++)
    if (all->items[i].part.offset == part.offset && all->items[i].part.kind == part.kind)
      return all->items[i].value;
  return NO_VALUE;
}

Value channel(const Linearizer *l, const Builder *b, Value value, Part part) {
  Value found = find_channel(l, value, part);
  if (found.ptr)
    return found;
  if (part.kind != HOLDS_POINTER)
    return build_value(b, OP_LINEAR_ZERO, channel_type(l, value, part), NO_VALUES);
  return is_pointer(value) ? primal(l, value) : build_null(b, l->ir->pointer);
}

void set_channel(Linearizer *l, Value value, Part part, Value to) {
  Channels *all = RECORD(l->ir->arena, &l->channels, value.ptr, Channels);
  if (to.ptr)
    PUSH(l->ir->arena, *all, (Channel){part, to});
}

Value shadow_of(const Linearizer *l, Value pointer) {
  Value found = find_channel(l, pointer, whole_pointer);
  return found.ptr ? found : primal(l, pointer);
}

void set_shadow(Linearizer *l, Value pointer, Value shadow) {
  set_channel(l, pointer, whole_pointer, shadow);
}

Value own_in_lane(const Linearizer *l, Value value) {
  if (request_width(l->p->request) > 1)
    set_mark(definition(value), MARK_LANES);
  return value;
}

static Value look_in_global(const Linearizer *l, const Builder *b, Value pointer, MapEntry twin,
                            IntegerTest within, Value otherwise) {
  Ir *ir = b->ir;
  Op global = {(void *)twin.key};
  Value offset = build_binary(b, OP_SUB, build_resize(b, pointer, ir->i64, false),
                              build_resize(b, build_address(b, global), ir->i64, false));
  Value inside = build_compare(b, within, offset, build_size(b, size_of(ir, global_type(global))));
  Value shadow =
      build_indexed(b, ir->i8, own_in_lane(l, build_address(b, (Op){twin.value})), offset);
  return build_select(b, inside, shadow, otherwise);
}

/* A pointer that a global held may lead into another global, or to memory that is mirrored. One
 * that is just past the end of a global counts only if it is inside no other. */
static Value shadow_by_address(const Linearizer *l, const Builder *b, Value pointer) {
  Value address = primal(l, pointer), shadow = address;
  if (!has_flag(cell_of(l->p, pointer), NODE_FROM_GLOBAL) || l->ir->device)
    return shadow;
  if (l->p->mirrored)
    shadow = build_mirror(l, b, address);
  for (int strict = 0; strict < 2; strict++)
    EACH (twin, l->twins.entries)
      if (has_flag(global_cell(l->p, (Op){(void *)twin.key}), NODE_OPEN_GLOBAL))
        shadow = look_in_global(l, b, address, twin, strict ? ULT : ULE, shadow);
  return shadow;
}

void set_found_shadow(Linearizer *l, const Builder *b, Value pointer, Value found) {
  if (found.ptr && !SAME(type_of(found), type_of(pointer)))
    found = build_value(b, OP_SPACE_CAST, type_of(pointer), VALUES(found));
  if (has_flag(cell_of(l->p, pointer), NODE_FOREIGN)) {
    Value fallback = shadow_by_address(l, b, pointer);
    if (found.ptr) {
      Value absent = build_binary(b, OP_OR, build_is_null(b, found),
                                  build_compare(b, EQ, found, primal(l, pointer)));
      fallback = build_select(b, absent, fallback, found);
    }
    found = fallback;
  } else if (IS_NULL(found)) {
    /* Made from a bare number, it must not pass for its own shadow. */
    found = build_null(b, type_of(pointer));
  }
  set_shadow(l, pointer, found);
}
