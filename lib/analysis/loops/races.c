#include "analysis/loops/races.h"

#include "analysis/loops/owners.h"
#include "ir/calls.h"
#include "ir/teams.h"

enum { SEARCH_DEPTH = 12 };

static bool reads_first_axis(const Ir *ir, Op op) {
  return same_text(op_name(op), "offload.thread_id") && same_text(text_attr(ir, op, "axis"), "x");
}

static bool varies_in_warp(Ir *ir, Value value, int depth) {
  Op op = definition(value);
  if (IS_NULL(op))
    return false;
  if (!depth || reads_first_axis(ir, op) || mlirOperationGetNumRegions(op) ||
      kind_of(ir, op) == OP_CALL || kind_of(ir, op) == OP_FUNCTION_CALL)
    return true;
  for (int i = 0; i < operand_count(op); i++)
    if (varies_in_warp(ir, operand(op, i), depth - 1))
      return true;
  return false;
}

static bool may_race(const Program *p, Value address) {
  Cell cell = cell_of(p, address);
  return holds_varied(p, cell) && origin_of(p, address) != ORIGIN_CONSTANT &&
         is_shared_node(p, cell.node);
}

static Map find_team_sharing(const Program *p) {
  Map sharing = {0};
  EACH (step, p->steps)
    for (int i = 0; runs_in_team(p, step.function) && i < operand_count(step.op); i++) {
      Value address = operand(step.op, i);
      if (is_pointer(address) && may_race(p, address))
        map_put(p->ir->arena, &sharing, address.ptr, map_get(&p->shared, cell_of(p, address).node));
    }
  return sharing;
}

/* The loads, or the stores, of one parameter or shared array. */
typedef struct {
  Touches touches;
  bool shared;
} Object;

typedef struct {
  Map objects;  /* Parameter or global -> Object. */
  bool spoiled; /* Some access may be to any of them. */
  int parameters;
} Accesses;

static void add_touch(const Program *p, Accesses *all, Touch touch) {
  Ir *ir = p->ir;
  Value base = base_of(ir, touch.address);
  Op named = defined_by(ir, base, OP_ADDRESS_OF),
     global = named.ptr ? referenced_symbol(ir, named) : (Op){0};
  bool shared = global.ptr && is_shared_global(ir, global);
  if (!shared && root_parameter_of(p, touch.address) < 0) {
    all->spoiled |= IS_NULL(global);
    return;
  }
  Object *object = RECORD(ir->arena, &all->objects, shared ? global.ptr : base.ptr, Object);
  all->parameters += !shared && !object->touches.count;
  object->shared = shared;
  PUSH(ir->arena, object->touches, touch);
}

/* A store ends an adjoint whether its value varies or not. */
static Accesses find_accesses(const Program *p, Role role) {
  Accesses all = {0};
  EACH (step, p->steps) {
    bool copies = step.role == ROLE_COPY || (step.role == ROLE_FILL && role == ROLE_STORE);
    all.spoiled |= kind_of(p->ir, step.op) == OP_CUSTOM;
    if (!copies && (step.role != role || (role == ROLE_LOAD && !is_varied(p, result(step.op, 0)))))
      continue;
    Value address = copies ? operand(step.op, role == ROLE_LOAD) : accessed_address(p->ir, step.op);
    if (may_race(p, address))
      add_touch(p, &all,
                (Touch){step.op, address,
                        copies ? constant_length(p->ir, step.op)
                               : stored_size(p->ir, type_of(accessed_value(p->ir, step.op)))});
  }
  return all;
}

static int count_owners(const Ir *ir) {
  int count = 0;
  EACH_OF (call, nested_ops_of_kind(ir, ir->module, OP_CALL))
    count += calls_function(ir, call, OWNER_FUNCTION);
  return count;
}

static void build_owner(const Builder *b, int number, Value holds) {
  build_external_call(b, OWNER_FUNCTION, (Type){0}, VALUES(build_size(b, number), holds));
}

