#pragma once

#include <map>
#include <string>

#include "io/hdf5/hdf5.hpp"
#include "solver/models/model.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

/// What a resumed run must share with its checkpoint: the grid, the model, its walls and the
/// sources, as texts by key.
class Identity {
 public:
  /// `sources` is empty if there are none.
  Identity(const Mesh& mesh, const std::string& model, const Traits& traits, std::string sources);

  /// For the root of a checkpoint.
  [[nodiscard]] std::map<std::string, std::string> attributes() const;
  /// Throws Error, with the first difference, unless a checkpoint's root has the same.
  void check(const detail::hdf5::Properties& root) const;

 private:
  bool plain_;
  std::map<std::string, std::string> always_;
  /// These two are not written for a plain grid.
  std::map<std::string, std::string> geometry_;
  std::string walls_;
  std::string sources_;
};

}  // namespace onepass::solver
