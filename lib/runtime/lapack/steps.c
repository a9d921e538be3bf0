/* Makes and runs lists of steps. Products and solves are the rules of BLAS. */
#include "steps.h"

#include "runtime/core/thread.h"

#include <stdio.h>
#include <string.h>

void __adlir_product_tangent(const AdOperands *o, int a_form, int c_form);
void __adlir_product_adjoint(const AdOperands *o, int a_form, int c_form);
void __adlir_solve_tangent(const AdOperands *o, int form);
void __adlir_solve_adjoint(const AdOperands *o, int form);

struct Step {
  void (*run)(const List *, const Step *);
  Dual c, a, b;
  int c_form, a_form;
  double factor;
  const int *pivots;
  ptrdiff_t first, count;
};

static void append(List *list, Step step) {
  if (!varies(step.c) || !rows_of(step.c) || !columns_of(step.c))
    return;
  list->steps = reserve(list->steps, &list->step_capacity, list->step_count + 1, sizeof step);
  list->steps[list->step_count++] = step;
}

/* A shadow need not have its values' strides, so each goes as a stand-in. */
static void set_operand(AdOperands *o, int at, Dual x) {
  o->matrices[at] = x.value;
  o->stand_ins[at] = x.shadow;
  o->shared = 1;
}

static void run_product(const List *list, const Step *s) {
  AdOperands o = {0};
  double factor = s->factor;
  o.matrices[0] = (AdMatrix){(char *)&factor, sizeof factor, 1, 1, 1, 1};
  set_operand(&o, 1, s->a);
  set_operand(&o, 2, s->b);
  set_operand(&o, 3, s->c);
  (list->reverse ? __adlir_product_adjoint : __adlir_product_tangent)(&o, s->a_form, s->c_form);
}

void __adlir_step_product(List *list, Dual c, int c_form, double alpha, Dual a, int a_form,
                          Dual b) {
  if ((varies(a) || varies(b)) && columns_of(a))
    append(list, (Step){run_product, c, a, b, c_form, a_form, alpha});
}

static void run_solve(const List *list, const Step *s) {
  AdOperands o = {0};
  set_operand(&o, 0, s->a);
  set_operand(&o, 1, s->c);
  (list->reverse ? __adlir_solve_adjoint : __adlir_solve_tangent)(&o, s->a_form);
}

void __adlir_step_solve(List *list, Dual a, int form, Dual x) {
  append(list, (Step){run_solve, x, a, .a_form = form});
}

static void run_add(const List *list, const Step *s) {
  __adlir_add_multiple(list->reverse ? s->a.shadow : s->c.shadow, s->c_form, s->factor,
                       list->reverse ? s->c.shadow : s->a.shadow);
}

void __adlir_step_add(List *list, Dual c, int form, double alpha, Dual a) {
  if (varies(a))
    append(list, (Step){run_add, c, a, .c_form = form, .factor = alpha});
}

static void run_scale(const List *list, const Step *s) {
  (void)list;
  __adlir_scale(s->c.shadow, s->c_form, s->factor);
}

void __adlir_step_scale(List *list, Dual c, int form, double factor) {
  append(list, (Step){run_scale, c, .c_form = form, .factor = factor});
}

void __adlir_warn(const List *list, const char *text) {
  char message[1024];
  snprintf(message, sizeof message, "%s: warning: %s [ad-tie]", list->position, text);
  __adlir_doubt(message);
}

/* What a matrix's elements may be off by, from rounding alone. */
static double noise_in(AdMatrix m) {
  double largest = 0;
  for (ptrdiff_t j = 0; j < m.columns; j++)
    for (ptrdiff_t i = 0; i < m.rows; i++)
      largest = fmax(largest, fabs(get(m, i, j)));
  return largest * (m.size == sizeof(float) ? 1e-4 : 1e-9);
}

static void run_weigh(const List *list, const Step *s) {
  AdMatrix m = s->c.shadow;
  double noise = noise_in(m);
  bool doubtful = false;
  for (ptrdiff_t j = 0; j < m.columns; j++)
    for (ptrdiff_t i = 0; i < m.rows; i++) {
      double weight = get(s->a.value, i, j);
      doubtful |= isnan(weight) && fabs(get(m, i, j)) > noise;
      set(m, i, j, isnan(weight) ? 0 : weight * get(m, i, j));
    }
  if (doubtful)
    __adlir_warn(list, list->doubt);
}

