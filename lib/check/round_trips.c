/* A value that is written to a file, as text or into a string, and read back, has lost its
 * derivative. Only the running program knows which file is which, so there the check can do no more
 * than warn. */
#include "analysis/activity/marks.h"
#include "check/messages.h"

#include <fnmatch.h>
#include <string.h>

/* What a value may travel in. A writer and a reader that share one may be a round trip. */
enum {
  IN_FILE = 1,
  IN_BUFFER = 2,       /* As text, in an array of the program's. */
  IN_STRING = 4,       /* As text, in a std::string. */
  IN_STRING_BYTES = 8, /* As its own bytes, in a std::string. */
  IN_STREAM_BYTES = 16
};

typedef struct {
  const char *name; /* A shell pattern. */
  bool writes;
  unsigned media;
  int channel; /* The operand that is the file or the text. */
} Transfer;

#define STRING "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"

static const Transfer transfers[] = {
    {"fwrite", true, IN_FILE, 3},
    {"write", true, IN_FILE, 0},
    {"[fd]printf", true, IN_FILE, 0},
    {"__fprintf_chk", true, IN_FILE, 0},
    {"_ZNSo5writeEPKcl*", true, IN_FILE | IN_STREAM_BYTES, 0},
    {"_ZNSolsE[def]*", true, IN_FILE | IN_STRING, 0},
    {"_ZNSo9_M_insertI[de]EERSoT_*", true, IN_FILE | IN_STRING, 0},
    {"_ZStlsI[df]c*", true, IN_FILE | IN_STRING, 0},
    {"_FortranAioOutput*", true, IN_FILE, 0},
    {"sprintf", true, IN_BUFFER | IN_STRING, 0},
    {"snprintf", true, IN_BUFFER | IN_STRING, 0},
    {"__s*printf_chk", true, IN_BUFFER | IN_STRING, 0},
    {"_R*5alloc3fmt6format12format_inner", true, IN_STRING, 0},
    {"_ZSt16__ostream_insert*", true, IN_STRING_BYTES | IN_STREAM_BYTES, 0},
    {"_ZN" STRING "*", true, IN_STRING_BYTES | IN_STREAM_BYTES, 0},
    {"fread", false, IN_FILE, 3},
    {"__fread_chk", false, IN_FILE, 4},
    {"read", false, IN_FILE, 0},
    {"pread*", false, IN_FILE, 0},
    {"*fscanf", false, IN_FILE, 0},
    {"fgets", false, IN_FILE, 2},
    {"getline", false, IN_FILE, 2},
    {"fmemopen", false, IN_FILE, 0},
    {"open_memstream", false, IN_FILE, 0},
    {"_ZNSirsER[df]", false, IN_FILE | IN_STRING, 0},
    {"_ZNSi10_M_extractI[df]EERSiRT_", false, IN_FILE | IN_STRING, 0},
    {"_ZStrsI[df]c*", false, IN_FILE | IN_STRING, 0},
    {"_ZNSi4readEPcl", false, IN_FILE | IN_STREAM_BYTES, 0},
    {"_FortranAioInput*", false, IN_FILE, 0},
    {"__adlir_fortran_read", false, IN_FILE, 4},
    {"_R*3num7dec2flt[df]*8from_str", false, IN_STRING, 0},
    {"atof", false, IN_BUFFER, 0},
    {"strto[df]", false, IN_BUFFER, 0},
    {"*sscanf", false, IN_BUFFER, 0},
};

typedef struct {
  Op op;
  bool writes;
  unsigned media;
  Value channel;
} Use;
typedef VEC(Use) Uses;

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

static bool is_from_string(Ir *ir, Value address) {
  Op source = definition(base_of(ir, address));
  return source.ptr && strstr(called_name(ir, source), STRING);
}

/* The op is null unless it is a call that moves data through something that could be read again. */
static Use transfer_of(Ir *ir, Op op) {
  const char *name = called_name(ir, op);
  for (int i = 0; *name && i < COUNT_OF(transfers); i++) {
    const Transfer *row = &transfers[i];
    if (fnmatch(row->name, name, 0) || row->channel >= operand_count(op) ||
        is_standard(ir, operand(op, row->channel)))
      continue;
    Value channel = operand(op, row->channel);
    bool in_string = (row->media & IN_BUFFER) && is_from_string(ir, channel);
    return (Use){op, row->writes, row->media | (in_string ? IN_STRING : 0), channel};
  }
  return (Use){0};
}

static bool starts_with_float(const Program *p, Value address) {
  return is_pointer(address) && (kinds_at(cell_of(p, address), 0) & HOLDS_FLOAT);
}

static bool holds_floats(const Program *p, Value address) {
  const Node *node = is_pointer(address) ? cell_of(p, address).node : NULL;
  return node && (node_kinds(node) & HOLDS_FLOAT);
}

