#pragma once

#include <vector>

#include "onepass/input.hpp"
#include "solver/numerics/mesh.hpp"
#include "solver/numerics/solution.hpp"

namespace onepass::solver {

/// Collective. The names that `initial` offers a model as its fields: its keys, or those of its
/// file. `checkpoint`, if not empty, stands in for that file once it exists. Throws InputError.
Names initial_names(MPI_Comm comm, const Entry& initial, const std::string& checkpoint);

/// The `initial` section. It is evaluated on the CPU, so that every back end starts from the same
/// bits. An expression may use constants, derived fields and the other initial expressions. A
/// file in place of the whole section gives the stored fields as they are.
class InitialState {
 public:
  /// Collective. Checks the expressions. Throws InputError.
  InitialState(MPI_Comm comm, Input& input, const Mesh& mesh, const Model& model);

  /// Collective.
  void check_files();
  void fill(Solution& solution);

  /// Those that it reads.
  [[nodiscard]] Names files() const;

 private:
  struct Source {
    Entry entry;
    Expression expression;
    std::string file;
    std::string dataset;
  };

  std::vector<double> values(const Source& source, const Box& box);
  void fill_from_file(Solution& solution) const;

  MPI_Comm comm_;
  const Model& model_;
  Entry section_;
  std::string file_;  ///< Of the whole state, if there is one.
  Service formulas_;
  std::vector<Source> sources_;
};

}  // namespace onepass::solver
