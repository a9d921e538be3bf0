// What a request does with its caller's memory: seeds, sums, outputs and aliases.
// RUN: %verify
#include "verify.h"

static void squares(const double *x, double *y, int n) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * x[i];
}

static void seeds_are_consumed(void) {
  double x[] = {2, 3}, dx[] = {100, 0}, y[2], dy[] = {1, 10};
  __enzyme_autodiff((void *)squares, x, dx, y, dy, 2);
  EXPECT(dx[0], 104);
  EXPECT(dx[1], 60);
  EXPECT(y[1], 9);
  EXPECT(dy[0] + dy[1], 0);
}

static void input_is_output(void) {
  double x[] = {2, 3}, dx[] = {1, 10};
  __enzyme_autodiff((void *)squares, x, dx, x, dx, 2);
  EXPECT(dx[0], 4);
  EXPECT(dx[1], 60);
  EXPECT(x[1], 9);
}

static void product(const double *x, int n, double *out) {
  double p = 1;
  for (int i = 0; i < n; i++)
    p *= x[i];
  *out = p;
}

static void result_lands_on_input(void) {
  double x[] = {2, 3, 5}, dx[] = {0, 1, 0};
  __enzyme_autodiff((void *)product, x, dx, 3, x + 1, dx + 1);
  EXPECT(dx[0], 15);
  EXPECT(dx[1], 10);
  EXPECT(dx[2], 6);
  EXPECT(x[1], 30);
}

static void rows_in_place(const double *x, double *y, int n) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += x[j] * x[(i + j) % n];
    y[i] = sin(0.1 * sum * x[i]) + 0.5;
  }
}

/* Against the same function with the aliasing out of the caller's sight. */
static double rows_of_copy(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, sizeof u);
  rows_in_place(u, u, n);
  return u[n - 1];
}

static void results_land_on_inputs(void) {
  VERIFY_WITH(rows_of_copy, 1e-6, 1e-6);
  Trial trial = begin_trial();
  double wanted = rows_of_copy(trial.x, 3);
  __enzyme_autodiff((void *)rows_of_copy, trial.x, trial.forward, 3);
  trial.reverse[2] = 1;
  __enzyme_autodiff((void *)rows_in_place, trial.x, trial.reverse, trial.x, trial.reverse, 3);
  EXPECT(trial.x[2], wanted);
  for (int i = 0; i < 3; i++)
    EXPECT(trial.reverse[i], trial.forward[i]);
}

static void copy(const float *x, float *y, int n) { memcpy(y, x, n * sizeof *x); }

typedef struct {
  int id;
  float weight;
  double value, *more;
} Record;

static void copy_records(const Record *x, Record *y, int n) { memcpy(y, x, n * sizeof *x); }

static void only_debug_types_tell(void) {
  float x[] = {1, 2, 3}, dx[] = {1, 1, 1}, y[3], dy[] = {4, 5, 6};
  __enzyme_autodiff((void *)copy, x, dx, y, dy, 3);
  EXPECT(dx[2], 7);
  EXPECT(dy[2], 0);
  double more = 1, d_more = 0;
  Record a[2] = {{0}, {7, 1, 2, &more}}, da[2] = {{0}, {7, 1, 1, &d_more}}, b[2];
  Record db[2] = {{0}, {9, 3, 4, NULL}};
  __enzyme_autodiff((void *)copy_records, a, da, b, db, 2);
  EXPECT(da[1].weight, 4);
  EXPECT(da[1].value, 5);
  EXPECT(da[1].id, 7);
  EXPECT(db[1].more == &d_more, 1);
}

typedef struct {
  int n;
  double bias, *weights, *data;
} Model;

static double predict(const Model *model) {
  double y = model->bias * model->bias;
  for (int i = 0; i < model->n; i++)
    y += model->weights[i] * model->data[i];
  return y;
}

/* A pointer that is null or the same in the shadow has no derivative. */
static void shadow_structs(void) {
  double weights[] = {1, 2}, data[] = {3, 4}, d_weights[2] = {0};
  Model model = {2, 5, weights, data};
  Model shadows[] = {{0, 0, d_weights, NULL}, {2, 0, d_weights, data}};
  for (int i = 0; i < 2; i++) {
    __enzyme_autodiff((void *)predict, &model, &shadows[i]);
    EXPECT(shadows[i].bias, 10);
  }
  EXPECT(d_weights[1], 8);
  EXPECT(data[0], 3);
  EXPECT(__enzyme_fwddiff((void *)predict, &model, &shadows[0]), 100 + 6 * 3 + 8 * 4);
}

static void resize(Model *model, double x) {
  model->weights = malloc(sizeof(double));
  model->weights[0] = x * x;
}

static void allocation_outlives_request(void) {
  Model model = {0}, shadow = {0};
  __enzyme_fwddiff((void *)resize, &model, &shadow, 3.0, 1.0);
  EXPECT(shadow.weights[0], 6);
  free(model.weights);
  free(shadow.weights);
}

int main(void) {
  seeds_are_consumed();
  input_is_output();
  result_lands_on_input();
  results_land_on_inputs();
  only_debug_types_tell();
  shadow_structs();
  allocation_outlives_request();
  return failures;
}
