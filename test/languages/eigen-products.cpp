// Eigen's general products run as they are, and a model gives their derivatives.
// RUN: ad-c++ -O1 -I%inputs -isystem/usr/include/eigen3 %s -o %t && %t
// RUN: not --crash %t aliased 2>&1 | FileCheck %s
#include "verify.h"

#include <Eigen/Core>
#include <adlir.h>

namespace {

template <class Real, int order>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, order>;

template <class Real, int left, int right> double products(const double *x, int n) {
  Matrix<Real, left> a(n + 4, n + 2);
  Matrix<Real, right> b(n + 2, n + 3);
  for (int i = 0; i < a.size(); i++)
    a(i) = static_cast<Real>(sin(i * i + x[i % n]));
  for (int i = 0; i < b.size(); i++)
    b(i) = static_cast<Real>(cos(i * x[i % 3]) / n);
  const Real scale = static_cast<Real>(x[1]);
  Matrix<Real, Eigen::ColMajor> c(n + 4, n + 3);
  c.noalias() = scale * a * b;
  // Strided vectors, and blocks of the matrix that is updated.
  c.col(0).noalias() -= a * b.row(1).head(n + 2).transpose();
  c.row(2).head(n + 2).noalias() += scale * c.col(n + 2).transpose() * a;
  c.rightCols(5).noalias() += c.leftCols(6) * b.topLeftCorner(6, 5);
  return static_cast<double>(c.squaredNorm());
}

double by_columns(const double *x, int n) {
  return products<double, Eigen::ColMajor, Eigen::ColMajor>(x, n);
}
double mixed(const double *x, int n) {
  return products<double, Eigen::RowMajor, Eigen::ColMajor>(x, n);
}
double single(const double *x, int n) {
  return products<float, Eigen::ColMajor, Eigen::RowMajor>(x, n);
}

double iterated(const double *x, int n) {
  Eigen::MatrixXd a(n, n);
  for (int i = 0; i < n * n; i++)
    a(i) = 0.3 * sin(i * x[i % n]);
  Eigen::VectorXd v = Eigen::VectorXd::Ones(n), w(n);
  for (int step = 0; step < 3 * n; step++) {
    ad_checkpoint(0);
    w.noalias() = a * v;
    v += 0.1 * w;
    a(step % n, 0) = 0.1 * v(0);
  }
  return v.sum();
}

// CHECK: error: the result of a product of Eigen's overlaps one of its factors
double aliased(const double *x, int n) {
  Eigen::MatrixXd a = Eigen::MatrixXd::Constant(n, n, x[0]);
  const Eigen::MatrixXd b = a;
  a.col(1).noalias() += b * a.row(2).transpose();
  return a.sum();
}

void check_curvature() {
  const Trial trial = begin_trial();
  double x[INPUTS], direction[INPUTS] = {0, 1}, curvature[INPUTS], sides[3];
  for (int side = 0; side < 3; side++) {
    memcpy(x, trial.x, sizeof x);
    x[1] += 1e-4 * (side - 1);
    sides[side] = by_columns(x, INPUTS);
  }
  ad_hvp(by_columns(ad_input(trial.x, INPUTS), INPUTS), direction, curvature);
  expect_near("curvature", curvature[1] / ((sides[0] - 2 * sides[1] + sides[2]) / 1e-8), 1, 1e-4);
}

} // namespace

int main(int argc, char ** /*argv*/) {
  if (argc > 1) {
    Trial trial = begin_trial();
    __enzyme_autodiff((void *)aliased, enzyme_dup, trial.x, trial.reverse, INPUTS);
  }
  VERIFY_WITH(by_columns, 1e-6, 1e-6);
  VERIFY_WITH(mixed, 1e-6, 1e-6);
  VERIFY_WITH(single, 2e-4, 2e-2);
  VERIFY_WITH(iterated, 1e-6, 1e-6);
  check_curvature();
  return failures;
}
