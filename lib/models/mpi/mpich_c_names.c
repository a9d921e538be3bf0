/* The same models for MPICH. */
#define ADLIR_MPICH
#include "c_names.c" // NOLINT(bugprone-suspicious-include)
