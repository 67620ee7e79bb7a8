#include "solver/input/identity.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/fields/mesh_record.hpp"
#include "reductions/base/text.hpp"

namespace onepass::solver {
namespace {

std::string printable_ascii(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text.substr(0, 200);
}

/// Shortens a long text to its start and a hash. HDF5 has no checksum for an attribute over 4 KiB.
std::string abridged(const std::string& text) {
  constexpr std::size_t longest = 1000;
  if (text.size() <= longest) return text;
  return fmt::format("{}... {:016x}", text.substr(0, longest / 2), detail::hash_of(text));
}

}  // namespace

Identity::Identity(const Mesh& mesh, const std::string& model, const Traits& traits,
                   std::string sources)
    : plain_(io::is_plain(mesh)),
      geometry_(io::geometry_record(mesh.geometry)),
      sources_(std::move(sources)) {
  std::vector<std::string> sorted = traits.fields;
  std::ranges::sort(sorted);
  const auto list = [](const auto& values) { return fmt::format("[{}]", fmt::join(values, ", ")); };
  always_ = {{"grid.cells", list(mesh.grid.cells)},
             {"grid.lower", list(mesh.grid.lower)},
             {"grid.upper", list(mesh.grid.upper)},
             {"grid.order", std::to_string(mesh.grid.order)},
             {"model", model},
             {"model.fields", list(sorted)}};
  for (const auto& [name, value] : traits.parameters)
    always_["model." + name] = literal(value + 0.0);
  if (plain_) return;
  std::vector<std::string> values;
  values.reserve(traits.wall_values.size());
  for (const auto& [name, value] : traits.wall_values)
    values.push_back(name + " = " + literal(value + 0.0));
  walls_ = list(values);
}

std::map<std::string, std::string> Identity::attributes() const {
  std::map<std::string, std::string> all = always_;
  if (!plain_) all.insert(geometry_.begin(), geometry_.end());
  if (!plain_) all["boundaries"] = walls_;
  if (!sources_.empty()) all["sources"] = sources_;
  for (auto& [name, text] : all) text = abridged(text);
  return all;
}

void Identity::check(const detail::hdf5::Properties& root) const {
  const auto saved = [&](const std::string& name) {
    const auto text = checkpoint_attribute<std::string>(root, name);
    // Release 0.2 wrote " with a geometry" after the cells of a grid that is not plain.
    return name == "grid.cells" ? text.substr(0, text.find(" with")) : text;
  };
  const auto compare = [](const std::string& name, const std::string& then,
                          const std::string& now) {
    if (abridged(then) == abridged(now)) return;
    // The bounds of an angle have a default, and that may not be the one that the run had.
    const bool is_bound = name == "grid.lower" || name == "grid.upper";
    throw Error(fmt::format("it has {} {}, and the input has {}{}", name, printable_ascii(then),
                            now,
                            is_bound ? "; to resume, give the checkpoint's three values" : ""));
  };
  const std::map<std::string, std::string> defaults = io::geometry_record({});
  for (const auto& [name, value] : geometry_)
    compare(name, root.contains("grid.periodic") ? saved(name) : defaults.at(name), value);
  for (const auto& [name, value] : always_) compare(name, saved(name), value);
  if (!plain_) compare("boundaries", saved("boundaries"), walls_);
  if ((root.contains("sources") ? saved("sources") : "") != sources_) {
    throw Error(
        "its sources differ from the input's, in themselves or through a name that they use; to "
        "change them, start a new run with the checkpoint as its 'initial'");
  }
}

}  // namespace onepass::solver
