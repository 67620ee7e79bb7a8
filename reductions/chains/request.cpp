#include "reductions/chains/request.hpp"

#include <algorithm>
#include <map>

#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

class Translator {
 public:
  explicit Translator(Request& request) : request_(request), graph_(request.graph) {}

  void want(const Term& term) {
    Answer answer;
    if (term.kind == Term::Kind::store) {
      request_.stores.push_back({borrow(*term.operands[0]), node(term.operands[1].get())});
    } else if (term.length != no_length) {
      throw InputError("an array cannot be returned: reduce it, or store() it");
    } else if (term.kind == Term::Kind::extreme) {
      const auto [value, cell] = term.extreme(graph_, over(term));
      answer = {value, cell};
    } else {
      answer.value = node(&term);
    }
    request_.answers.push_back(answer);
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
    return {.value = value, .where = where, .weight = weight, .length = operand_length(term)};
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
    request_.arrays.push_back(array);
    return static_cast<int>(request_.arrays.size()) - 1;
  }

  int borrow(const Term& term) {
    const auto [entry, added] = borrowed_.try_emplace({term.data, term.type, term.length});
    if (added) entry->second = add({const_cast<void*>(term.data), term.type, term.length});
    return entry->second;
  }

  /// Values that are a function of one array are sorted as that array, and the function is applied
  /// by whatever reads them. The sort then waits for no pass and no reduction on their account.
  NodeId sorted(const Term& sort, bool keys_wanted) {
    const auto [keys, values, unused] = operands(sort);
    const std::vector<NodeId> parts = graph_.closure({values}, false);
    std::vector<NodeId> leaves = parts;
    std::erase_if(leaves, [&](NodeId id) {
      return graph_[id].form != Form::field && graph_[id].form != Form::cell_index;
    });
    const NodeId carried = leaves.size() == 1 ? leaves[0] : values;

    const auto number = static_cast<int>(request_.sorts.size());
    const auto [entry, added] = sorts_.try_emplace({keys, carried, sort.length}, number);
    const auto output = [&](NodeId id) {
      const Node& from = graph_[id];
      const Type type = from.form == Form::field ? request_.arrays[from.index].type : Type::float64;
      return Write{add({nullptr, type, sort.length, number}), id};
    };
    if (added) request_.sorts.push_back({output(keys), output(carried)});
    const NodeId field = graph_.field(request_.sorts[entry->second][keys_wanted ? 0 : 1].array);
    return keys_wanted || carried == values ? field : replaced(parts, carried, field);
  }

  /// The last of `parts`, with one leaf in place of another.
  NodeId replaced(const std::vector<NodeId>& parts, NodeId old_leaf, NodeId new_leaf) {
    std::map<NodeId, NodeId> copies{{old_leaf, new_leaf}};
    const auto copy = [&](NodeId id) { return copies.contains(id) ? copies.at(id) : id; };
    for (const NodeId id : parts) {
      const Node part = graph_[id];
      if (!part.per_cell || id == old_leaf) continue;
      const auto [a, b, c] = part.operands;
      const NodeId made = graph_.operate(part.op, copy(a), copy(b), copy(c));
      copies[id] = made;
    }
    return copy(parts.back());
  }

  Request& request_;
  Graph& graph_;
  std::map<const Term*, NodeId> nodes_;
  std::map<std::tuple<const void*, Type, std::int64_t>, int> borrowed_;
  std::map<std::tuple<NodeId, NodeId, std::int64_t>, int> sorts_;
};

}  // namespace

Request translate(const std::vector<TermPointer>& wanted) {
  Request request;
  Translator translator(request);
  std::optional<Memory> memory;
  for (const TermPointer& term : wanted) {
    memory = common_memory(memory, term->memory);
    translator.want(*term);
  }
  request.memory = memory.value_or(Memory::host);
  return request;
}

}  // namespace onepass::detail
