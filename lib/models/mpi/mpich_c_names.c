/* The same models for MPICH. */
#define ADLIR_MPICH 1
#include "c_names.c" // NOLINT(bugprone-suspicious-include)
