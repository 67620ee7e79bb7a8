#pragma once
// What a run and an analysis of saved files both do with their input.

#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "onepass/error.hpp"
#include "solver/models/model.hpp"

namespace onepass::solver {

struct Command {
  std::string input;
  std::vector<std::string> settings = {};
  bool resume = false;
  bool check = false;
  bool list = false;
  bool quiet = false;
  std::vector<std::string> analyze = {};
};

int rank_in(MPI_Comm comm);
/// None for a lone process that only looks, since it may check an input meant for any rank count.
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

/// Gives a service the model's derived fields, but for those `stored`, and its built-ins.
void add_formulas(Service& service, const Traits& traits, const std::string& model,
                  const Names& stored = {});
/// The expression of an entry of `diagnostics`. None if it only switches a built-in.
std::optional<Expression> own_expression(const Entry& diagnostic);
/// Throws InputError, with its place, for a fault in `grid.volume`.
void check_volume(Service& service, const Entry& root);

}  // namespace onepass::solver
