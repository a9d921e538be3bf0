/* The runtime is built for the host, as an archive, and for the device, as bitcode. A device has no
 * C library headers, so the little that both need is declared here. */
#pragma once

#include "adlir/runtime.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __NVPTX__
void *malloc(size_t bytes);
void free(void *block);
int vprintf(const char *format, void *arguments);
/* The memory belongs to the function that the call is inlined into. */
char *__adlir_thread_tape(size_t *bytes);
#define ON_GPU_INLINE __attribute__((always_inline))
#define ON_GPU_APART __attribute__((noinline))
#define MATH(name) __nv_##name
double __nv_pow(double, double), __nv_jn(int, double);
double __nv_log(double), __nv_tan(double), __nv_round(double), __nv_trunc(double);
double __nv_log1p(double), __nv_sin(double), __nv_cos(double), __nv_ldexp(double, int);
float __nv_sinf(float), __nv_cosf(float);
int __nv_ilogb(double);
#else
#include <math.h>
#include <stdlib.h>
#define ON_GPU_INLINE
#define ON_GPU_APART
#define MATH(name) name
#endif

struct AdTapeBlock {
  AdTapeBlock *next;
  size_t bytes;
};

/* The blocks that this thread's last request used, or on a device another thread's. */
AdTapeBlock *__adlir_take_blocks(void);
bool __adlir_keep_blocks(AdTapeBlock *blocks);
void __adlir_free_blocks(AdTapeBlock *blocks);
void __adlir_run_releases(AdTape *tape);
/* A tape of the host is about to take a new block for these bytes. */
void __adlir_note_growth(const AdTape *tape, size_t bytes);
/* Of words of a shadow that hold now an adjoint and now a pointer. */
void __adlir_touch_mixed(AdState *state, char *begin, size_t bytes);
/* Null when memory has run out. */
void *__adlir_allocate_block(size_t bytes);
void __adlir_free_block(AdTapeBlock *block);
/* A block of a lent tape, and the releases of one. */
AdTapeBlock *__adlir_borrow_block(AdTape *tape, size_t bytes);
void __adlir_tape_adopt(AdTape *tape, const AdTape *lent);
/* `place` gives where to add a float of that size, and those within AD_CLAIM_BYTES after it. */
typedef char *AdPlacer(char *shadow, size_t size);
bool __adlir_move_adjoints(char *target, char *source, size_t bytes, const char *pattern,
                           AdPlacer *place);
/* As __adlir_fail, with a printf format. Only the host has it. */
__attribute__((noreturn, format(printf, 1, 2))) void __adlir_failf(const char *format, ...);
__attribute__((noreturn)) void __adlir_fail_to_grow(size_t held, size_t wanted);
