/* The models of FFTW for float. */
typedef float Real;
#define FFTW(name) fftwf_##name
#define LEGACY(name) sfftw_##name##_
#define OURS(name) __adlir_fftwf_##name
#include "routines.h"
