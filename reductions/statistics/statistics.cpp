#include "reductions/statistics/statistics.hpp"

#include <utility>

#include "onepass/error.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/statistics/geometry.hpp"

namespace onepass::detail::statistics {
namespace {

Over with(Over over, NodeId value) {
  over.value = value;
  over.on_faces = {};
  return over;
}

Sited where_it_lies(const Over& over) {
  return over.on_faces.node == no_node ? Sited{over.value, at_centres} : over.on_faces;
}

Over negated(Graph& graph, Over over) {
  for (NodeId* value : {&over.value, &over.on_faces.node}) {
    if (*value != no_node) *value = -Quantity(graph, *value);
  }
  return over;
}

/// Gathers the selected cells with one accumulator. The others give a value that changes nothing.
Quantity reduce(Graph& graph, Accumulator kind, const Over& over, NodeId divisor = no_node) {
  const double neutral = kind == Accumulator::Least ? infinity() : 0;
  NodeId value = over.value;
  if (over.where != no_node) value = select({graph, over.where}, Quantity(graph, value), neutral);
  if (divisor == no_node) divisor = graph.constant(1);
  return {graph, graph.result({kind, value, no_node, over.keys, over.region}, divisor)};
}

/// A central moment. It is taken about the mean in a second pass, because sums of raw powers cannot
/// resolve 1e12 +- 1, even with 79 bits. The mean is itself rounded. The binomial expansion in the
/// leftover mean, here in Horner's form, corrects for that.
Quantity central_moment(Graph& graph, const Over& over, int order) {
  const Quantity rounded_mean = mean(graph, over);
  const auto about_rounded_mean = [&](double power) {
    const auto raised = [&](Quantity x) { return operate(Op::power, x - rounded_mean, power); };
    return mean(graph, with(over, staggering::centre_of(graph, where_it_lies(over), raised)));
  };
  const Quantity shift = -about_rounded_mean(1);
  Quantity total = shift * shift * (1.0 - order);
  double binomial = order;
  for (int power = 2; power <= order; ++power) {
    binomial = binomial * (order - power + 1) / power;
    if (power > 2) total = total * shift;
    total = total + about_rounded_mean(power) * binomial;
  }
  return total;
}

/// Narrows a reduction to the cells that hold a coordinate along one axis, and to their centres.
Over holding(Graph& graph, Over over, int axis, double coordinate) {
  const auto [cell, mask] = geometry::cell_at(graph, axis, coordinate);
  over.region.first[axis] = cell;
  over.region.end[axis] = cell + 1;
  over.where = both(graph, mask, over.where);
  return with(over, over.value);
}

}  // namespace

Over without_missing(Graph& graph, Over over) {
  if (!graph.has_fill_values && graph.mask == no_node) return over;
  const bool of_cells = over.region.set == no_set;
  std::vector<NodeId> read{over.value, over.where, over.weight,
                           of_cells ? graph.own_volume : no_node};
  read.insert(read.end(), over.keys.begin(), over.keys.end());
  std::vector<NodeId> conditions{of_cells ? graph.mask : no_node};
  for (const NodeId id : read) {
    if (id == no_node || !graph[id].per_cell) continue;
    for (const NodeId condition :
         {has_value(graph, id), of_cells ? reads_within_mask(graph, id) : no_node}) {
      if (std::ranges::count(conditions, condition) == 0) conditions.push_back(condition);
    }
  }
  for (const NodeId condition : conditions) over.where = both(graph, over.where, condition);
  return over;
}

Over beside_faces(Graph& graph, Over over, int axis, bool last) {
  over.one_face |= 1U << axis;
  if (last) {
    over.region.end[axis] = graph.grid().cells[axis];
    over.region.first[axis] = over.region.end[axis] - 1;
  }
  if (graph.mesh().refined(axis)) {
    const Quantity plane = geometry::metric(graph, axis, Metric::plane);
    over.where = both(graph, over.where, shifted(plane, axis, last ? 1 : -1) != plane);
  }
  return over;
}

Quantity join_faces(Quantity lower, Quantity last, int axis) {
  Graph& graph = *lower.graph;
  const Keys keys = lower->keys;
  const unsigned which = 1U << (std::ranges::find(keys, graph.plane(axis)) - keys.begin());
  const NodeId faces = graph.faces(axis);
  const Quantity number(graph, graph.listed(faces, Metric::plane));
  return select(number == static_cast<double>(graph.grid().cells[axis]),
                Quantity(graph, graph.moved(last, which, -1, faces)),
                Quantity(graph, graph.moved(lower, which, 0, faces)));
}

/// This is a constant if the grid tells, and otherwise a count.
Quantity selected_cells(Graph& graph, const Over& over) {
  Box cells = over.region.part_of({{}, graph.grid().cells});
  bool known = over.where == no_node && over.region.set == no_set && !graph.grid().partial &&
               !graph.mesh().refined();
  for (const NodeId key : over.keys) {
    const int axis = graph.axis_of(key);
    known &= axis != no_axis && std::exchange(cells.cells[axis], 1) == graph.grid().cells[axis];
  }
  if (known) return constant(graph, static_cast<double>(cells.size()));
  const NodeId counted = over.where == no_node ? graph.constant(1) : over.where;
  return count(graph, {.value = counted, .keys = over.keys, .region = over.region});
}

Quantity sum(Graph& graph, const Over& over) { return reduce(graph, Accumulator::Sum, over); }

Quantity integral(Graph& graph, const Over& over) {
  const int set = over.region.set;
  const Quantity volume(graph,
                        set == no_set ? geometry::volume(graph) : graph.sets.at(set).measure);
  if (volume.id == no_node) {
    throw InputError(
        "only the points of a line, a plane or a sphere in a Cartesian grid have lengths or areas; "
        "use sum()");
  }
  if (!volume->per_cell) return sum(graph, over) * volume;
  return sum(graph, with(over, volume * Quantity(graph, over.value)));
}

NodeId weight_of_cell(Graph& graph, const Over& over) {
  if (over.region.set != no_set) {
    const NodeId measure = graph.sets.at(over.region.set).measure;
    if (measure == no_node || !graph[measure].per_cell) return over.weight;
    return over.weight == no_node ? measure : graph.operate(Op::multiply, measure, over.weight);
  }
  if (geometry::equal_volumes(graph, over.keys)) return over.weight;
  Quantity volume = geometry::volume(graph);
  for (int axis = 0; axis < 3; ++axis) {
    if ((over.one_face >> axis & 1U) != 0 && graph.mesh().refined(axis))
      volume = volume / geometry::metric(graph, axis, Metric::volume);
  }
  return over.weight == no_node ? volume : volume * Quantity(graph, over.weight);
}

Quantity mean(Graph& graph, const Over& over) {
  const NodeId weight = weight_of_cell(graph, over);
  if (weight == no_node) {
    const Quantity cells = selected_cells(graph, over);
    return unless_empty(reduce(graph, Accumulator::Sum, over, cells), cells);
  }
  const Quantity total = sum(graph, with(over, graph.operate(Op::multiply, weight, over.value)));
  const bool of_domain = over.weight == no_node && over.where == no_node && over.keys == no_keys &&
                         over.region == Region{} && graph.own_volume == no_node &&
                         !graph.grid().partial;
  const Quantity weights =
      of_domain ? constant(graph, graph.mesh().total_volume()) : sum(graph, with(over, weight));
  return unless_empty(total / weights, weights);
}

Quantity rms(Graph& graph, const Over& over) {
  Sited square = where_it_lies(over);
  square.node = graph.operate(Op::multiply, square.node, square.node);
  return operate(Op::sqrt, mean(graph, with(over, staggering::centre(graph, square).node)));
}

Quantity min(Graph& graph, const Over& over) {
  const NodeId in_cell = staggering::least_on_faces(graph, where_it_lies(over));
  const Quantity least = reduce(graph, Accumulator::Least, with(over, in_cell));
  const Quantity cells = selected_cells(graph, over);
  if (cells->form == Form::constant && cells->constant > 0) return least;
  return unless_empty(select(cells, least, not_a_number()), cells);
}

Quantity max(Graph& graph, const Over& over) { return -min(graph, negated(graph, over)); }

Quantity count(Graph& graph, const Over& over) { return reduce(graph, Accumulator::Count, over); }

Quantity whole_sum(Graph& graph, const Over& over) {
  return reduce(graph, Accumulator::WholeSum, over);
}

Quantity any(Graph& graph, const Over& over) { return count(graph, over) > 0.0; }

Quantity all(Graph& graph, const Over& over) {
  return !count(graph, with(over, !Quantity(graph, over.value)));
}

Quantity variance(Graph& graph, const Over& over) {
  return operate(Op::maximum, central_moment(graph, over, 2), 0.0);
}

Quantity stddev(Graph& graph, const Over& over) { return operate(Op::sqrt, variance(graph, over)); }

Quantity skewness(Graph& graph, const Over& over) {
  return central_moment(graph, over, 3) / (variance(graph, over) * stddev(graph, over));
}

Quantity kurtosis(Graph& graph, const Over& over) {
  return central_moment(graph, over, 4) / (variance(graph, over) * variance(graph, over));
}

Extreme argmin(Graph& graph, const Over& over) {
  const auto least_of = [&](NodeId value) -> Extreme {
    const Reduction least{Accumulator::LeastCell, value, over.where, no_keys, over.region};
    return {{graph, graph.result(least, graph.constant(0))},
            {graph, graph.result(least, graph.constant(1))}};
  };
  const Sited value = where_it_lies(over);
  Extreme found = least_of(staggering::least_on_faces(graph, value));
  if (over.where != no_node || graph.grid().partial) unless_empty(found.value, found.cell + 1.0);
  // The extreme lies on the first of its cell's faces that, searched alone, gives the same answer.
  const std::vector<staggering::Face> faces = staggering::faces_of(graph, value);
  if (faces.size() > 1) found.upper_faces = graph.constant(faces.back().upper);
  for (auto face = faces.rbegin() + 1; face != faces.rend(); ++face) {
    const Extreme alone = least_of(face->value);
    const Quantity same_value = alone.value == found.value || operate(Op::nan, alone.value);
    const Quantity same = same_value && alone.cell == found.cell;
    found.upper_faces =
        graph.operate(Op::select, same, graph.constant(face->upper), found.upper_faces);
  }
  return found;
}

Extreme argmax(Graph& graph, const Over& over) {
  Extreme found = argmin(graph, negated(graph, over));
  found.value = -found.value;
  return found;
}

Quantity probe(Graph& graph, Over over, const Point3& point) {
  for (int axis = 0; axis < 3; ++axis) over = holding(graph, over, axis, point[axis]);
  return argmin(graph, over).value;
}

Quantity slice(Graph& graph, Over over, const std::array<std::optional<double>, 3>& position) {
  Quantity thickness = constant(graph, 1);
  for (int axis = 2; axis >= 0; --axis) {
    const std::optional<double> coordinate = position[axis];
    if (!coordinate) over.keys.add(graph.plane(axis));
    if (coordinate) over = holding(graph, over, axis, *coordinate);
    if (coordinate && graph.mesh().refined(axis))
      thickness = thickness * geometry::metric(graph, axis, Metric::volume);
  }
  // Each entry has one cell, so its minimum is its value. That takes a seventh of a sum's memory.
  if (!graph.mesh().refined()) return min(graph, over);
  // Cells of different levels count by their area within the slice, whatever their thickness.
  if (thickness->per_cell) over.weight = 1.0 / thickness;
  return mean(graph, over);
}

Quantity line_integral(Graph& graph, Over over, unsigned axes) {
  Quantity factor = constant(graph, 1);
  for (int axis = 2; axis >= 0; --axis) {
    if ((axes >> axis & 1U) != 0) {
      factor = factor * geometry::width(graph, axis);
      if (const auto scale = geometry::scale_factor(graph, axis)) factor = factor * *scale;
      continue;
    }
    over.keys.add(graph.plane(axis));
  }
  // The lines of fine cells in a column of level 0 count by their share of its cross-section.
  for (const NodeId key : over.keys) {
    if (graph.mesh().refined(graph.axis_of(key)))
      factor = factor * geometry::metric(graph, graph.axis_of(key), Metric::volume);
  }
  Quantity total = factor->per_cell ? sum(graph, with(over, factor * Quantity(graph, over.value)))
                                    : sum(graph, over) * factor;
  for (const NodeId key : over.keys) {
    if (graph.mesh().refined(graph.axis_of(key)))
      total = total / Quantity(graph, graph.listed(key, Metric::volume));
  }
  return total;
}

}  // namespace onepass::detail::statistics
