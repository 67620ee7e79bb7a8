#pragma once

#include <memory>

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// Divides the work of passes into groups.
class Grouping {
 public:
  /// `nodes` is the closure of the work.
  Grouping(const Graph& graph, const Work& work, const std::vector<NodeId>& nodes);

  /// The folds and stores have the region and keys of `empty`. Groups that must wait for all the
  /// others, because they overwrite what those read, go to `later`.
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
  /// In their order, each group up to so many registers.
  [[nodiscard]] std::vector<Group> fill(const Group& empty, const std::vector<Member>& members,
                                        int registers) const;

  const Graph& graph_;
  int registers_;
  int scatter_bytes_;
  FieldList none_ = std::make_shared<std::vector<int>>();
  /// What each root reads.
  std::vector<FieldList> fields_;
};

/// The group itself, or else a group for its interior and one for each slab along a wall, if its
/// work is simpler in the interior. Its items must have been numbered.
std::vector<Group> split_at_walls(const Graph& graph, Group group);

}  // namespace onepass::detail
