/* Launches in both modes, of kernels with barriers, shuffles and every kind of sharing. There
 * are three stored modules: the host's, the GPU's, and the kernels' derivatives for the CPU. CALLER
 * makes the image that joins them, as ad-cc does. */
#include "../case.h"

enum { THREADS = 32 };

#ifdef REFERENCE
static double launch(const double *x, double *y) {
  double sum = 0;
  for (int i = 0; i < THREADS; i++)
    y[i] = x[(i ^ 1) % N] * x[(THREADS - 1 - (i ^ 1)) % N] * x[0];
  for (int i = 0; i < N; i++)
    sum += y[i] * y[i] * x[i];
  return sum;
}
#else
AD_KERNEL static void exchange(const double *x, double *y) {
  AD_IN_SHARED double tile[THREADS];
  int i = ad_thread_id(0);
  tile[i] = x[i % N];
  ad_barrier();
  double product = tile[i] * x[(THREADS - 1 - i) % N] * x[0];
  y[i] = ad_shuffle_xor(product, 1);
}

AD_KERNEL static void weigh(const double *x, double *y) {
  int i = ad_global_id(0);
  y[i] *= x[i];
}

AD_KERNEL static void square(double *y) {
  int i = ad_global_id(0);
  y[i] *= y[i] * ad_grid_dim(1);
}

#ifdef CALLER
#define BUFFER(at) (*(double **)arguments[at])
#define OF_ONE(name, symbol)                                                                       \
  void name##_thunk(void *, void *, double *, double *) __asm__(symbol);                           \
  static void name(void **arguments) { name##_thunk(NULL, NULL, BUFFER(0), BUFFER(1)); }
#define OF_TWO(name, symbol)                                                                       \
  void name##_thunk(void *, void *, double *, double *, void *, double *,                          \
                    double *) __asm__(symbol);                                                     \
  static void name(void **arguments) {                                                             \
    name##_thunk(NULL, NULL, BUFFER(0), BUFFER(1), NULL, BUFFER(2), BUFFER(3));                    \
  }
OF_TWO(weigh_gradient, "weigh.entry.request.local")
OF_ONE(square_gradient, "square.entry.request.local")
OF_TWO(exchange_gradient, "exchange.entry.request.local")
OF_TWO(exchange_tangent, "exchange.entry.request.3.local")
OF_ONE(square_tangent, "square.entry.request.5.local")
OF_TWO(weigh_tangent, "weigh.entry.request.7.local")
static void weigh_primal(void **arguments) { weigh(BUFFER(0), BUFFER(1)); }
static void square_primal(void **arguments) { square(BUFFER(0)); }
static void exchange_primal(void **arguments) { exchange(BUFFER(0), BUFFER(1)); }

_Alignas(16) __thread double thunks_tile[THREADS] __asm__("exchange.tile.in_block.local");
static const AdKernel kernels[] = {
    {"k_weigh_3bf12b3dbc1a4b45", "weigh", "rw", weigh_primal},
    {"k_square_0901eae1eb2ed8fc", "square", "w", square_primal},
    {"k_exchange_2376afe977897d82", "exchange", "rw", exchange_primal},
    {"k_weigh_gradient_eb71a1cb52aecc45", "weigh", "rwww", weigh_gradient},
    {"k_square_gradient_95ed7534a68dec50", "square", "ww", square_gradient},
    {"k_exchange_gradient_3021b95981ff6c66", "exchange", "rwww", exchange_gradient},
    {"k_exchange_tangent_ec397ba48c167d41", "exchange", "rrww", exchange_tangent},
    {"k_square_tangent_e4f686ee2e6110bd", "square", "ww", square_tangent},
    {"k_weigh_tangent_547065eddc818e18", "weigh", "rrww", weigh_tangent},
    {0}};
static const char *const texts[] = {ptx, NULL};
const AdImage image __asm__("adlir.image") = {texts, kernels};
#else
static double launch(const double *x, double *y) {
  ad_launch(1, THREADS, exchange(x, y));
  ad_launch(2, N / 2, square(y));
  ad_launch(2, N / 2, weigh(x, y));
  double sum = 0;
  for (int i = 0; i < N; i++)
    sum += y[i];
  return sum;
}

/* The two modes each give half of the result. */
static void both_modes(const double *input, double *g) {
  const size_t bytes = sizeof(double[THREADS]);
  double *x = ad_alloc(bytes), *dx = ad_alloc(bytes), *y = ad_alloc(bytes), *dy = ad_alloc(bytes);
  memcpy(x, input, sizeof(double[N]));
  __enzyme_autodiff((void *)launch, x, dx, y, dy);
  memcpy(g, dx, sizeof(double[N]));
  for (int i = 0; i < N; i++) {
    memcpy(dx, direction(i), sizeof(double[N]));
    g[i] = (g[i] + __enzyme_fwddiff((void *)launch, x, dx, y, dy)) / 2;
  }
  ad_free(x), ad_free(dx), ad_free(y), ad_free(dy);
}
#endif
#endif

#ifndef CALLER
CASE(launch, launch(x, (double[THREADS]){0}), both_modes(x, g))
#endif
