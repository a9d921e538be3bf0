#pragma once

#include "ir/control.h"

/* Whether one of the ops runs whenever the block does. Only ifs may stand between them. */
bool one_always_runs(const Ir *ir, Ops ops, Block block);
