// Interpolation from the grid to the rows of a set, written out as nodes of the graph.
//
// A row first finds its block and its cell. The stencil is a few cells along each axis, from a
// start near that cell. The grid's expression is lowered once for all of those cells, and its
// program is then built again with each load replaced by a read at a computed address. So a
// derivative keeps the form that it has on the grid, at walls too.

#include <algorithm>

#include "onepass/error.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/graph/program.hpp"
#include "reductions/statistics/geometry.hpp"
#include "reductions/statistics/rows.hpp"

namespace onepass::detail::set_statistics {
namespace {

/// Where a row lies among this rank's blocks.
struct Whereabouts {
  Whereabouts(Graph& graph, int set) {
    const Mesh& mesh = graph.mesh();
    const bool listed = graph.sets.at(set).is_listed();
    NodeId inside = no_node;
    for (int axis = 0; axis < 3; ++axis) {
      measured[axis] = graph.constant(0.5);
      if (mesh.flat(axis)) continue;
      const double lower = mesh.grid.lower[axis];
      Quantity x(graph, graph.row_position(set, axis));
      if (listed) {
        const Quantity within = x >= lower && x <= mesh.grid.upper[axis];
        inside = both(graph, inside, within);
        x = select(within, x, lower);
      }
      position[axis] = measured[axis] = x;
      if (mesh.stretched(axis)) continue;
      const Quantity cells = (x - lower) / mesh.grid.spacing(axis);
      measured[axis] =
          listed ? operate(Op::minimum, cells, static_cast<double>(mesh.grid.cells[axis])) : cells;
    }
    block = graph.grid_read(
        {.operands = measured, .read = listed ? GridRead::own_block : GridRead::nearby_block});
    found = Quantity(graph, block) >= 0.0;
    reached = both(graph, inside, found);
  }

  Operands position{no_node, no_node, no_node};
  Operands measured{};  ///< The position as a BoxNode measures it.
  NodeId block;
  NodeId found;
  NodeId reached;  ///< It is found, and is not a point that has left the domain.
};

/// Whether every row is known to lie so many cells from both ends of an axis.
bool stays_inside(const Graph& graph, int set, int axis, int cells) {
  const RowSet& rows = graph.sets.at(set);
  const Node& position = graph[rows.position[axis]];
  if (!rows.is_listed() || position.form != Form::column) return false;
  const auto [least, most] = std::ranges::minmax(rows.columns[position.field]);
  return least > graph.mesh().centre(axis, cells - 1) &&
         most < graph.mesh().centre(axis, graph.grid().cells[axis] - cells);
}

class Stencil {
 public:
  /// It starts as the row's own cell.
  Stencil(Graph& graph, int set) : graph_(graph), where_(graph, set) {
    for (int axis = 0; axis < 3; ++axis) {
      lines_[axis].start =
          read({.read = GridRead::cell, .axis = axis, .metric = Metric::lower_face},
               where_.measured[axis]);
    }
  }

  /// Widens it to the nearest centres or faces along an axis. They all lie inside any walls.
  void widen(int axis, int points, bool on_faces, bool walls) {
    const Mesh& mesh = graph_.mesh();
    const std::int64_t all = mesh.grid.cells[axis] + (on_faces ? 1 : 0);
    if (walls) points = static_cast<int>(std::min<std::int64_t>(points, all));
    // Along a uniform axis the unit of length is a cell, so each value lies at its index.
    const bool uniform = mesh.uniform(axis);
    Quantity x(graph_, uniform ? where_.measured[axis] : where_.position[axis]);
    if (uniform && !on_faces) x = x - 0.5;
    const auto place_of = [&](Quantity index) {
      const Metric metric = on_faces ? Metric::lower_face : Metric::centre;
      return uniform ? index
                     : read({.read = GridRead::metric, .axis = axis, .metric = metric}, index);
    };

    Line& line = lines_[axis];
    const int behind = points / 2 - 1;
    Quantity start(graph_, line.start);
    if (!on_faces) start = start - (x < place_of(start));
    start = plus(start, -behind);
    line.offsets = {-behind - (on_faces ? 0 : 1), -behind};
    if (walls) {
      start =
          operate(Op::minimum, operate(Op::maximum, start, 0.0), static_cast<double>(all - points));
      line.offsets = {(on_faces ? 2 : 1) - points, 0};
    }
    line.start = start;
    line.weights.clear();
    for (int j = 0; j < points; ++j) {  // Lagrange's polynomials.
      std::optional<Quantity> above;
      Quantity below = constant(graph_, 1);
      for (int k = 0; k < points; ++k) {
        if (k == j) continue;
        const Quantity root = place_of(plus(start, k));
        above = above ? *above * (x - root) : x - root;
        below = uniform ? below * static_cast<double>(j - k)
                        : below * (place_of(plus(start, j)) - root);
      }
      line.weights.push_back(uniform ? *above * (1.0 / below) : *above / below);
    }
  }

