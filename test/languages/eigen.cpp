// RUN: ad-c++ -O2 -I%inputs -isystem/usr/include/eigen3 %s -o %t && %t
// RUN: ad-c++ -O1 -march=native -mno-avx512f -I%inputs -isystem/usr/include/eigen3 %s -o %t && %t
#include "verify.h"

#include <Eigen/Dense>

namespace {

double dense(const double *x, int n) {
  const Eigen::Map<const Eigen::VectorXd> v(x, n);
  const Eigen::MatrixXd a =
      (v * v.reverse().transpose()).array().sin().matrix() + 2 * Eigen::MatrixXd::Identity(n, n);
  const Eigen::VectorXd u = (a * a).partialPivLu().solve(v.array().log().matrix());
  return u.cwiseAbs().maxCoeff() + u.array().exp().sqrt().sum() - u.norm();
}

double fixed(const double *x, int /*n*/) {
  const Eigen::Matrix3d turn = Eigen::Quaterniond(x).normalized().toRotationMatrix();
  const Eigen::Vector3d v(x + 4);
  return (turn + Eigen::Matrix3d(v.asDiagonal())).inverse().trace() * v.cross(turn * v).norm() *
         x[7];
}

} // namespace

int main() {
  VERIFY(dense);
  VERIFY(fixed);
  return failures;
}
