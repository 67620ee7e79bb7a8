#pragma once
// The steps in reading an input that a run and an analysis of saved files share.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/file_grid.hpp"
#include "onepass/error.hpp"
#include "solver/models/model.hpp"
#include "solver/run/timeline.hpp"

namespace onepass::solver {

/// The solver's command line.
struct Command {
  std::string input;
  std::vector<std::string> settings = {};
  bool resume = false;
  bool check = false;
  bool list = false;
  bool quiet = false;
  std::vector<std::string> analyze = {};
};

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

/// Collective. Reads the mesh and the ranks. `ranks` is the number that `grid.ranks` must multiply
/// to, if there is one. In an analysis, whatever `grid` leaves out comes from `saved`, and the rest
/// must agree with it. Throws InputError.
Settings read_grid_settings(Input& input, std::optional<int> ranks,
                            const io::FileGrid* saved = nullptr);
/// Reads just the part of `grid` that helps to interpret a file. Throws InputError.
io::GridHints read_grid_hints(const Entry& root);

/// The number of ranks. It is empty for one process under --check or --list, which may be checking
/// an input that is meant for many.
std::optional<int> rank_count(MPI_Comm comm, const Command& command);
/// Collective. Chooses the back end that a run would use. --list needs none.
Options settle(MPI_Comm comm, Options options, const Command& command);

/// Collective. Runs `list` on rank 0 only, and gives every rank its result or its error.
Names from_rank_0(MPI_Comm comm, const std::function<Names()>& list);

/// Runs `work`, and reports any InputError as a fault of the entry, with its file, line and key.
template <class Work>
auto blaming(const Entry& entry, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
}

/// Gives a service the model's built-in diagnostics, and its derived fields except those `stored`.
void add_formulas(Service& service, const Traits& traits, const std::string& model,
                  const Names& stored = {});
/// The name of each diagnostic that the input defines, with the entry that holds its expression.
/// Entries that only switch a built-in are left out.
std::vector<std::pair<std::string, Entry>> own_diagnostics(const Entry& root);
/// Throws InputError, with the file and line, for a fault in `grid.volume` or `grid.mask`.
void check_volume_and_mask(Service& service, const Entry& root);

}  // namespace onepass::solver
