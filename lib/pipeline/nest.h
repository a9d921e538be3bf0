#ifndef ADLIR_PIPELINE_NEST_H
#define ADLIR_PIPELINE_NEST_H

#include "ir/ir.h"

/* Leaves only the requests that no other reaches. */
void differentiate_inner_requests(Ir *ir);

#endif
