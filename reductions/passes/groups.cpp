#include "reductions/passes/groups.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "reductions/base/boxes.hpp"

namespace onepass::detail {

struct Grouping::Member {
  FieldList fields;
  const PlacedReduction* placed = nullptr;
  const Store* store = nullptr;
};

Grouping::FieldList Grouping::joined(const FieldList& a, const FieldList& b) {
  if (a == b || std::ranges::includes(*a, *b)) return a;
  if (std::ranges::includes(*b, *a)) return b;
  const auto both = std::make_shared<std::vector<int>>();
  std::ranges::set_union(*a, *b, std::back_inserter(*both));
  return both;
}

Grouping::Grouping(const Graph& graph, const Work& work, const std::vector<NodeId>& roots)
    : graph_(graph),
      registers_(work.registers),
      scatter_bytes_(work.scatter_bytes),
      fields_(graph.size()) {
  // A list is dropped after its last use, or a long sum of fields would keep one for each term.
  std::vector<int> uses(graph.size());
  const auto use = [&](NodeId id) { return id == no_node ? 0 : ++uses[id]; };
  const std::vector<NodeId> nodes = graph.closure(roots, false);
  std::ranges::for_each(roots, use);
  for (const NodeId id : nodes) std::ranges::for_each(graph[id].operands, use);
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    if (!node.reads_fields) continue;
    if (node.form == Form::power) {
      fields_[id] = std::make_shared<std::vector<int>>(1, graph.field_of(id));
      continue;
    }
    fields_[id] = node.form == Form::field || node.form == Form::column
                      ? std::make_shared<std::vector<int>>(1, node.field)
                      : none_;
    for (const NodeId operand : node.operands) {
      fields_[id] = joined(fields_[id], fields_of(operand));
      if (operand != no_node && --uses[operand] == 0) fields_[operand] = nullptr;
    }
  }
}

Grouping::FieldList Grouping::fields_of(NodeId id) const {
  return id == no_node || !fields_[id] ? none_ : fields_[id];
}

/// Splits members into sets that share no field. Members that use no field cost a group no loads,
/// so they join the first set that has one.
std::vector<std::vector<Grouping::Member>> Grouping::linked_sets(
    const std::vector<Member>& members) {
  std::vector<std::size_t> parent(members.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  std::map<int, std::size_t> first_user;
  const auto reader = std::ranges::find_if(members, [](auto& m) { return !m.fields->empty(); });
  const int any_field = reader == members.end() ? -1 : reader->fields->front();
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto link = [&](int field) {
      const std::size_t other = root(first_user.try_emplace(field, i).first->second);
      parent[root(i)] = other;
    };
    std::ranges::for_each(*members[i].fields, link);
    if (members[i].fields->empty()) link(any_field);
    if (members[i].store != nullptr) link(members[i].store->field);
  }
  std::map<std::size_t, std::vector<Member>> sets;
  for (std::size_t i = 0; i < members.size(); ++i) sets[root(i)].push_back(members[i]);
  std::vector<std::vector<Member>> result;
  result.reserve(sets.size());
  for (auto& set : sets) result.push_back(std::move(set.second));
  return result;
}

/// Cuts a set into groups that fit the registers, keeping members that read the same fields
/// together. All stores go in the last group.
std::vector<Group> Grouping::cut(const Group& empty, std::vector<Member> members) const {
  std::ranges::stable_sort(members, [](const Member& a, const Member& b) {
    // What reads nothing comes late, since it costs least in a group of its own.
    return std::forward_as_tuple(a.placed == nullptr, a.fields->empty(), *a.fields) <
           std::forward_as_tuple(b.placed == nullptr, b.fields->empty(), *b.fields);
  });
  std::vector<Group> groups = fill(empty, members, registers_);
  // Every group runs with the registers of the largest, where a small group would only wait for
  // memory. So bisect for the lowest budget that needs no more groups.
  for (int low = 0, high = registers_; groups.size() > 1 && high - low > 1;) {
    const int middle = std::midpoint(low, high);
    std::vector<Group> tried = fill(empty, members, middle);
    const bool enough = tried.size() <= groups.size();
    (enough ? high : low) = middle;
    if (enough) groups = std::move(tried);
  }
  return groups;
}

