#pragma once

#include <memory>

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// Divides the work of passes into groups.
class Grouping {
 public:
  /// `roots` are those of all the reductions and stores that it will be given.
  Grouping(const Graph& graph, const Work& work, const std::vector<NodeId>& roots);

  /// Appends groups for some reductions and stores, which all have the region and keys of `empty`.
  /// A group that overwrites what others read must wait for them, and goes to `later`.
  void divide(const Group& empty, std::vector<PlacedReduction> reductions,
              const std::vector<Store>& stores, std::vector<Group>& now,
              std::vector<Group>& later) const;

 private:
  using FieldList = std::shared_ptr<const std::vector<int>>;
  struct Member;

  static FieldList joined(const FieldList& a, const FieldList& b);
  static std::vector<std::vector<Member>> linked_sets(const std::vector<Member>& members);
  [[nodiscard]] FieldList fields_of(NodeId id) const;
  [[nodiscard]] std::vector<Group> cut(const Group& empty, std::vector<Member> members) const;
  /// Does for updates of kept fields what divide() does for other work.
  void divide_updates(const Group& empty, const std::vector<Member>& updates,
                      std::vector<Group>& now, std::vector<Group>& later) const;
  /// Fills groups with whole sets of stores, in order.
  [[nodiscard]] std::vector<Group> pack(const Group& empty,
                                        const std::vector<std::vector<Member>>& sets) const;
  /// Fills groups with the members in order, each up to a budget of `registers`.
  [[nodiscard]] std::vector<Group> fill(const Group& empty, const std::vector<Member>& members,
                                        int registers) const;

  const Graph& graph_;
  int registers_;
  int scatter_bytes_;
  FieldList none_ = std::make_shared<std::vector<int>>();
  /// The fields that each root reads, by node.
  std::vector<FieldList> fields_;
};

/// If a group's work is simpler away from the walls, splits it into a group for the interior and
/// one for each slab along a wall. Otherwise returns the group itself. Its items must be numbered.
std::vector<Group> split_at_walls(const Graph& graph, Group group);

}  // namespace onepass::detail
