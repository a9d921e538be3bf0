/* The models of LAPACK for float. */
typedef float Real;
#define C_NAME(prefix, name) prefix##LAPACKE_s##name
#define FORTRAN_NAME(prefix, name) prefix##s##name##_
#include "auxiliary.h"
#include "bands.h"
#include "factors.h"
#include "reductions.h"
#include "spectra.h"
