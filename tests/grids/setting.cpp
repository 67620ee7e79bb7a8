#include "tests/grids/setting.hpp"

#include <algorithm>
#include <cmath>

namespace onepass::test {
namespace {

/// Halves a block, and refines some halves. Their coarse cells are kept or not.
void grow(Setting& setting, Dice& dice, const Box& box, int level, int deepest, bool keeps) {
  const int axis = dice.roll(3);
  std::array halves{box, box};
  const std::vector<Index3>& ratios = setting.geometry.refinement;
  const auto ratio_above = [&](int l) {
    return ratios[std::min<std::size_t>(l, ratios.size() - 1)];
  };
  const std::int64_t grain = level == 0 ? 1 : ratio_above(level - 1)[axis];
  halves[0].cells[axis] = box.cells[axis] / grain / 2 * grain;
  halves[1].first[axis] += halves[0].cells[axis];
  halves[1].cells[axis] -= halves[0].cells[axis];
  for (const Box& half : halves) {
    const bool refines =
        level < deepest && half.size() > 0 && (&half == halves.data() || dice.roll(4) == 0);
    if (!refines || keeps) {
      setting.boxes.push_back(half);
      setting.levels.push_back(level);
    }
    if (!refines) continue;
    Box fine = half;
    for (int a = 0; a < 3; ++a) {
      const std::int64_t inset = keeps && half.cells[a] > 2 ? 1 : 0;
      fine.first[a] = setting.grid.origin[a] +
                      (half.first[a] + inset - setting.grid.origin[a]) * ratio_above(level)[a];
      fine.cells[a] = (half.cells[a] - inset - inset * dice.roll(2)) * ratio_above(level)[a];
    }
    grow(setting, dice, fine, level + 1, deepest, keeps);
  }
}

}  // namespace

Setting random_setting(int seed) {
  Dice dice(seed);
  Setting made{.grid = {.lower = {0.5, 0.4, -1}, .upper = {2, 2.5, 1}, .order = 2}};
  made.geometry.coordinates = static_cast<Coordinates>(seed % 3);
  made.geometry.periodic = {dice.roll(2) == 0, dice.roll(2) == 0, dice.roll(2) == 0};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t n = made.grid.cells[axis] = 2 + dice.roll(5);
    made.grid.origin[axis] = dice.roll(3) - 1;
    made.location[axis] = static_cast<Place>(dice.roll(3));
    if (dice.roll(3) == 0) continue;
    const Values& faces = made.geometry.faces[axis] =
        crowded(n, made.grid.lower[axis], made.grid.upper[axis]);
    for (std::int64_t i = 0; i < n && (seed + axis) % 2 == 0; ++i) {
      made.geometry.centres[axis].push_back(std::lerp(faces[i], faces[i + 1], dice.fraction()));
    }
  }
  made.geometry.equal_finer_faces = seed % 5 < 2;
  for (int axis = 0; axis < 3 && !made.geometry.equal_finer_faces; ++axis) {
    if (made.geometry.faces[axis].empty()) continue;
    made.geometry.face_at[axis] = crowding(made.grid.lower[axis], made.grid.upper[axis]);
    if (seed % 4 > 0) made.geometry.centres[axis].clear();
  }
  const int deepest = seed % 4;
  if (deepest > 0) made.geometry.refinement = {{2, 1 + dice.roll(3), 2}, {2, 2, 1 + dice.roll(2)}};
  grow(made, dice, {made.grid.origin, made.grid.cells}, 0, deepest, dice.roll(2) == 0);
  return made;
}

}  // namespace onepass::test