void __adlir_step_weigh(List *list, Dual c, AdMatrix weights) {
  append(list, (Step){run_weigh, c, {weights}});
}

static void run_alike(const List *list, const Step *s) {
  AdMatrix m = s->c.shadow;
  double noise = noise_in(m);
  for (ptrdiff_t i = 0; i < m.rows; i++)
    for (ptrdiff_t j = 0; j < i; j++)
      if (isnan(get(s->a.value, i, j)) && fabs(get(m, i, 0) - get(m, j, 0)) > noise) {
        __adlir_warn(list, list->doubt);
        return;
      }
}

void __adlir_step_alike(List *list, Dual vector, AdMatrix gaps) {
  append(list, (Step){run_alike, vector, {gaps}});
}

void __adlir_pivot_rows(AdMatrix x, const int *pivots, ptrdiff_t first, ptrdiff_t count,
                        bool backwards) {
  for (ptrdiff_t j = 0; j < x.columns; j++)
    for (ptrdiff_t step = 0; step < count; step++) {
      ptrdiff_t i = backwards ? count - 1 - step : step, other = pivots[i] - 1;
      double kept = get(x, first + i, j);
      set(x, first + i, j, get(x, other, j));
      set(x, other, j, kept);
    }
}

static void run_pivot(const List *list, const Step *s) {
  __adlir_pivot_rows(s->c.shadow, s->pivots, s->first, s->count, list->reverse != (s->factor < 0));
}

void __adlir_step_pivot(List *list, Dual x, const int *pivots, ptrdiff_t first, ptrdiff_t count,
                        bool backwards) {
  for (ptrdiff_t i = 0; i < count; i++)
    if (pivots[i] < 1 || pivots[i] > rows_of(x))
      __adlir_failf("%s: error: these are not the pivots of a LAPACK with 32-bit integers "
                    "[ad-unsupported]",
                    list->position);
  append(list, (Step){run_pivot, x, .factor = backwards ? -1 : 1, pivots, first, count});
}

static AdMatrix new_matrix(List *list, ptrdiff_t rows, ptrdiff_t columns, bool exists) {
  AdMatrix m = {NULL, list->size, rows, columns, 1, rows ? rows : 1};
  if (!exists)
    return m;
  list->blocks = (void **)reserve((void *)list->blocks, &list->block_capacity,
                                  list->block_count + 1, sizeof(void *));
  list->blocks[list->block_count++] = m.values = allocate((size_t)(rows * columns), (size_t)m.size);
  return m;
}

Dual __adlir_temporary(List *list, ptrdiff_t rows, ptrdiff_t columns, bool valued, bool varies) {
  return (Dual){new_matrix(list, rows, columns, valued), new_matrix(list, rows, columns, varies)};
}

static void add_to(List *list, Dual c, int form, Dual a) {
  if (c.value.values && rows_of(c))
    __adlir_add_multiple(c.value, form, 1, a.value);
  __adlir_step_add(list, c, form, 1, a);
}

Dual __adlir_copy_of(List *list, Dual a, int form) {
  ptrdiff_t m = rows_of(a), n = columns_of(a), square = form ? n : m;
  Dual c = __adlir_temporary(list, m, n, a.value.values, varies(a));
  add_to(list, row_range(c, 0, square), form, row_range(a, 0, square));
  add_to(list, row_range(c, square, m), WHOLE, row_range(a, square, m));
  if (form & SYMMETRIC)
    add_to(list, flipped(c), form | UNIT, a);
  for (ptrdiff_t i = 0; (form & UNIT) && c.value.values && i < n; i++)
    set(c.value, i, i, 1);
  return c;
}

void __adlir_accumulate(List *list, Dual c, double alpha, Dual a, Dual b) {
  if (c.value.values)
    __adlir_add_product(c.value, alpha, a.value, b.value);
  __adlir_step_product(list, c, WHOLE, alpha, a, WHOLE, b);
}

Dual __adlir_product_of(List *list, Dual a, Dual b) {
  Dual c = __adlir_temporary(list, rows_of(a), columns_of(b), a.value.values && b.value.values,
                             varies(a) || varies(b));
  __adlir_accumulate(list, c, 1, a, b);
  return c;
}