std::vector<Group> Grouping::fill(const Group& empty, const std::vector<Member>& members,
                                  int registers) const {
  std::vector<Group> groups{empty};
  FieldList fields = none_;
  int group_bytes = 0;
  for (const Member& member : members) {
    int own = 0;
    int own_bytes = 0;
    if (member.placed != nullptr) {
      const Reduction& reduction = member.placed->reduction;
      const bool scattered = reduction.entry != no_node;
      own = with_kind(reduction.kind, [](auto of) { return of.registers; });
      if (scattered) {
        const bool known = std::ranges::any_of(groups.back().reductions, [&](const auto& other) {
          return other.reduction.entry == reduction.entry;
        });
        own = known ? tuning::registers_per_scattered_value : tuning::registers_per_binning;
        own_bytes = SharedAccumulatorSize(graph_, reduction).bytes();
      }
    }
    const auto more = [&] {
      const std::size_t unread = joined(fields, member.fields)->size() - fields->size();
      return own + tuning::registers_per_field * static_cast<int>(unread);
    };
    if (member.placed != nullptr && !groups.back().reductions.empty() &&
        (more() > registers - groups.back().registers ||
         group_bytes + own_bytes > scatter_bytes_)) {
      groups.back().fields = *std::exchange(fields, none_);
      groups.push_back(empty);
      group_bytes = 0;
    }
    groups.back().registers += more();
    group_bytes += own_bytes;
    fields = joined(fields, member.fields);
    if (member.placed != nullptr) groups.back().reductions.push_back(*member.placed);
    if (member.store != nullptr) groups.back().stores.push_back(*member.store);
  }
  groups.back().fields = *fields;
  return groups;
}

std::vector<Group> Grouping::pack(const Group& empty,
                                  const std::vector<std::vector<Member>>& sets) const {
  std::vector<Group> groups;
  FieldList in_group = none_;
  const auto registers = [](const FieldList& fields) {
    return tuning::registers_per_field * static_cast<int>(fields->size());
  };
  for (const std::vector<Member>& set : sets) {
    FieldList own = none_;
    for (const Member& member : set) own = joined(own, member.fields);
    in_group = joined(in_group, own);
    if (groups.empty() || registers(in_group) > registers_) {
      groups.push_back(empty);
      in_group = own;
    }
    for (const Member& member : set) groups.back().stores.push_back(*member.store);
    groups.back().fields = *in_group;
    groups.back().registers = registers(in_group);
  }
  return groups;
}

/// Updates get groups of their own, since a group with stores is neither tiled nor taken in pairs.
/// Each reads the old values, so those that read each other's fields must stay together. One that
/// reads no other's field, but whose own is read by several groups, waits for them instead.
void Grouping::divide_updates(const Group& empty, const std::vector<Member>& updates,
                              std::vector<Group>& now, std::vector<Group>& later) const {
  std::set<int> written;
  for (const Member& update : updates) written.insert(update.store->field);
  std::vector<Member> independent;
  std::vector<Member> others;
  for (const Member& update : updates) {
    const bool reads_another = std::ranges::any_of(*update.fields, [&](int field) {
      return field != update.store->field && written.contains(field);
    });
    (reads_another ? others : independent).push_back(update);
  }
  for (const Member& update : independent) written.erase(update.store->field);
  for (Member& update : others) {
    const auto links = std::make_shared<std::vector<int>>();
    std::ranges::set_intersection(*update.fields, written, std::back_inserter(*links));
    update.fields = links;
  }
  std::vector<std::vector<Member>> sets = linked_sets(others);
  for (std::vector<Member>& set : sets) {
    for (Member& update : set) update.fields = fields_of(update.store->value);
  }
  std::vector<Group> groups = pack(empty, sets);
  std::vector<std::vector<Member>> unread;
  std::vector<std::vector<Member>> waiting;
  for (const Member& update : independent) {
    const auto reads_it = [&](const Group& group) {
      return std::ranges::binary_search(group.fields, update.store->field);
    };
    if (const auto readers = std::ranges::count_if(groups, reads_it); readers != 1) {
      (readers == 0 ? unread : waiting).push_back({update});
      continue;
    }
    Group& reader = *std::ranges::find_if(groups, reads_it);
    reader.stores.push_back(*update.store);
    reader.fields = *joined(std::make_shared<std::vector<int>>(reader.fields), update.fields);
  }
  std::ranges::move(groups, std::back_inserter(now));
  std::ranges::move(pack(empty, unread), std::back_inserter(now));
  std::ranges::move(pack(empty, waiting), std::back_inserter(later));
}

