/* Reads kernels and functions. */
#include "parser.h"

enum { NESTING_LIMIT = 256 };
/* Functions have addresses that no memory has. */
static const uint64_t code_start = 1ULL << 44;

static int parse_parameters(Parser *parser) {
  int count = 0;
  if (!take_if(parser, "("))
    return 0;
  for (; !take_if(parser, ")"); count++) {
    if (count)
      expect(parser, ",");
    expect(parser, ".param");
    parse_variable(parser, PARAMETER, false);
  }
  return count;
}

static uint64_t parse_shape(Parser *parser, uint64_t shape[3]) {
  for (int axis = 0; axis < 3; axis++)
    shape[axis] = !axis || take_if(parser, ",") ? expect_count(parser) : 1;
  return shape[0] * shape[1] * shape[2];
}

static bool parse_attribute(Parser *parser) {
  if (take_if(parser, ".maxntid"))
    parser->function->thread_limit = parse_shape(parser, (uint64_t[3]){0});
  else if (take_if(parser, ".reqntid"))
    parse_shape(parser, parser->function->required_shape);
  else if (take_if(parser, ".minnctapersm") || take_if(parser, ".maxnreg"))
    expect_count(parser);
  else
    return take_if(parser, ".noreturn");
  return true;
}

static void parse_label(Parser *parser, const char *name) {
  Label *label = label_named(parser, name);
  if (label->position >= 0)
    refuse(parser, "label '%s' is defined twice", name);
  label->position = parser->function->code.count;
  if (take_if(parser, ".callprototype")) {
    skip_past(parser, ";");
  } else if (take_if(parser, ".branchtargets")) {
    do
      PUSH(parser->arena, label->targets, label_named(parser, expect_word(parser)));
    while (take_if(parser, ","));
    expect(parser, ";");
  }
}

static void parse_directive(Parser *parser, const char *word) {
  if (space_named(word + 1) != GENERIC) {
    parse_variable(parser, space_named(word + 1), false);
    expect(parser, ";");
  } else if (same_text(word, ".reg")) {
    parse_registers(parser);
  } else if (same_text(word, ".loc")) {
    skip_line(parser);
  } else if (same_text(word, ".pragma")) {
    skip_past(parser, ";");
  } else {
    refuse(parser, "unknown directive '%s'", word);
  }
}

static void parse_statement(Parser *parser) {
  Operand *guard = NULL;
  if (take_if(parser, "@")) {
    guard = NEW(parser->arena, Operand);
    *guard = parse_operand(parser);
  }
  const char *word = expect_word(parser);
  if (!guard && *word == '.')
    parse_directive(parser, word);
  else if (!guard && take_if(parser, ":"))
    parse_label(parser, word);
  else
    parse_instruction(parser, guard, word);
}

static void parse_scope(Parser *parser, int depth) {
  if (depth > NESTING_LIMIT)
    refuse(parser, "scopes are nested too deeply");
  int outer = parser->bindings.count;
  while (!take_if(parser, "}"))
    if (take_if(parser, "{"))
      parse_scope(parser, depth + 1);
    else
      parse_statement(parser);
  parser->bindings.count = outer;
}

static void parse_body(Parser *parser) {
  expect(parser, "{");
  parser->labels.count = 0;
  parse_scope(parser, 0);
  /* Control that reaches the closing brace returns. */
  PUSH(parser->arena, parser->function->code, decode_instruction(parser, "ret"));
  EACH (label, parser->labels)
    if (label->position < 0) {
      parser->line = label->line;
      refuse(parser, "unknown name '%s'", label->name);
    }
  parser->function->is_defined = true;
}

/* A definition takes the place of the declaration, which earlier code may have mentioned. */
static Function *declare(Parser *parser, Function header) {
  Module *module = parser->module;
  Function *function = find_function(module, header.name);
  if (function && function->is_defined)
    refuse(parser, "'%s' is defined already", header.name);
  if (!function) {
    function = NEW(parser->arena, Function);
    function->address = code_start + (uint64_t)module->functions.count;
    PUSH(parser->arena, module->functions, function);
  }
  header.address = function->address;
  *function = header;
  return function;
}

void parse_function(Parser *parser, bool is_kernel) {
  int outer = parser->bindings.count;
  Function *header = parser->function = NEW(parser->arena, Function);
  *header = (Function){"", .line = parser->line, .is_kernel = is_kernel};
  header->result_count = is_kernel ? 0 : parse_parameters(parser);
  header->name = expect_word(parser);
  header->parameter_count = parse_parameters(parser);
  while (parse_attribute(parser))
    continue;
  parser->function = declare(parser, *header);
  if (!take_if(parser, ";"))
    parse_body(parser);
  parser->function = NULL;
  parser->bindings.count = outer;
}
