/* The gradient of a kernel: each thread adds one point's log-likelihood under a one-dimensional
 * mixture. It runs on a GPU if there is one, and on the CPU if not. */
#include <adlir.h>
#include <math.h>
#include <stdio.h>

enum { COMPONENTS = 4, PARAMETERS = 3 * COMPONENTS, POINTS = 1024, THREADS = 64 };

/* Each component has a logarithmic weight, a mean and a logarithmic precision. */
AD_KERNEL static void add_points(const double *components, const double *points, double *sum) {
  double density = 0, total = 0;
  for (int k = 0; k < COMPONENTS; k++) {
    const double *component = &components[3 * k];
    double distance = (points[ad_global_id(0)] - component[1]) * exp(component[2]);
    density += exp(component[0] + component[2] - 0.5 * distance * distance);
    total += exp(component[0]);
  }
  ad_atomic_add(sum, log(density / total));
}

static double log_likelihood(const double *components, const double *points) {
  double *sum = ad_alloc(sizeof *sum);
  ad_launch(POINTS / THREADS, THREADS, add_points(components, points, sum));
  double result = *sum;
  ad_free(sum);
  return result;
}

static double difference(double *components, const double *points, int i) {
  const double step = 1e-5;
  components[i] += step;
  double above = log_likelihood(components, points);
  components[i] -= 2 * step;
  double below = log_likelihood(components, points);
  components[i] += step;
  return (above - below) / (2 * step);
}

int main(void) {
  double *points = ad_alloc(POINTS * sizeof(double));
  double *components = ad_alloc(PARAMETERS * sizeof(double));
  double *gradient = ad_alloc(PARAMETERS * sizeof(double));
  for (int i = 0; i < POINTS; i++)
    points[i] = 3 * sin(i);
  for (int i = 0; i < PARAMETERS; i++)
    components[i] = cos(i);

  ad_gradient(log_likelihood(ad_input(components, PARAMETERS), points), gradient);

  double error = 0, size = 0;
  for (int i = 0; i < PARAMETERS; i++) {
    double wanted = difference(components, points, i);
    error = hypot(error, gradient[i] - wanted);
    size = hypot(size, wanted);
  }
  printf("A kernel's gradient, on the %s, is within %.0e of differences\n",
         ad_offload_report().on_gpu ? "GPU" : "CPU", error / size);
  ad_free(points);
  ad_free(components);
  ad_free(gradient);
  return !(error < 1e-6 * size);
}
