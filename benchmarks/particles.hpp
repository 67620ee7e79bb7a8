#pragma once
// The particles and the 20 quantities that the CPU and the GPU contests share.

#include <array>
#include <string>
#include <vector>

#include "onepass/service.hpp"

namespace onepass::bench {

constexpr std::array<const char*, 7> particle_columns{"x", "y", "z", "ux", "uy", "uz", "w"};
constexpr int particle_sums = 14;
constexpr int particle_quantities = 20;

/// The weight, its products with the other columns and with their squares, and the kinetic energy.
/// Then the least and the greatest of each coordinate.
inline std::vector<std::string> particle_expressions() {
  std::vector<std::string> all{"sum(w, of=beam)"};
  for (const char* power : {"", "^2"}) {
    for (int i = 0; i < 6; ++i)
      all.push_back(std::string("sum(w*") + particle_columns[i] + power + ", of=beam)");
  }
  all.emplace_back("sum(w*(sqrt(1 + ux^2 + uy^2 + uz^2) - 1), of=beam)");
  for (const char* extreme : {"min", "max"}) {
    for (int i = 0; i < 3; ++i)
      all.push_back(extreme + std::string("(") + particle_columns[i] + ", of=beam)");
  }
  return all;
}

/// The views of equal tiles, for `count` particles whose columns follow each other in `data`.
inline std::vector<ColumnView> tiles_of(Memory memory, const double* data, std::int64_t count,
                                        int tiles = 1) {
  const std::int64_t each = count / tiles;
  std::vector<ColumnView> views;
  for (int tile = 0; tile < tiles; ++tile) {
    for (std::int64_t i = 0; i < std::ssize(particle_columns); ++i)
      views.push_back(column_view(memory, data + i * count + tile * each, each));
  }
  return views;
}

inline void add_beam(Service& service, const std::vector<ColumnView>& views) {
  Particles set{.memory = views[0].memory};
  for (const char* name : particle_columns) set.columns.push_back({name});
  service.add_particles("beam", set);
  service.set_particles("beam", views);
}

}  // namespace onepass::bench
