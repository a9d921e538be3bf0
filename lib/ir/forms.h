/* What brings a module into the form that the passes take. */
#ifndef ADLIR_IR_FORMS_H
#define ADLIR_IR_FORMS_H

#include "ir/ir.h"

/* From version 1 of the format, and from what import leaves. It does nothing a second time. */
void upgrade_module(Ir *ir);
/* From what MLIR's own passes may have made of raised code. */
void normalize_module(Ir *ir);

#endif
