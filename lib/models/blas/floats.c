/* The models of BLAS for float. */
typedef float Real;
#define C_NAME(prefix, name) prefix##cblas_s##name
#define FORTRAN_NAME(prefix, name) prefix##s##name##_
#include "routines.h"
