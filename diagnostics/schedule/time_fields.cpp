#include "diagnostics/schedule/time_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "reductions/graph/missing.hpp"

namespace onepass::detail {
namespace {

/// The condition that a cell's sample counts, or no_node if it always does. The mask matters if it
/// may change with time, or if the operand's stencil may reach across it.
NodeId sample_counts(Graph& graph, NodeId operand) {
  NodeId counts = has_value(graph, operand);
  NodeId of_results = no_node;
  for (const NodeId id :
       graph.closure({operand}, false, [&](NodeId n) { return graph[n].per_cell; })) {
    if (graph[id].form == Form::lookup)
      of_results = both(graph, of_results, graph.in_cells(has_value(graph, graph[id].operands[0])));
  }
  if (of_results != no_node)
    counts = both(graph, counts,
                  Quantity(graph, of_results) || !operate(Op::nan, Quantity(graph, operand)));
  const auto may_change = [&](NodeId id) {
    return graph[id].form == Form::field || graph[id].form == Form::input;
  };
  if (graph[operand].shifts || std::ranges::any_of(graph.closure({graph.mask}, false), may_change))
    counts = both(graph, counts, reads_within_mask(graph, operand));
  return counts;
}

}  // namespace

/// Writes the updates and the value of one function. They follow HistoryEntry, with fewer numbers
/// for each cell. If every sample counts, the duration is the host's and needs no array.
class TimeFields::Formulas {
 public:
  Formulas(TimeFields& all, Graph& graph, std::size_t position, Update update, NodeId operand,
           NodeId counts)
      : all_(all),
        graph_(graph),
        function_(all.functions[position]),
        update_(update),
        depth_(std::max(graph[operand].passes, counts == no_node ? 0 : graph[counts].passes)),
        has_gaps_(counts != no_node),
        now_{{graph, operand}, has_gaps_ ? Quantity(graph, counts) && 1.0 : constant(graph, 1)} {
    if (has_gaps_) now_.value = select(now_.counts, now_.value, 0.0);
  }

  Quantity write(const Translation& as_written) {
    recall(as_written);
    using enum TimeFunction::Kind;
    const TimeFunction::Kind kind = function_.spec.kind;
    const Quantity value = kind == rate       ? difference()
                           : kind == mean     ? integral_from(now_.value) / total_weight()
                           : kind == integral ? integral_from(constant(graph_, 0))
                           : kind == minimum  ? extreme(Op::minimum)
                           : kind == maximum  ? extreme(Op::maximum)
                           : kind == variance ? squares() / total_weight()
                                              : standard_error();
    const Quantity present = input(presence);
    graph_.value_conditions[present] = present == 1.0;
    return value * present;
  }

 private:
  struct Sample {
    Quantity value;   ///< 0 where it does not count.
    Quantity counts;  ///< 0 or 1.
  };

  [[nodiscard]] Quantity input(OwnInput which) const {
    return {graph_, graph_.input(function_.first_input + which)};
  }
  [[nodiscard]] Quantity input(SharedInput which) const {
    return {graph_, graph_.input(all_.first_input + which)};
  }
  /// The cell makes the comparison, so that one lookup serves all actions.
  [[nodiscard]] Quantity upon(Action wanted, Quantity then, Quantity otherwise) const {
    if (update_ == Update::add_to_all) return otherwise;
    const Quantity own(graph_, graph_.in_cells(input(action)));
    return select(own == static_cast<double>(wanted), then, otherwise);
  }

  int field_for(std::uint64_t key, std::vector<int>& list) {
    const int field = all_.field_for(key);
    if (std::ranges::count(list, field) == 0) list.push_back(field);
    return field;
  }

  /// What an array holds before this sample, which is 0 in a new window.
  Quantity before(std::string_view name) {
    const int field = field_for(hash_of(name, function_.key), function_.own_fields);
    return upon(Action::restart, constant(graph_, 0), {graph_, graph_.field(field)});
  }

  /// Gives an array its value at the first sample and at later ones. Returns what it then holds.
  Quantity after(std::string_view name, Quantity first, Quantity later) {
    const int field = field_for(hash_of(name, function_.key), function_.own_fields);
    if (all_.is_frozen_) return {graph_, graph_.field(field)};
    const Quantity value =
        upon(Action::hold, {graph_, graph_.field(field)}, upon(Action::start, first, later));
    all_.stores_[update_][field] = {field, value, {}, depth_, true};
    return {graph_, graph_.field(field, depth_ + 1)};
  }
  Quantity after(std::string_view name, Quantity later) {
    return after(name, constant(graph_, 0), later);
  }

