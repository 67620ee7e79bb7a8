#pragma once

#include <span>

#include "diagnostics/service/kept_arrays.hpp"
#include "diagnostics/service/set_rows.hpp"
#include "diagnostics/service/stored_field.hpp"
#include "reductions/plan/compiled_passes.hpp"
#include "reductions/plan/workspace.hpp"
#include "reductions/runtime/setting.hpp"

namespace onepass::detail {

/// Holds the host's blocks, stored fields and sets, and turns them into the Blocks that the engine
/// reads.
class Fields {
 public:
  /// It borrows both, and the mesh may be replaced until the first agree().
  Fields(const Communicator& comm, const std::shared_ptr<const Mesh>& mesh)
      : comm_(comm), mesh_(mesh) {}

  void add(const std::string& name, const Location& location);
  /// Takes the stored fields and the blocks of a service that this one succeeds.
  void follow(const Fields& earlier);
  void set(int field, std::span<const View> views);
  /// Without levels, all are on level 0.
  void set_boxes(std::span<const Box> boxes, std::span<const int> levels);

  /// How far each field can be read in all views: this rank's or, collectively, every rank's.
  [[nodiscard]] std::map<int, Extent> readable(bool everywhere) const;
  /// Notes what some passes need of the blocks and of every view from now on. All ranks must do so
  /// alike.
  void require(const Graph& graph, const PassPlan& passes);
  /// The same for the blocks alone: ghost cells and spectra need those of other ranks.
  void require_blocks(const Graph& graph, const PassPlan& passes);
  /// Says which arrays the time functions of fields need. They come after the stored fields.
  void want_kept(std::vector<std::uint64_t> keys);
  /// Has the next agree() give them their memory, so that a service which never samples takes none.
  void use_kept();
  /// Collective. Checks the blocks of all ranks, and settles the back end and the fields' types.
  /// Returns whether those changed, so that kernels must be compiled again.
  bool agree(Backend wanted);
  /// Checks this rank's views, if they changed. Throws InputError.
  void check();
  /// The same, and also for passes that were not required.
  void check(const PassPlan& passes);

  /// What plans are built for, until the blocks change.
  Setting setting();
  /// Adds the cells of a setting to a plan, with a step that makes any ghost cells that the passes
  /// need. The setting's blocks may have one field more, which is a store's destination.
  Domain& add_cells(Plan& plan, const Setting& setting, const CompiledPasses& compiled) const;
  /// Cuts views of the host's blocks down to the pieces that no finer block covers.
  [[nodiscard]] std::vector<View> in_pieces(std::span<const View> views) const;

  [[nodiscard]] bool agreed() const { return agreed_version_ == blocks_.layout_version; }
  [[nodiscard]] const Mesh& mesh() const { return *mesh_; }
  /// In the host's indices.
  [[nodiscard]] const std::vector<Box>& host_boxes() const { return host_boxes_; }
  [[nodiscard]] const std::vector<StoredField>& all() const { return fields_; }
  [[nodiscard]] std::vector<Type> types() const;
  /// What kernels over these fields are compiled for.
  [[nodiscard]] Target target() const;
  [[nodiscard]] Backend backend() const { return backend_; }
  KeptArrays& kept() { return kept_; }
  [[nodiscard]] const KeptArrays& kept() const { return kept_; }
  SetRows& sets() { return sets_; }
  [[nodiscard]] const SetRows& sets() const { return sets_; }
  /// The temporary memory of all plans over these fields.
  Workspace& workspace() { return workspace_; }

  /// The boxes that set_blocks() gave, or else those that the views imply.
  [[nodiscard]] std::vector<Box> find_boxes() const;

 private:
  void arrange_blocks();
  void agree_on_fields(Backend wanted);
  void agree_on_shape();
  void arrange_kept();
  /// How many ghost cells the interpolated fields have beyond those that a row in the block needs.
  [[nodiscard]] Index3 spare_ghosts() const;
  void check_views(const StoredField& field, const Extent& read) const;

  const Communicator& comm_;
  const std::shared_ptr<const Mesh>& mesh_;
  std::vector<StoredField> fields_;
  std::vector<Box> host_boxes_;
  std::vector<int> levels_;
  bool boxes_given_ = false;
  bool numbers_cells_ = false;
  BlockNeeds needs_;
  Hierarchy hierarchy_;
  Blocks blocks_;
  SetRows sets_;
  KeptArrays kept_;
  bool uses_kept_ = false;
  bool interpolates_kept_ = false;
  std::optional<Index3>
      located_with_;  ///< The spare_ghosts() of the sets' locator, if it is valid.
  BlockShape shape_;
  Backend backend_ = Backend::automatic;
  std::uint64_t agreed_version_ = 0;
  Setting::Transforms transforms_;
  Workspace workspace_;  ///< Last, so that it has waited for the GPU before the rest is let go.
};

}  // namespace onepass::detail