/* Arguments that a kernel stores to are taken not to overlap. */
static void find_owners(Grid *grid, Role role, const Builder *b, const Map *values, Map *owners) {
  const Program *p = grid->p;
  Accesses all = find_accesses(p, role);
  bool may_overlap = all.parameters > 1 && !has_attr(p->request, MARK_APART);
  EACH (entry, all.objects.entries) {
    const Object *object = entry.value;
    Polynomials conditions;
    if (all.spoiled || !(object->shared || has_uniform_arguments(p)) ||
        !prove_owned(grid, object->touches, object->shared, &conditions))
      continue;
    Owner *owner = NEW(p->ir->arena, Owner);
    *owner = (Owner){count_owners(p->ir), object->shared                     ? "block"
                                          : may_overlap && role == ROLE_LOAD ? "apart"
                                                                             : "grid"};
    EACH (touch, object->touches)
      map_put(p->ir->arena, owners, touch.op.ptr, owner);
    if (b)
      build_owner(b, owner->number, build_conditions(b, values, conditions));
  }
}

Map find_owned_accesses(const Program *p, const Builder *b, const Map *values) {
  Map owners = {0};
  Grid grid = open_grid(p);
  find_owners(&grid, ROLE_LOAD, b, values, &owners);
  find_owners(&grid, ROLE_STORE, b, values, &owners);
  close_grid(&grid);
  return owners;
}

void own_linear_loads(Ir *ir, Op pullback, Ops loads) {
  Program p = {ir, pullback, referenced_symbol(ir, pullback)};
  EACH_OF (op, nested_ops(ir, p.root))
    PUSH(ir->arena, p.steps, (Step){op, p.root});
  Touches touches = {0};
  EACH (load, loads)
    PUSH(ir->arena, touches,
         (Touch){load, operand(load, 0), stored_size(ir, lanes_type(type_of(result(load, 0))))});
  Grid grid = open_grid(&p);
  Polynomials conditions;
  if (loads.count && prove_owned(&grid, touches, false, &conditions)) {
    Builder b = builder_at_start(ir, function_body(p.root), location_of(p.root));
    int number = count_owners(ir);
    Map values = {0};
    map_values(ir, &values, block_arguments(ir, b.block), block_arguments(ir, b.block));
    build_owner(&b, number, build_conditions(&b, &values, conditions));
    EACH (load, loads) {
      set_attr(load, "sharing", string_attr(ir, "grid"));
      set_attr(load, "owner", mlirIntegerAttrGet(ir->i64, number));
    }
  }
  close_grid(&grid);
}

Op find_owner(const Ir *ir, Op access) {
  int64_t number;
  EACH_OF (call, has_attr(access, "owner")
                     ? nested_ops_of_kind(ir, enclosing_function(ir, access), OP_CALL)
                     : (Ops){0})
    if (calls_function(ir, call, OWNER_FUNCTION) &&
        constant_integer(ir, operand(call, 0), &number) && number == integer_attr(access, "owner"))
      return call;
  return (Op){0};
}

void repeat_owners(Ir *ir, Op loop) {
  Builder b = builder_at_start(ir, loop_of(ir, loop).body, location_of(loop));
  Map calls = {0};
  EACH_OF (op, ir->gpu ? nested_ops(ir, loop) : (Ops){0}) {
    Op call = find_owner(ir, op);
    if (call.ptr && map_add(ir->arena, &calls, call.ptr))
      clone_op(&b, call, &(Map){0});
  }
}

Map find_sharing(const Program *p) {
  if (!p->ir->device)
    return find_team_sharing(p);
  Map sharing = {0};
  EACH (step, p->steps)
    if (step.role == ROLE_LOAD && may_race(p, operand(step.op, 0)) &&
        !varies_in_warp(p->ir, operand(step.op, 0), SEARCH_DEPTH))
      map_put(p->ir->arena, &sharing, operand(step.op, 0).ptr, "uniform");
  return sharing;
}