Dual __adlir_solution_of(List *list, Dual a, int form, Dual b) {
  Dual x =
      __adlir_temporary(list, rows_of(b), columns_of(b), b.value.values, varies(a) || varies(b));
  add_to(list, x, WHOLE, b);
  if (x.value.values)
    __adlir_apply_triangle(x.value, a.value, form, true);
  __adlir_step_solve(list, a, form, x);
  return x;
}

Dual __adlir_identity(List *list, ptrdiff_t rows, ptrdiff_t columns) {
  Dual e = __adlir_temporary(list, rows, columns, true, false);
  for (ptrdiff_t i = 0; i < least(rows, columns); i++)
    set(e.value, i, i, 1);
  return e;
}

static Dual operand(const AdOperands *o, int at) {
  AdMatrix m = o->matrices[at], value = __adlir_kept_values(m);
  bool stands_in = o->shared && o->stand_ins[at].values;
  return (Dual){part_of(value, 0, 0, m.rows, m.columns),
                stands_in ? o->stand_ins[at] : shadow_matrix(m)};
}

/* The triangle that a routine writes, where it leaves the other alone. */
static int written_form(Routine routine, const ptrdiff_t integers[3]) {
  return routine == CHOLESKY || routine == CHOLESKY_INVERSE ? LOWER
         : routine == TRIANGULAR_INVERSE                    ? (int)integers[0]
                                                            : WHOLE;
}

static void run_rule(const AdOperands *o, bool reverse, bool pair, Routine routine,
                     const ptrdiff_t integers[3]) {
  static Rule *const rules[ROUTINE_COUNT] = {[LU] = __adlir_lu_rule,
                                             [BAND_LU] = __adlir_band_lu_rule,
                                             [CHOLESKY] = __adlir_cholesky_rule,
                                             [BAND_CHOLESKY] = __adlir_band_cholesky_rule,
                                             [LU_SOLVE] = __adlir_lu_solve_rule,
                                             [CHOLESKY_SOLVE] = __adlir_cholesky_solve_rule,
                                             [TRIANGULAR_SOLVE] = __adlir_triangular_solve_rule,
                                             [LU_INVERSE] = __adlir_lu_inverse_rule,
                                             [CHOLESKY_INVERSE] = __adlir_cholesky_inverse_rule,
                                             [TRIANGULAR_INVERSE] = __adlir_triangular_inverse_rule,
                                             [QR] = __adlir_qr_rule,
                                             [FORM_Q] = __adlir_form_q_rule,
                                             [APPLY_Q] = __adlir_apply_q_rule,
                                             [LEAST_SQUARES] = __adlir_least_squares_rule,
                                             [PSEUDO_SOLVE] = __adlir_pseudo_solve_rule,
                                             [EIGEN] = __adlir_eigen_rule,
                                             [SINGULAR] = __adlir_singular_rule};
  Dual second = operand(o, 1), output = operand(o, 2);
  List list = {o->position, NULL, output.value.size, reverse};
  if (o->muted) {
    __adlir_step_scale(&list, output, written_form(routine, integers), 0);
    __adlir_step_scale(&list, pair ? second : constant(second), WHOLE, 0);
  } else if (varies(output) && rows_of(output) && columns_of(output)) {
    rules[routine](&list, operand(o, 0), second, output, integers);
  }
  for (size_t i = 0; i < list.step_count; i++) {
    const Step *step = &list.steps[reverse ? list.step_count - 1 - i : i];
    step->run(&list, step);
  }
  for (size_t i = 0; i < list.block_count; i++)
    free(list.blocks[i]);
  free((void *)list.blocks);
  free(list.steps);
}

#define ENTRY(name, reverse, pair)                                                                 \
  void name(const AdOperands *o, int routine, ptrdiff_t a, ptrdiff_t b, ptrdiff_t c);              \
  void name(const AdOperands *o, int routine, ptrdiff_t a, ptrdiff_t b, ptrdiff_t c) {             \
    run_rule(o, reverse, pair, (Routine)routine, (ptrdiff_t[]){a, b, c});                          \
  }
ENTRY(__adlir_lapack_tangent, false, false)
ENTRY(__adlir_lapack_adjoint, true, false)
ENTRY(__adlir_lapack_pair_tangent, false, true)
ENTRY(__adlir_lapack_pair_adjoint, true, true)
