/* What ad-flang does differently from ad-cc. flang's driver plans the jobs, and clang still
 * compiles the IR at the link. */
#pragma once

#include "driver/cc.h"

/* Compiles the module `adlir`, and gives the folder that has it; null after complaining. */
const char *provide_module(Driver *d);
/* Whether clang knows this flag of flang's, and needs it to compile the IR. */
bool is_back_end_flag(const char *flag);
/* Has one of flang's compiles give IR with debug types, which LLVM has not optimised. */
void ask_for_plain_ir(const Driver *d, Strings *job);
/* Whether the job lists a source's symbols. If so, that becomes its only action, as flang asks. */
bool lists_symbols(Strings job);
/* clang would hand Fortran to gfortran. False after complaining. */
bool check_for_fortran(Jobs jobs);