static bool is_byte_load(Ir *ir, Op op) {
  return op.ptr && kind_of(ir, op) == OP_LOAD && stored_size(ir, type_of(result(op, 0))) == 1;
}

/* A string's characters are taken for floats, or copied into some, at once or one by one. */
static bool reads_floats_from_string(const Program *p, Op op) {
  Ir *ir = p->ir;
  const char *name = called_name(ir, op);
  if (same_text(name, "_ZNK" STRING "4copyEPcmm"))
    return holds_floats(p, operand(op, 1));
  if (strstr(name, STRING))
    return result_count(op) && holds_floats(p, result(op, 0));
  Op load = kind_of(ir, op) == OP_STORE ? definition(operand(op, 0)) : (Op){0};
  return is_byte_load(ir, load) && is_from_string(ir, operand(load, 0)) &&
         starts_with_float(p, operand(op, 1));
}

static Use use_of(const Program *p, Op op) {
  if (reads_floats_from_string(p, op))
    return (Use){op, false, IN_STRING_BYTES};
  if (is_byte_load(p->ir, op) && reads_fragment(p, op))
    return (Use){op, true, IN_STRING_BYTES | IN_STREAM_BYTES};
  return transfer_of(p->ir, op);
}

/* A name or another string may lie beside floats. Only a range of bytes goes on into those. */
static bool may_pass_floats(const Program *p, Op call, int at) {
  const char *name = called_name(p->ir, call);
  bool has_end = at + 1 < operand_count(call) &&
                 cell_of(p, operand(call, at + 1)).node == cell_of(p, operand(call, at)).node;
  return starts_with_float(p, operand(call, at)) || has_end || strstr(name, "PKcm") ||
         strstr(name, "basic_string_view") || strstr(name, "__ostream_insert");
}

static bool writes_derivative(const Program *p, Use use) {
  EACH_OF (input, operands(p->ir, use.op))
    if (!SAME(input, use.channel) && derivative_in(p, input) &&
        (!(use.media & IN_STRING_BYTES) || is_byte_load(p->ir, use.op) ||
         may_pass_floats(p, use.op, input_at)))
      return true;
  return false;
}

static unsigned shared_media(const Program *p, Use reader, Use writer) {
  unsigned shared = reader.media & writer.media;
  bool apart =
      (shared & IN_BUFFER) && cell_of(p, reader.channel).node != cell_of(p, writer.channel).node;
  return apart ? shared & ~(unsigned)IN_BUFFER : shared;
}

/* Gives whether there was anything to say. */
static bool report_round_trip(const Program *p, Use writer, Use reader) {
  unsigned shared = shared_media(p, reader, writer);
  const char *position = shared ? position_text(p->ir, location_of(reader.op)) : NULL;
  if (shared & IN_STRING_BYTES)
    report_loss(p,
                (Loss){writer.op, .hint = "copy the bytes into a std::vector<char>; if they are "
                                          "not the ones read back, wrap this "
                                          "in ad_no_diff()"},
                "derivative is lost in a std::string, from which floats are read at %s "
                "[ad-lost-derivative]",
                position);
  else if (shared)
    warn(p->ir, writer.op,
         "derivative is lost if what is written here is read back at %s; keep it in memory, "
         "or wrap this call in ad_no_diff() [ad-round-trip]",
         position);
  return shared;
}

/* strncpy and its kind copy bytes that have no shadow. */
static void check_text_copy(const Program *p, Op op) {
  const Effect *effect = effect_of(p->ir, op);
  if (operand_effect(effect, 0) == 'W' && operand_count(op) > 1 && !has_attr(op, MARK_MUTED) &&
      starts_with_float(p, operand(op, 1)) && derivative_in(p, operand(op, 1)) &&
      !has_flag(cell_of(p, operand(op, 1)), NODE_SMEARED) && holds_floats(p, operand(op, 0)))
    report_loss(p, (Loss){op, VALUES(operand(op, 1)), .hint = "use memcpy"},
                "derivative is lost in this copy of floats as text "
                "[ad-lost-derivative]");
}

void check_round_trips(const Program *p) {
  Uses readers = {0}, writers = {0};
  EACH (step, p->steps) {
    Use use = use_of(p, step.op);
    if (use.op.ptr && !use.writes)
      PUSH(p->ir->arena, readers, use);
    else if (use.op.ptr && !has_attr(step.op, MARK_MUTED) && writes_derivative(p, use))
      PUSH(p->ir->arena, writers, use);
    if (step.role == ROLE_INSPECT)
      check_text_copy(p, step.op);
  }
  EACH (writer, writers)
    EACH (reader, readers)
      if (report_round_trip(p, writer, reader))
        break;
}
