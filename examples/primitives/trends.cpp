// The swings of a damped oscillation, until they are smaller than the threshold.

#include <cmath>
#include <cstdio>
#include <numbers>
#include <onepass/trends.hpp>
#include <vector>

int main() {
  std::vector<double> x(1000);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double t = static_cast<double>(i) / 100;
    x[i] = std::exp2(-t) * std::cos(std::numbers::pi * t);
  }

  // For a series on the GPU: {.values = {pointer, size}, .memory = onepass::Memory::device}.
  const std::vector<onepass::Trend> swings = onepass::find_trends({.values = x}, 0.1);

  for (const auto& [start, end, change] : swings) {
    std::printf("%3d to %3d: %+.3f\n", static_cast<int>(start), static_cast<int>(end), change);
  }
  return swings.size() == 4 && swings[0].start == 0 && swings[0].end == 93 ? 0 : 1;
}
