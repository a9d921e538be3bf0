/* How a model describes a routine that stays in its library, such as one of BLAS or MPI.
 *
 * The model calls the routine as __adlir_native_NAME, which the compiler treats as a no-op. Its
 * effects are declared by calls around it, which are in the table of effects and leave no code:
 *
 * - The four below say what memory it reads and writes.
 * - A rule says what it computes. It takes matrices, then integers. Its derivatives are in the
 *   runtime, and take AdOperands and the same integers.
 *
 * Sparsity patterns and higher orders cannot analyse those. For them, the calls of functions named
 * adlir_loops_* stay, in place of the routine and its rules; in all other requests they go. A
 * routine that is called as __adlir_always_NAME stays beside them. */
#pragma once

#include "model.h"

void __adlir_reads(const void *begin, ptrdiff_t bytes);
void __adlir_updates(void *begin, ptrdiff_t bytes);
/* These bytes may be written at any later __adlir_arrives. */
void __adlir_awaits(void *begin, ptrdiff_t bytes);
void __adlir_arrives(void);

/* A rule's parameters for one matrix: the first members of an AdMatrix. */
#define MATRIX const void *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t
#define LOOPS(name) static __attribute__((noinline)) void adlir_loops_##name
