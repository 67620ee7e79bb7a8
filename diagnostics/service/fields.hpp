#pragma once

#include <optional>
#include <span>

#include "diagnostics/service/stored_field.hpp"
#include "reductions/runtime/ghosts.hpp"
#include "reductions/runtime/pipeline.hpp"

namespace onepass::detail {

/// The host's blocks and stored fields, and the same as the engine sees them.
class Fields {
 public:
  /// It borrows both, and the mesh may be replaced until the first agree().
  Fields(const Communicator& comm, const std::shared_ptr<const Mesh>& mesh)
      : comm_(comm), mesh_(mesh) {}

  void add(const std::string& name, const Location& location);
  void set(int field, std::span<const View> views);
  /// Without levels, all are on level 0.
  void set_boxes(std::span<const Box> boxes, std::span<const int> levels);

  /// How far each field can be read in all views: this rank's or, collectively, every rank's.
  [[nodiscard]] std::map<int, Extent> readable(bool everywhere) const;
  /// Notes what a plan needs of every view from now on. All ranks must do so alike.
  void require(const PassPlan& plan);
  /// The same for its spectra alone.
  void require_spectra(const PassPlan& plan);
  /// Collective. Checks the blocks of all ranks, and settles the back end and the fields' types.
  /// Returns whether those changed.
  bool agree(Backend wanted);
  /// Checks this rank's views, if they changed. Throws InputError.
  void check();
  /// The same, and also for a plan that is not required.
  void check(const PassPlan& plan);

  /// What a plan reads: the host's memory, or copies with ghost cells.
  [[nodiscard]] const Blocks& blocks_for(const PassPlan& plan) const {
    return reads_copies(plan) ? copies_ : blocks_;
  }
  [[nodiscard]] std::vector<Type> types_for(const PassPlan& plan) const;
  /// Collective. Brings any such copies up to date, and calls `use`.
  void with_ghosts(const PassPlan& plan, Pipeline& pipeline, void* stream, const auto& use) {
    const bool copies = reads_copies(plan);
    if (copies) fill_copies(pipeline, stream);
    use();
    if (copies) pipeline.attempt([&] { ghosts_->release(); });
  }
  /// Null if none is required.
  Spectra* spectra() { return spectra_.get(); }
  /// Views of the host's blocks, cut to the pieces that count.
  [[nodiscard]] std::vector<View> in_pieces(std::span<const View> views) const;

  [[nodiscard]] bool agreed() const { return agreed_version_ == blocks_.layout_version; }
  [[nodiscard]] const Mesh& mesh() const { return *mesh_; }
  /// In the host's indices.
  [[nodiscard]] const std::vector<Box>& host_boxes() const { return host_boxes_; }
  [[nodiscard]] const std::vector<StoredField>& all() const { return fields_; }
  [[nodiscard]] Backend backend() const { return backend_; }

 private:
  /// Along each axis, whether a field's views reach both faces: of all cells, or at the grid's
  /// ends.
  struct GivenFaces {
    std::array<bool, 3> all;
    std::array<bool, 3> at_ends;
  };

  /// Those given, or else those that the views imply.
  [[nodiscard]] std::vector<Box> find_boxes() const;
  void arrange_blocks();
  void agree_on_fields(Backend wanted);
  void check_views(const StoredField& field, const Extent& read) const;
  [[nodiscard]] bool reads_copies(const PassPlan& plan) const;
  void fill_copies(Pipeline& pipeline, void* stream);

  const Communicator& comm_;
  const std::shared_ptr<const Mesh>& mesh_;
  std::vector<StoredField> fields_;
  std::vector<GivenFaces> given_faces_;
  std::vector<Box> host_boxes_;
  std::vector<int> levels_;
  bool boxes_given_ = false;
  bool numbers_cells_ = false;
  Hierarchy hierarchy_;
  Blocks blocks_;
  Blocks copies_;
  std::optional<Ghosts> ghosts_;
  std::set<unsigned> transforms_;
  std::unique_ptr<Spectra> spectra_;
  Backend backend_ = Backend::automatic;
  std::uint64_t agreed_version_ = 0;
  std::uint64_t checked_version_ = 0;
};

}  // namespace onepass::detail
