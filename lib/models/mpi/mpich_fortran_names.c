/* The same models for MPICH. */
#define ADLIR_MPICH
#include "fortran_names.c" // NOLINT(bugprone-suspicious-include)
