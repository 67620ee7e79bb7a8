#include "diagnostics/service/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/text.hpp"
#include "reductions/statistics/rows.hpp"

namespace onepass::detail {
namespace {

/// An extreme's value, index and position. Where there are levels, its level follows.
constexpr std::size_t extreme_width = 7;

/// Where one component's values lie in a row, between those of the others.
struct Places {
  double& operator[](std::size_t i) const { return first[i * stride]; }
  Places operator+(std::size_t count) const { return {first + count * stride, stride}; }

  double* first;
  std::size_t stride;
};

/// The component whose dimensions the others share, unless they are single numbers.
const Translation& widest_of(const Graph& graph, const Value& value) {
  return *std::ranges::max_element(value.components, {}, [&](const Translation& scalar) {
    return graph[scalar.node].keys.size();
  });
}

/// How many entries the first few keys have, without ghost planes and values outside the bins.
std::size_t own_entries(const Graph& graph, const Keys& keys, int first) {
  std::int64_t entries = 1;
  for (int i = 0; i < first; ++i)
    entries = std::min(entries * graph.entries(keys[i]).count, 2 * max_map_values);
  return entries;
}

/// Adds up a histogram's entries outside its bins. In a joint histogram a cell counts once: as NaN
/// if either value is, and else as below if either is.
void fill_outside(const Graph& graph, const Translation& histogram, std::span<const double> totals,
                  Places out) {
  const Keys& keys = graph[histogram.node].keys;
  const int leading = keys.size() - histogram.histogram_keys;
  const Lattice planes = graph.lattice(keys, (1U << leading) - 1, true);
  const Entries rows =
      histogram.histogram_keys == 2 ? graph.entries(keys[leading]) : Entries{0, 1, 1};
  const Entries columns = graph.entries(keys[keys.size() - 1]);
  for (int plane = 0; plane < planes.size(); ++plane, out = out + outside_entries) {
    std::array<SumItem, outside_entries> sums;
    for (std::int64_t i = 0; i < rows.all; ++i) {
      for (std::int64_t j = i < rows.count ? columns.count : 0; j < columns.all; ++j) {
        const auto either = [&](int side) {
          return i - rows.count == side || j - columns.count == side;
        };
        const int side = either(2) ? 2 : either(0) ? 0 : 1;
        accumulators::Sum::add(
            sums[side].words,
            {.count = 1, .values = &totals[planes.at(plane) + i * columns.all + j]});
      }
    }
    for (int side = 0; side < outside_entries; ++side) out[side] = sum_value(sums[side].words);
  }
}

/// Along an axis on whose faces the extreme lies, its index counts faces.
void fill_extreme(const Mesh& mesh, const Translation& extreme, const Values& values, Places out) {
  const auto number = static_cast<std::int64_t>(values[extreme.beside][0]);
  if (number < 0) {
    for (std::size_t i = 1; i < extreme_width; ++i) out[i] = i < 4 ? -1 : not_a_number();
    if (mesh.refined()) out[extreme_width] = -1;
    return;
  }
  const auto upper =
      extreme.upper_faces == no_node ? 0 : static_cast<unsigned>(values[extreme.upper_faces][0]);
  const auto [level, cell] = mesh.cell_numbered(number);
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t index = cell[axis] + (upper >> axis & 1U);
    const std::int64_t ratio = mesh.level(level).ratio[axis];
    out[1 + axis] = static_cast<double>(index);
    out[4 + axis] = extreme.extreme_sites[axis] == Site::face ? mesh.face(axis, index, ratio)
                                                              : mesh.centre(axis, index, ratio);
  }
  if (mesh.refined()) out[extreme_width] = level;
}

/// Adds what encoding_of() looks for, if a set's ids have 64 bits.
Attributes for_ids(const RowSet& set, Attributes attributes) {
  if (set.lower_id != no_node)
    attributes["id_type"] = set.id_type == ColumnType::int64 ? "int64" : "uint64";
  return attributes;
}

/// An extreme's value, position and any id.
std::size_t width_of_extreme_row(const Translation& extreme) {
  return extreme.of_rows.size() > 3 ? 5 : 4;
}

void fill_extreme_row(const Translation& extreme, const Values& values, Places out) {
  const auto part = [&](std::size_t i) { return values[extreme.of_rows[i]][0]; };
  for (std::size_t axis = 0; axis < 3; ++axis) out[1 + axis] = part(axis);
  if (extreme.of_rows.size() == 4) out[4] = is_nan(part(3)) ? -1 : part(3);
  if (extreme.of_rows.size() < 5) return;
  const auto half = [&](std::size_t i) { return static_cast<Bits>(static_cast<Word>(part(i))); };
  out[4] = from_bits(is_nan(part(3)) ? ~Bits{0} : half(3) << 32U | half(4));
}

/// Copies a keyed result's own entries, and returns the place after them.
Places fill_entries(const Graph& graph, NodeId node, const Values& values, Places next) {
  const Keys& keys = graph[node].keys;
  const int last = keys.size() - 1;
  const Lattice rows = graph.lattice(keys, (1U << last) - 1, true);
  const Entries row = graph.entries(keys[last]);
  // The rows along the last key but one are evenly spaced.
  const Word even = last == 0 ? 1 : graph.entries(keys[last - 1]).count;
  for (int i = 0; i < rows.size(); i += static_cast<int>(even), next = next + even * row.count) {
    const Word first = rows.at(i) + row.first;
    if (next.stride == 1) {
      values.copy(node, first, row.count, row.all, {next.first, next.first + even * row.count});
      continue;
    }
    const double* from = &values[node][first];
    for (Word j = 0; j < even; ++j, from += row.all) {
      for (Word k = 0; k < row.count; ++k) next[j * row.count + k] = from[k];
    }
  }
  return next;
}

/// Whether the coordinates of a set's points are recorded with a result. All its components share
/// them, so the first has them.
bool has_coordinates(const Value& value) {
  return value[0].recorded != Recorded::extreme_row && !value[0].of_rows.empty();
}

/// How many values those take.
std::size_t width_of_coordinates(const Graph& graph, const Value& value) {
  return has_coordinates(value) ? 3 * graph.sets.at(value[0].set).columns[0].size() : 0;
}

void fill_coordinates(const Graph& graph, const Translation& first, const Values& values,
                      double* out) {
  const RowSet& set = graph.sets.at(first.set);
  for (int axis = 0; axis < 3; ++axis, out += set.columns[0].size()) {
    if (first.of_rows[axis] == no_node) {
      std::ranges::copy(set.columns[graph[set.position[axis]].field], out);
    } else {
      fill_entries(graph, first.of_rows[axis], values, {out, 1});
    }
  }
}

class LayoutBuilder {
 public:
  explicit LayoutBuilder(const Graph& graph) : graph_(graph) {}

