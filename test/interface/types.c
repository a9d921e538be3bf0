// adlir.h's macros take floats, structs and several inputs, against closed forms.
// RUN: ad-cc -Wall -Wextra -Werror %s -o %t && %t
// RUN: ad-c++ -x c++ -O2 -Wall -Wextra -Werror %s -o %t && %t
// RUN: not ad-cc -DREFUSED %s -o %t 2>&1 | FileCheck %s --implicit-check-not=error:
#include <adlir.h>
#include <assert.h>

typedef struct {
  double gain;
  int power;
  float bias[2];
} Model;

static float cubic(const float *x) { return x[0] * x[0] * x[1]; }

static double predict(const Model *model, const float *x, const double *w) {
  return model->gain * model->power * x[0] * w[1] + model->bias[1] * x[1];
}

static void split(const float *x, float *sum, double *product) {
  *sum = x[0] + x[1];
  *product = x[0] * x[1];
}

#ifdef REFUSED
typedef struct {
  double *values;
} View;
static double first(const View *view) { return *view->values; }

void refused(View *view, Model *model, float *x, double *out) {
  // CHECK-DAG: :[[@LINE+1]]:3: error: {{.*}} holds a pointer; give what that points to an ad_input()
  ad_gradient(first(ad_input(view, 1)), out);
  // CHECK-DAG: :[[@LINE+1]]:3: error: {{.*}} [ad-bad-request]
  ad_gradient(predict(ad_input(model, 1), ad_input(x, 2), ad_input(out, 2)), model, x);
}
#endif

int main(void) {
  float x[] = {2, 3}, g[2], h[4], v[] = {1, -1}, sum;
  assert(ad_gradient(cubic(ad_input(x, 2)), g) == 12 && g[0] == 12 && g[1] == 4);
  ad_hessian(cubic(ad_input(x, 2)), h);
  assert(h[0] == 6 && h[1] == 4 && h[2] == 4 && h[3] == 0);
  ad_hvp(cubic(ad_input(x, 2)), v, g);
  assert(g[0] == 2 && g[1] == 4);

  Model model = {5, 2, {1, 7}}, slopes;
  double w[] = {1, 4}, dw[2], all[5], product;
  double y =
      ad_gradient(predict(ad_input(&model, 1), ad_input(x, 2), ad_input(w, 2)), &slopes, g, dw);
  assert(y == 101 && slopes.gain == 16 && slopes.bias[0] == 0 && slopes.bias[1] == 3);
  assert(g[0] == 40 && g[1] == 7 && dw[0] == 0 && dw[1] == 20);
  ad_gradient(predict(ad_input(&model, 1), x, ad_input(w, 2)), all);
  assert(all[0] == 16 && all[2] == 3 && all[3] == 0 && all[4] == 20);

  ad_jacobian(split(ad_input(x, 2), ad_output(&sum, 1), ad_output(&product, 1)), h);
  assert(sum == 5 && product == 6 && h[0] == 1 && h[1] == 1 && h[2] == 3 && h[3] == 2);
}
