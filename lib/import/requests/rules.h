/* What the files behind custom rules share. */
#pragma once

#include "import/internal.h"

enum { PRIMAL, FORWARD, AUGMENT, REVERSE, PARTIALS, EVERYWHERE, COLUMNS };

/* One function's rules, and their adapters. */
typedef struct {
  Arena *arena;
  LLVMValueRef function, rules[COLUMNS], adapters[COLUMNS];
  LlvmValues slopes;              /* Of AD_PARTIALS: a function for each partial. */
  LLVMValueRef transposed, sides; /* Of AD_LINEAR_RULE. The second names the arrays. */
  /* What the program calls. Where `function` stands in for it, a shim takes the place of each call
   * but the one in `runner`. */
  LLVMValueRef original, shim, runner;
  LLVMTypeRef pointer, real, returned;
  LlvmTypes tape; /* What the augmented function gives beside the result. */
  LLVMBuilderRef builder;
} Rules;

bool refuse_rule(const Rules *r, LLVMValueRef rule, const char *problem);
/* A new function, at whose start the builder is left. */
LLVMValueRef begin_helper(Rules *r, LLVMValueRef named_after, LLVMTypeRef returned,
                          LlvmTypes parameters);
/* It takes and returns no struct that needs more than the registers of its members. */
bool has_plain_signature(LLVMValueRef function);

/* If the function takes or returns a struct, puts a function of scalars and pointers in its place,
 * and likewise in that of each rule. */
bool flatten_structs(Rules *r);
/* Gives a function that is declared linear its shim. */
bool adapt_linear(Rules *r);
