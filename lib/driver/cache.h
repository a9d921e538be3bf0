/* Keeps the object that a link compiles, under a hash of all that it is made from. */
#pragma once

#include "driver/cc.h"

/* The entry's path, or null if there is no cache. `settings` are all else that shapes the object.
 */
const char *cache_entry(const Driver *d, LLVMModuleRef program, Strings settings);

typedef bool Maker(void *data, const char *object);
/* Writes the object from the entry, and repeats the messages that came with it. If that is missing
 * or damaged, or `entry` is null, `make` writes it. */
bool make_through_cache(const Driver *d, const char *entry, const char *object, Maker *make,
                        void *data);
