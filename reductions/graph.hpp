#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "onepass/grid.hpp"
#include "reductions/kernel/histogram.hpp"
#include "reductions/kernel/operations.hpp"

namespace onepass::detail {

enum class Op : std::uint8_t {
#define ONEPASS_NAME(name, operands, value) name,
  ONEPASS_OPERATIONS(ONEPASS_NAME)
#undef ONEPASS_NAME
};

int operand_count(Op op);
const char* name_of(Op op);
double apply(Op op, double a, double b, double c);

using NodeId = int;
constexpr NodeId no_node = -1;
constexpr int no_axis = -1;
using Operands = std::array<NodeId, 3>;

/// What a node is, and what its `index` means.
enum class Form : std::uint8_t {
  constant,
  input,       ///< A number given with each sample; index is its slot.
  field,       ///< index is the stored field.
  cell_index,  ///< index is the axis.
  arithmetic,
  derivative,  ///< index is the axis, plus 3 for the second derivative.
  result,      ///< Of accumulator `index`.
  location,    ///< The cell number found by accumulator `index`.
  average,     ///< The sum of accumulator `index` over the count in operand 0, rounded once.
  stateful,    ///< Depends on earlier samples; index and value are the caller's to interpret.
};

struct Node {
  Form form = Form::constant;
  Op op = Op::negate;
  Operands operands{no_node, no_node, no_node};
  int index = 0;
  double value = 0;

  // The rest follows from the above.
  bool per_cell = false;
  bool reads_fields = false;  ///< In its own cell or a neighbour, not through a reduction.
  bool stateful = false;
  bool differentiates = false;
  int axis = no_axis;  ///< Of a profile.
  int passes = 0;      ///< How many must finish before this can be evaluated.
};

/// The few things that back ends know how to gather. Every reduction is built from these.
enum class Gather : std::uint8_t {
  sum,
  least,
  count,  ///< Of cells whose value holds.
  least_cell,
  histogram,
  cells,  ///< How many there are, which takes no reading.
};

struct Accumulator {
  Gather gather = Gather::cells;
  NodeId value = no_node;
  NodeId mask = no_node;  ///< For least_cell and histogram; the others select through their value.
  int axis = no_axis;
  std::optional<Index3> only_cell = std::nullopt;
  int histogram = -1;
  std::int64_t length = -1;  ///< See Over.

  bool operator==(const Accumulator&) const = default;
  bool operator<(const Accumulator& other) const {
    return std::tie(gather, value, mask, axis, only_cell, histogram, length) <
           std::tie(other.gather, other.value, other.mask, other.axis, other.only_cell,
                    other.histogram, other.length);
  }
};

struct Histogram {
  Binning binning;
  std::vector<double> edges;
};

/// Every expression of a service. Equal subexpressions are merged and constants folded on
/// insertion, and a node's operands have lower ids than it has.
class Graph {
 public:
  explicit Graph(const Grid& grid) : grid_(grid) {}

  NodeId constant(double value);
  NodeId input(int slot);
  NodeId field(int field);
  NodeId cell_index(int axis);
  NodeId position(int axis);
  NodeId operate(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node);
  NodeId derivative(NodeId operand, int axis, bool second);
  NodeId result(const Accumulator& accumulator);
  NodeId location(const Accumulator& accumulator);
  NodeId average(const Accumulator& sum, NodeId count);
  NodeId stateful(NodeId operand, int index, double value);
  int add_histogram(Histogram histogram);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] const Accumulator& accumulator(int id) const { return accumulators_[id]; }
  [[nodiscard]] const Histogram& histogram(int id) const { return histograms_[id]; }
  [[nodiscard]] const Grid& grid() const { return grid_; }

  /// How many numbers an accumulator gathers.
  [[nodiscard]] std::int64_t width(const Accumulator& accumulator) const;
  /// How many numbers a node that is not per-cell has.
  [[nodiscard]] std::int64_t width(NodeId id) const;
  /// The passes that come before the one that gathers this.
  [[nodiscard]] int passes_before(const Accumulator& accumulator) const;
  /// The roots and all that they are computed from, in rising order. The search goes on into
  /// accumulators only if asked to.
  [[nodiscard]] std::vector<NodeId> closure(std::vector<NodeId> roots,
                                            bool into_accumulators) const;

 private:
  NodeId insert(Node node);
  NodeId gathered(Form form, const Accumulator& accumulator, NodeId operand);
  NodeId whole_power(NodeId base, std::int64_t exponent);

  Grid grid_;
  std::vector<Node> nodes_;
  std::map<std::tuple<Form, Op, Operands, int, Bits>, NodeId> node_ids_;
  std::vector<Accumulator> accumulators_;
  std::map<Accumulator, int> accumulator_ids_;
  std::vector<Histogram> histograms_;
};

/// Whether a node's value comes from an accumulator.
inline bool is_gathered(const Node& node) {
  return node.form == Form::result || node.form == Form::location || node.form == Form::average;
}

}  // namespace onepass::detail
