/* The models of products.c for one type. The file that includes this defines Real and NAME. */

void NAME(__adlir_native___adlir_multiply)(MULTIPLY_PARAMETERS(Real));

static __attribute__((noinline)) void NAME(adlir_loops_multiply)(MULTIPLY_PARAMETERS(Real)) {
  for (ptrdiff_t i = 0; i < rows; i++)
    for (ptrdiff_t k = 0; k < terms; k++)
      for (ptrdiff_t j = 0; j < columns; j++)
        c[i * c_down + j * c_across] += a[i * a_down + k * a_across] * b[k * b_down + j * b_across];
}

INLINE void NAME(describe)(MULTIPLY_PARAMETERS(Real)) {
  __adlir_contract(DESCRIBED(a, rows, terms), DESCRIBED(b, terms, columns),
                   DESCRIBED(c, rows, columns));
  NAME(adlir_loops_multiply)(MULTIPLY_ARGUMENTS);
  __adlir_reads(SPAN(a, rows, terms));
  __adlir_reads(SPAN(b, terms, columns));
  __adlir_updates(SPAN(c, rows, columns));
}

MODEL_ATTRIBUTES void NAME(adlir_model___adlir_multiply)(MULTIPLY_PARAMETERS(Real)) {
  NAME(describe)(MULTIPLY_ARGUMENTS);
  NAME(__adlir_native___adlir_multiply)(MULTIPLY_ARGUMENTS);
}

/* One of the factor's strides is 1, unless it is a single column. */
INLINE void NAME(check_apart)(const Real *m, ptrdiff_t m_rows, ptrdiff_t m_columns,
                              ptrdiff_t m_down, ptrdiff_t m_across, const Real *c, ptrdiff_t rows,
                              ptrdiff_t columns, ptrdiff_t c_down, ptrdiff_t c_across) {
  const ptrdiff_t size = sizeof(Real);
  __adlir_always___adlir_check_apart(m, m_down == 1 ? m_columns : m_rows,
                                     (m_down == 1 ? m_rows : m_columns) * size,
                                     (m_down == 1 ? m_across : m_down) * size, c, size, rows,
                                     columns, c_down * size, c_across * size);
}

/* c += alpha a b, as the product of a and a scaled copy of b. */
INLINE void NAME(describe_scaled)(Real alpha, MULTIPLY_PARAMETERS(Real)) {
  if (rows <= 0 || columns <= 0 || terms <= 0)
    return;
  NAME(check_apart)(a, rows, terms, a_down, a_across, c, rows, columns, c_down, c_across);
  NAME(check_apart)(b, terms, columns, b_down, b_across, c, rows, columns, c_down, c_across);
  Real *scaled = malloc((size_t)(terms * columns) * sizeof(Real));
  if (!scaled)
    abort();
  for (ptrdiff_t j = 0; j < columns; j++)
    for (ptrdiff_t k = 0; k < terms; k++)
      scaled[k + j * terms] = alpha * b[k * b_down + j * b_across];
  NAME(describe)(rows, columns, terms, a, a_down, a_across, scaled, 1, terms, c, c_down, c_across);
  __adlir_reads(SPAN(b, terms, columns));
  free(scaled);
}

/* Import follows these two by the call of Eigen's own function. */
MODEL_ATTRIBUTES void NAME(adlir_model_eigen_gemm)(ptrdiff_t rows, ptrdiff_t columns,
                                                   ptrdiff_t terms, const Real *a,
                                                   ptrdiff_t a_stride, const Real *b,
                                                   ptrdiff_t b_stride, Real *c, ptrdiff_t c_down,
                                                   ptrdiff_t c_across, Real alpha, int a_by_rows,
                                                   int b_by_rows) {
  NAME(describe_scaled)(alpha, rows, columns, terms, a, a_by_rows ? a_stride : 1,
                        a_by_rows ? 1 : a_stride, b, b_by_rows ? b_stride : 1,
                        b_by_rows ? 1 : b_stride, c, c_down, c_across);
}

typedef struct {
  const Real *data;
  ptrdiff_t stride;
} NAME(Mapper);

/* The form for a matrix that is stored by columns ignores `c_down`. */
MODEL_ATTRIBUTES void NAME(adlir_model_eigen_gemv)(ptrdiff_t rows, ptrdiff_t terms,
                                                   const NAME(Mapper) * a, const NAME(Mapper) * b,
                                                   Real *c, ptrdiff_t c_down, Real alpha,
                                                   int a_by_rows, int b_by_rows) {
  NAME(describe_scaled)(alpha, rows, 1, terms, a->data, a_by_rows ? a->stride : 1,
                        a_by_rows ? 1 : a->stride, b->data, b_by_rows ? b->stride : 1, 1, c,
                        a_by_rows ? c_down : 1, 1);
}

#undef Real
#undef NAME
