/* What the models of D's runtime read from its type information, and cache between calls. These run
 * as native code, since they involve no derivative. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Of the element of an array type, and of a type itself. */
size_t __adlir_d_element_size(const void *array_type);
size_t __adlir_d_size(const void *type);
/* The bytes that repeat to fill new elements, and those of one new value; null for zeros. */
const void *__adlir_d_element_default(const void *array_type);
size_t __adlir_d_element_default_size(const void *array_type);
const void *__adlir_d_default(const void *type);
/* Whether copying an element runs code of the program's. */
bool __adlir_d_has_postblit(const void *array_type);

/* Notes that an array ends at `end`, with this much room after it. */
void __adlir_d_reserve(const char *end, size_t room);
/* Whether the array that ends at `end` can grow in place, as it then has. */
bool __adlir_d_extend(const char *end, size_t bytes);
void __adlir_d_forget(void);
