/* A driver is a function of adlir/drivers.h or lib/runtime/drivers that asks for derivatives of
 * __adlir_call. Each use gets copies of the drivers that it needs, with an adapter in that place.
 */
#pragma once

#include "import/internal.h"

typedef struct {
  Arena *arena;
  LLVMValueRef origin;  /* The user's call, whose line messages name. */
  const char *name;     /* Of the user's function. */
  LLVMValueRef adapter; /* An AdFunction, or for Fortran what __adlir_procedure stands for. */
  LLVMValueRef solver;  /* Likewise for __adlir_solver. */
  uint64_t flags;       /* Of ad_implicit. */
  uint64_t n, m;        /* The counts of inputs and outputs where they are constant, else 0. */
  bool vector;          /* The driver wants an output, which a scalar result stands in for. */
  Map instances;
} Instantiation;

/* An empty AdFunction. */
LLVMValueRef add_adapter_for(Arena *arena, LLVMValueRef origin, const char *name);
LLVMValueRef instance_of(Instantiation *use, LLVMValueRef driver);
/* Gives the calls of __enzyme_drive_* their drivers. */
bool bind_library_drivers(Arena *arena, LLVMModuleRef program);
/* A driver that is still called belongs to a call that has been refused. */
void erase_drivers(Arena *arena, LLVMModuleRef program);

/* Whether it is Fortran's ad_implicit, which has a solver before its function. */
bool has_solver(LLVMValueRef call);
/* Sets the adapters and the name for a request of the Fortran module. In its arguments, the
 * variables of each procedure's host take that procedure's place. False after reporting. */
bool adapt_procedures(Instantiation *use, LlvmValues arguments);
/* Null unless the value is a function, or flang's trampoline for an internal one. */
LLVMValueRef procedure_in(Arena *arena, LLVMValueRef value);
