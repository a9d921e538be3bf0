typedef double Real;
#define KIND 8
#define adlir_with_procedure adlir_with_procedure8
#include "fortran.h"
