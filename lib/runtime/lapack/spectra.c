/* Symmetric eigenproblems and the singular value decomposition, by first-order perturbation.
 *
 * Within a cluster of equal values the vectors are given no turn, which is right for whatever
 * depends on the cluster as a whole. Where that may not hold, the program is told. */
#include "steps.h"

#include "runtime/core/platform.h"

#include <string.h>

#pragma clang diagnostic ignored "-Wunused-parameter" /* All rules have one signature. */

typedef const void *In;
#define BOTH(name, ...) void s##name##_(__VA_ARGS__), d##name##_(__VA_ARGS__)
BOTH(syevd, In, In, In, void *, In, void *, void *, In, void *, In, void *, size_t, size_t);
BOTH(gesdd, In, In, In, void *, In, void *, void *, In, void *, In, void *, In, void *, void *,
     size_t);
#define ROUTINE(name, size) ((size) == sizeof(float) ? s##name##_ : d##name##_)
#define INTEGER(n) (&(int){(int)(n)})

static AdMatrix packed(void *values, ptrdiff_t size, ptrdiff_t rows, ptrdiff_t columns) {
  return (AdMatrix){values, size, rows, columns, 1, rows};
}

static AdMatrix new_copy(const void *values, ptrdiff_t size, ptrdiff_t rows, ptrdiff_t columns) {
  AdMatrix copy = zeros_like(packed(NULL, size, rows, columns));
  if (values)
    memcpy(copy.values, values, (size_t)(rows * columns * size));
  return copy;
}

static void require_convergence(int info) {
  if (info)
    __adlir_fail("error: LAPACK cannot find the vectors that this derivative needs");
}

/* Where a run of values that was found begins among all of them. */
static ptrdiff_t place_among(AdMatrix all, AdMatrix found) {
  ptrdiff_t best = 0;
  double nearest = INFINITY;
  for (ptrdiff_t first = 0; first + found.rows <= all.rows; first++) {
    double distance = 0;
    for (ptrdiff_t i = 0; i < found.rows; i++)
      distance += fabs(get(all, first + i, 0) - get(found, i, 0));
    best = distance < nearest ? first : best;
    nearest = fmin(nearest, distance);
  }
  return best;
}

void __adlir_complete_eigen(ptrdiff_t size, const void *matrix, ptrdiff_t n, void *results,
                            ptrdiff_t values, ptrdiff_t vectors) {
  if (vectors == n)
    return;
  AdMatrix v = new_copy(matrix, size, n, n), w = new_copy(NULL, size, n, 1);
  ptrdiff_t room = 2 * n * n + 6 * n + 1, integer_room = 5 * n + 3;
  char *work = allocate((size_t)room, (size_t)size);
  int *integers = allocate((size_t)integer_room, sizeof *integers), info = 0;
  ROUTINE(syevd, size)("V", "L", INTEGER(n), v.values, INTEGER(n), w.values, work, INTEGER(room),
                       integers, INTEGER(integer_room), &info, 1, 1);
  require_convergence(info);
  AdMatrix all = packed(results, size, n, n + 1);
  ptrdiff_t first = place_among(w, part_of(all, 0, 0, values, 1));
  for (ptrdiff_t j = vectors; j < n; j++) {
    set(all, j, 0, get(w, (first + j) % n, 0));
    memcpy(element(all, 0, j + 1), element(v, 0, (first + j) % n), (size_t)(n * size));
  }
  free(v.values), free(w.values), free(work), free(integers);
}

/* `own` and `other` are the two sides of our decomposition. The program's `given` may differ from
 * the first in signs and within clusters, and the second has to follow. */
static void follow(AdMatrix target, AdMatrix other, AdMatrix own, AdMatrix given) {
  AdMatrix turn = new_copy(NULL, own.size, own.columns, own.columns);
  __adlir_add_product(turn, 1, transposed(own), given);
  __adlir_scale(target, WHOLE, 0);
  __adlir_add_product(target, 1, other, turn);
  free(turn.values);
}

