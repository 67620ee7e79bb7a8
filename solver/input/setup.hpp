#pragma once
// The steps in reading an input that a run and an analysis of saved files share.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "onepass/error.hpp"
#include "solver/models/model.hpp"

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
/// The expression in an entry of `diagnostics`, or nothing if the entry only switches a built-in.
std::optional<Expression> own_expression(const Entry& diagnostic);
/// Throws InputError, with the file and line, for a fault in `grid.volume`.
void check_volume(Service& service, const Entry& root);

}  // namespace onepass::solver
