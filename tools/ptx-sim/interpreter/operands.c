/* Reads operands, and resolves the names in them. */
#include "machine.h"
#include "parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static Operand immediate(uint64_t value) { return (Operand){OPERAND_IMMEDIATE, .value = value}; }

static Operand parse_magnitude(Parser *parser) {
  Token token = take_token(parser);
  int prefix = token.text[0] == '0' ? tolower((unsigned char)token.text[1]) : 0;
  Operand literal = {OPERAND_IMMEDIATE, .bits = prefix == 'f' ? 32 : prefix == 'd' ? 64 : 0};
  char *end;
  if (literal.bits) {
    literal.value = strtoull(token.text + 2, &end, 16);
  } else if (strchr(token.text, '.')) {
    literal.bits = 64;
    literal.value = bits_of_real(strtod(token.text, &end), 64);
  } else {
    literal.value = strtoull(token.text, &end, 0);
  }
  if (token.kind != TOKEN_NUMBER || (*end && !same_text(end, "U")))
    refuse(parser, "expected a number, not '%s'", token.text);
  return literal;
}

Operand parse_literal(Parser *parser) {
  bool negative = take_if(parser, "-");
  Operand literal = parse_magnitude(parser);
  if (negative)
    literal.value = literal.bits ? literal.value ^ (1ULL << (literal.bits - 1)) : -literal.value;
  return literal;
}

uint64_t literal_as(Operand literal, Type type) {
  if (!literal.bits || type.kind != 'f' || literal.bits == type.bits)
    return literal.value;
  return bits_of_real(real_of_bits(literal.value, literal.bits), type.bits);
}

/* Which of the binding's registers the name means, or a negative number. */
static long offset_in(const Binding *binding, const char *name) {
  if (!binding->count)
    return same_text(name, binding->name) ? 0 : -1;
  if (!starts_with(name, binding->name))
    return -1;
  const char *digits = name + strlen(binding->name);
  char *end;
  long offset = strtol(digits, &end, 10);
  return end > digits && !*end && offset < binding->count ? offset : -1;
}

const Binding *find_binding(const Parser *parser, const char *name) {
  for (int i = parser->bindings.count; i--;)
    if (offset_in(&parser->bindings.items[i], name) >= 0)
      return &parser->bindings.items[i];
  return NULL;
}

Label *label_named(Parser *parser, const char *name) {
  EACH_REVERSED (label, parser->labels)
    if (same_text(label->name, name))
      return label;
  Label *label = NEW(parser->arena, Label);
  *label = (Label){name, -1, parser->line};
  PUSH(parser->arena, parser->labels, label);
  return label;
}

static Operand bound_operand(Parser *parser, const Binding *binding, const char *name) {
  Variable *variable = binding->variable;
  if (!variable)
    return (Operand){OPERAND_REGISTER, binding->first_register + (int)offset_in(binding, name),
                     binding->bits};
  if (variable->space == SHARED && parser->function)
    PUSH(parser->arena, parser->function->shared, variable);
  return variable->address ? immediate(variable->address)
                           : (Operand){OPERAND_FRAME_VARIABLE, variable->slot};
}

/* A name that means nothing yet can only be a label further down. */
Operand operand_named(Parser *parser, const char *name) {
  const Binding *binding = find_binding(parser, name);
  if (binding)
    return bound_operand(parser, binding, name);
  int special = find_special_register(name);
  if (special >= 0)
    return (Operand){OPERAND_SPECIAL, special};
  if (same_text(name, "_"))
    return (Operand){OPERAND_SINK};
  Function *function = find_function(parser->module, name);
  if (!function)
    return (Operand){OPERAND_LABEL, .label = label_named(parser, name)};
  if (parser->function)
    PUSH(parser->arena, parser->function->mentioned, function);
  return immediate(function->address);
}

static Operand parse_scalar(Parser *parser) {
  bool negated = take_if(parser, "!");
  if (parser->token.kind != TOKEN_WORD)
    return parse_literal(parser);
  Operand operand = operand_named(parser, expect_word(parser));
  operand.negated = negated;
  return operand;
}

static Operand parse_group(Parser *parser, OperandKind kind, const char *closing) {
  Operand group = {kind};
  while (!take_if(parser, closing)) {
    if (group.parts.count)
      expect(parser, ",");
    PUSH(parser->arena, group.parts, parse_scalar(parser));
  }
  return group;
}

static Operand parse_address(Parser *parser) {
  Operand address = {OPERAND_ADDRESS};
  PUSH(parser->arena, address.parts, parse_scalar(parser));
  if (take_if(parser, "+") || next_is(parser, "-"))
    address.value = parse_literal(parser).value;
  expect(parser, "]");
  return address;
}

Operand parse_operand(Parser *parser) {
  if (take_if(parser, "["))
    return parse_address(parser);
  if (take_if(parser, "{"))
    return parse_group(parser, OPERAND_VECTOR, "}");
  if (take_if(parser, "("))
    return parse_group(parser, OPERAND_LIST, ")");
  Operand first = parse_scalar(parser), pair = {OPERAND_PAIR};
  if (!take_if(parser, "|"))
    return first;
  PUSH(parser->arena, pair.parts, first);
  PUSH(parser->arena, pair.parts, parse_scalar(parser));
  return pair;
}