  /// What a per-cell node was at the last sample. Its array is updated after all have read it.
  Quantity last_sample_of(NodeId value, std::uint64_t signature) {
    const int field = field_for(hash_of("last sample", signature), function_.shared_fields);
    const Quantity old(graph_, graph_.field(field));
    if (all_.is_frozen_) return old;
    if (update_ == Update::mixed) value = select(input(is_sampled), Quantity(graph_, value), old);
    const Store store{field, value, {}, 0, true};
    int& depth = all_.stores_[update_].try_emplace(field, store).first->second.earliest;
    depth = std::max(depth, depth_);
    return old;
  }

  /// The trapezoid rule needs the last sample. A product is made again from those of its factors,
  /// so u, v, w and their six products need three arrays for that. On a refined grid it is kept
  /// whole, since the product of two means over a coarser cell is not the mean of the product.
  void recall(const Translation& as_written) {
    if (has_gaps_) {
      last_ = {last_sample_of(now_.value, hash_of("value", function_.key)),
               last_sample_of(now_.counts, hash_of("counts", function_.key))};
      return;
    }
    std::map<NodeId, std::uint64_t> factors;
    for (const auto& [factor, signature] : as_written.factors)
      factors.emplace(staggering::centre(graph_, factor).node, signature);
    const auto is_outside = [&](NodeId id) { return !factors.contains(id); };
    const auto is_product = [&](NodeId id) {
      const Node& node = graph_[id];
      return node.form == Form::constant || (node.form == Form::arithmetic && node.per_cell);
    };
    if (graph_.mesh().refined() ||
        !std::ranges::all_of(graph_.closure({now_.value}, false, is_outside), is_product))
      factors = {{now_.value, as_written.signature}};
    std::map<NodeId, NodeId> recalled;
    for (const auto& [factor, signature] : factors)
      recalled[factor] = last_sample_of(factor, signature);
    last_ = {{graph_, graph_.rewrite(now_.value, recalled, is_product)}, now_.counts};
  }

  /// Declares that an array, and so the function, has no value where it holds 0.
  Quantity unless_zero(Quantity array) {
    graph_.has_fill_values = true;
    graph_.value_conditions[array] = array != 0.0;
    return array;
  }

  [[nodiscard]] Quantity weight_of(const Sample& sample) const {
    const Quantity half = 0.5 * input(elapsed);
    return has_gaps_ ? half * sample.counts : half;
  }
  Quantity weight_before() { return has_gaps_ ? before("duration") : input(duration_before); }
  /// The first sample has the weight 1 until the next one comes.
  Quantity total_weight() {
    if (!has_gaps_) return input(duration);
    const Quantity later = weight_before() + (weight_of(last_) + weight_of(now_));
    return unless_zero(after("duration", now_.counts, later));
  }

  Quantity integral_from(Quantity first) {
    return after("total", first,
                 before("total") + 0.5 * input(elapsed) * (last_.value + now_.value));
  }

  Quantity difference() {
    const Quantity rate = (now_.value - last_.value) / input(elapsed);
    if (!has_gaps_) return after("rate", rate);
    const Quantity known = last_.counts != 0.0 && now_.counts;
    return after("rate", select(known, rate, 0.0)) / unless_zero(after("known", known));
  }

  Quantity extreme(Op op) {
    const Quantity old = before("extreme");
    if (!has_gaps_) {
      const Quantity so_far = upon(Action::restart, last_.value, old);
      return after("extreme", now_.value, operate(op, so_far, now_.value));
    }
    // After a regrid, `known` is the share of the cell that has had a value, and weighs the
    // extreme.
    const Quantity known = before("known");
    const auto or_else = [&](Quantity counts, Quantity value) {
      return select(counts, value / counts, op == Op::minimum ? infinity() : -infinity());
    };
    const Quantity best =
        operate(op, operate(op, or_else(known, old), or_else(last_.counts, last_.value)),
                or_else(now_.counts, now_.value));
    const Quantity any = known || last_.counts || now_.counts;
    return after("extreme", now_.value, select(any, best, 0.0)) /
           unless_zero(after("known", now_.counts, any));
  }

  /// The first value that counts. Distances from it keep their digits, even for 1e12 +- 1.
  Quantity origin() {
    const Quantity first = select(last_.counts, last_.value / last_.counts, now_.value);
    const Quantity kept = select(weight_before() == 0.0, first, before("origin"));
    after("origin", kept);
    return kept;
  }

