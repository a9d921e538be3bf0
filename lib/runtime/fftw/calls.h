/* What the models of FFTW run. The file that includes this defines how FFTW(name) and OURS(name)
 * spell a function of the library's and one of these, for its precision. */
#include "runtime/solvers/operator.h"

/* The operator that a plan applies. It must be closed before the plan is destroyed. */
size_t OURS(operator)(const void *plan);
/* Of the input, or with a `side` of 1 the output: its reals from first to last, and the address
 * that it was planned with. */
ptrdiff_t OURS(reals)(const void *plan, int side);
size_t OURS(address)(const void *plan, int side);
