#include "reductions/runtime/spectra.hpp"

#include <algorithm>
#include <utility>

#include "reductions/base/trace.hpp"
#include "reductions/base/tuning.hpp"
#include "reductions/runtime/exchange.hpp"

namespace onepass::detail {
namespace {

/// One call of the Fourier library, on this rank's share.
class TransformStep final : public Step {
 public:
  using Call = std::function<void(Fourier&, void* stream)>;

  TransformStep(std::unique_ptr<Fourier>& fourier, Backend backend, const Planes& shape,
                Activity activity, Call call)
      : fourier_(fourier), backend_(backend), shape_(shape), call_(std::move(call)) {
    activities = {std::move(activity)};
  }

  void prepare() override {
    if (!fourier_) fourier_ = device_for(backend_).make_fourier(shape_);
  }

  void start(const Run& run) override {
    const Trace trace("onepass: transform");
    call_(*fourier_, run.stream);
  }

 private:
  std::unique_ptr<Fourier>& fourier_;
  Backend backend_;
  Planes shape_;
  Call call_;
};

/// The grid's axes along a row, from row to row, and from plane to plane. Transformed ones come
/// first, and there are several planes if there can be.
std::array<int, 3> axes_for(const Grid& grid, unsigned transformed) {
  std::array axes{0, 1, 2};
  std::ranges::stable_sort(axes, {}, [&](int axis) {
    return (transformed >> axis & 1U) != 0 ? 0 : grid.cells[axis] > 1 ? 1 : 2;
  });
  if (grid.cells[axes[2]] == 1) std::swap(axes[1], axes[2]);
  return axes;
}

/// A box for each rank, made of whole runs of so many cells along an axis.
std::vector<OwnedBlock> share_out(const Box& whole, int axis, std::int64_t run, int ranks) {
  const std::int64_t runs = (whole.cells[axis] - 1) / run + 1;
  const auto start = [&](int rank) {
    return std::min(runs * rank / ranks * run, whole.cells[axis]);
  };
  std::vector<OwnedBlock> shares(ranks, {whole});
  for (int rank = 0; rank < ranks; ++rank) {
    shares[rank].rank = rank;
    shares[rank].box.first[axis] = start(rank);
    shares[rank].box.cells[axis] = start(rank + 1) - start(rank);
  }
  return shares;
}

/// Complex modes as pairs of doubles along a row.
std::vector<OwnedBlock> as_doubles(std::vector<OwnedBlock> shares, int row_axis) {
  for (OwnedBlock& share : shares) {
    share.box.first[row_axis] *= 2;
    share.box.cells[row_axis] *= 2;
  }
  return shares;
}

double* doubles_in(const Buffer& buffer) { return reinterpret_cast<double*>(buffer.data); }

}  // namespace

SpectrumSteps::SpectrumSteps(Plan& plan, const Setting& setting, const Domain& cells,
                             int scratch_field, unsigned transformed)
    : plan_(plan), argument_(&plan.add(cells)) {
  const Grid& grid = setting.mesh.grid;
  const std::array<int, 3> axes = axes_for(grid, transformed);
  const int row = axes[0];
  const int across = axes[1];
  const int plane = axes[2];
  Planes shape{grid.cells[row], grid.cells[across], grid.cells[plane],
               (transformed >> across & 1U) != 0, (transformed >> plane & 1U) != 0};
  Box all_modes{{}, grid.cells};
  all_modes.cells[row] = shape.row_modes();
  // A GPU transforms runs of planes or columns that stay in its cache.
  const std::int64_t runs = (all_modes.size() * 16 - 1) / tuning::transformed_bytes + 1;
  const auto run_along = [&](int axis) {
    return setting.backend == Backend::cuda ? (all_modes.cells[axis] - 1) / runs + 1 : 1;
  };
  const int cut = shape.rows > 1 ? across : row;
  shape.plane_run = run_along(plane);
  shape.column_run = run_along(cut) * (cut == across ? shape.row_modes() : 1);
  shape.single_rank = setting.ranks == 1;
  const auto real_planes = share_out({{}, grid.cells}, plane, shape.plane_run, setting.ranks);
  const auto mode_planes = share_out(all_modes, plane, shape.plane_run, setting.ranks);
  const auto mode_columns = share_out(all_modes, cut, run_along(cut), setting.ranks);

  const auto new_buffer = [&](const char* name) -> Buffer& {
    return plan.add({name, Lifetime::temporary, setting.backend, memory_of(setting.backend)});
  };
  const auto domain_of = [&](const Buffer& buffer, const Placement& share) -> Domain& {
    Domain& made = plan.add(Domain(buffer.name, Blocks{.boxes = {share.view.box}}));
    made.place(0, buffer, {share});
    return made;
  };
  const auto transform = [&](Activity activity, TransformStep::Call call) {
    return std::make_shared<TransformStep>(setting.transforms[{setting.backend, transformed}],
                                           setting.backend, shape, std::move(activity),
                                           std::move(call));
  };

  // Each row has room at its end for its modes, which take its place.
  Buffer& planes = new_buffer("planes");
  Extent row_end;
  row_end.high[row] = 2 * shape.row_modes() - shape.length;
  const Placement own_planes =
      append_box(planes, real_planes[setting.rank].box, Type::float64, axes, row_end);
  // A lone rank stores its argument straight into the planes.
  Buffer& stored = shape.single_rank ? planes : new_buffer("argument");
  std::vector<Placement> placements;
  for (const Box& box : setting.blocks.boxes)
    placements.push_back(shape.single_rank ? own_planes.part(box)
                                           : append_box(stored, box, Type::float64, axes));
  argument_->place(scratch_field, stored, placements);
  if (!shape.single_rank) {
    steps_.push_back(
        make_exchange(plan, "whole planes", setting.comm, setting.backend, *argument_,
                      domain_of(planes, own_planes),
                      transfers_between(setting.all, scratch_field, real_planes, 0, setting.rank),
                      {{scratch_field, 0}}));
  }
  steps_.push_back(transform(
      {"transform", "of planes", {&planes}, {&planes}},
      [&planes, count = own_planes.view.box.cells[plane]](Fourier& fourier, void* stream) {
        fourier.transform_planes(doubles_in(planes), count, stream);
      }));

  const bool transposes = shape.transforms_columns && !shape.single_rank;
  Buffer& columns = transposes ? new_buffer("columns") : planes;
  if (transposes) {
    const std::vector<OwnedBlock> from = as_doubles(mode_planes, row);
    const std::vector<OwnedBlock> to = as_doubles(mode_columns, row);
    const Placement own_columns = append_box(columns, to[setting.rank].box, Type::float64, axes);
    steps_.push_back(make_exchange(plan, "whole columns", setting.comm, setting.backend,
                                   domain_of(planes, own_planes), domain_of(columns, own_columns),
                                   transfers_between(from, 0, to, 0, setting.rank), {{0, 0}}));
  }

  const Box own_modes = (shape.transforms_columns ? mode_columns : mode_planes)[setting.rank].box;
  Buffer& power = new_buffer("power");
  const std::size_t count = own_modes.size() > 0 ? 1 : 0;
  Blocks mode_blocks{.boxes = std::vector(count, own_modes)};
  setting.mesh.tabulate(mode_blocks, std::vector(count, 0));
  modes_ = &plan.add(Domain("the modes", mode_blocks));
  modes_->place(scratch_field, power,
                std::vector(count, append_box(power, own_modes, Type::float64, axes)));
  for (const bool first : {true, false}) {
    (first ? set_power_ : add_power_) = transform(
        {"transform",
         shape.transforms_columns ? "of columns, to power" : "of modes to power",
         {&columns},
         {&power}},
        [&columns, &power, first, own = own_modes.cells, axes](Fourier& fourier, void* stream) {
          fourier.add_power(doubles_in(columns), own[axes[2]], own[axes[0]] * own[axes[1]],
                            doubles_in(power), first, stream);
        });
  }
}

void SpectrumSteps::add_transform(bool first_argument) {
  for (const std::shared_ptr<Step>& step : steps_) plan_.add(step);
  plan_.add(first_argument ? set_power_ : add_power_);
}

}  // namespace onepass::detail
