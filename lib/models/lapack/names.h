/* Gives a routine of LAPACK's its models: under its Fortran name, and LAPACKE's two.
 *
 * A routine's parameters are a macro over the kinds below. Its model is two functions of them,
 * which come before and after the library's own call, and do not run for a query of the workspace.
 * That call stays in every request, so values, pivots and `info` are always the library's. Where
 * rules will not do, loops run on copies of the inputs, and the outputs adopt the copies'
 * derivatives. */
#pragma once

#include "models/blas/operations.h"
#include "runtime/lapack/routines.h"

#pragma clang diagnostic ignored "-Wunused-parameter"

enum { BY_ROWS = 101, BY_COLUMNS };

void __adlir_lapack(MATRIX, MATRIX, MATRIX, int routine, ptrdiff_t, ptrdiff_t, ptrdiff_t);
void __adlir_lapack_pair(MATRIX, MATRIX, MATRIX, int routine, ptrdiff_t, ptrdiff_t, ptrdiff_t);
PURE size_t __adlir_order(void);
#define NOTHING NULL, 1, 0, 0, 1, 1
#define PIVOTS(pivots, count) pivots, 1, (count) * (ptrdiff_t)sizeof(int), 1, 1, 1
#define IN(v, row, column) (v).at[(row) * (v).down + (column) * (v).across]

/* Each takes how to spell a scalar, an array, and a scalar or array of the workspace. */
#define INTEGER(S, name) S##_SCALAR(int, name)
#define LETTER(S, name) S##_SCALAR(char, name)
#define NUMBER(S, name) S##_SCALAR(Real, name)
#define REALS(S, name) S##_ARRAY(Real, name)
#define INTEGERS(S, name) S##_ARRAY(int, name)
#define WORK(S) S##_WORK(Real, work, room)
#define INTEGER_WORK(S) S##_WORK(int, integer_work, integer_room)
/* Of a length that the routine is not told. */
#define FIXED_WORK(S, count) S##_FIXED(count)
/* Only the plain form of LAPACKE has it. */
#define EXTRA(S, name) S##_EXTRA(name)

// clang-format off
#define OWN_SCALAR(Type, name) , Type name
#define OWN_ARRAY(Type, name) , Type *name
#define OWN_WORK(Type, name, count)
#define OWN_FIXED(count)
#define OWN_EXTRA(name)
#define PASS_SCALAR(Type, name) , name
#define PASS_ARRAY(Type, name) , name
#define PASS_WORK(Type, name, count)
#define PASS_FIXED(count)
#define PASS_EXTRA(name)

#define PLAIN_SCALAR OWN_SCALAR
#define PLAIN_ARRAY OWN_ARRAY
#define PLAIN_WORK OWN_WORK
#define PLAIN_FIXED OWN_FIXED
#define PLAIN_EXTRA(name) , Real *name
#define PASS_PLAIN_SCALAR PASS_SCALAR
#define PASS_PLAIN_ARRAY PASS_ARRAY
#define PASS_PLAIN_WORK PASS_WORK
#define PASS_PLAIN_FIXED PASS_FIXED
#define PASS_PLAIN_EXTRA(name) , name

#define FULL_SCALAR OWN_SCALAR
#define FULL_ARRAY OWN_ARRAY
#define FULL_WORK(Type, name, count) , Type *name, int count
#define FULL_FIXED(count) , int *fixed_work
#define FULL_EXTRA OWN_EXTRA
#define PASS_FULL_SCALAR PASS_SCALAR
#define PASS_FULL_ARRAY PASS_ARRAY
#define PASS_FULL_WORK(Type, name, count) , name, count
#define PASS_FULL_FIXED(count) , fixed_work
#define PASS_FULL_EXTRA PASS_EXTRA

#define FORTRAN_SCALAR(Type, name) Type *name##_at,
#define FORTRAN_ARRAY(Type, name) Type *name,
#define FORTRAN_WORK(Type, name, count) Type *name, int *count##_at,
#define FORTRAN_FIXED(count) int *fixed_work,
#define FORTRAN_EXTRA(name)
#define LOAD_SCALAR(Type, name) Type name = *name##_at;
#define LOAD_ARRAY(Type, name)
#define LOAD_WORK(Type, name, count) int count = *count##_at;
#define LOAD_FIXED(count)
#define LOAD_EXTRA(name)
#define PASS_FORTRAN_SCALAR(Type, name) &(Type){name},
#define PASS_FORTRAN_ARRAY(Type, name) name,
#define PASS_FORTRAN_WORK(Type, name, count) name, &(int){count},
#define PASS_FORTRAN_FIXED(count) fixed_work,
#define PASS_FORTRAN_EXTRA(name)

#define USE_SCALAR(Type, name)
#define USE_ARRAY(Type, name)
#define USE_WORK(Type, name, count) \
  asks |= count == -1; __adlir_updates(name, (count > 1 ? count : 1) * (ptrdiff_t)sizeof(Type));
#define USE_FIXED(count) __adlir_updates(fixed_work, (count) * (ptrdiff_t)sizeof(int));
#define USE_EXTRA(name)
// clang-format on

