#pragma once

#include <span>
#include <string>
#include <vector>

#include "onepass/options.hpp"
#include "reductions/base/blocks.hpp"
#include "reductions/compiler/plan.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {

/// The host's stored fields, and the checks that make them safe to read.
class Fields {
 public:
  explicit Fields(const Grid& grid) : grid_(grid) {}

  void add(const std::string& name);
  void set(int field, std::span<const View> views);
  void set_boxes(std::span<const Box> boxes);

  /// Notes the ghost cells that a plan reads.
  void require(const Plan& plan);
  /// Collective. Checks the blocks of all ranks, and settles the back end and the fields' types.
  /// Returns whether those changed.
  bool agree(const Communicator& comm, Backend wanted);
  /// Checks this rank's views, if they changed. Throws InputError.
  void check();
  /// The same for a plan that is not among those required.
  void check_ghosts(const Plan& plan) const;

  [[nodiscard]] bool agreed() const { return agreed_version_ == blocks_.layout_version; }
  [[nodiscard]] const Blocks& blocks() const { return blocks_; }
  /// In the host's indices.
  [[nodiscard]] const std::vector<Box>& host_boxes() const { return host_boxes_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<Type>& types() const { return types_; }
  [[nodiscard]] Backend backend() const { return backend_; }

 private:
  void check_view(std::size_t field, std::size_t block, const Index3& ghosts) const;
  void check_all_boxes(const Communicator& comm) const;

  Grid grid_;
  std::vector<std::string> names_;
  std::vector<Type> types_;
  std::vector<Index3> ghosts_;
  std::vector<Box> host_boxes_;
  bool boxes_given_ = false;
  Blocks blocks_;
  Backend backend_ = Backend::automatic;
  std::uint64_t agreed_version_ = 0;
  std::uint64_t checked_version_ = 0;
};

}  // namespace onepass::detail
