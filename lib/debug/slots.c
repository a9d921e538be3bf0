/* The stack slots of observed variables. That of an array holds its base address, and is volatile,
 * so that it outlasts optimisation. */
#include "debug/keeper.h"

enum { SLOT_ALIGNMENT = 16 };

uint64_t value_bytes(const Keeper *k, LLVMValueRef value) {
  return LLVMABISizeOfType(LLVMGetModuleDataLayout(k->d->module), LLVMTypeOf(value));
}

const Site *site_of(const Keeper *k, LLVMValueRef call) { return map_get(&k->d->sites, call); }

LLVMValueRef observed_value(LLVMValueRef call) {
  return LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, 0) : NULL;
}

int64_t vector_lanes(Observer observer, LLVMValueRef value) {
  return value && observer.order && LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind
             ? LLVMGetVectorSize(LLVMTypeOf(value))
             : 0;
}

LLVMValueRef build_word(const Keeper *k, uint64_t number) {
  return LLVMConstInt(LLVMInt64TypeInContext(k->d->context), number, false);
}

void store_in_slot(LLVMBuilderRef builder, LLVMValueRef value, LLVMValueRef place, bool lasting) {
  LLVMValueRef instruction = LLVMBuildStore(builder, value, place);
  LLVMSetAlignment(instruction, 1);
  LLVMSetVolatile(instruction, lasting);
}

LLVMValueRef new_slot(const Keeper *k, LLVMTypeRef type) {
  LLVMValueRef slot = LLVMBuildAlloca(k->top, type, "");
  LLVMSetAlignment(slot, value_bytes(k, LLVMGetPoison(type)) < SLOT_ALIGNMENT ? 8 : SLOT_ALIGNMENT);
  return slot;
}

/* An array is nowhere until it is made. SROA leaves a slot whole that has the type of its stores.
 */
static LLVMValueRef new_lasting_slot(const Keeper *k, LLVMTypeRef type) {
  LLVMValueRef slot = new_slot(k, type);
  store_in_slot(k->top, LLVMConstNull(type), slot, true);
  return slot;
}

/* A derivative is zero until something is added to it. */
void allocate_slot(const Keeper *k, Variable *v) {
  LLVMTypeRef byte = LLVMInt8TypeInContext(k->d->context);
  uint64_t bytes = v->bytes * (uint64_t)(v->lanes ? v->lanes : 1);
  if (v->observer.kind == SEE_TAPE)
    v->length = new_lasting_slot(k, LLVMTypeOf(build_word(k, 0)));
  if (locates_array(v->observer) && bytes == sizeof(void *)) {
    v->slot = new_lasting_slot(k, v->observer.kind == SEE_VALUE
                                      ? LLVMTypeOf(build_word(k, 0))
                                      : LLVMPointerTypeInContext(k->d->context, 0));
    return;
  }
  v->slot = new_slot(k, LLVMArrayType2(byte, bytes));
  if (v->observer.order && !k->d->options.optimized)
    LLVMBuildMemSet(k->top, v->slot, LLVMConstNull(byte), build_word(k, bytes), 1);
}

/* LLVM may have widened an integer variable, or narrowed it to a bit. */
static void store_part(const Keeper *k, const Variable *v, LLVMValueRef value, int64_t lane,
                       uint64_t offset) {
  uint64_t room = offset < v->bytes ? v->bytes - offset : 0, bytes = value_bytes(k, value);
  if (LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind && room) {
    bytes = (LLVMGetIntTypeWidth(LLVMTypeOf(value)) + 7) / 8;
    bytes = bytes < room ? bytes : room;
    value = LLVMBuildIntCast2(k->builder, value,
                              LLVMIntTypeInContext(k->d->context, 8 * (unsigned)bytes), false, "");
  }
  if (bytes > room)
    return;
  LLVMValueRef distance = build_word(k, (uint64_t)lane * v->bytes + offset), place = v->slot;
  if (!LLVMIsNull(distance))
    place =
        LLVMBuildGEP2(k->builder, LLVMInt8TypeInContext(k->d->context), place, &distance, 1, "");
  store_in_slot(k->builder, value, place, locates_array(v->observer));
}

void store_lanes(const Keeper *k, const Variable *v, Observer observer, LLVMValueRef value) {
  int64_t in_vector = vector_lanes(observer, value);
  uint64_t offset = observer.kind == SEE_VALUE ? (uint64_t)observer.offset : 0;
  for (int64_t lane = 0; lane < (v->lanes ? v->lanes : 1); lane++) {
    if (lane < in_vector)
      store_part(k, v,
                 LLVMBuildExtractElement(k->builder, value, build_word(k, (uint64_t)lane), ""),
                 lane, offset);
    else if (!in_vector && (observer.lane == EVERY_LANE || observer.lane == lane))
      store_part(k, v, value, lane, offset);
  }
}
