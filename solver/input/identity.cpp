#include "solver/input/identity.hpp"

#include <fmt/format.h>

#include <set>

#include "io/fields/mesh_record.hpp"
#include "reductions/base/text.hpp"

namespace onepass::solver {
namespace {

/// Shortens a long text to its start and a hash. HDF5 has no checksum for an attribute over 4 KiB.
std::string abridged(const std::string& text) {
  constexpr std::size_t longest = 1000;
  if (text.size() <= longest) return text;
  return fmt::format("{}... {:016x}", text.substr(0, longest / 2), detail::hash_of(text));
}

}  // namespace

Identity::Identity(const Mesh& mesh, const std::string& model, const Traits& traits,
                   const std::string& sources) {
  const auto list = [](const auto& values) { return fmt::format("[{}]", fmt::join(values, ", ")); };
  const std::set<std::string> fields(traits.fields.begin(), traits.fields.end());
  attributes_ = {{"grid.cells", list(mesh.grid.cells)},
                 {"grid.lower", list(mesh.grid.lower)},
                 {"grid.upper", list(mesh.grid.upper)},
                 {"grid.order", std::to_string(mesh.grid.order)},
                 {"model", model},
                 {"model.fields", list(fields)}};
  for (const auto& [name, value] : traits.parameters)
    attributes_["model." + name] = literal(value + 0.0);
  if (!io::is_plain(mesh)) {
    attributes_.merge(io::geometry_record(mesh.geometry));
    Names values;
    for (const auto& [name, value] : traits.wall_values)
      values.push_back(name + " = " + literal(value + 0.0));
    attributes_["boundaries"] = list(values);
  }
  if (!sources.empty()) attributes_["sources"] = sources;
  for (auto& [name, text] : attributes_) text = abridged(text);
}

void Identity::check(const detail::hdf5::Properties& root) const {
  const auto compare = [&](const std::string& name, const std::string& otherwise, bool is_saved) {
    std::string then = is_saved ? checkpoint_attribute<std::string>(root, name) : otherwise;
    // Release 0.2 wrote " with a geometry" after the cells of a grid that is not plain.
    if (name == "grid.cells") then = then.substr(0, then.find(" with"));
    const std::string& now = attributes_.contains(name) ? attributes_.at(name) : otherwise;
    if (abridged(then) == now) return;
    if (name == "sources") {
      throw Error(
          "its sources differ from the input's, in themselves or through a name that they use; to "
          "change them, start a new run with the checkpoint as its 'initial'");
    }
    // The bounds of an angle have a default, and that may not be the one that the run had.
    const bool is_bound = name == "grid.lower" || name == "grid.upper";
    throw Error(fmt::format("it has {} {}, and the input has {}{}", name,
                            detail::printable(then.substr(0, 200)), now,
                            is_bound ? "; to resume, give the checkpoint's three values" : ""));
  };
  // Causes come before their effects: other faces give other bounds, and another model other walls.
  const std::map<std::string, std::string> plain = io::geometry_record({});
  for (const auto& [name, text] : plain) compare(name, text, root.contains("grid.periodic"));
  for (const auto& [name, text] : attributes_) {
    if (!plain.contains(name) && name != "boundaries" && name != "sources") compare(name, "", true);
  }
  compare("boundaries", "", attributes_.contains("boundaries"));
  compare("sources", "", root.contains("sources"));
}

}  // namespace onepass::solver