void __adlir_complete_singular(ptrdiff_t size, const void *matrix, ptrdiff_t m, ptrdiff_t n,
                               void *results, ptrdiff_t columns, ptrdiff_t has_v) {
  if ((columns && has_v) || !n)
    return;
  AdMatrix a = new_copy(matrix, size, m, n), u = new_copy(NULL, size, m, n);
  AdMatrix vt = new_copy(NULL, size, n, n), all = packed(results, size, n, n + 1);
  ptrdiff_t room = 4 * n * n + 7 * n + 64 * (m + n);
  char *work = allocate((size_t)room, (size_t)size);
  int *integers = allocate(8 * (size_t)n, sizeof *integers), info = 0;
  ROUTINE(gesdd, size)("S", INTEGER(m), INTEGER(n), a.values, INTEGER(m), all.values, u.values,
                       INTEGER(m), vt.values, INTEGER(n), work, INTEGER(room), integers, &info, 1);
  require_convergence(info);
  AdMatrix v = part_of(all, 0, 1, n, n), left = packed(element(all, 0, n + 1), size, m, n);
  if (!columns)
    follow(left, u, transposed(vt), has_v ? v : transposed(vt));
  if (!has_v)
    follow(v, transposed(vt), u, left);
  free(a.values), free(u.values), free(vt.values), free(work), free(integers);
}

/* A part of a vector as a matrix. */
static Dual reshaped(Dual vector, ptrdiff_t first, ptrdiff_t rows, ptrdiff_t columns) {
  Dual m = block(vector, first, 0, rows, columns);
  m.value.down = m.shadow.down = 1;
  m.value.across = m.shadow.across = rows;
  return m;
}

static double tolerance_of(AdMatrix values) {
  double largest = 0;
  for (ptrdiff_t i = 0; i < values.rows; i++)
    largest = fmax(largest, fabs(get(values, i, 0)));
  return largest * repeat_tolerance((size_t)values.size);
}

/* 1 / (w[j] + sign w[i]) off the diagonal, or NaN where that has no digit right. */
static AdMatrix inverse_gaps(List *list, AdMatrix w, int sign) {
  AdMatrix gaps = __adlir_temporary(list, w.rows, w.rows, true, false).value;
  double tolerance = tolerance_of(w);
  for (ptrdiff_t j = 0; j < w.rows; j++)
    for (ptrdiff_t i = 0; i < w.rows; i++) {
      double gap = get(w, j, 0) + sign * get(w, i, 0);
      set(gaps, i, j, i == j ? 0 : fabs(gap) > tolerance ? 1 / gap : NAN);
    }
  return gaps;
}

/* Forward mode cannot see which results are used, but knows which have not been asked for. */
static void forget_others(AdMatrix gaps, ptrdiff_t found) {
  for (ptrdiff_t j = found; j < gaps.columns; j++)
    for (ptrdiff_t i = found; i < gaps.rows; i++)
      set(gaps, i, j, 0);
}

/* Its values, with those that were not found; and the shadow of the results themselves. */
static Dual completed(List *list, Dual results) {
  return (Dual){__adlir_copy_of(list, constant(results), WHOLE).value, results.shadow};
}

#define IF_USED_APART(values)                                                                      \
  "two " values " are equal here; the derivative is right only if the result treats them alike, "  \
  "and does not combine them with their vectors"

void __adlir_eigen_rule(List *list, Dual a, Dual none, Dual results, const ptrdiff_t integers[3]) {
  ptrdiff_t n = rows_of(a);
  results = completed(list, results);
  __adlir_complete_eigen(list->size, a.value.values, n, results.value.values, integers[0],
                         integers[1]);
  Dual w = reshaped(results, 0, n, 1), v = reshaped(results, n, n, n);
  list->doubt = IF_USED_APART("eigenvalues");
  AdMatrix gaps = inverse_gaps(list, w.value, -1);
  forget_others(gaps, integers[0]);
  Dual p = __adlir_product_of(list, flipped(constant(v)),
                              __adlir_product_of(list, slope_of(a), constant(v)));
  assign(list, w, WHOLE, diagonal(p));
  __adlir_step_alike(list, w, gaps);
  __adlir_step_weigh(list, p, gaps);
  if (integers[1])
    assign(list, v, WHOLE, __adlir_product_of(list, constant(v), p));
}

