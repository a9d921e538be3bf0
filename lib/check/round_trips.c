/* A value that is written to a file or as text and read back has lost its derivative. Only the
 * running program knows which file is which, so the check can do no more than warn. */
#include "analysis/activity/marks.h"
#include "check/messages.h"

#include <fnmatch.h>

typedef enum { FILE_OUT, FILE_IN, TEXT_OUT, TEXT_IN } Passage;

typedef struct {
  const char *name; /* A shell pattern. */
  Passage passage;
  int channel; /* The operand that is the file or the text. */
} Transfer;

static const Transfer transfers[] = {
    {"fwrite", FILE_OUT, 3},
    {"write", FILE_OUT, 0},
    {"[fd]printf", FILE_OUT, 0},
    {"__fprintf_chk", FILE_OUT, 0},
    {"_ZNSolsE[df]", FILE_OUT, 0},
    {"_ZNSo9_M_insertIdEERSoT_", FILE_OUT, 0},
    {"_FortranAioOutput*", FILE_OUT, 0},
    {"fread", FILE_IN, 3},
    {"__fread_chk", FILE_IN, 4},
    {"read", FILE_IN, 0},
    {"pread*", FILE_IN, 0},
    {"*fscanf", FILE_IN, 0},
    {"fgets", FILE_IN, 2},
    {"getline", FILE_IN, 2},
    {"_ZNSirsER[df]", FILE_IN, 0},
    {"_ZNSi10_M_extractI[df]EERSiRT_", FILE_IN, 0},
    {"_ZNSi4readEPcl", FILE_IN, 0},
    {"_FortranAioInput*", FILE_IN, 0},
    {"sprintf", TEXT_OUT, 0},
    {"snprintf", TEXT_OUT, 0},
    {"__s*printf_chk", TEXT_OUT, 0},
    {"atof", TEXT_IN, 0},
    {"strto[df]", TEXT_IN, 0},
    {"*sscanf", TEXT_IN, 0},
};

typedef struct {
  Op call;
  Passage passage;
  Value channel;
} Use;

static const char *called_name(Ir *ir, Op op) {
  return kind_of(ir, op) == OP_CALL && has_attr(op, "callee") ? text_attr(ir, op, "callee") : "";
}

static bool is_standard_stream(const char *name) {
  return contains(LIST(Strings, const char *, "stdin", "stdout", "stderr", "_ZSt3cin", "_ZSt4cout",
                       "_ZSt4cerr", "_ZSt4clog"),
                  name);
}

/* Whether the stream, descriptor or Fortran statement is one of the process's three. */
static bool is_standard(Ir *ir, Value channel) {
  int64_t number;
  Op source = definition(channel);
  if (IS_NULL(source))
    return false;
  if (constant_integer(ir, channel, &number))
    return number <= 2;
  if (kind_of(ir, source) == OP_ADDRESS_OF)
    return is_standard_stream(symbol_name(ir, referenced_symbol(ir, source)));
  if (starts_with(called_name(ir, source), "_FortranAioBeginExternal"))
    return constant_integer(ir, operand(source, operand_count(source) - 3), &number) &&
           (number == 0 || number == 5 || number == 6);
  bool chained = kind_of(ir, source) == OP_LOAD || starts_with(called_name(ir, source), "_Z");
  return chained && operand_count(source) && is_standard(ir, operand(source, 0));
}

/* The call is null unless the op moves data through text or a file that could be read again. */
static Use use_of(Ir *ir, Op op) {
  const char *name = called_name(ir, op);
  for (int i = 0; *name && i < COUNT_OF(transfers); i++) {
    const Transfer *row = &transfers[i];
    if (!fnmatch(row->name, name, 0) && row->channel < operand_count(op) &&
        !is_standard(ir, operand(op, row->channel)))
      return (Use){op, row->passage, operand(op, row->channel)};
  }
  return (Use){0};
}

static bool writes_derivative(const Program *p, Use use) {
  EACH_OF (input, operands(p->ir, use.call))
    if (!SAME(input, use.channel) && derivative_in(p, input))
      return true;
  return false;
}

static bool may_read_back(const Program *p, Use reader, Use writer) {
  if (writer.passage == FILE_OUT)
    return reader.passage == FILE_IN;
  return reader.passage == TEXT_IN &&
         cell_of(p, reader.channel).node == cell_of(p, writer.channel).node;
}

void check_round_trips(const Program *p) {
  VEC(Use) readers = {0}, writers = {0};
  EACH (step, p->steps) {
    Use use = use_of(p->ir, step.op);
    if (use.call.ptr && (use.passage == FILE_IN || use.passage == TEXT_IN))
      PUSH(p->ir->arena, readers, use);
    else if (use.call.ptr && !has_attr(step.op, MARK_MUTED) && writes_derivative(p, use))
      PUSH(p->ir->arena, writers, use);
  }
  EACH (writer, writers)
    EACH (reader, readers)
      if (may_read_back(p, reader, writer)) {
        warn(p->ir, writer.call,
             "derivative is lost if what is written here is read back at %s; keep it in memory, "
             "or wrap this call in ad_no_diff() [ad-round-trip]",
             position_text(p->ir, location_of(reader.call)));
        break;
      }
}
