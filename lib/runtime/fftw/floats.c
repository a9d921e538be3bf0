/* FFTW's operators for float. */
typedef float Real;
#define FFTW(name) fftwf_##name
#define OURS(name) __adlir_fftwf_##name
#include "operators.h"
