#include "reductions/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

/// Of a GPU thread's 255 registers, what accumulators and fields may take; arithmetic gets the
/// rest.
constexpr int register_budget = 190;
constexpr int registers_per_field = 6;

struct Member {
  int id;
  std::vector<int> fields;
};

int registers_of(Gather gather, Sums sums) {
  if (gather == Gather::sum) return sums == Sums::reproducible ? 7 : 3;
  return gather == Gather::least_cell || gather == Gather::histogram ? 6 : 2;
}

std::vector<int> fields_of(const Graph& graph, const Accumulator& accumulator) {
  std::vector<int> fields;
  for (const NodeId id : graph.closure({accumulator.value, accumulator.mask}, false)) {
    if (graph[id].form == Form::field) fields.push_back(graph[id].index);
  }
  return fields;
}

/// Sets of members that are linked by the fields they read. Those that read none form one set.
std::vector<std::vector<Member>> linked_sets(std::vector<Member> members) {
  std::vector<std::size_t> parent(members.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  std::map<int, std::size_t> first_reader;
  for (std::size_t i = 0; i < members.size(); ++i) {
    for (const int field : members[i].fields.empty() ? std::vector{-1} : members[i].fields) {
      const std::size_t other = root(first_reader.try_emplace(field, i).first->second);
      parent[root(i)] = other;
    }
  }
  std::map<std::size_t, std::vector<Member>> sets;
  for (std::size_t i = 0; i < members.size(); ++i) sets[root(i)].push_back(std::move(members[i]));
  std::vector<std::vector<Member>> result;
  result.reserve(sets.size());
  for (auto& set : sets) result.push_back(std::move(set.second));
  return result;
}

class Planner {
 public:
  Planner(const Graph& graph, Sums sums) : graph_(graph) { plan_.sums = sums; }

  Plan make(const std::vector<NodeId>& roots) {
    using Kin = std::tuple<int, int, std::optional<Index3>>;  // Pass, axis and cell.
    std::map<Kin, std::vector<Member>> families;
    std::set<int> accumulators;
    for (const NodeId id : graph_.closure(roots, true)) {
      if (is_gathered(graph_[id])) accumulators.insert(graph_[id].index);
    }
    for (const int id : accumulators) {
      const Accumulator& accumulator = graph_.accumulator(id);
      const int pass = graph_.passes_before(accumulator);
      if (pass >= max_passes) {
        throw InputError(fmt::format("reductions nest more than {} deep", max_passes));
      }
      if (pass >= std::ssize(plan_.passes)) plan_.passes.resize(pass + 1);
      if (accumulator.gather == Gather::cells) {
        plan_.passes[pass].cell_counts.push_back(place(pass, id));
      } else {
        families[{pass, accumulator.axis, accumulator.only_cell}].push_back(
            {id, fields_of(graph_, accumulator)});
      }
    }
    for (auto& [kin, members] : families) {
      for (auto& set : linked_sets(std::move(members))) split(std::get<0>(kin), set);
    }
    // Even a plan that reads nothing makes one all-reduce, which carries news of failures.
    if (plan_.passes.empty()) plan_.passes.emplace_back();
    for (Pass& pass : plan_.passes) list_uniforms(graph_, pass);
    for (auto& [id, where] : plan_.places) {
      const Section section = section_of(graph_.accumulator(id).gather);
      where.second = plan_.passes[where.first].items.word_of(section, where.second);
    }
    plan_.after = graph_.closure(roots, false);
    return std::move(plan_);
  }

 private:
  Fold place(int pass, int id) {
    const Accumulator& accumulator = graph_.accumulator(id);
    Sections& items = plan_.passes[pass].items;
    Word& next = items.items[section_of(accumulator.gather)];
    const Fold fold{accumulator, next};
    plan_.places[id] = {pass, next};
    next += graph_.width(accumulator);
    if (items.words() > max_record_words) {
      throw InputError(fmt::format("the profiles and histograms of one pass take more than {} MiB",
                                   max_record_words * sizeof(Word) >> 20U));
    }
    return fold;
  }

  /// Cuts a linked set into groups that fit, keeping members that read the same fields together.
  void split(int pass, std::vector<Member>& members) {
    std::ranges::stable_sort(members, {}, &Member::fields);
    std::vector<int> ids;
    std::set<int> fields;
    int registers = 0;
    std::int64_t counts = 0;
    const auto cost = [&](const Member& member) {
      const auto unread =
          std::ranges::count_if(member.fields, [&](int field) { return !fields.contains(field); });
      return registers_of(graph_.accumulator(member.id).gather, plan_.sums) +
             registers_per_field * static_cast<int>(unread);
    };
    for (const Member& member : members) {
      const Accumulator& accumulator = graph_.accumulator(member.id);
      const std::int64_t bins =
          accumulator.gather == Gather::histogram ? graph_.width(accumulator) : 0;
      if (!ids.empty() && (registers + cost(member) > register_budget ||
                           (bins > 0 && counts > 0 && counts + bins > shared_histogram_counts))) {
        add_group(pass, std::move(ids), registers);
        ids = {};
        fields = {};
        registers = 0;
        counts = 0;
      }
      registers += cost(member);
      counts += bins;
      fields.insert(member.fields.begin(), member.fields.end());
      ids.push_back(member.id);
    }
    add_group(pass, std::move(ids), registers);
  }

  void add_group(int pass, std::vector<int> ids, int registers) {
    // In the order of their values, accumulators that share intermediates are neighbours.
    std::ranges::stable_sort(ids, {}, [&](int id) {
      const Accumulator& accumulator = graph_.accumulator(id);
      return std::pair(accumulator.gather == Gather::histogram, accumulator.value);
    });
    Group group;
    group.axis = graph_.accumulator(ids[0]).axis;
    group.only_cell = graph_.accumulator(ids[0]).only_cell;
    group.registers = registers;
    group.first = plan_.passes[pass].items;
    for (const int id : ids) {
      const Accumulator& accumulator = group.folds.emplace_back(place(pass, id)).accumulator;
      group.count.items[section_of(accumulator.gather)] += graph_.width(accumulator);
      group.roots.push_back(accumulator.value);
      group.roots.push_back(accumulator.mask);
    }
    group.program = lower(graph_, group.roots);
    plan_.passes[pass].groups.push_back(std::move(group));
  }

  const Graph& graph_;
  Plan plan_;
};

}  // namespace

void list_uniforms(const Graph& graph, Pass& pass) {
  std::vector<NodeId> nodes;
  for (const Group& group : pass.groups) {
    for (const Instruction& instruction : group.program.code) {
      const bool from_host = instruction.kind == Instruction::Kind::uniform ||
                             instruction.kind == Instruction::Kind::profile;
      if (from_host && pass.uniforms.try_emplace(instruction.source, pass.uniform_count).second) {
        pass.uniform_count += graph.width(instruction.source);
        nodes.push_back(instruction.source);
      }
    }
  }
  pass.before = graph.closure(nodes, false);
}

Plan make_plan(const Graph& graph, const std::vector<NodeId>& roots, Sums sums) {
  return Planner(graph, sums).make(roots);
}

}  // namespace onepass::detail
