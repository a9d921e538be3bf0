/* The models of FFTW for double. */
typedef double Real;
#define FFTW(name) fftw_##name
#define LEGACY(name) dfftw_##name##_
#define OURS(name) __adlir_fftw_##name
#include "routines.h"
