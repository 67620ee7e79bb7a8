#include "tests/support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace onepass::detail::reference {
namespace {

/// A fixed-point number with a digit for every power of two that a sum of doubles can reach.
using Digits = std::vector<std::int64_t>;
constexpr int lowest_exponent = -1074 - 52;

/// Leaves each digit 0 or 1, and returns false if the number is negative.
bool carry(Digits& digits) {
  std::int64_t over = 0;
  for (std::int64_t& digit : digits) {
    over += digit;
    digit = over & 1;
    over >>= 1;
  }
  return over == 0;
}

}  // namespace

long double sum(const Values& values) {
  Digits digits(2300);
  long double special = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      special += value;
      continue;
    }
    int exponent = 0;
    const auto mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(value, &exponent), 53));
    digits[exponent - 53 - lowest_exponent] += mantissa % (1 << 26);
    digits[exponent - 27 - lowest_exponent] += mantissa / (1 << 26);
  }
  if (special != 0) return special;
  Digits magnitude = digits;
  const bool positive = carry(magnitude);
  if (!positive) {
    std::ranges::transform(digits, magnitude.begin(), std::negate{});
    carry(magnitude);
  }
  long double total = 0;
  for (int i = 0; i < std::ssize(magnitude); ++i) {
    if (magnitude[i] != 0) total += std::ldexp(1.0L, i + lowest_exponent);
  }
  return positive ? total : -total;
}

long double sum_tolerance(const Values& values) {
  long double largest = 0;
  for (const double value : values) largest = std::max<long double>(largest, std::abs(value));
  const auto rounded = static_cast<double>(std::abs(sum(values)));
  return (std::nextafter(rounded, std::numeric_limits<double>::infinity()) - rounded) +
         std::ldexp(largest, -79) * static_cast<long double>(values.size());
}

std::int64_t argmin(const Values& values) {
  std::int64_t best = -1;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (std::isnan(values[i])) return i;
    if (best < 0 || values[i] < values[best] ||
        (values[i] == values[best] && std::signbit(values[i]) && !std::signbit(values[best]))) {
      best = i;
    }
  }
  return best;
}

std::int64_t argmax(const Values& values) {
  Values negated(values.size());
  std::ranges::transform(values, negated.begin(), std::negate{});
  return argmin(negated);
}

long double moment(const Values& values, const Values& weights, int order) {
  // Everything is measured from the first value, so that an offset costs no digits.
  const auto average = [&](long double about, int power) {
    long double total = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      total +=
          weights[i] * std::pow(values[i] - static_cast<long double>(values[0]) - about, power);
    }
    return total / sum(weights);
  };
  return order == 1 ? values[0] + average(0, 1) : average(average(0, 1), order);
}

Values histogram(const Values& values, const Values& edges) {
  const std::size_t bins = edges.size() - 1;
  Values counts(bins + 3);
  for (const double value : values) {
    if (std::isnan(value)) {
      ++counts[bins + 2];
    } else if (value < edges.front() || value > edges.back()) {
      ++counts[value < edges.front() ? bins : bins + 1];
    } else {
      ++counts[std::upper_bound(edges.begin(), edges.end() - 1, value) - edges.begin() - 1];
    }
  }
  return counts;
}

}  // namespace onepass::detail::reference
