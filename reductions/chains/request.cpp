// Turns what a chain asks for into nodes of a graph.

#include <algorithm>
#include <map>

#include "onepass/error.hpp"
#include "reductions/chains/chain_plan.hpp"

namespace onepass::detail {
namespace {

class Translator {
 public:
  explicit Translator(ChainPlan& chain) : chain_(chain), graph_(chain.graph) {}

  void want(const Term& term) {
    Answer answer;
    if (term.kind == Term::Kind::store) {
      chain_.stores.push_back({borrow(*term.operands[0]),
                               graph_.in_cells(node(term.operands[1].get())),
                               elements(term.length)});
    } else if (term.length != no_length) {
      throw InputError("an array cannot be returned: reduce it, or store() it");
    } else if (term.kind == Term::Kind::extreme) {
      const statistics::Extreme found = term.extreme(graph_, over(term));
      answer = {found.value, found.cell};
    } else {
      answer.value = node(&term);
    }
    chain_.answers.push_back(answer);
  }

 private:
  NodeId node(const Term* term) {
    if (term == nullptr) return no_node;
    if (const auto known = nodes_.find(term); known != nodes_.end()) return known->second;
    const NodeId id = build(*term);
    return nodes_[term] = id;
  }

  Operands operands(const Term& term) {
    return {node(term.operands[0].get()), node(term.operands[1].get()),
            node(term.operands[2].get())};
  }

  Over over(const Term& term) {
    const auto [value, where, weight] = operands(term);
    return {
        .value = value, .where = where, .weight = weight, .region = elements(operand_length(term))};
  }

  NodeId build(const Term& term) {
    switch (term.kind) {
      case Term::Kind::array:
        return graph_.field(borrow(term));
      case Term::Kind::index:
        return graph_.cell_index(0);
      case Term::Kind::arithmetic: {
        const auto [a, b, c] = operands(term);
        return graph_.operate(term.op, a, b, c);
      }
      case Term::Kind::reduction:
        return term.statistic(graph_, over(term));
      case Term::Kind::extreme:
        return term.extreme(graph_, over(term)).value;
      case Term::Kind::sorted_keys:
      case Term::Kind::sorted_values:
        return sorted(*term.operands[0], term.kind == Term::Kind::sorted_keys);
      default:
        return graph_.constant(term.value);
    }
  }

  int add(const ChainArray& array) {
    chain_.arrays.push_back(array);
    return static_cast<int>(chain_.arrays.size()) - 1;
  }

  int borrow(const Term& term) {
    const auto [entry, added] = borrowed_.try_emplace({term.data, term.type, term.length});
    if (added) entry->second = add({const_cast<void*>(term.data), term.type, term.length});
    return entry->second;
  }

  /// Returns the sorted keys or values. If the values are a function of one array, the sort moves
  /// that array, and whatever reads the result applies the function. The sort then need not wait
  /// for a pass or a reduction to compute the values.
  NodeId sorted(const Term& sort, bool keys_wanted) {
    const auto [raw_keys, values, unused] = operands(sort);
    const NodeId keys = graph_.in_cells(raw_keys);
    std::vector<NodeId> leaves = graph_.closure({values}, false);
    std::erase_if(leaves, [&](NodeId id) {
      return graph_[id].form != Form::field && graph_[id].form != Form::cell_index;
    });
    const NodeId carried = leaves.size() == 1 ? leaves[0] : graph_.in_cells(values);

    const auto number = static_cast<int>(chain_.sorts.size());
    const auto [entry, added] = sorts_.try_emplace({keys, carried, sort.length}, number);
    const auto is_array = [&](NodeId id) { return graph_[id].form == Form::field; };
    const auto output = [&](NodeId id) {
      const Type type = is_array(id) ? chain_.arrays[graph_[id].field].type : Type::float64;
      return add({nullptr, type, sort.length, number});
    };
    // A pass must write whatever is not an array yet.
    const int depth = std::max(graph_[keys].passes, graph_[carried].passes) +
                      (is_array(keys) && is_array(carried) ? 0 : 1);
    if (added) chain_.sorts.push_back({{keys, carried}, {output(keys), output(carried)}, depth});
    const NodeId field = graph_.field(chain_.sorts[entry->second].out[keys_wanted ? 0 : 1], depth);
    return keys_wanted ? field : graph_.substitute(graph_.in_cells(values), carried, field);
  }

  ChainPlan& chain_;
  Graph& graph_;
  std::map<const Term*, NodeId> nodes_;
  std::map<std::tuple<const void*, Type, std::int64_t>, int> borrowed_;
  std::map<std::tuple<NodeId, NodeId, std::int64_t>, int> sorts_;
};

}  // namespace

ChainPlan translate(const std::vector<TermPointer>& wanted) {
  ChainPlan chain;
  Translator translator(chain);
  std::optional<Memory> memory;
  for (const TermPointer& term : wanted) {
    memory = common_memory(memory, term->memory);
    translator.want(*term);
  }
  chain.memory = memory.value_or(Memory::host);
  return chain;
}

}  // namespace onepass::detail
