// Loops checkpoint by themselves, whatever their steps allocate, and each effect happens once.
// RUN: ad-c++ -std=c++17 -O0 -I%inputs %s -o %t && %t 2>/dev/null | FileCheck %s
// RUN: ad-c++ -std=c++17 -O2 -I%inputs %s -o %t --ad-report 2>%t.report && %t 2>/dev/null | FileCheck %s
// RUN: not grep 'not checkpointed' %t.report
#include "verify.h"

#include <adlir.h>
#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <list>
#include <memory>
#include <sstream>
#include <string>
#include <variant>
#include <vector>

namespace {
using Field = std::vector<double>;
volatile int steps = 40;

NOINLINE Field diffused(const Field &u, double rate) {
  Field next(u.size());
  for (size_t i = 0; i < u.size(); i++)
    next[i] = u[i] + rate * std::sin(u[(i + 1) % u.size()] * u[i]);
  return next;
}

double total(const Field &u) {
  double sum = 0;
  for (const double value : u)
    sum += value * value;
  return sum;
}

// Each step frees the vector that the one before made, and their sizes change.
double resized(const double *x, int n) {
  Field u(x, x + n), history;
  for (int step = 0; step < steps; step++) {
    u = diffused(u, 0.05 * x[step % n]);
    u.resize(n + step % 5, u[1]);
    history.push_back(u[0] * u.back());
    u[2] += 0.01 * history[step / 2];
  }
  return total(u) + total(history);
}

struct Particle {
  double place, speed;
  std::shared_ptr<double> mass;
};

// Particles come and go, and hold pointers. The loop does not know its count.
double crowded(const double *x, int n) {
  std::list<Particle> crowd;
  double time = 0, lost = 0;
  for (int i = 0; time < 0.05 * steps - 0.01;
       i++, time += 0.05) { // NOLINT(bugprone-float-loop-counter)
    crowd.push_back(
        {x[i % n], 0, i % 3 ? crowd.back().mass : std::make_shared<double>(1 + x[i % 5])});
    for (Particle &p : crowd) {
      p.speed -= 0.05 * std::sin(p.place) / *p.mass;
      p.place += 0.05 * p.speed;
    }
    if (i % 4 == 3) {
      lost += crowd.front().place * crowd.front().speed;
      crowd.pop_front();
    }
  }
  return lost + crowd.front().place;
}

// A word holds now a double and now a pointer.
double changing(const double *x, int n) {
  Field u(x, x + n);
  std::vector<std::variant<double, const double *>> cells(3, x[0]);
  for (int step = 0; step < steps; step++) {
    for (int i = 0; i < n; i++) {
      const auto &cell = cells[i % 3];
      u[i] += 0.05 * std::sin(u[i] * (cell.index() ? *std::get<1>(cell) : std::get<0>(cell)));
    }
    if (step % 5 < 2)
      cells[step % 3] = &u[step % n];
    else
      cells[step % 3] = u[step % n] * u[1];
  }
  return total(u);
}

NOINLINE double depth_first(Field &u, size_t begin, size_t end) {
  if (end - begin == 1)
    return u[begin] = std::cos(u[begin]) + 0.3 * u[(begin + 1) % u.size()];
  const double left = depth_first(u, begin, (begin + end) / 2);
  return std::sin(left * depth_first(u, (begin + end) / 2, end));
}

double recursive(const double *x, int n) {
  Field u(x, x + n);
  double sum = 0;
  for (int step = 0; step < steps; step++)
    sum += x[step % n] * depth_first(u, 0, n);
  return sum;
}

struct {
  bool talks;
  long calls;
  std::chrono::nanoseconds spent;
} meter;

double noisy(const double *x, int n) {
  Field u(x, x + n);
  unsigned seed = 1;
  srand48(1);
  for (int step = 0; step < steps; step++) {
    const auto start = std::chrono::steady_clock::now();
    for (double &value : u)
      value += 0.1 * std::sin(value * u[rand_r(&seed) % n]) * drand48();
    meter.spent += std::chrono::steady_clock::now() - start;
    meter.calls++;
    if (meter.talks && step % 16 == 0) {
      std::ostringstream name;
      name << "step " << step;
      std::cout << name.str() << ' ' << std::setw(4) << meter.calls
                << std::endl; // NOLINT(performance-avoid-endl)
      std::ofstream("/dev/stdout", std::ios::app) << "written\n";
    }
  }
  return total(u);
}

// CHECK: step 0 1
// CHECK-NEXT: written
// CHECK-NEXT: step 16 17
// CHECK-NEXT: written
// CHECK-NEXT: step 32 33
// CHECK-NEXT: written
// CHECK-NEXT: failures: 0
void check_effects() {
  Trial trial = begin_trial();
  meter = {true};
  ad_gradient(noisy(ad_input(trial.x, INPUTS), INPUTS), trial.reverse);
  EXPECT(meter.calls, steps);
  const double next = drand48();
  meter = {false};
  noisy(trial.x, INPUTS);
  EXPECT(next, drand48());
}

// An object that was there before the request ends as the plain call leaves it.
struct Simulation {
  Field u = Field(INPUTS, 0.5);
  int cycle = 0;
};

double continued(const double *x, Simulation &s) {
  for (; s.cycle < steps; s.cycle++) {
    s.u = diffused(s.u, 0.05 * x[s.cycle % INPUTS]);
    s.u.push_back(s.u[s.cycle % INPUTS]);
  }
  return total(s.u);
}

double afresh(const double *x, int /*n*/) {
  Simulation s;
  return continued(x, s);
}

void check_existing_object() {
  Trial trial = begin_trial();
  Simulation s, plain;
  continued(trial.x, plain);
  ad_gradient(continued(ad_input(trial.x, INPUTS), s), trial.reverse);
  EXPECT(s.cycle, steps);
  EXPECT(total(s.u), total(plain.u));
  for (int i = 0; i < INPUTS; i++)
    expect_near("existing", trial.reverse[i], slope(afresh, &trial, i, 1e-6),
                1e-6 * fabs(trial.reverse[0]));
}

// The caller overwrites the input between the sweeps, and runs the reverse one twice.
void check_split_mode() {
  Trial trial = begin_trial(), later = trial;
  const double seed = 1;
  AdPullback *pullback = ad_vjp(resized(ad_input(later.x, INPUTS), INPUTS));
  for (int run = 0; run < 2; run++) {
    later.x[3] = run;
    ad_pullback(pullback, &seed, trial.reverse);
    EXPECT(later.x[3], run);
    for (int i = 0; i < INPUTS; i++)
      expect_near("split", trial.reverse[i], slope(resized, &trial, i, 1e-6),
                  1e-6 * fabs(trial.reverse[0]));
  }
  ad_free_pullback(pullback);
}

double buffered(const double *x, int n) {
  Field u(x, x + n);
  for (int step = 0; step < steps; step++) {
    const Field next = diffused(u, 0.02 * x[step % n] * (1 + drand48() * 0));
    std::copy(next.begin(), next.end(), u.begin());
  }
  return total(u);
}

void check_hessian() {
  Trial trial = begin_trial();
  double hessian[INPUTS][INPUTS], sides[2][INPUTS];
  ad_hessian(buffered(ad_input(trial.x, INPUTS), INPUTS), &hessian[0][0]);
  for (int i = 0; i < INPUTS; i++) {
    for (int side = 0; side < 2; side++) {
      Trial moved = trial;
      moved.x[i] += side ? 1e-6 : -1e-6;
      ad_gradient(buffered(ad_input(moved.x, INPUTS), INPUTS), sides[side]);
    }
    for (int j = 0; j < INPUTS; j++)
      expect_near("hessian", hessian[i][j], (sides[1][j] - sides[0][j]) / 2e-6,
                  1e-6 * fabs(hessian[0][0]));
  }
}
} // namespace

int main() {
  for (const size_t budget : {0, 40000, 6000, 1}) {
    ad_set_tape_budget(budget);
    VERIFY_WITH(resized, 1e-5, 1e-7);
    VERIFY_WITH(crowded, 1e-5, 1e-7);
    VERIFY_WITH(changing, 1e-5, 1e-7);
    VERIFY_WITH(recursive, 1e-5, 1e-7);
    VERIFY_WITH(noisy, 1e-5, 1e-7);
    VERIFY_WITH(buffered, 1e-5, 1e-7);
    check_existing_object();
    check_split_mode();
    check_hessian();
  }
  check_effects();
  printf("failures: %d\n", failures);
}