typedef struct {
  Dual s, v, u, rest; /* The last has U's further columns. */
} Decomposition;

static Decomposition decomposition_in(Dual results, ptrdiff_t m, ptrdiff_t n, ptrdiff_t columns) {
  Dual u = reshaped(results, n + n * n, m, columns > n ? columns : n);
  return (Decomposition){reshaped(results, 0, n, 1), reshaped(results, n, n, n),
                         column_range(u, 0, n), column_range(u, n, columns_of(u))};
}

/* For each of `rows`, the singular values' inverses or ones, with NaN for a value of 0. */
static AdMatrix unless_zero(List *list, AdMatrix s, ptrdiff_t rows, bool inverts) {
  AdMatrix weights = __adlir_temporary(list, 1, s.rows, true, false).value;
  for (ptrdiff_t j = 0; j < s.rows; j++)
    set(weights, 0, j, get(s, j, 0) <= tolerance_of(s) ? NAN : inverts ? 1 / get(s, j, 0) : 1);
  weights.rows = rows;
  weights.down = 0;
  return weights;
}

/* They turn as little as keeps them orthogonal to the others, whichever basis LAPACK chooses. */
static void turn_rest(List *list, Decomposition d) {
  ptrdiff_t count = columns_of(d.rest);
  Dual overlap = __adlir_product_of(list, flipped(slope_of(d.u)), constant(d.rest));
  __adlir_step_scale(list, d.rest, WHOLE, 0);
  __adlir_step_product(list, d.rest, WHOLE, -1, constant(d.u), WHOLE, overlap);
  if (count < 2)
    return;
  Dual within = __adlir_temporary(list, count, count, false, true);
  AdMatrix undefined = inverse_gaps(list, __adlir_temporary(list, count, 1, true, false).value, 1);
  Dual turn = __adlir_copy_of(list, within, WHOLE);
  if (!list->reverse)
    __adlir_warn(list,
                 "the basis of a null space is arbitrary; the derivative is right only if the "
                 "result does not depend on it");
  __adlir_step_weigh(list, turn, undefined);
  __adlir_step_product(list, d.rest, WHOLE, 1, constant(d.rest), WHOLE, turn);
  __adlir_step_product(list, d.rest, WHOLE, -1, constant(d.rest), WHOLE, flipped(turn));
}

static Dual weighed_part(List *list, Dual p, int sign, AdMatrix weights) {
  Dual part = __adlir_copy_of(list, p, WHOLE);
  __adlir_step_add(list, part, WHOLE, sign, flipped(p));
  __adlir_step_scale(list, part, WHOLE, 0.5);
  __adlir_step_weigh(list, part, weights);
  return part;
}

/* The part of U' dA V that is not symmetric turns U against V, which equal values do not hinder. */
void __adlir_singular_rule(List *list, Dual a, Dual none, Dual results,
                           const ptrdiff_t integers[3]) {
  ptrdiff_t m = rows_of(a), n = columns_of(a), columns = integers[0];
  results = completed(list, results);
  __adlir_complete_singular(list->size, a.value.values, m, n, results.value.values, columns,
                            integers[1]);
  Decomposition d = decomposition_in(results, m, n, columns);
  list->doubt = IF_USED_APART("singular values") ", or one is 0";
  AdMatrix gaps = inverse_gaps(list, d.s.value, -1);
  Dual moved = __adlir_product_of(list, slope_of(a), constant(d.v));
  Dual p = __adlir_product_of(list, flipped(constant(d.u)), moved);
  assign(list, d.s, WHOLE, diagonal(p));
  __adlir_step_alike(list, d.s, gaps);
  __adlir_step_weigh(list, flipped(d.s), unless_zero(list, d.s.value, 1, false));
  Dual common = weighed_part(list, p, 1, gaps);
  if (!columns && !integers[1])
    return;
  Dual opposed = weighed_part(list, p, -1, inverse_gaps(list, d.s.value, 1));
  for (int sign = -1; sign <= 1; sign += 2) {
    Dual side = sign < 0 ? d.v : d.u, turn = __adlir_copy_of(list, common, WHOLE);
    __adlir_step_add(list, turn, WHOLE, sign, opposed);
    assign(list, side, WHOLE, __adlir_product_of(list, constant(side), turn));
  }
  if (m == n || !columns)
    return;
  __adlir_accumulate(list, moved, -1, constant(d.u), p);
  __adlir_step_weigh(list, moved, unless_zero(list, d.s.value, m, true));
  __adlir_step_add(list, d.u, WHOLE, 1, moved);
  turn_rest(list, d);
}

