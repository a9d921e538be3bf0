// What libstdc++ does to floats: the real power of a complex number, and bytes in containers.
// RUN: %cxx-verify
// RUN: not ad-c++ -std=c++17 -DLOSES -O0 -I%inputs -S %s -o /dev/null 2>&1 | FileCheck %s
// RUN: not ad-c++ -std=c++17 -DLOSES -O2 -I%inputs -S %s -o /dev/null 2>&1 | FileCheck %s
#include "verify.h"

#include <adlir.h>
#include <complex>
#include <sstream>
#include <string>
#include <vector>

static const char *bytes_of(const double *x) { return reinterpret_cast<const char *>(x); }

static double squares(const char *bytes, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double value;
    memcpy(&value, bytes + (i * sizeof value), sizeof value);
    sum += value * value;
  }
  return sum;
}

#ifndef LOSES
template <class Real> static double power(const double *x) {
  return std::pow(std::complex<Real>(Real(x[0]), Real(x[1])), Real(x[2])).imag();
}

static double in_vector(const double *x, int n) {
  std::vector<char> packet(bytes_of(x), bytes_of(x + n));
  return squares(packet.data(), n);
}

struct Named {
  double weight;
  char name[16];
};

// The string that floats are read from holds constants; the others only lie beside a derivative.
static double beside_floats(const double *x, int n) {
  static const double table[] = {2, 3};
  Named named = {x[0] * x[n - 1], "weight"};
  std::string label(named.name), constants(bytes_of(table), sizeof table);
  return named.weight * static_cast<double>(label.size()) * squares(constants.data(), 2);
}

int main() {
  double on_axis[] = {4, 0, 2.5}, off_axis[] = {-1, 2, 2.5}, g[3];
  EXPECT(ad_gradient(power<double>(ad_input(on_axis, 3)), g), 0);
  EXPECT(g[1], 20);
  ad_gradient(power<float>(ad_input(on_axis, 3)), g);
  EXPECT(g[1], 20);
  EXPECT(ad_gradient(power<double>(ad_input(off_axis, 3)), g), power<double>(off_axis));
  std::complex<double> z(-1, 2);
  EXPECT(g[0], (2.5 * z * std::sqrt(z)).imag());
  EXPECT(g[2], (z * z * std::sqrt(z) * std::log(z)).imag());
  VERIFY(in_vector);
  VERIFY(beside_floats);
  return failures;
}
#else
static double appended(const double *x) {
  std::string packet;
  // CHECK-DAG: libstdcxx.cpp:[[#@LINE+1]]:{{.*}} error: derivative is lost in a std::string, from which floats are read at {{.*}}libstdcxx.cpp:[[#@LINE+2]]:
  packet.append(bytes_of(x), 16);
  return *x + squares(packet.data(), 2);
}

static double by_bytes(const double *x) {
  std::string packet;
  for (int i = 0; i < 8; i++)
    // CHECK-DAG: libstdcxx.cpp:[[#@LINE+1]]:{{.*}} error: derivative is lost in a std::string
    packet.push_back(bytes_of(x)[i]);
  double value = 0;
  packet.copy(reinterpret_cast<char *>(&value), sizeof value);
  return *x + value;
}

static double streamed(const double *x) {
  std::ostringstream stream;
  // CHECK-DAG: libstdcxx.cpp:[[#@LINE+1]]:{{.*}} error: derivative is lost in a std::string
  stream << std::string_view(bytes_of(x), 8);
  return *x + squares(stream.str().data(), 1);
}

static double as_text(const double *x) {
  std::ostringstream stream;
  // CHECK-DAG: libstdcxx.cpp:[[#@LINE+1]]:{{.*}} warning: {{.*}}[ad-round-trip]
  stream << *x;
  return *x + std::stod(stream.str());
}

static double copied_as_text(const double *x) {
  char packet[8];
  // CHECK-DAG: libstdcxx.cpp:[[#@LINE+1]]:{{.*}} error: derivative is lost in this copy of floats as text
  strncpy(packet, bytes_of(x), sizeof packet);
  return *x + squares(packet, 1);
}

void requests(double *x, double *g) {
  ad_gradient(appended(ad_input(x, 2)), g);
  ad_gradient(by_bytes(ad_input(x, 2)), g);
  ad_gradient(streamed(ad_input(x, 2)), g);
  ad_gradient(as_text(ad_input(x, 2)), g);
  ad_gradient(copied_as_text(ad_input(x, 2)), g);
}
#endif