  void add(const Diagnostic& diagnostic) {
    current_ = diagnostic.definition;
    const std::string& name = current_->name;
    const Translation& translation = widest_of(graph_, diagnostic.value);
    const Attributes common{{"expression", current_->expression.text},
                            {"definition", fmt::format("{:016x}", diagnostic.value.signature())}};
    Attributes attributes = common;
    if (!diagnostic.details.units.empty()) attributes["units"] = diagnostic.details.units;
    if (!diagnostic.details.description.empty()) {
      attributes["long_name"] = diagnostic.details.description;
    }
    const Keys& keys = graph_[translation.node].keys;
    std::vector<std::string> dimensions;
    binned_ = numbered_ = 0;
    shape_ = diagnostic.value.shape;
    for (const NodeId key : keys) dimensions.push_back(dimension(key));
    for (std::size_t i = 0; i < shape_.size(); ++i) {
      std::vector<double> numbers(shape_[i]);
      std::iota(numbers.begin(), numbers.end(), 0);
      scale({component_dimension(i), "", true, numbers, {}});
    }
    column({name, dimensions, translation.recorded == Recorded::integer,
            own_entries(graph_, keys, keys.size()), attributes});
    if (translation.histogram_keys > 0) {
      const int leading = keys.size() - translation.histogram_keys;
      const bool counts =
          graph_.reduction(graph_[translation.beside].reduction).kind == Accumulator::Count;
      dimensions.resize(leading);
      dimensions.emplace_back("outside");
      column({name + "_outside", dimensions, counts,
              own_entries(graph_, keys, leading) * outside_entries, common});
      shared({"outside", "", true, {0, 1, 2}, {{"long_name", "0: below, 1: above, 2: NaN"}}});
    }
    const bool in_a_cell = translation.recorded == Recorded::extreme;
    if (in_a_cell || translation.recorded == Recorded::extreme_row) {
      shared({"axis", "", true, {0, 1, 2}, {{"long_name", "0: x, 1: y, 2: z"}}});
      if (in_a_cell) column({name + "_index", {"axis"}, true, 3, common});
      column({name + "_position", {"axis"}, false, 3, common});
      if (in_a_cell && graph_.mesh().refined()) column({name + "_level", {}, true, 1, common});
      if (translation.of_rows.size() > 3)
        column({name + "_id", {}, true, 1, for_ids(graph_.sets.at(translation.set), common)});
    }
    shape_.clear();
    for (int axis = 0; axis < 3 && has_coordinates(diagnostic.value); ++axis) {
      column({name + "_" + axis_names[axis], dimensions, false,
              own_entries(graph_, keys, keys.size()), common});
    }
  }