void Grouping::divide(const Group& empty, std::vector<PlacedReduction> reductions,
                      const std::vector<Store>& stores, std::vector<Group>& now,
                      std::vector<Group>& later) const {
  // Counts are cheap, and fill the room that sums leave in a group only if they come first.
  std::stable_partition(reductions.begin(), reductions.end(), [](const PlacedReduction& placed) {
    return placed.reduction.kind == Accumulator::Count;
  });
  std::vector<Member> members;
  members.reserve(reductions.size() + stores.size());
  for (const PlacedReduction& placed : reductions) {
    members.push_back(
        {joined(fields_of(placed.reduction.value), fields_of(placed.reduction.second())), &placed});
  }
  std::vector<Member> updates;
  for (const Store& store : stores) {
    (graph_.is_kept(store.field) ? updates : members)
        .push_back({fields_of(store.value), nullptr, &store});
  }
  divide_updates(empty, updates, now, later);
  for (std::vector<Member>& set : linked_sets(members)) {
    std::vector<Group> groups = cut(empty, std::move(set));
    const auto is_read_before = [&](const Store& store) {
      return std::any_of(groups.begin(), groups.end() - 1, [&](const Group& group) {
        return std::ranges::binary_search(group.fields, store.field);
      });
    };
    const bool waits = std::ranges::any_of(groups.back().stores, is_read_before);
    for (Group& group : groups) {
      // Sorted by their values' nodes, reductions that share intermediates become neighbours.
      std::ranges::stable_sort(group.reductions, {}, [](const PlacedReduction& placed) {
        const Reduction& reduction = placed.reduction;
        // The sums that share a key also share a table.
        const bool shares = reduction.entry != no_node && shares_tables(reduction.kind);
        return std::tuple(reduction.entry, shares, reduction.value);
      });
      (waits && &group == &groups.back() ? later : now).push_back(std::move(group));
    }
  }
}

std::vector<Group> split_at_walls(const Graph& graph, Group group) {
  std::array<int, 3> depth{};
  for (const NodeId root : group.roots()) {
    for (int axis = 0; axis < 3 && root != no_node; ++axis)
      depth[axis] = std::max(depth[axis], graph[root].wall_depth[axis]);
  }
  const Box all = group.region.part_of({{}, graph.grid().cells});
  Region inside;
  for (int axis = 0; axis < 3; ++axis) {
    if (depth[axis] == 0) continue;
    inside.first[axis] = depth[axis];
    inside.end[axis] = graph.grid().cells[axis] - depth[axis];
  }
  std::vector<Group> parts;
  parts.push_back(std::move(group));
  if (inside == Region{} || inside.part_of(all).size() == 0) return parts;

  for (const Box& slab : without(all, inside.part_of(all))) {
    Group& part = parts.emplace_back(Group(parts[0]));
    part.region = Region(slab);
    part.count = {};
    part.continues = true;
  }
  Group& interior = parts[0];
  interior.region = Region(inside.part_of(all));
  for (PlacedReduction& placed : interior.reductions) {
    for (NodeId* id : {&placed.reduction.value, &placed.reduction.mask, &placed.reduction.entry})
      *id = graph.interior(*id);
  }
  for (Store& store : interior.stores) store.value = graph.interior(store.value);
  return parts;
}

}  // namespace onepass::detail
