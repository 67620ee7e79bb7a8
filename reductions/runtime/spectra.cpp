#include "reductions/runtime/spectra.hpp"

#include <algorithm>
#include <set>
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

bool has_bit(unsigned axes, int axis) { return (axes >> axis & 1U) != 0; }

/// The grid's axes along a row, from row to row, and from plane to plane. Transformed ones come
/// first, and there are several planes if there can be.
std::array<int, 3> axes_for(const Grid& grid, unsigned transformed) {
  std::array axes{0, 1, 2};
  std::ranges::stable_sort(axes, {}, [&](int axis) {
    return has_bit(transformed, axis) ? 0 : grid.cells[axis] > 1 ? 1 : 2;
  });
  if (grid.cells[axes[2]] == 1) std::swap(axes[1], axes[2]);
  return axes;
}

/// A box for each rank, made of whole runs of so many cells along an axis.
struct RunShares {
  Box whole;
  int axis = 0;
  std::int64_t run = 1;
  int ranks = 1;

  [[nodiscard]] Box of(int rank) const {
    const std::int64_t runs = (whole.cells[axis] - 1) / run + 1;
    const auto start = [&](int of) { return std::min(runs * of / ranks * run, whole.cells[axis]); };
    Box box = whole;
    box.first[axis] = start(rank);
    box.cells[axis] = start(rank + 1) - start(rank);
    return box;
  }

  /// Leaves out the empty boxes, so there are no more than there are runs.
  [[nodiscard]] std::vector<OwnedBlock> blocks() const {
    std::vector<OwnedBlock> blocks;
    for (int rank = 0; rank < ranks; ++rank) {
      if (const Box box = of(rank); box.size() > 0) blocks.push_back({.box = box, .rank = rank});
    }
    return blocks;
  }
};

/// Complex modes as pairs of doubles along a row.
RunShares as_doubles(RunShares shares, int row_axis) {
  shares.whole.cells[row_axis] *= 2;
  if (shares.axis == row_axis) shares.run *= 2;
  return shares;
}

double* doubles_in(const Buffer& buffer) { return reinterpret_cast<double*>(buffer.data); }

/// How the values of a spectrum lie in memory, and which rank has which at each stage.
struct SpectrumLayout {
  SpectrumLayout(const Grid& grid, Backend backend, int rank, int ranks, const ModeAxes& of)
      : axes(axes_for(grid, of.transformed)) {
    const Index3& cells = grid.cells;
    const auto [row, across, plane] = axes;
    shape = {cells[row], cells[across], cells[plane], has_bit(of.transformed, across),
             has_bit(of.transformed, plane)};
    shape.single_rank = ranks == 1;
    const std::int64_t aligned = shape.transforms_columns ? 2 : tuning::row_alignment;
    shape.row_pitch = (2 * shape.row_modes() + aligned - 1) / aligned * aligned;
    Box all_modes{{}, cells};
    all_modes.cells[row] = shape.row_modes();

    // A GPU transforms runs of planes or columns that stay in its cache.
    const bool gpu = backend == Backend::cuda;
    const std::int64_t runs = (all_modes.size() * 16 - 1) / tuning::transformed_bytes + 1;
    const auto run_along = [&](int axis) {
      return gpu ? (all_modes.cells[axis] - 1) / runs + 1 : 1;
    };
    const int cut = shape.rows > 1 ? across : row;
    shape.column_run = run_along(cut) * (cut == across ? shape.row_modes() : 1);
    if (has_bit(of.summed, across)) {
      shape.summed_rows = tuning::summed_lines;
    } else if (has_bit(of.summed, plane)) {
      shape.summed_planes = std::clamp<std::int64_t>(
          gpu ? run_along(plane) : shape.planes / tuning::least_summed_planes, 1,
          tuning::summed_lines);
    }
    shape.plane_run = shape.sums_of_planes(run_along(plane)) * shape.summed_planes;

    real_planes = {{{}, cells}, plane, shape.plane_run, ranks};
    mode_planes = {all_modes, plane, shape.plane_run, ranks};
    mode_columns = {all_modes, cut, run_along(cut), ranks};
    own_power = (shape.transforms_columns ? mode_columns : mode_planes).of(rank);
    if (shape.transforms_columns) return;
    own_power.cells[across] = shape.sums_of_rows();
    own_power.first[plane] = shape.sums_of_planes(own_power.first[plane]);
    own_power.cells[plane] = shape.sums_of_planes(own_power.cells[plane]);
  }

  std::array<int, 3> axes;
  Planes shape;
  RunShares real_planes;
  RunShares mode_planes;
  RunShares mode_columns;
  Box own_power;  ///< Along a summed axis, each of its cells may stand for several of the grid's.
};

}  // namespace

std::vector<Box> planes_to_transform(const Grid& grid, int rank, int ranks) {
  std::set<Region> seen;
  std::vector<Box> boxes;
  for (const Backend backend : {Backend::cpu, Backend::cuda}) {
    for (unsigned transformed = 1; transformed < 8; ++transformed) {
      for (unsigned summed = 0; summed < 8; ++summed) {
        const SpectrumLayout layout(grid, backend, rank, ranks,
                                    {transformed, summed & ~transformed});
        const Box box = layout.real_planes.of(rank);
        if (box.size() > 0 && seen.emplace(box).second) boxes.push_back(box);
      }
    }
  }
  return boxes;
}

Buffer& SpectrumSteps::new_buffer(const char* name) {
  return plan_.add({name, Lifetime::temporary, setting_.backend, memory_of(setting_.backend)});
}

Domain& SpectrumSteps::domain_of(const Buffer& buffer, const Placement& share) {
  Domain& made = plan_.add(Domain(buffer.name, Blocks{.boxes = {share.view.box}}));
  made.place(0, buffer, {share});
  return made;
}

