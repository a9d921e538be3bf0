/* Enzyme's registrations, in a file that nothing else refers to. */
double lookup(double);
void halve(double *);

static double lookup_reverse(double x, double seed) { return 10 * seed; }
void *__enzyme_register_gradient_lookup[] = {(void *)lookup, (void *)lookup,
                                             (void *)lookup_reverse};

static void halve_tangent(double *x, double *dx) {
  halve(x);
  halve(dx);
}
static void *halve_forward(double *x, double *dx) {
  halve(x);
  return 0;
}
static void halve_reverse(double *x, double *dx, void *tape) { halve(dx); }
void *__enzyme_register_derivative_halve[] = {(void *)halve, (void *)halve_tangent};
void *__enzyme_register_gradient_halve[] = {(void *)halve, (void *)halve_forward,
                                            (void *)halve_reverse};