  Layout layout;

 private:
  /// Adds a key's scales, and returns the name of the one that labels it.
  std::string dimension(NodeId key) {
    if (graph_.axis_of(key) != no_axis) return coordinate(graph_.axis_of(key), false);
    if (graph_[key].meaning == SlotKind::faces) return coordinate(graph_[key].axis, true);
    const std::string& name = current_->name;
    std::vector<double> labels(graph_.entries(key).count);
    if (graph_[key].meaning == SlotKind::points) {
      std::iota(labels.begin(), labels.end(), 0);
      std::string own = name + (++numbered_ == 1 ? "_point" : "_point2");
      scale({own, "", true, labels, {}});
      return own;
    }
    if (graph_[key].meaning == SlotKind::ids) {
      const Attributes attributes = for_ids(graph_.sets.at(graph_[key].set), {});
      std::ranges::transform(graph_.ids(key), labels.begin(), [&](Bits id) {
        return attributes.empty() ? static_cast<double>(static_cast<Word>(id)) : from_bits(id);
      });
      scale({name + "_id", "", true, labels, attributes});
      return name + "_id";
    }
    if (graph_[key].form == Form::slot) {
      for (std::size_t n = 0; n < labels.size(); ++n)
        labels[n] = static_cast<double>(n) * graph_[key].spacing;
      std::string own = name + (graph_[key].meaning == SlotKind::distances ? "_r" : "_k");
      scale({own, "", false, labels, {}});
      return own;
    }
    const std::string number = ++binned_ == 1 ? "" : std::to_string(binned_);
    const std::vector<double>& edges = graph_.bins(graph_[key].bins).edges;
    for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = 0.5 * edges[i] + 0.5 * edges[i + 1];
    Attributes attributes;
    if (const auto text = graph_.labels.find(key);
        text != graph_.labels.end() && !text->second.empty() && shape_.empty())
      attributes["long_name"] = text->second;
    scale({name + "_bin" + number, "", false, labels, attributes});
    scale({name + "_edge" + number, "", false, edges, {}});
    scale({name + "_edges" + number, name + "_edge" + number, false, edges, {}});
    return name + "_bin" + number;
  }

  std::string coordinate(int axis, bool of_faces) {
    Scale scale;
    scale.name = axis_names[axis] + std::string(of_faces ? "_faces" : "");
    if (const auto found = owners_.find(scale.name);
        found != owners_.end() && found->second == nullptr)
      return scale.name;
    const Mesh& mesh = graph_.mesh();
    for (std::int64_t i = 0; i < mesh.grid.cells[axis] + (of_faces ? 1 : 0); ++i)
      scale.values.push_back(of_faces ? mesh.exact_face(axis, i) : mesh.centre(axis, i));
    shared(scale);
    return scale.name;
  }

  [[nodiscard]] std::string component_dimension(std::size_t index) const {
    return current_->name + "_component" + (index == 0 ? "" : std::to_string(index + 1));
  }

  /// Takes the column of one component.
  void column(Column column) {
    for (std::size_t i = 0; i < shape_.size(); ++i) {
      column.dimensions.push_back(component_dimension(i));
      column.width *= shape_[i];
    }
    take(column.name, current_);
    layout.columns.push_back(std::move(column));
  }

  void scale(Scale scale) {
    take(scale.name, current_);
    layout.scales.push_back(std::move(scale));
  }