/* Copies of up to two inputs, which the first function hands to the second. */
typedef struct {
  Real *first, *second;
} Saved;

#define BEFORE(name, PARAMETERS) INLINE Saved name##_before(int layout PARAMETERS(OWN))
#define AFTER(name, PARAMETERS)                                                                    \
  INLINE void name##_after(Saved saved, int info, int layout PARAMETERS(OWN))

#define AROUND(name, PARAMETERS, call)                                                             \
  Saved saved = asks ? (Saved){0} : name##_before(layout PARAMETERS(PASS));                        \
  int info = call;                                                                                 \
  if (!asks)                                                                                       \
  name##_after(saved, info, layout PARAMETERS(PASS))

#define FORTRAN_MODEL(name, stem, PARAMETERS, LEAD, FIRST)                                         \
  void FORTRAN_NAME(__adlir_always_, name)(LEAD(FORTRAN) PARAMETERS(FORTRAN) int *, size_t,        \
                                           size_t, size_t);                                        \
  MODEL_ATTRIBUTES void FORTRAN_NAME(adlir_model_,                                                 \
                                     name)(LEAD(FORTRAN) PARAMETERS(FORTRAN) int *info_at) {       \
    int layout = FIRST, status = 0;                                                                \
    bool asks = false;                                                                             \
    PARAMETERS(LOAD) PARAMETERS(USE) __adlir_updates(&status, sizeof status);                      \
    AROUND(stem, PARAMETERS,                                                                       \
           (FORTRAN_NAME(__adlir_always_,                                                          \
                         name)(LEAD(PASS_FORTRAN) PARAMETERS(PASS_FORTRAN) & status, 1, 1, 1),     \
            status));                                                                              \
    *info_at = info;                                                                               \
  }

