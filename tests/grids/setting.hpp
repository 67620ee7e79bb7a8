#pragma once
// Seeded random grids that are stretched, curved, staggered, walled and refined at once.

#include <random>

#include "tests/grids/host.hpp"

namespace onepass::test {

struct Setting {
  Grid grid;
  Geometry geometry;
  Location location{};
  std::vector<Box> boxes;
  std::vector<int> levels;
};

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}
  int roll(int sides) { return static_cast<int>(random_() % sides); }
  double fraction() { return 0.2 + 0.6 * roll(1000) / 1000; }

 private:
  std::mt19937_64 random_;
};

/// The seed's remainder by 4 is the deepest level.
Setting random_setting(int seed);

}  // namespace onepass::test
