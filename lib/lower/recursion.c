/* Lets a recursion go on in another stack when it nears the end of its own, since a derivative's
 * frames are larger than the function's. One call in each circle of the call graph tests for that.
 */
#include "adlir/runtime.h"
#include "ir/calls.h"
#include "ir/control.h"
#include "lower/lower.h"

#include <mlir-c/Dialect/LLVM.h>

enum { TOP_GAP = 64 };

static Op build_intrinsic(const Builder *b, const char *name, Types types, Values inputs) {
  return build_named(b, name, types, inputs, NO_ATTRS, (Blocks){0});
}

static Value build_stack_pointer(const Builder *b) {
  return result(build_intrinsic(b, "llvm.intr.stacksave", TYPES(b->ir->pointer), NO_VALUES), 0);
}

static Value build_room(const Builder *b) {
  Op room = declare_thread_variable(b->ir, "adlir.room", mlirLLVMArrayTypeGet(b->ir->i64, 2));
  return result(build_intrinsic(b, "llvm.intr.threadlocal.address", TYPES(b->ir->pointer),
                                VALUES(build_address(b, room))),
                0);
}

/* A variable of unknown size makes LLVM reach the frame through its own register, so that the stack
 * pointer is free to move. */
static Op build_mover(Ir *ir, Op call) {
  Op mover = begin_function(ir, callee_of(ir, call), "deep");
  add_function_flag(ir, mover, "noinline");
  Builder b = builder_at_end(ir, function_body(mover), location_of(callee_of(ir, call)));
  EACH_OF (input, operands(ir, call))
    add_argument(&b, type_of(input));
  Value room = build_room(&b), old = build_stack_pointer(&b);
  Value size = build_binary(&b, OP_AND, build_load(&b, ir->i64, room), build_size(&b, 1));
  Value top = result(build_external_call(&b, "__adlir_find_stack", ir->pointer,
                                         VALUES(room, build_alloca(&b, ir->i8, size, 1))),
                     0);
  top = build_select(&b, build_is_null(&b, top), build_stack_pointer(&b),
                     build_indexed(&b, ir->i8, top, build_size(&b, -TOP_GAP)));
  build_intrinsic(&b, "llvm.intr.stackrestore", NO_TYPES, VALUES(top));
  Op moved = clone_with_operands(&b, call, block_arguments(ir, b.block));
  mlirOperationSetLocation(moved, b.location);
  build_intrinsic(&b, "llvm.intr.stackrestore", NO_TYPES, VALUES(old));
  finish_function(&b, mover, results(ir, moved));
  return mover;
}

static void guard_call(Ir *ir, Op call, Op mover) {
  Builder b = builder_before(ir, call);
  Value room = build_room(&b), here = build_resize(&b, build_stack_pointer(&b), ir->i64, false);
  Value height = build_binary(&b, OP_SUB, here, build_load(&b, ir->i64, room));
  Value fits = build_compare(
      &b, ULT, height, build_load(&b, ir->i64, build_offset(&b, room, offsetof(AdRoom, size))));
  Arm stays = begin_arm(&b), moves = begin_arm(&b);
  stays.yields = results(ir, clone_op(&stays.builder, call, &(Map){0}));
  moves.yields = results(ir, build_call(&moves.builder, OP_FUNCTION_CALL, mover,
                                        types_of(ir, stays.yields), operands(ir, call)));
  replace_op(call, results(ir, build_if(&b, build_expected(&b, fits, true), stays, moves)));
}

static bool is_generated_call(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_FUNCTION_CALL || is_closure(ir, op);
}

void guard_recursion(Ir *ir) {
  CallWalk walk = {ir, is_generated_call};
  EACH_OF (function, ir->device ? (Ops){0} : module_functions(ir))
    walk_calls(&walk, function);
  Map finished = {0}, movers = {0};
  EACH (function, walk.functions) {
    EACH_OF (call, walk.recursive ? own_ops(ir, function) : (Ops){0}) {
      if (kind_of(ir, call) != OP_FUNCTION_CALL || map_get(&finished, callee_of(ir, call).ptr) ||
          IS_NULL(function_body(callee_of(ir, call))))
        continue;
      Op *mover = RECORD(ir->arena, &movers, callee_of(ir, call).ptr, Op);
      *mover = mover->ptr ? *mover : build_mover(ir, call);
      guard_call(ir, call, *mover);
    }
    map_add(ir->arena, &finished, function.ptr);
  }
}
