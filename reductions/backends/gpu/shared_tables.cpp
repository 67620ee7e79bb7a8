#include "reductions/backends/gpu/shared_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reductions/backends/gpu/group_code.hpp"

namespace onepass::detail {

SharedTables::SharedTables(const Graph& graph, const Group& group, int limit) {
  // The planner does not know the GPU. On one with less shared memory, the tables get fewer rows.
  for (int bytes_each = tuning::scatter_bytes; bytes_each > 0; bytes_each /= 2) {
    lay_out(graph, group, bytes_each);
    if (bytes() <= limit) break;
  }
  spread_lanes(limit);
}

void SharedTables::lay_out(const Graph& graph, const Group& group, int bytes_each) {
  tables_.clear();
  for (const PlacedReduction& placed : group.reductions) {
    const Reduction& reduction = placed.reduction;
    if (reduction.entry == no_node) continue;
    const auto joins = [&](const Reduction& first) {
      return shares_tables(first.kind) && reduction.kind == first.kind &&
             first.entry == reduction.entry && first.keys == reduction.keys;
    };
    if (!tables_.empty() && joins(tables_.back().first->reduction)) {
      ++tables_.back().size.count;
    } else {
      tables_.push_back({&placed, graph.width(reduction.keys), {graph, reduction, 1, bytes_each}});
    }
  }
}

/// Spends spare memory on keeping the lanes that add to sums apart. The hardware merges a warp's
/// increments of one count by itself.
void SharedTables::spread_lanes(int limit) {
  const bool small = bytes() <= tuning::small_scatter_bytes;
  limit = std::min(limit, small ? tuning::small_scatter_bytes : tuning::scatter_bytes);
  for (int copies = 2; copies <= tuning::most_slot_copies; copies *= 2) {
    const std::vector<SharedTable> before = tables_;
    for (SharedTable& table : tables_) {
      if (shares_tables(table.first->reduction.kind) &&
          table.size.count * table.size.copies < tuning::warp_threads)
        table.size.copies = copies;
    }
    if (bytes() <= limit) continue;
    tables_ = before;
    break;
  }
  // Padding makes a warp's conflicts always those of a single row, which are few in a wide one.
  for (SharedTable& table : tables_) {
    table.size.padded = table.size.count * table.size.copies > tuning::most_slot_copies;
    if (bytes() > limit) table.size.padded = false;
  }
}

int SharedTables::bytes() const {
  int total = 0;
  for (const SharedTable& table : tables_) total += table.size.bytes();
  return total;
}

bool SharedTables::pauses() const {
  return std::ranges::any_of(tables_, [](const SharedTable& table) { return table.size.tagged; });
}

std::string SharedTables::declare() const {
  std::string members;
  std::string visits;
  int offset = 0;
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    const auto& [first, entries, size, values] = tables_[i];
    members += fmt::format(
        "  SharedAccumulator<{}, {}, {}, {}, {}, {}, {}, layout.scattered + {}> shared{};\n",
        type_name(first->reduction.kind), first->item, size.count, entries, size.rows, size.copies,
        size.padded ? size.row_bytes() : 0, offset, i);
    visits += fmt::format(" visit(shared{});", i);
    offset += size.bytes();
  }
  return members + "  bool missed;\n  ONEPASS_INLINE void for_each_in_shared(auto visit) {" +
         visits + " }\n";
}

std::string SharedTables::add(const PlacedReduction& placed, int entry, int value) {
  const auto table = std::ranges::upper_bound(tables_, &placed, {}, &SharedTable::first) - 1;
  table->values.push_back(value);
  if (std::ssize(table->values) < table->size.count) return "";
  return fmt::format("    missed |= !shared{}.add(context, v{}@, {{double(v{}@)}});\n",
                     table - tables_.begin(), entry, fmt::join(table->values, "@), double(v"));
}

}  // namespace onepass::detail
