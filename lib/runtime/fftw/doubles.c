/* FFTW's operators for double. */
typedef double Real;
#define FFTW(name) fftw_##name
#define OURS(name) __adlir_fftw_##name
#include "operators.h"
