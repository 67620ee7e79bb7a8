#pragma once

#include <vector>

#include "onepass/input.hpp"
#include "solver/mesh.hpp"
#include "solver/solution.hpp"

namespace onepass::solver {

/// The `initial` section. It is evaluated on the CPU, so that every back end starts from the same
/// bits. An expression may use constants, derived fields and the other initial expressions.
class InitialState {
 public:
  /// Collective. Checks the expressions. Throws InputError.
  InitialState(MPI_Comm comm, Input& input, const Mesh& mesh, const Model& model);

  /// Collective.
  void check_files();
  void fill(Solution& solution);

 private:
  struct Source {
    Entry entry;
    Expression expression;
    std::string file;
    std::string dataset;
  };

  std::vector<double> values(const Source& source, const Box& box);

  MPI_Comm comm_;
  const Model& model_;
  Entry section_;
  Service formulas_;
  std::vector<Source> sources_;
};

}  // namespace onepass::solver
