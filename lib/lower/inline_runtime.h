/* Each does what its namesake in adlir/runtime.h does. */
#pragma once

#include "ir/build.h"

Value open_take_mixed(const Builder *b, Value word);
void open_add_mixed(const Builder *b, Value word, Value term);
/* Copies adjoints or pointers. `inputs` are the target, the source or null, and the length. */
void open_copy(const Builder *b, bool adjoints, Values inputs, const char *pattern);
/* Replaces a call that the linearizer has made, and leaves any other. */
void open_runtime_call(Ir *ir, Op call);
