// RUN: %cxx-verify
#include "verify.h"

#include <complex>
#include <deque>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <string>
#include <unordered_map>
#include <valarray>
#include <variant>

namespace {

template <class Range> double weigh(const Range &range) {
  double y = 0;
  for (const double value : range)
    y = 0.9 * y + std::sin(value);
  return y;
}

double trees(const double *x, int n) {
  std::map<int, double> bins;
  std::set<double> values;
  for (int i = 0; i < 200; i++) {
    bins[i * 37 % 101] += x[i % n] * x[i / 25];
    if (i % 3 == 2)
      bins.erase(i * 53 % 101);
  }
  double y = 0;
  for (auto at = bins.rbegin(); at != bins.rend(); ++at)
    y = 0.9 * y + at->first * at->second;
  for (int i = 0; i < n; i++)
    values.insert(x[i] * x[i]);
  values.erase(values.begin());
  return y + weigh(values) * static_cast<double>(bins.size());
}

double hashed(const double *x, int n) {
  std::unordered_map<std::string, double> named;
  for (int i = 0; i < 40; i++)
    named["variable number " + std::to_string(i % 23)] += x[i % n] * x[i / 5];
  return named.at("variable number 3") * named["variable number 22"];
}

double sequences(const double *x, int n) {
  std::list<double> list(x, x + n);
  list.sort();
  list.reverse();
  list.pop_front();
  std::deque<double> deque;
  std::priority_queue<double> heap(x, x + n);
  for (int i = 0; i < 150; i++)
    deque.push_front(x[i % n] * list.back());
  heap.pop();
  const std::valarray<double> array(x, n);
  return weigh(list) + weigh(deque) * heap.top() + (array * std::exp(array)).sum();
}

double wrappers(const double *x, int n) {
  const auto shared = std::make_shared<std::complex<double>>(x[0], x[1]);
  std::vector<std::variant<long, double, const double *>> items;
  std::optional<double> last;
  for (int i = 0; i < n; i += 2) {
    items.emplace_back(long{i});
    items.emplace_back(x[i] * last.value_or(1));
    items.emplace_back(&x[i + 1]);
    last = x[i];
  }
  for (auto &item : items) {
    const auto owner = std::weak_ptr(shared).lock();
    if (auto *count = std::get_if<long>(&item))
      ++*count;
    else
      *owner =
          std::tanh(*owner * (item.index() == 1 ? std::get<1>(item) : *std::get<2>(item)) + 0.5);
  }
  if (n < 0)
    std::cout << "value: " << shared->real() << '\n';
  return std::abs(*shared);
}

} // namespace

int main() {
  VERIFY(trees);
  VERIFY(hashed);
  VERIFY(sequences);
  VERIFY(wrappers);
  return failures;
}
