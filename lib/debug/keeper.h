/* What the files that describe variables share. */
#pragma once

#include "debug/describer.h"

typedef struct {
  Observer observer; /* Its first. */
  LLVMValueRef call, slot, length;
  const char *name;
  Metadata node;  /* The user's, or null. */
  uint64_t bytes; /* Of one lane. */
  int64_t lanes;  /* 0 if it has only the one. */
  bool gets_lost;
  Map declared; /* Scope -> the variable there. */
} Variable;
typedef VEC(Variable *) Variables;

typedef struct {
  Subject *s;
  Describer *d;
  LLVMBuilderRef top, builder;
  LLVMValueRef start; /* The first of the function's own instructions. */
  LLVMValueRef unread;
  Map named;   /* Name -> its Variables. */
  Map of_call; /* Call -> Variable. */
  Map of_node; /* The user's variable -> its Variable. */
} Keeper;

/* slots.c */
uint64_t value_bytes(const Keeper *k, LLVMValueRef value);
const Site *site_of(const Keeper *k, LLVMValueRef call);
LLVMValueRef observed_value(LLVMValueRef call);
int64_t vector_lanes(Observer observer, LLVMValueRef value);
LLVMValueRef build_word(const Keeper *k, uint64_t number);
void store_in_slot(LLVMBuilderRef builder, LLVMValueRef value, LLVMValueRef place, bool lasting);
LLVMValueRef new_slot(const Keeper *k, LLVMTypeRef type);
void allocate_slot(const Keeper *k, Variable *v);
void store_lanes(const Keeper *k, const Variable *v, Observer observer, LLVMValueRef value);

/* declarations.c */
Metadata slot_expression(const Keeper *k, int dereferences);
Scope variable_scope(const Keeper *k, const Variable *v, const Site *site);
Metadata declared_variable(Keeper *k, Variable *v, const Site *site);
void declare_sweeps(const Keeper *k);