/* Of the given rank. */
static Dual pseudo_inverse(List *list, Dual a, ptrdiff_t rank) {
  if (rows_of(a) < columns_of(a))
    return flipped(pseudo_inverse(list, flipped(a), rank));
  ptrdiff_t m = rows_of(a), n = columns_of(a);
  Dual results = __adlir_temporary(list, n + n * n + m * n, 1, true, false);
  __adlir_complete_singular(list->size, __adlir_copy_of(list, a, WHOLE).value.values, m, n,
                            results.value.values, 0, false);
  Decomposition d = decomposition_in(results, m, n, n);
  if (rank < n)
    __adlir_warn(list,
                 "this matrix lacks full rank; the derivative is right only along changes that "
                 "keep its rank");
  for (ptrdiff_t j = 0; j < n; j++)
    __adlir_scale(column_range(d.v, j, j + 1).value, WHOLE,
                  j < rank ? 1 / get(d.s.value, j, 0) : 0);
  return __adlir_product_of(list, d.v, flipped(d.u));
}

/* The rows after the solution have the residual's length, and no other meaning. */
static void stretch_rest(List *list, Dual rest, Dual residual, Dual defect) {
  for (ptrdiff_t j = 0; j < columns_of(rest); j++) {
    Dual r = column_range(residual, j, j + 1), own = column_range(rest, j, j + 1);
    double squares = __adlir_inner_product(r.value, WHOLE, r.value);
    Dual growth = __adlir_product_of(list, flipped(r), column_range(defect, j, j + 1));
    __adlir_step_product(list, own, WHOLE, squares > 0 ? 1 / squares : 0, constant(own), WHOLE,
                         growth);
  }
}

void __adlir_pseudo_solve_rule(List *list, Dual a, Dual b, Dual all, const ptrdiff_t integers[3]) {
  ptrdiff_t m = rows_of(a), n = columns_of(a);
  __adlir_step_scale(list, all, WHOLE, 0);
  if (!m || !n)
    return;
  Dual x = row_range(all, 0, n), inverse = pseudo_inverse(list, constant(a), integers[0]);
  Dual residual = __adlir_copy_of(list, constant(b), WHOLE);
  __adlir_accumulate(list, residual, -1, constant(a), constant(x));
  Dual defect = __adlir_temporary(list, m, columns_of(b), false, true), da = slope_of(a);
  __adlir_step_add(list, defect, WHOLE, 1, b);
  __adlir_accumulate(list, defect, -1, da, constant(x));
  stretch_rest(list, row_range(all, n, rows_of(all)), residual, defect);
  Dual pushed = __adlir_product_of(list, flipped(da),
                                   __adlir_product_of(list, flipped(inverse), constant(x)));
  __adlir_accumulate(list, defect, 1, flipped(inverse),
                     __adlir_product_of(list, flipped(da), residual));
  __adlir_accumulate(list, defect, -1, constant(a), pushed);
  __adlir_step_add(list, x, WHOLE, 1, pushed);
  __adlir_step_product(list, x, WHOLE, 1, inverse, WHOLE, defect);
}
