#pragma once

#include <vector>

#include "onepass/input.hpp"
#include "solver/numerics/mesh.hpp"
#include "solver/numerics/solution.hpp"

namespace onepass::solver {

/// Collective. The names from which a model may take its fields: the keys of `initial`, or the
/// datasets in the file that it names. If the file `checkpoint` exists, its datasets serve in place
/// of that file's. Throws InputError.
Names initial_names(MPI_Comm comm, const Entry& initial, const std::string& checkpoint);

/// The `initial` section. It is evaluated on the CPU, so that every back end starts from the same
/// bits. An expression may use constants, derived fields and the other initial expressions. A
/// file in place of the whole section gives the stored fields as they are.
class InitialState {
 public:
  /// Collective. Checks the expressions. Throws InputError.
  InitialState(MPI_Comm comm, Input& input, const Mesh& mesh, const Model& model);

  /// Collective. Checks that each file has its fields, without reading their values.
  void check_files() const;
  /// Collective.
  void fill(Solution& solution);

  /// The files that the section reads.
  [[nodiscard]] Names files() const;

 private:
  /// Where one initial field comes from: an expression or, if `file` is not empty, a dataset.
  struct Source {
    Entry entry;
    Expression expression;
    std::string file;
    std::string dataset;
  };

  /// Collective. Evaluates or reads a box of a field.
  std::vector<double> values(const Source& source, const Box& box);

  MPI_Comm comm_;
  const Model& model_;
  Entry section_;
  bool is_whole_state_;  ///< One file gives the stored fields themselves.
  Service formulas_;
  std::vector<Source> sources_;
};

}  // namespace onepass::solver
