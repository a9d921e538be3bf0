/* Splits PTX into tokens. An opcode with its suffixes is one word, and so is `%tid.x`. */
#include "parser.h"

#include <ctype.h>
#include <string.h>

void refuse(Parser *parser, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *message = format_list(parser->arena, pattern, arguments), *place = "";
  va_end(arguments);
  const Function *function = parser->function;
  if (function)
    place = format(parser->arena, "%s '%s', ", function->is_kernel ? "kernel" : "function",
                   function->name);
  parser->module->error =
      format(parser->arena, "error: %sPTX line %d: %s", place, parser->line, message);
  longjmp(parser->escape, 1);
}

static size_t blank_length(const char *text) {
  if (starts_with(text, "//"))
    return strcspn(text, "\n");
  const char *end = starts_with(text, "/*") ? strstr(text + 2, "*/") : NULL;
  return end ? (size_t)(end + 2 - text) : strspn(text, " \t\r\n");
}

static void skip_blanks(Parser *parser) {
  for (size_t length; (length = blank_length(parser->cursor));)
    for (; length; length--)
      parser->cursor_line += *parser->cursor++ == '\n';
}

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$'; }

static TokenKind kind_starting_with(char c) {
  if (isdigit((unsigned char)c))
    return TOKEN_NUMBER;
  if (is_word_character(c) || c == '%' || c == '.')
    return TOKEN_WORD;
  return c == '"' ? TOKEN_STRING : c ? TOKEN_SIGN : TOKEN_END;
}

static size_t token_length(TokenKind kind, const char *text) {
  size_t length = kind != TOKEN_END;
  if (kind == TOKEN_STRING) {
    length += strcspn(text + 1, "\"\n");
    return length + (text[length] == '"');
  }
  if (kind == TOKEN_WORD || kind == TOKEN_NUMBER)
    while (is_word_character(text[length]) || (text[length] == '.' && *text != '.'))
      length++;
  return length;
}

Token take_token(Parser *parser) {
  Token taken = parser->token;
  parser->line = taken.line;
  skip_blanks(parser);
  TokenKind kind = kind_starting_with(*parser->cursor);
  size_t length = token_length(kind, parser->cursor);
  const char *text = arena_string(parser->arena, parser->cursor, length);
  parser->token = (Token){kind, text, parser->cursor_line};
  parser->cursor += length;
  return taken;
}

bool next_is(const Parser *parser, const char *text) { return same_text(parser->token.text, text); }

bool take_if(Parser *parser, const char *text) {
  if (!next_is(parser, text))
    return false;
  take_token(parser);
  return true;
}

static _Noreturn void refuse_token(Parser *parser, const char *wanted) {
  Token found = take_token(parser);
  if (found.kind == TOKEN_END)
    refuse(parser, "expected %s, but the text ends", wanted);
  refuse(parser, "expected %s, not '%s'", wanted, found.text);
}

void expect(Parser *parser, const char *text) {
  if (!take_if(parser, text))
    refuse_token(parser, format(parser->arena, "'%s'", text));
}

const char *expect_word(Parser *parser) {
  if (parser->token.kind != TOKEN_WORD)
    refuse_token(parser, "a name");
  return take_token(parser).text;
}

uint64_t expect_count(Parser *parser) {
  if (parser->token.kind != TOKEN_NUMBER)
    refuse_token(parser, "a number");
  Operand literal = parse_literal(parser);
  if (literal.bits || !literal.value || literal.value > INT32_MAX)
    refuse(parser, "expected a positive count below 2^31");
  return literal.value;
}

void skip_past(Parser *parser, const char *text) {
  while (parser->token.kind != TOKEN_END && !next_is(parser, text))
    take_token(parser);
  expect(parser, text);
}

void skip_line(Parser *parser) {
  while (parser->token.kind != TOKEN_END && parser->token.line == parser->line)
    take_token(parser);
}
