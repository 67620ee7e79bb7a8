#pragma once

#include <map>
#include <string>

#include "io/hdf5/hdf5.hpp"
#include "onepass/error.hpp"
#include "solver/models/model.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

/// Reads an attribute that every checkpoint has. Throws Error if it is missing or of another type.
template <class T>
T checkpoint_attribute(const detail::hdf5::Properties& attributes, const std::string& name) {
  const auto found = attributes.find(name);
  if (found == attributes.end() || !std::holds_alternative<T>(found->second))
    throw Error("it is not a checkpoint, or is damaged: it has no attribute '" + name + "'");
  return std::get<T>(found->second);
}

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
