/* Objects and archives, and the IR that they carry. docs/tools.md gives the section's format. */
#pragma once

#include "support/source.h"

#define IR_SECTION ".adlir.ir"

typedef struct {
  Strings flags;
  const char *bitcode;
  size_t size;
  bool trusted; /* It has been checked, or is as clang wrote it. */
} Carried;
typedef VEC(Carried) CarriedList;

typedef Source Member;
typedef VEC(Member) Members;

bool write_section(Arena *arena, Carried carried, const char *path);
/* One entry for an object from ad-cc or a bitcode file, several after `ld -r`, else none. False,
 * after complaining about `object.name`, if the section is damaged or of a later format. */
bool find_carried(Arena *arena, Member object, CarriedList *found);
/* Bitcode keeps its symbols' names as plain text, so this needs no parse. */
bool may_have_requests(Carried carried);
/* The bitcode that rustc keeps in the objects of its standard library; empty if there is none. */
Member find_embedded_bitcode(Member object);
/* None if the file is not an archive. */
Members archive_members(Arena *arena, Member archive);