  void shared(const Scale& scale) {
    const auto found = owners_.find(scale.name);
    if (found != owners_.end() && found->second == nullptr) return;
    take(scale.name, nullptr);
    layout.scales.push_back(scale);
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
  Shape shape_;
  int binned_ = 0;    ///< How many binned keys it has had.
  int numbered_ = 0;  ///< How many keys of points.
  std::map<std::string, const Definition*> owners_{{"time", nullptr}, {"step", nullptr}};
};

}  // namespace

Layout lay_out(const Graph& graph, const std::vector<const Diagnostic*>& diagnostics) {
  LayoutBuilder builder(graph);
  for (const Diagnostic* diagnostic : diagnostics) builder.add(*diagnostic);
  return std::move(builder.layout);
}

Value for_recording(Graph& graph, Value value) {
  const Translation widest = widest_of(graph, value);
  const auto is_alike = [&](NodeId a, NodeId b) {
    const auto entries = [&](const Node& key) {
      return std::tuple(key.form, key.axis, key.bins, key.slots, key.spacing, key.meaning, key.set);
    };
    return entries(graph[a]) == entries(graph[b]);
  };
  const auto kind = [&](const Translation& scalar) {
    const bool counts = scalar.histogram_keys > 0 &&
                        graph.reduction(graph[scalar.beside].reduction).kind == Accumulator::Count;
    return std::tuple(scalar.recorded, scalar.histogram_keys, counts, scalar.set);
  };
  bool is_one_kind = true;
  for (const Translation& scalar : value.components) {
    const Keys& keys = graph[scalar.node].keys;
    if (keys != no_keys && !std::ranges::equal(keys, graph[widest.node].keys, is_alike))
      throw InputError("its components have different dimensions; record them separately");
    is_one_kind &= kind(scalar) == kind(widest);
  }
  for (Translation& scalar : value.components) {
    if (!is_one_kind) scalar = {.node = scalar.node, .signature = scalar.signature};
  }
  const Keys keys = graph[widest.node].keys;
  const int set = keys == no_keys ? no_set : graph[keys[0]].set;
  if (set == no_set || keys != graph.sets.at(set).numbering) return value;
  value.components[0].set = set;
  for (const NodeId x : graph.sets.at(set).position) {
    value.components[0].of_rows.push_back(
        graph[x].form == Form::column
            ? no_node
            : set_statistics::values(graph, set_statistics::of_set(graph, {x}, set)).id);
  }
  return value;
}

std::size_t width_of(const Graph& graph, const Value& value) {
  const Translation& translation = widest_of(graph, value);
  if (translation.recorded == Recorded::extreme)
    return value.size() * (extreme_width + (graph.mesh().refined() ? 1 : 0));
  if (translation.recorded == Recorded::extreme_row)
    return value.size() * width_of_extreme_row(translation);
  const Keys& keys = graph[translation.node].keys;
  const int own = translation.histogram_keys;
  return width_of_coordinates(graph, value) +
         value.size() *
             (own_entries(graph, keys, keys.size()) +
              (own == 0 ? 0 : own_entries(graph, keys, keys.size() - own) * outside_entries));
}

void fill(const Graph& graph, const Value& value, const Values& values, std::span<double> out) {
  out = out.first(out.size() - width_of_coordinates(graph, value));
  if (has_coordinates(value)) fill_coordinates(graph, value[0], values, out.data() + out.size());
  for (std::size_t component = 0; component < value.size(); ++component) {
    const Translation& scalar = value.components[component];
    const Keys& keys = graph[scalar.node].keys;
    const NodeId node = scalar.node;
    Places next{&out[component], value.size()};
    if (scalar.recorded == Recorded::extreme) {
      next[0] = values[node][0];
      fill_extreme(graph.mesh(), scalar, values, next);
    } else if (scalar.recorded == Recorded::extreme_row) {
      next[0] = values[node][0];
      fill_extreme_row(scalar, values, next);
    } else if (keys == no_keys) {
      for (std::size_t i = component; i < out.size(); i += value.size()) out[i] = values[node][0];
    } else {
      next = fill_entries(graph, node, values, next);
    }
    if (scalar.histogram_keys > 0) fill_outside(graph, scalar, values[scalar.beside], next);
  }
}

}  // namespace onepass::detail
