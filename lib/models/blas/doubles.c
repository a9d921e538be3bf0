/* The models of BLAS for double. */
typedef double Real;
#define C_NAME(prefix, name) prefix##cblas_d##name
#define FORTRAN_NAME(prefix, name) prefix##d##name##_
#include "routines.h"
