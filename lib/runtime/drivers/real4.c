typedef float Real;
#define KIND 4
#define adlir_with_procedure adlir_with_procedure4
#include "fortran.h"
