/* One form of the matrix product, after Goto: a block of b is packed to stay in the second cache,
 * a sliver of a in the first, and a tile of c in registers. The file that includes this defines
 * Real, NAME, TARGET, BYTES for a vector, and VECTORS for a tile's row. */

typedef Real NAME(Vector) __attribute__((vector_size(BYTES), aligned(sizeof(Real))));
#define LANES ((ptrdiff_t)(BYTES / sizeof(Real)))
#define WIDTH (VECTORS * LANES)
#define FORM static __attribute__((target(TARGET)))

/* `count` lines of `terms` elements become `terms` groups of `width`, filled up with zeros. */
FORM inline void NAME(pack)(Real *restrict to, const Real *from, ptrdiff_t between_lines,
                            ptrdiff_t between_terms, ptrdiff_t count, ptrdiff_t terms,
                            ptrdiff_t width) {
  if (between_lines == 1 && count >= width) {
    for (ptrdiff_t k = 0; k < terms; k++)
      memcpy(to + k * width, from + k * between_terms, (size_t)width * sizeof *to);
    return;
  }
  if (count < width)
    memset(to, 0, (size_t)(width * terms) * sizeof *to);
  for (ptrdiff_t first = 0; first < terms; first += CACHE_LINE_TERMS)
    for (ptrdiff_t i = 0; i < least(count, width); i++)
      for (ptrdiff_t k = first; k < least(first + CACHE_LINE_TERMS, terms); k++)
        to[k * width + i] = from[i * between_lines + k * between_terms];
}

/* `vectors` and `fuses` are constants. */
FORM __attribute__((always_inline)) inline void
NAME(tile_of)(int vectors, bool fuses, bool in_order, const Real *a, ptrdiff_t a_down,
              ptrdiff_t a_across, const Real *b, ptrdiff_t terms, Real *c, ptrdiff_t down) {
  NAME(Vector) sums[TILE_ROWS][VECTORS] = {0};
#pragma unroll
  for (int i = 0; i < TILE_ROWS; i++)
#pragma unroll
    for (int j = 0; j < vectors; j++)
      if (in_order)
        sums[i][j] = ((NAME(Vector) *)(c + i * down))[j];
      else
        __builtin_prefetch(c + i * down + j * LANES, 1);
  for (ptrdiff_t k = 0; k < terms; k++) {
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
#pragma unroll
      for (int j = 0; j < vectors; j++) {
        NAME(Vector) factors = ((const NAME(Vector) *)b)[k * VECTORS + j];
        /* Clang fuses only within an expression. */
        NAME(Vector) rounded = a[i * a_down + k * a_across] * factors;
        sums[i][j] =
            fuses ? a[i * a_down + k * a_across] * factors + sums[i][j] : rounded + sums[i][j];
      }
  }
#pragma unroll
  for (int i = 0; i < TILE_ROWS; i++)
#pragma unroll
    for (int j = 0; j < vectors; j++) {
      NAME(Vector) *place = (NAME(Vector) *)(c + i * down) + j;
      *place = in_order ? sums[i][j] : *place + sums[i][j];
    }
}

FORM void NAME(tile)(AdRounding rounding, ptrdiff_t columns, const Real *a, ptrdiff_t a_down,
                     ptrdiff_t a_across, const Real *b, ptrdiff_t terms, Real *c, ptrdiff_t down) {
  if (rounding == AD_IN_ORDER)
    NAME(tile_of)(VECTORS, false, true, a, a_down, a_across, b, terms, c, down);
  else if (2 * columns <= WIDTH)
    NAME(tile_of)(VECTORS / 2, true, rounding, a, a_down, a_across, b, terms, c, down);
  else
    NAME(tile_of)(VECTORS, true, rounding, a, a_down, a_across, b, terms, c, down);
}

