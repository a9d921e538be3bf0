/* The calls by which a model describes a library's routine; lib/models/library.h explains them. */
#pragma once

#include "analysis/program.h"

#define NATIVE_PREFIX "__adlir_native_"
/* Of a routine that runs even where loops give its derivative. */
#define ALWAYS_PREFIX "__adlir_always_"
#define OWN_PREFIX "__adlir_own_"
#define LOOPS_PREFIX "adlir_loops_"
#define LINEAR_RULE "__adlir_linear"
/* What ad-contract calls. It takes three addresses, an AdRounding and a shape. */
#define LOOP_PRODUCT "__adlir_loop_product"

/* The operands that describe a matrix, in the order of AdMatrix. Only ad.library has the last two.
 */
enum {
  VALUES_MEMBER,
  SIZE_MEMBER,
  ROWS_MEMBER,
  COLUMNS_MEMBER,
  DOWN_MEMBER,
  ACROSS_MEMBER,
  SHADOW_MEMBER,
  KEPT_MEMBER,
  MEMBER_COUNT
};

typedef struct {
  Value address;
  int first;     /* Of its operands. */
  char use;      /* Its letter in the table of effects. */
  unsigned kind; /* Of its floats; 0 if that is not known. */
  int64_t bytes; /* UNKNOWN_LENGTH unless they are a known number, without gaps. */
} Matrix;
typedef VEC(Matrix) Matrices;

/* The one whose operands start at `first`, without its use. */
Matrix matrix_at(const Ir *ir, Op op, int first);
/* Of an op of ROLE_ROUTINE, or an ad.library. */
Matrices matrices_of(Ir *ir, Op op);
bool is_output(char use);
/* The letter of an op of ROLE_ACCESS. */
char access_use(Ir *ir, Op op);

/* It has ROLE_NATIVE, ROLE_ACCESS or ROLE_ROUTINE. */
bool is_described(Ir *ir, Op op);
/* It takes part in the derivative of a message, as the other processes count on. */
bool is_message(Ir *ir, Step step);
/* It asks the runtime for one of the arrays that a plan of FFTW's holds. */
bool finds_planned(const Ir *ir, Op op);
/* It is that, or a message whose buffer may be any memory that the program has given to MPI. */
bool reaches_unnamed(Ir *ir, Op op);
/* A call of the plain loops that can stand in for a routine, and one that those replace. */
bool is_loop_form(Ir *ir, Op op);
bool has_loop_form(Ir *ir, Op op);
/* The rule that applies a constant operator; lib/runtime/solvers/operator.h explains it. */
bool is_linear_rule(const Ir *ir, Op op);
/* It takes a value from the function that a model stands in for. */
bool is_own_call(const Ir *ir, Op op);
