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

/// Everything that a resumed run must share with its checkpoint: the grid, the model, the walls and
/// the sources. Each is held as text, under the name of its attribute.
class Identity {
 public:
  /// `sources` comes from sources_hash().
  Identity(const Mesh& mesh, const std::string& model, const Traits& traits,
           const std::string& sources);

  /// The attributes to write in the root of a checkpoint.
  [[nodiscard]] const std::map<std::string, std::string>& attributes() const { return attributes_; }
  /// Compares with a checkpoint's root attributes. Throws Error, naming the first difference.
  void check(const detail::hdf5::Properties& root) const;

 private:
  std::map<std::string, std::string> attributes_;
};

}  // namespace onepass::solver
