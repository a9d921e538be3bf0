#pragma once

#include "ir/ir.h"

/* Reports each place where a request's derivative would be lost or cannot be computed. */
void check_requests(Ir *ir);
void check_request(Ir *ir, Op request);

/* Prints what the analysis knows of the memory behind each pointer, to standard output. */
void print_type_trees(Ir *ir);
void forget_debug_types(Ir *ir);
