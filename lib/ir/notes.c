/* LLVM's string attributes on a function, which the llvm dialect keeps in `passthrough`. */
#include "ir/report.h"
#include "ir/symbols.h"

#include <stdlib.h>
#include <string.h>

typedef VEC(Attr) AttrList;
typedef enum { AS_NOTE, AS_FLAG, AS_TEXT, AS_LIST, AS_PLACE, AS_MLIR } Form;
typedef struct {
  const char *name, *becomes;
  Form form;
} Row;
static const Row rows[] = {NOTE_ROWS};

static AttrList notes_of(const Ir *ir, Op function) {
  Attr all = attr_of(function, "passthrough");
  AttrList notes = {0};
  for (int i = 0; all.ptr && i < mlirArrayAttrGetNumElements(all); i++)
    PUSH(ir->arena, notes, mlirArrayAttrGetElement(all, i));
  return notes;
}

/* Part 0 is the name, and part 1 the value. */
static const char *part_of(const Ir *ir, Attr note, int part) {
  bool pair = mlirAttributeIsAArray(note) && mlirArrayAttrGetNumElements(note) == 2;
  const char *text = pair   ? text_of(ir, mlirArrayAttrGetElement(note, part))
                     : part ? NULL
                            : text_of(ir, note);
  return text ? text : "";
}

static Attr list_attr(const Ir *ir, AttrList list) {
  return mlirArrayAttrGet(ir->context, list.count, list.items);
}

const char *function_note(const Ir *ir, Op function, const char *key) {
  EACH_OF (note, notes_of(ir, function))
    if (same_text(part_of(ir, note, 0), key))
      return part_of(ir, note, 1);
  return NULL;
}

void add_function_flag(const Ir *ir, Op function, const char *flag) {
  AttrList notes = notes_of(ir, function);
  if (!function_note(ir, function, flag))
    PUSH(ir->arena, notes, string_attr(ir, flag));
  set_attr(function, "passthrough", list_attr(ir, notes));
  if (same_text(flag, "noinline"))
    set_mark(function, "no_inline");
}

void remove_function_note(const Ir *ir, Op function, const char *key) {
  AttrList kept = {0};
  EACH_OF (note, notes_of(ir, function))
    if (!same_text(part_of(ir, note, 0), key))
      PUSH(ir->arena, kept, note);
  set_attr(function, "passthrough", list_attr(ir, kept));
}

Attr tuning_notes(const Ir *ir, Op model) {
  AttrList notes = notes_of(ir, model), kept = {0};
  EACH (note, notes) {
    const char *name = part_of(ir, note, 0);
    if (mlirAttributeIsAArray(note) ? strchr(name, '-') && !starts_with(name, "adlir-")
                                    : starts_with(name, "sanitize_"))
      PUSH(ir->arena, kept, note);
  }
  return kept.count ? list_attr(ir, kept) : (Attr){0};
}

Location parse_place(const Ir *ir, const char *place) {
  char *file = format(ir->arena, "%s", place);
  unsigned numbers[2] = {0};
  for (int i = 1; i >= 0 && strrchr(file, ':'); i--) {
    char *colon = strrchr(file, ':');
    numbers[i] = (unsigned)strtoul(colon + 1, NULL, 10);
    *colon = 0;
  }
  return mlirLocationFileLineColGet(ir->context, text_ref(file), numbers[0], numbers[1]);
}

static Attr parse_note(const Ir *ir, Form form, const char *text) {
  AttrList items = {0};
  for (size_t length; form == AS_LIST && (length = strcspn(text, ";"));
       text += length + (text[length] != 0))
    PUSH(ir->arena, items, string_attr(ir, arena_string(ir->arena, text, length)));
  if (form == AS_FLAG || form == AS_LIST)
    return form == AS_FLAG ? mlirUnitAttrGet(ir->context) : list_attr(ir, items);
  if (form == AS_PLACE)
    return *text ? mlirLocationGetAttribute(parse_place(ir, text)) : (Attr){0};
  return (form == AS_TEXT ? string_attr : parse_attr)(ir, text);
}

Attrs noted_attrs(const Ir *ir, Op function) {
  Attrs attrs = {0};
  for (const Row *row = rows; row < rows + COUNT_OF(rows); row++) {
    const char *text = row->form == AS_NOTE ? NULL : function_note(ir, function, row->name);
    if (text)
      PUSH(ir->arena, attrs, (Named){row->becomes, parse_note(ir, row->form, text)});
  }
  return attrs;
}

void adopt_notes(Ir *ir, Op function) {
  AttrList notes = notes_of(ir, function), kept = {0};
  EACH (note, notes) {
    const char *name = part_of(ir, note, 0);
    const Row *row = rows;
    while (row < rows + COUNT_OF(rows) && !same_text(row->name, name))
      row++;
    if (row == rows + COUNT_OF(rows) && starts_with(name, "adlir-"))
      report(ir, function, "this function has the unknown note '%s'", name);
    else if (same_text(name, NOTE_COPY))
      set_attr(function, "sym_visibility", string_attr(ir, "private"));
    else if (starts_with(name, "adlir-") && strchr(row->becomes, '.'))
      set_attr(function, row->becomes, parse_note(ir, row->form, part_of(ir, note, 1)));
    else
      PUSH(ir->arena, kept, note);
  }
  if (kept.count < notes.count)
    set_attr(function, "passthrough", list_attr(ir, kept));
}