#define C_MODELS(name, stem, PARAMETERS)                                                           \
  int C_NAME(__adlir_always_, name)(int PARAMETERS(PLAIN));                                        \
  MODEL_ATTRIBUTES int C_NAME(adlir_model_, name)(int layout PARAMETERS(PLAIN)) {                  \
    bool asks = false;                                                                             \
    AROUND(stem, PARAMETERS, C_NAME(__adlir_always_, name)(layout PARAMETERS(PASS_PLAIN)));        \
    return info;                                                                                   \
  }                                                                                                \
                                                                                                   \
  int C_NAME(__adlir_always_, name##_work)(int PARAMETERS(FULL));                                  \
  MODEL_ATTRIBUTES int C_NAME(adlir_model_, name##_work)(int layout PARAMETERS(FULL)) {            \
    bool asks = false;                                                                             \
    PARAMETERS(USE)                                                                                \
    AROUND(stem, PARAMETERS, C_NAME(__adlir_always_, name##_work)(layout PARAMETERS(PASS_FULL)));  \
    return info;                                                                                   \
  }

/* `stem` names the two functions, which several routines may share. */
#define NO_LEAD(S)
#define MODELS(name, stem, PARAMETERS)                                                             \
  FORTRAN_MODEL(name, stem, PARAMETERS, NO_LEAD, BY_COLUMNS) C_MODELS(name, stem, PARAMETERS)
/* For a routine that has no matrix. LAPACKE passes its order where the others have their layout. */
#define ORDER(S) INTEGER(S, layout)
#define ORDER_FIRST(name, PARAMETERS)                                                              \
  FORTRAN_MODEL(name, name, PARAMETERS, ORDER, *layout_at) C_MODELS(name, name, PARAMETERS)

INLINE ptrdiff_t extent(ptrdiff_t n) { return n > 0 ? n : 0; }
INLINE ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return extent(a < b ? a : b); }
INLINE ptrdiff_t greatest(ptrdiff_t a, ptrdiff_t b) { return extent(a > b ? a : b); }
INLINE bool is_letter(char given, char letter) { return (given | ('a' - 'A')) == letter; }
INLINE int triangle_of(char letter) { return is_letter(letter, 'u') ? UPPER : LOWER; }

INLINE View dense(int layout, Real *a, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t leading) {
  bool by_rows = layout == BY_ROWS;
  return (View){a,    extent(rows), extent(columns), by_rows ? leading : 1, by_rows ? 1 : leading,
                WHOLE};
}

INLINE View column(Real *x, ptrdiff_t count) { return dense(BY_COLUMNS, x, count, 1, 1); }

INLINE View part(View v, ptrdiff_t row, ptrdiff_t column, ptrdiff_t rows, ptrdiff_t columns) {
  return (View){&IN(v, row, column), rows, columns, v.down, v.across, WHOLE};
}

INLINE View with_form(View v, int form) {
  v.form = form;
  return v;
}

/* The stored triangle of a symmetric matrix or of its factor, as a lower one. */
INLINE View lower(int layout, char triangle, Real *a, int n, int leading) {
  return with_form(flipped(dense(layout, a, n, n, leading), is_letter(triangle, 'u')), LOWER);
}

/* Like v, without gaps. */
INLINE View packed(Real *at, View v) { return (View){at, v.rows, v.columns, 1, v.rows, v.form}; }

INLINE Real *new_reals(ptrdiff_t count) {
  Real *reals = calloc((size_t)count + 1, sizeof *reals);
  if (!reals)
    __adlir_fail("error: out of memory in a derivative");
  return reals;
}

/* Copies what the form of `from` stores. */
INLINE void copy(View to, View from) {
  for (ptrdiff_t j = 0; j < from.columns; j++)
    for (ptrdiff_t i = first_row(from.form, j); i < end_row(from.form, j, from.rows); i++)
      IN(to, i, j) = IN(from, i, j);
}

INLINE Real *saved_copy(View v) {
  Real *reals = new_reals(v.rows * v.columns);
  copy(packed(reals, v), v);
  return reals;
}

/* `to` keeps its values. */
INLINE void adopt(View to, View from) {
  for (ptrdiff_t j = 0; j < to.columns; j++)
    for (ptrdiff_t i = first_row(to.form, j); i < end_row(to.form, j, to.rows); i++)
      IN(to, i, j) = VALUED(IN(to, i, j), IN(from, i, j));
}

static __attribute__((noinline)) Real *adlir_loops_save(STRIDED_PARAMETERS(a), ptrdiff_t rows,
                                                        ptrdiff_t columns, int form) {
  return saved_copy((View){a, rows, columns, a_down, a_across, form});
}

LOOPS(adopt)(STRIDED_PARAMETERS(a), ptrdiff_t rows, ptrdiff_t columns, int form, Real *saved,
             bool worked) {
  View to = {a, rows, columns, a_down, a_across, form};
  if (worked)
    adopt(to, packed(saved, to));
  free(saved);
}

/* For an array that a routine overwrites in place. The copy exists only where loops run. */
INLINE Real *overwrites(View v) {
  Real *saved = adlir_loops_save(STRIDED(v), v.rows, v.columns, v.form);
  use(v, true);
  return saved;
}

INLINE void overwritten(View v, Real *saved, bool worked) {
  adlir_loops_adopt(STRIDED(v), v.rows, v.columns, v.form, saved, worked);
}

INLINE void reads_integers(const int *at, ptrdiff_t count) {
  __adlir_reads(at, count * (ptrdiff_t)sizeof *at);
}
INLINE void writes_integers(int *at, ptrdiff_t count) {
  __adlir_updates(at, count * (ptrdiff_t)sizeof *at);
}

INLINE void exchange_rows(View a, ptrdiff_t row, ptrdiff_t other, ptrdiff_t first, ptrdiff_t end) {
  for (ptrdiff_t j = first; j < end; j++) {
    Real kept = IN(a, row, j);
    IN(a, row, j) = IN(a, other, j);
    IN(a, other, j) = kept;
  }
}

/* Solves by a triangle that has at most `width` diagonals beside its own. */
INLINE void substitute(View a, ptrdiff_t width, View x) {
  for (ptrdiff_t j = 0; j < x.columns; j++)
    for (ptrdiff_t step = 0; step < x.rows; step++) {
      ptrdiff_t i = a.form & LOWER ? step : x.rows - 1 - step, count = least(step, width);
      ptrdiff_t first = a.form & LOWER ? i - count : i + 1;
      Real rest = IN(x, i, j);
      for (ptrdiff_t k = first; k < first + count; k++)
        rest -= IN(a, i, k) * IN(x, k, j);
      IN(x, i, j) = a.form & UNIT ? rest : rest / IN(a, i, i);
    }
}

/* With the library's pivots. Those of a band leave earlier columns alone. */
LOOPS(eliminate)(STRIDED_PARAMETERS(at), ptrdiff_t m, ptrdiff_t n, const int *pivots,
                 ptrdiff_t below, ptrdiff_t above, bool is_band) {
  View a = {at, m, n, at_down, at_across, WHOLE};
  for (ptrdiff_t k = 0; k < least(m, n); k++) {
    ptrdiff_t end = least(n, k + above + 1);
    exchange_rows(a, k, pivots[k] - 1, is_band ? k : 0, end);
    for (ptrdiff_t i = k + 1; i < least(m, k + below + 1) && IN(a, k, k) != 0; i++) {
      Real factor = IN(a, i, k) /= IN(a, k, k);
      for (ptrdiff_t j = k + 1; j < end; j++)
        IN(a, i, j) -= factor * IN(a, k, j);
    }
  }
}

LOOPS(cholesky)(STRIDED_PARAMETERS(l), ptrdiff_t n, ptrdiff_t width) {
  for (ptrdiff_t j = 0; j < n; j++)
    for (ptrdiff_t i = j; i < least(n, j + width + 1); i++) {
      Real rest = AT(l, i, j);
      for (ptrdiff_t k = extent(i - width); k < j; k++)
        rest -= AT(l, i, k) * AT(l, j, k);
      AT(l, i, j) = i == j ? (Real)sqrt(rest) : rest / AT(l, j, j);
    }
}
