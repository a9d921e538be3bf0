/* What adlir.h's derivatives give, and the part of the runtime that serves them. */
#ifndef ADLIR_RESULTS_H
#define ADLIR_RESULTS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct AdPullback AdPullback;

/* Writes the n entries of dy J, for the m entries of dy. It may be called any number of times,
 * whatever has become of the call's arguments, but by one thread at a time. */
void ad_pullback(AdPullback *pullback, const double *dy, double *dx);
void ad_free_pullback(AdPullback *pullback);

/* Compressed rows: row i has the entries from row_start[i] up to row_start[i + 1], by column. */
typedef struct {
  size_t rows, columns;
  size_t *row_start, *column;
  double *value;
  size_t sweeps;      /* How often the last call ran the function to get the values. */
  size_t discoveries; /* How often the pattern has been replaced. */
  struct AdSparsePlan *plan;
} AdSparse;

/* Leaves it zeroed. */
void ad_free_sparse(AdSparse *matrix);

/* Gives the number of places where a derivative has met a tie since the last call, in any thread of
 * the host. Writes the first `room` of them as "file:line", in strings that stay valid. */
size_t ad_take_ties(const char **places, size_t room);

typedef struct {
  int passed;                    /* The error is below 1e-6. */
  size_t worst;                  /* The entry that is furthest from its difference quotient. */
  double derivative, difference; /* At that entry. */
  double error;                  /* Their distance, over the largest entry of either gradient. */
  char message[160];             /* All of that, in a sentence. */
} AdCheck;

/* Only adlir/drivers.h and the runtime use what follows. */

/* A call that a macro was given, with its other arguments behind `rest`. */
typedef struct {
  const double *x;
  size_t n;
  double *y;
  size_t m;
  void *rest;
} AdCall;

typedef double AdFunction(double *x, double *y, void *rest);
/* One run, in either mode. The lanes of dx are n apart, and those of dy m. */
typedef void AdSweep(const AdCall *call, double *x, double *dx, double *dy);

enum { AD_SPARSE_LANES = 4 };

/* What a lane of reverse mode costs in lanes of forward mode, and so the mode for m rows of n. */
#define ADLIR_REVERSE_COST 2
#define ADLIR_PREFERS_REVERSE(n, m) ((n) > ADLIR_REVERSE_COST * (m))

/* How far two runs of a function may differ, relative to the largest number that they give. Threads
 * sum in any order, perhaps in floats; and a library may round differently at another address. */
#define ADLIR_REPEAT_TOLERANCE(threaded) ((threaded) ? 1e-4 : 1e-12)

#define ADLIR_NOT_REPEATABLE                                                                       \
  "error: this matrix takes several runs of the function, and they differ; make its random draws " \
  "before the call, or have it restore its state [ad-not-repeatable]"

/* An entry of a direction that has no pattern, from 1 to 2. A float holds it exactly. */
#define ADLIR_PROBE(index)                                                                         \
  (1 + (double)((unsigned)(((index) + 1) * ((index) + 40503U) * 2654435761U) >> 12) / (1 << 20))

/* Without debug info, their code counts as part of the user's line. */
#ifdef __clang__
#define ADLIR_DRIVER static __inline__ __attribute__((unused, nodebug))
#else
#define ADLIR_DRIVER static __inline__ __attribute__((unused))
#endif

/* Takes in what two runs gave for one number. */
ADLIR_DRIVER void adlir_compare(double a, double b, double *gap, double *size) {
  int finite = !!__builtin_isfinite(a) + !!__builtin_isfinite(b);
  double distance = finite == 2 ? __builtin_fabs(a - b) : finite ? __DBL_MAX__ : 0;
  *gap = distance > *gap ? distance : *gap;
  *size = finite == 2 && __builtin_fabs(a) > *size ? __builtin_fabs(a) : *size;
}

/* The shadows of x and y are the n and m doubles from `shadows` on. It takes over both arguments.
 */
AdPullback *__adlir_pullback(const AdCall *call, void *tape, double *shadows);
/* `trace` has one lane, and carries sets. With no `reverse`, the matrix is symmetric and the call
 * has no y of its own. It fails with `complaint` if its runs differ. */
void __adlir_sparse_at(const char *complaint, int threaded, const AdCall *call, AdSweep *trace,
                       AdSweep *forward, AdSweep *reverse, AdSparse *matrix);
/* What objects of release 0.1.0 call. */
void __adlir_sparse(const AdCall *call, AdSweep *trace, AdSweep *forward, AdSweep *reverse,
                    AdSparse *matrix);
AdCheck __adlir_check(const AdCall *call, AdFunction *function, const double *gradient);
// NOLINTNEXTLINE(readability-redundant-declaration): adlir.h does not include runtime.h.
__attribute__((noreturn)) void __adlir_fail(const char *message);

#ifdef __cplusplus
}
#endif

#endif
