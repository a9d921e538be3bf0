/* Values and memory nodes are the vertices of one graph, and each mark spreads along its own edges,
 * so the time is linear. A null key is ignored. */
#pragma once

#include "analysis/activity/activity.h"

typedef enum {
  VARIED,
  SHADOWED,
  MANGLED,
  MANGLED_ADDRESS,
  BECOMES_FLOAT,
  BECOMES_OFFSET,
  HIDES_FLOATS,
  DECISIVE,
  UNBOUNDED,
  MARK_COUNT
} Mark;

bool is_marked(const Program *p, const void *key, Mark mark);
void mark_key(Program *p, const void *key, Mark mark);
/* `to` gets the mark whenever `from` does. */
void connect_marks(Program *p, Mark mark, const void *from, const void *to);

/* An op's own address may be that of a value. */
static inline const void *call_key(Op op) { return (const char *)op.ptr + 1; }

void find_mangled(Program *p);
void find_tagged(Program *p);

void find_unbounded(Program *p);