/* Copies the sums of an incomplete tile to `edge`, or from it. In any order, it adds them. */
FORM void NAME(move_edge)(AdRounding rounding, bool back, Real edge[restrict][WIDTH],
                          ptrdiff_t rows, ptrdiff_t columns, Real *c, ptrdiff_t down,
                          ptrdiff_t across) {
  for (ptrdiff_t i = 0; i < least(rows, TILE_ROWS) && (back || rounding); i++)
#pragma clang loop vectorize_predicate(enable) interleave(disable)
    for (ptrdiff_t j = 0; j < least(columns, WIDTH); j++)
      if (!back)
        edge[i][j] = c[i * down + j * across];
      else
        c[i * down + j * across] = rounding ? edge[i][j] : c[i * down + j * across] + edge[i][j];
}

/* At most a tile's rows, by a packed block. */
FORM void NAME(sliver)(AdRounding rounding, MULTIPLY_PARAMETERS(Real)) {
  (void)b_down;
  Real packed[TILE_ROWS * BLOCK_TERMS];
  if (a_across != 1 || rows < TILE_ROWS) {
    NAME(pack)(packed, a, a_down, a_across, rows, terms, TILE_ROWS);
    a = packed, a_down = 1, a_across = TILE_ROWS;
  }
  for (ptrdiff_t first = 0; first < columns; first += WIDTH) {
    if (rows >= TILE_ROWS && first + WIDTH <= columns && c_across == 1) {
      NAME(tile)(rounding, WIDTH, a, a_down, a_across, b + first * b_across, terms, c + first,
                 c_down);
      continue;
    }
    Real edge[TILE_ROWS][WIDTH] = {0};
    Real *corner = c + first * c_across;
    NAME(move_edge)(rounding, false, edge, rows, columns - first, corner, c_down, c_across);
    NAME(tile)(rounding, columns - first, a, a_down, a_across, b + first * b_across, terms, *edge,
               WIDTH);
    NAME(move_edge)(rounding, true, edge, rows, columns - first, corner, c_down, c_across);
  }
}

/* Of one row, which packing would not repay. */
FORM void NAME(row)(MULTIPLY_PARAMETERS(Real)) {
#pragma clang fp reassociate(on)
  (void)rows, (void)a_down, (void)c_down;
  for (ptrdiff_t j = 0; j < columns && b_across != 1; j++) {
    Real sum = 0;
    for (ptrdiff_t k = 0; k < terms; k++)
      sum += a[k * a_across] * b[k * b_down + j * b_across];
    c[j * c_across] += sum;
  }
  for (ptrdiff_t k = 0; k < terms && b_across == 1; k++) {
    Real factor = a[k * a_across];
    for (ptrdiff_t j = 0; j < columns; j++)
      c[j * c_across] += factor * b[k * b_down + j];
  }
}

FORM void NAME(multiply)(AdRounding rounding, MULTIPLY_PARAMETERS(Real)) {
  if (rows == 1 && !rounding) {
    NAME(row)(MULTIPLY_ARGUMENTS);
    return;
  }
  ptrdiff_t most = least((columns + WIDTH - 1) / WIDTH, BLOCK_TILES) * WIDTH;
  Real *memory = checked(malloc((size_t)(most * least(terms, BLOCK_TERMS)) * sizeof(Real) + BYTES));
  Real *block = __builtin_align_up(memory, BYTES);
  for (ptrdiff_t k = 0; k < terms; k += BLOCK_TERMS)
    for (ptrdiff_t j = 0, depth = least(terms - k, BLOCK_TERMS); j < columns; j += most) {
      ptrdiff_t width = least(columns - j, most);
      for (ptrdiff_t at = 0; at < width; at += WIDTH)
        NAME(pack)(block + at * depth, b + k * b_down + (j + at) * b_across, b_across, b_down,
                   width - at, depth, WIDTH);
      for (ptrdiff_t i = 0; i < rows; i += TILE_ROWS)
        NAME(sliver)(rounding, rows - i, width, depth, a + i * a_down + k * a_across, a_down,
                     a_across, block, 0, depth, c + i * c_down + j * c_across, c_down, c_across);
    }
  free(memory);
}

#undef LANES
#undef WIDTH
#undef FORM
#undef Real
#undef NAME