  /// The interpolated value. It has no value where the grid lacks one in any cell of the stencil.
  Quantity apply(NodeId value) {
    std::vector<Quantity> values = in_each_cell(value);
    for (const Line& line : lines_) {
      // Weighing the differences from one value keeps a constant exact.
      const std::size_t points = line.weights.size();
      const std::size_t base = (points - 1) / 2;
      std::vector<Quantity> sums;
      for (std::size_t first = 0; first < values.size(); first += points) {
        Quantity& sum = sums.emplace_back(values[first + base]);
        for (std::size_t j = 0; j < points; ++j) {
          if (j != base)
            sum = sum +
                  Quantity(graph_, line.weights[j]) * (values[first + j] - values[first + base]);
        }
      }
      values = std::move(sums);
    }
    const Quantity reached(graph_, where_.reached);
    const Quantity made = select(reached, values[0], not_a_number());
    const NodeId present = both(graph_, has_value(graph_, value), reads_within_mask(graph_, value));
    if (present == no_node) return made;
    NodeId all_present = no_node;
    for (const Quantity one : in_each_cell(present)) all_present = both(graph_, all_present, one);
    graph_.has_fill_values = true;
    graph_.value_conditions[made] = !reached || Quantity(graph_, all_present);
    return made;
  }

 private:
  struct Line {
    NodeId start = no_node;
    std::array<int, 2> offsets{};  ///< The least and greatest of `start` from the row's own cell.
    std::vector<NodeId> weights{no_node};
  };

  static Quantity plus(Quantity index, int cells) {
    return cells == 0 ? index : index + static_cast<double>(cells);
  }

  Quantity read(NodeSpec spec, NodeId first, NodeId second = no_node) {
    spec.operands = {where_.block, first, second};
    return {graph_, graph_.grid_read(spec)};
  }

  /// With x fastest.
  std::vector<Quantity> in_each_cell(NodeId value) {
    std::vector<NodeId> roots{value};
    for (int axis = 0; axis < 3; ++axis) {
      const std::vector<NodeId> first = roots;
      for (int j = 1; j < std::ssize(lines_[axis].weights); ++j) {
        for (const NodeId root : first) roots.push_back(graph_.shift(root, axis, j));
      }
    }
    const Program program = lower(graph_, roots);
    std::vector<NodeId> made;
    for (const Instruction& instruction : program.code) {
      Operands operands{};
      std::ranges::transform(instruction.operands, operands.begin(),
                             [&](int i) { return i < 0 ? no_node : made[i]; });
      made.push_back(from_start(instruction, operands));
    }
    std::vector<Quantity> values;
    for (const int root : program.roots) values.emplace_back(graph_, made[root]);
    return values;
  }

  /// The node that does for a row what an instruction does in the cell at the stencil's start.
  NodeId from_start(const Instruction& instruction, const Operands& operands) {
    const auto index = [&](int axis) {
      return plus({graph_, lines_[axis].start}, instruction.offset[axis]);
    };
    const Node node = graph_[instruction.source];
    const auto address = [&](int axis) {
      const auto [least, most] = lines_[axis].offsets;
      const int offset = instruction.offset[axis];
      return read({.field = node.field,
                   .read = GridRead::address,
                   .axis = axis,
                   .offset = least + offset,
                   .margin = most - least},
                  index(axis));
    };
    switch (instruction.kind) {
      case Instruction::Kind::load: {
        const Quantity along_x = address(0);
        const Quantity along_y = address(1);
        return read(
            {.field = node.field, .read = GridRead::value, .filled_after = node.filled_after},
            along_x, along_y + address(2));
      }
      case Instruction::Kind::cell_index:
        return index(node.axis);
      case Instruction::Kind::metric:
        return read({.read = GridRead::metric, .axis = node.axis, .metric = node.metric},
                    index(node.axis));
      case Instruction::Kind::lookup:
        return graph_.with_operands(instruction.source, {instruction.node, operands[0], no_node});
      case Instruction::Kind::entry: {
        const NodeId key =
            graph_[instruction.node].form == Form::bin
                ? operands[0]
                : graph_.with_operands(instruction.node, {operands[0], no_node, no_node});
        return graph_.with_operands(instruction.source, {key, operands[1], no_node});
      }
      default:
        return graph_.with_operands(instruction.source, operands);
    }
  }

  Graph& graph_;
  Whereabouts where_;
  std::array<Line, 3> lines_;
};

}  // namespace

Quantity interpolate(Graph& graph, int set, const Sited& value) {
  const Mesh& mesh = graph.mesh();
  if (graph[value.node].of_rows)
    throw InputError("a result whose bins are those of a set has no value on the grid");
  const int order = graph.sets.at(set).order;
  Stencil stencil(graph, set);
  Sited on_grid{graph.in_cells(value.node), value.sites};
  for (int axis = 0; axis < 3; ++axis) {
    if (mesh.flat(axis)) on_grid = staggering::centre_along(graph, on_grid, 1U << axis);
    if (mesh.flat(axis) || (graph[on_grid.node].axes >> axis & 1U) == 0) continue;
    if (mesh.says_periodic() || !stays_inside(graph, set, axis, order / 2))
      on_grid.node = geometry::for_neighbours(graph, on_grid.node, axis, order / 2);
    stencil.widen(axis, order, on_grid.sites[axis] == Site::face,
                  geometry::ends_at_walls(graph, on_grid.node, axis));
  }
  return stencil.apply(on_grid.node);
}

Quantity in_own_cell(Graph& graph, int set, NodeId value) {
  return Stencil(graph, set).apply(value);
}

Quantity is_own(Graph& graph, int set) { return {graph, Whereabouts(graph, set).found}; }

}  // namespace onepass::detail::set_statistics
