/* What the derivatives of a library's routines cannot do. */
#include "analysis/activity/marks.h"
#include "check/messages.h"

#include <string.h>

static void check_matrix(const Program *p, Op op, Matrix matrix) {
  Cell cell = cell_of(p, matrix.address);
  bool constant = origin_of(p, matrix.address) == ORIGIN_CONSTANT;
  if (constant && is_output(matrix.use) && matrix.use != 't')
    report_lost_store(p, (Loss){op, .lost = call_key(op)}, matrix.address);
  else if (matrix.use == 'x')
    refuse_losing(p, op, call_key(op), "use MPI_DOUBLE or MPI_FLOAT",
                  "a message of this datatype cannot carry a derivative [ad-unsupported]");
  else if (!constant && has_flag(cell, NODE_TAGGED) && p->reverse)
    refuse(p, op, "keep floats and doubles in different objects",
           "cannot tell which of the bytes given to this routine are floats [ad-unknown-type]");
}

/* What an inner request takes for constant may vary in the one around it. */
static bool is_float_message(const Program *p, Matrix matrix) {
  return matrix.use == 'n' || (strchr("st", matrix.use) && may_be_floats(p, matrix));
}

void check_routine(const Program *p, Op op) {
  Matrices matrices = matrices_of(p->ir, op);
  if (matrices.count && is_float_message(p, matrices.items[0]) &&
      (p->ir->inner || has_attr(p->request, "sparsity")))
    refuse(p, op, "wrap the call in ad_no_diff() if it has no derivative",
           "a message has only first derivatives, and no sparsity pattern [ad-unsupported]");
  EACH (matrix, matrices)
    if (is_varied_call(p, op))
      check_matrix(p, op, matrix);
  if (p->reverse && is_varied_call(p, op))
    check_overwrites(p, op);
}
