#include "diagnostics/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

/// An extreme's value, index and position. Where there are levels, its level follows.
constexpr std::size_t extreme_width = 7;

class LayoutBuilder {
 public:
  explicit LayoutBuilder(const Graph& graph) : graph_(graph) {}

  void add(const Diagnostic& diagnostic) {
    current_ = diagnostic.definition;
    const std::string& name = current_->name;
    const Translation& translation = diagnostic.translation;
    const Attributes common{{"expression", current_->expression.text},
                            {"definition", fmt::format("{:016x}", translation.signature)}};
    Attributes attributes = common;
    if (!diagnostic.details.units.empty()) attributes["units"] = diagnostic.details.units;
    if (!diagnostic.details.description.empty()) {
      attributes["long_name"] = diagnostic.details.description;
    }
    const Node& node = graph_[translation.node];
    if (translation.recorded == Recorded::histogram) {
      add_histogram(graph_.bins(graph_[node.keys[0]].index), attributes, common);
      return;
    }
    const bool integer = translation.recorded == Recorded::integer;
    if (node.keys != no_keys) {
      column({name, coordinate(graph_.axis_of(node.keys[0])), integer,
              width_of(graph_, translation), attributes});
      return;
    }
    column({name, "", integer, 1, attributes});
    if (translation.recorded == Recorded::extreme) {
      shared({"axis", "", true, {0, 1, 2}, {{"long_name", "0: x, 1: y, 2: z"}}});
      column({name + "_index", "axis", true, 3, common});
      column({name + "_position", "axis", false, 3, common});
      if (graph_.mesh().refined()) column({name + "_level", "", true, 1, common});
    }
  }

  Layout finish() { return std::move(layout_); }

 private:
  void add_histogram(const Bins& bins, const Attributes& attributes, const Attributes& common) {
    const std::string& name = current_->name;
    const std::vector<double>& edges = bins.edges;
    std::vector<double> centres(edges.size() - 1);
    for (std::size_t i = 0; i < centres.size(); ++i)
      centres[i] = 0.5 * edges[i] + 0.5 * edges[i + 1];
    column({name, name + "_bin", true, centres.size(), attributes});
    column({name + "_outside", "outside", true, outside_entries, common});
    shared({"outside", "", true, {0, 1, 2}, {{"long_name", "0: below, 1: above, 2: NaN"}}});
    scale({name + "_bin", "", false, centres, {}});
    scale({name + "_edge", "", false, edges, {}});
    scale({name + "_edges", name + "_edge", false, edges, {}});
  }

  std::string coordinate(int axis) {
    Scale scale;
    scale.name = {"xyz"[axis]};
    if (owners_.contains(scale.name)) return scale.name;  // No definition can have that name.
    for (std::int64_t i = 0; i < graph_.grid().cells[axis]; ++i) {
      scale.values.push_back(graph_.mesh().centre(axis, i));
    }
    shared(scale);
    return scale.name;
  }

  void column(Column column) {
    take(column.name, current_);
    layout_.columns.push_back(std::move(column));
  }

  void scale(Scale scale) {
    take(scale.name, current_);
    layout_.scales.push_back(std::move(scale));
  }

  void shared(const Scale& scale) {
    if (const auto found = owners_.find(scale.name);
        found != owners_.end() && found->second == nullptr) {
      return;
    }
    take(scale.name, nullptr);
    layout_.scales.push_back(scale);
  }

  void take(const std::string& dataset, const Definition* owner) {
    const auto [entry, added] = owners_.try_emplace(dataset, owner);
    if (added) return;
    throw InputError(fmt::format(
        "{}it needs the dataset /{}, which {} already has; rename it", current_->label(), dataset,
        entry->second == nullptr ? "an axis of the file" : quote(entry->second->name)));
  }

  const Graph& graph_;
  const Definition* current_ = nullptr;
  Layout layout_;
  std::map<std::string, const Definition*> owners_{{"time", nullptr}, {"step", nullptr}};
};

}  // namespace

Layout lay_out(const Graph& graph, const std::vector<const Diagnostic*>& diagnostics) {
  LayoutBuilder builder(graph);
  for (const Diagnostic* diagnostic : diagnostics) builder.add(*diagnostic);
  return builder.finish();
}

std::size_t width_of(const Graph& graph, const Translation& translation) {
  return translation.recorded == Recorded::extreme
             ? extreme_width + (graph.mesh().refined() ? 1 : 0)
             : graph.width(translation.node);
}

void fill(const Mesh& mesh, const Translation& translation, const Values& values,
          std::span<double> out) {
  std::ranges::copy(values[translation.node], out.begin());
  if (translation.recorded != Recorded::extreme) return;
  const auto number = static_cast<std::int64_t>(values[translation.cell][0]);
  const auto [level, cell] =
      number < 0 ? std::pair(-1, Index3{-1, -1, -1}) : mesh.cell_numbered(number);
  for (int axis = 0; axis < 3; ++axis) {
    out[1 + axis] = static_cast<double>(cell[axis]);
    out[4 + axis] =
        number < 0 ? not_a_number() : mesh.centre(axis, cell[axis], mesh.level(level).ratio[axis]);
  }
  if (mesh.refined()) out[extreme_width] = level;
}

}  // namespace onepass::detail
