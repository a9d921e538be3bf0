/* exp, log and pow for the widest vector of doubles that the including file is compiled for. */
#pragma once

#ifdef __AVX512DQ__
#define LANES 8
#define ENTRY(name) __adlir_##name##_8
#else
#define LANES 4
#define ENTRY(name) __adlir_##name##_4
#endif

typedef double Reals __attribute__((ext_vector_type(LANES)));

/* Within 4 ulps of libm's results. */
Reals ENTRY(near_exp)(Reals x);
Reals ENTRY(near_log)(Reals x);
Reals ENTRY(near_pow)(Reals x, Reals y);
/* libm's very results, so they may decide the path that a program takes. */
Reals ENTRY(exact_exp)(Reals x);
Reals ENTRY(exact_pow)(Reals x, Reals y);
