#include "diagnostics/service/shared_rows.hpp"

namespace onepass::detail {

Share share_of(const Graph& graph, const Value& value, const Sharing& sharing) {
  for (const Translation& scalar : value.components) {
    // A map with ghost planes is gathered, since its entries are not those of the row.
    if (sharing.follows_owners(graph, scalar.node) &&
        graph.margins(graph[scalar.node].keys) == Index3{})
      return {graph.width(scalar.node), static_cast<Word>(value.size())};
  }
  return {};
}

std::size_t width_here(const Graph& graph, const Value& value, const Sharing& sharing) {
  const Share share = share_of(graph, value, sharing);
  return share ? sharing.held(share).count : width_of(graph, value);
}

void fill_here(const Graph& graph, const Value& value, const Sharing& sharing, const Values& values,
               std::span<double> out) {
  const Share share = sharing.ranks > 1 ? share_of(graph, value, sharing) : Share{};
  if (!share) return fill(graph, value, values, out);
  const EntryRange own = sharing.own(share.entries);
  for (Word component = 0; component < share.each; ++component) {
    const NodeId node = value.components[component].node;
    const std::span<const double> held = values[node];
    // The table has a component's own entries, or all its entries, or a single number.
    const bool is_own = std::ssize(held) == own.count;
    const Lattice all = graph.lattice(graph[node].keys, ~0U, true);
    for (Word i = 0; i < own.count; ++i)
      out[i * share.each + component] = held[is_own ? i : all.at(static_cast<int>(own.first + i))];
  }
}

}  // namespace onepass::detail
