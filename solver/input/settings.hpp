#pragma once

#include <optional>
#include <string>

#include "onepass/input.hpp"
#include "solver/numerics/mesh.hpp"
#include "solver/run/timeline.hpp"

namespace onepass::detail::io {
struct FileGrid;
}  // namespace onepass::detail::io

namespace onepass::solver {

struct CheckpointSettings {
  std::string file;
  std::optional<std::int64_t> every;
};

/// What an input says of the grid, the time and the checkpoint.
struct Settings {
  Mesh mesh;
  Index3 ranks{};
  TimeSettings time;
  std::optional<CheckpointSettings> checkpoint;
};

/// Collective. `ranks` is the number that `grid.ranks` must multiply to, if there is one. Throws
/// InputError.
Settings read_settings(Input& input, std::optional<int> ranks);
/// The same without the time and the checkpoint. An analysis passes the grid of its files.
Settings read_grid_settings(Input& input, std::optional<int> ranks,
                            const io::FileGrid* saved = nullptr);

}  // namespace onepass::solver