  /// The weighted squares of the distances from the mean, by West's update.
  Quantity squares() {
    const Quantity from = origin();
    Quantity weight = weight_before();
    Quantity mean = before("mean");
    Quantity squares = before("squares");
    for (const Sample& sample : {last_, now_}) {
      const Quantity own = weight_of(sample);
      const Quantity distance = distance_of(sample, from) - mean;
      const Quantity share = select(own == 0.0, 0.0, own / (weight + own));
      mean = mean + distance * share;
      squares = squares + distance * (share * weight) * distance;
      weight = weight + own;
    }
    after("mean", mean);
    return after("squares", operate(Op::abs, now_.value) * 0.0, squares);
  }

  [[nodiscard]] Quantity distance_of(const Sample& sample, Quantity from) const {
    if (!has_gaps_) return sample.value - from;
    return select(sample.counts, sample.value / sample.counts - from, 0.0);
  }

  /// It is NaN, and not missing, in a cell that cannot tell yet. So a maximum waits for all cells.
  Quantity standard_error() {
    const Quantity from = origin();
    BatchesOf<Quantity> batches;
    std::vector<Quantity*> numbers{&batches.doublings, &batches.finished, &batches.steps_in_open,
                                   &batches.open.sum, &batches.open.weight};
    for (int level = 0; level < Batches::levels; ++level) {
      numbers.insert(numbers.end(), {&batches.unpaired[level].sum, &batches.unpaired[level].weight,
                                     &batches.scatter[level]});
    }
    const auto name = [](std::size_t i) { return fmt::format("batches {}", i); };
    for (std::size_t i = 0; i < numbers.size(); ++i) *numbers[i] = before(name(i));
    batches.add(
        {distance_of(last_, from) * weight_of(last_) + distance_of(now_, from) * weight_of(now_),
         weight_of(last_) + weight_of(now_)});
    for (std::size_t i = 0; i < numbers.size(); ++i) *numbers[i] = after(name(i), *numbers[i]);
    const Quantity zero = constant(graph_, 0);
    const Quantity error = operate(Op::sqrt, batches.squared_error({zero, zero}));
    return has_gaps_ ? select(total_weight() != 0.0, error, not_a_number()) : error;
  }

  TimeFields& all_;
  Graph& graph_;
  Function& function_;
  Update update_;
  int depth_;  ///< Of the pass that updates it.
  bool has_gaps_;
  Sample now_;
  Sample last_;
};

void TimeFields::restart(int first_field, int first_of_inputs) {
  if (is_frozen_) return;
  *this = {};
  first_field_ = first_field;
  first_input = first_of_inputs;
}

int TimeFields::end_of_inputs() const {
  return first_input +
         (functions.empty() ? 0 : shared_inputs + own_inputs * static_cast<int>(functions.size()));
}

int TimeFields::field_for(std::uint64_t key) {
  const auto [known, is_new] =
      fields_.try_emplace(key, first_field_ + static_cast<int>(arrays.size()));
  if (is_new) arrays.push_back(key);
  return known->second;
}

NodeId TimeFields::translate(Graph& graph, Function function, NodeId operand,
                             const Translation& as_written) {
  if (graph[operand].of_rows)
    throw InputError("the rows of a set have no history; average a reduction over them instead");
  const NodeId counts = sample_counts(graph, operand);
  std::uint64_t& key = function.key;
  if (counts != no_node) key = hash_of("with gaps", key);
  if (is_frozen_ && !positions_.contains(key)) {
    throw InputError(
        "the service has not gathered this from its first sample; define it as a derived field "
        "before the service starts");
  }
  const auto [known, is_new] = positions_.try_emplace(key, functions.size());
  if (is_new) {
    function.first_input =
        first_input + shared_inputs + own_inputs * static_cast<int>(known->second);
    functions.push_back(std::move(function));
  }
  for (const Update update : {Update::add_to_all, Update::mixed}) {
    functions[known->second].value =
        Formulas(*this, graph, known->second, update, operand, counts).write(as_written);
  }
  return functions[known->second].value;
}

std::vector<Store> TimeFields::stores_for(Update update) const {
  std::vector<Store> all;
  if (!stores_.contains(update)) return all;
  for (const auto& [field, store] : stores_.at(update)) all.push_back(store);
  return all;
}

std::vector<std::size_t> TimeFields::used_by(const Graph& graph,
                                             const std::vector<NodeId>& roots) const {
  std::set<std::size_t> found;
  if (functions.empty()) return {};
  // Every value reads its function's `presence`.
  for (const NodeId id : graph.closure(roots, true)) {
    const int own = graph[id].input - first_input - shared_inputs;
    if (graph[id].form == Form::input && own >= 0) found.insert(own / own_inputs);
  }
  return {found.begin(), found.end()};
}

}  // namespace onepass::detail
