#include "reductions/values.hpp"

#include <algorithm>

namespace onepass::detail {

Values::Values(const Graph& graph, const Plan& plan)
    : graph_(graph), plan_(plan), places_(graph.size()) {
  std::vector<NodeId> nodes = plan.after;
  for (const Pass& pass : plan.passes) {
    records_.emplace_back(pass.items.words());
    nodes.insert(nodes.end(), pass.before.begin(), pass.before.end());
    uniforms_.resize(std::max<std::size_t>(uniforms_.size(), pass.uniform_count));
  }
  for (const NodeId id : nodes) {
    Place& place = places_[id];
    if (place.width != 0) continue;
    place.start = values_.size();
    place.width = graph.width(id);
    values_.resize(place.start + place.width);
    if (is_gathered(graph[id])) {
      const auto& [pass, word] = plan.places.at(graph[id].index);
      place.gathered = &records_[pass][word];
    }
  }
}

void Values::receive(int pass, std::span<const Word> record) {
  std::ranges::copy(record, records_[pass].begin());
}

std::span<const double> Values::uniforms(int pass, std::span<const double> inputs) {
  const Pass& of = plan_.passes[pass];
  for (const NodeId id : of.before) evaluate(id, inputs, {});
  for (const auto& [id, start] : of.uniforms) {
    std::ranges::copy((*this)[id], uniforms_.begin() + start);
  }
  return std::span(uniforms_).first(of.uniform_count);
}

void Values::finish(std::span<const double> inputs, const Stateful& stateful) {
  for (const NodeId id : plan_.after) evaluate(id, inputs, stateful);
}

void Values::evaluate(NodeId id, std::span<const double> inputs, const Stateful& stateful) {
  const std::span result(values_.data() + places_[id].start, places_[id].width);
  const bool from_caller = graph_[id].form == Form::stateful;
  if (from_caller) stateful(id, (*this)[graph_[id].operands[0]], result);
  for (std::size_t i = 0; i < result.size(); ++i) {
    const double value = from_caller ? result[i] : element(id, i, inputs);
    result[i] = is_nan(value) ? not_a_number() : value;
  }
}

double Values::element(NodeId id, std::size_t i, std::span<const double> inputs) const {
  const Node& node = graph_[id];
  const auto operand = [&](int which) {
    if (node.operands[which] == no_node) return 0.0;
    const std::span<const double> values = (*this)[node.operands[which]];
    return values[values.size() == 1 ? 0 : i];
  };
  if (node.form == Form::constant) return node.value;
  if (node.form == Form::input) return inputs[node.index];
  if (node.form == Form::arithmetic) return apply(node.op, operand(0), operand(1), operand(2));

  const Section section = section_of(graph_.accumulator(node.index).gather);
  const Word* item = places_[id].gathered + i * words_per_item(section);
  if (node.form == Form::location) return item[0] == 0 ? -1 : static_cast<double>(item[1]);
  if (node.form == Form::average) return sum_value(item, static_cast<std::uint64_t>(operand(0)));
  if (section == sum_section) return sum_value(item);
  if (section == count_section) return static_cast<double>(*item);
  return value_of(static_cast<Bits>(*item));
}

}  // namespace onepass::detail
