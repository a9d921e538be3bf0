/* The models of LAPACK for double. */
typedef double Real;
#define C_NAME(prefix, name) prefix##LAPACKE_d##name
#define FORTRAN_NAME(prefix, name) prefix##d##name##_
#include "auxiliary.h"
#include "bands.h"
#include "factors.h"
#include "reductions.h"
#include "spectra.h"