Domain& SpectrumSteps::with_arguments(const Domain& cells, const Pass& pass) {
  Domain& domain = plan_.add(cells);
  for (const SpectrumArgument& argument : pass.arguments) place_argument(domain, argument);
  return domain;
}

/// Gives an argument its memory, and makes the steps that add its power to its spectrum's, or that
/// leave its modes there.
void SpectrumSteps::place_argument(Domain& cells, const SpectrumArgument& argument) {
  const ModeAxes& mode_axes = graph_[argument.power].mode_axes;
  const SpectrumLayout layout(setting_.mesh.grid, setting_.backend, setting_.rank, setting_.ranks,
                              mode_axes);
  const Planes& shape = layout.shape;
  const auto [row, across, plane] = layout.axes;
  const int rank = setting_.rank;
  const auto transform = [&](Activity activity, TransformStep::Call call) {
    waiting_.push_back(std::make_shared<TransformStep>(
        setting_.transforms[{setting_.backend, mode_axes}], setting_.backend, shape,
        std::move(activity), std::move(call)));
  };

  Buffer& planes = new_buffer("planes");
  Extent row_end;
  row_end.high[row] = shape.row_pitch - shape.length;
  const Placement own_planes =
      append_box(planes, layout.real_planes.of(rank), Type::float64, layout.axes, row_end);
  // A lone rank stores its argument straight into the planes.
  Buffer& stored = shape.single_rank ? planes : new_buffer("argument");
  std::vector<Placement> placements;
  for (const Box& box : setting_.blocks.boxes)
    placements.push_back(shape.single_rank ? own_planes.part(box)
                                           : append_box(stored, box, Type::float64, layout.axes));
  cells.place(argument.field, stored, placements);
  if (!shape.single_rank) {
    waiting_.push_back(make_exchange(plan_, "whole planes", setting_.comm, setting_.backend, cells,
                                     domain_of(planes, own_planes),
                                     transfers_between(setting_.known.blocks, argument.field,
                                                       layout.real_planes.blocks(), 0, rank),
                                     {{argument.field, 0}}));
  }

  const bool keeps_modes = graph_[argument.power].part != ModePart::power;
  if (argument.first && !keeps_modes) {
    Buffer& buffer = new_buffer("power");
    powers_[argument.power] = {&buffer,
                               append_box(buffer, layout.own_power, Type::float64, layout.axes)};
  }
  const Buffer* power = keeps_modes ? nullptr : powers_.at(argument.power).buffer;
  const bool first = argument.first;
  const std::int64_t count = own_planes.view.box.cells[plane];
  if (!shape.transforms_columns && !keeps_modes) {
    transform({"transform", "of planes, to power", {&planes}, {power}},
              [&planes, power, first, count](Fourier& fourier, void* stream) {
                fourier.add_power_of_planes(doubles_in(planes), count, doubles_in(*power), first,
                                            stream);
              });
    return;
  }

  transform({"transform", "of planes", {&planes}, {&planes}},
            [&planes, count](Fourier& fourier, void* stream) {
              fourier.transform_planes(doubles_in(planes), count, stream);
            });
  const bool exchanges = shape.transforms_columns && !shape.single_rank;
  Buffer& columns = exchanges ? new_buffer("columns") : planes;
  Placement modes = own_planes;
  if (exchanges) {
    const RunShares from = as_doubles(layout.mode_planes, row);
    const RunShares to = as_doubles(layout.mode_columns, row);
    modes = append_box(columns, to.of(rank), Type::float64, layout.axes);
    waiting_.push_back(make_exchange(plan_, "whole columns", setting_.comm, setting_.backend,
                                     domain_of(planes, own_planes), domain_of(columns, modes),
                                     transfers_between(from.blocks(), 0, to.blocks(), 0, rank),
                                     {{0, 0}}));
  }
  const std::int64_t width = layout.own_power.cells[row] * layout.own_power.cells[across];
  if (!keeps_modes) {
    transform({"transform", "of columns, to power", {&columns}, {power}},
              [&columns, power, first, width](Fourier& fourier, void* stream) {
                fourier.add_power_of_columns(doubles_in(columns), width, doubles_in(*power), first,
                                             stream);
              });
    return;
  }

  if (shape.transforms_columns) {
    transform({"transform", "of columns", {&columns}, {&columns}},
              [&columns, width](Fourier& fourier, void* stream) {
                fourier.transform_columns(doubles_in(columns), width, stream);
              });
  }
  // The real parts are every second double.
  modes.view.box = layout.own_power;
  modes.view.strides[row] = 2;
  powers_[argument.power] = {&columns, modes};
}

void SpectrumSteps::add_transforms() {
  for (const std::shared_ptr<Step>& step : std::exchange(waiting_, {})) plan_.add(step);
}

Domain& SpectrumSteps::modes(const Pass& pass) {
  const auto place_of = [&](NodeId id) {
    if (graph_[id].part != ModePart::imaginary) return powers_.at(id);
    Power real = powers_.at(graph_[id].operands[0]);
    real.placement.offset += sizeof(double);
    return real;
  };
  const Box own = place_of(pass.powers[0]).placement.view.box;
  const std::size_t count = own.size() > 0 ? 1 : 0;
  Blocks blocks{.boxes = std::vector(count, own)};
  setting_.mesh.tabulate(blocks, std::vector(count, 0));
  Domain& domain = plan_.add(Domain("the modes", blocks));
  for (const NodeId id : pass.powers) {
    const Power power = place_of(id);
    domain.place(graph_.field_of(id), *power.buffer, std::vector(count, power.placement));
  }
  return domain;
}

}  // namespace onepass::detail
