/* Beyond these, input is refused. docs/limits.md states them. */
#pragma once

enum {
  MAX_INPUT_BYTES = 1 << 30,
  MAX_BRACKET_DEPTH = 5000, /* Above what the stages print for the deepest function. */
  MAX_BRANCH_DEPTH = 2000,
  MAX_LOOP_DEPTH = 256,
  MAX_FUNCTION_INSTRUCTIONS = 1000000,
};
