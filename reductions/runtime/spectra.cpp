#include "reductions/runtime/spectra.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "reductions/backends/cpu/executor.hpp"
#include "reductions/base/trace.hpp"
#include "reductions/runtime/transposition.hpp"

namespace onepass::detail {
namespace {

double* doubles_in(const Allocation& buffer) { return reinterpret_cast<double*>(buffer.get()); }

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

/// A box for each rank: whole runs of `whole` along an axis.
std::vector<Share> share_out(const Box& whole, int axis, std::int64_t run, int ranks,
                             std::int64_t row_room = 0) {
  const std::int64_t runs = (whole.cells[axis] - 1) / run + 1;
  const auto start = [&](int rank) {
    return std::min(runs * rank / ranks * run, whole.cells[axis]);
  };
  std::vector<Share> shares(ranks, {whole, 0, row_room});
  for (int rank = 0; rank < ranks; ++rank) {
    shares[rank].rank = rank;
    shares[rank].box.first[axis] = start(rank);
    shares[rank].box.cells[axis] = start(rank + 1) - start(rank);
  }
  return shares;
}

}  // namespace

/// Its boxes have their axes in the order of `axes`.
struct Spectra::Layout {
  Layout(const Communicator& comm, const Grid& grid, const std::vector<OwnedBlock>& all,
         unsigned transformed, bool on_gpu)
      : axes(axes_for(grid, transformed)) {
    const Box cells = turned({{}, grid.cells});
    const auto transforms = [&](int i) { return (transformed >> axes[i] & 1U) != 0; };
    Planes shape{cells.cells[0], cells.cells[1], cells.cells[2], transforms(1), transforms(2)};
    const Box all_modes{{}, {shape.row_modes(), shape.rows, shape.planes}};
    const std::int64_t runs =
        (all_modes.size() * 2 * std::int64_t{sizeof(double)} - 1) / tuning::transformed_bytes + 1;
    const auto run_along = [&](int i) { return on_gpu ? (all_modes.cells[i] - 1) / runs + 1 : 1; };
    const int cut = shape.rows > 1 ? 1 : 0;
    shape.plane_run = run_along(2);
    shape.column_run = run_along(cut) * (cut == 1 ? shape.row_modes() : 1);
    shape.alone = comm.size() == 1;
    fourier = on_gpu ? make_cuda_fourier(shape) : make_cpu_fourier(shape);

    const auto real =
        share_out(cells, 2, shape.plane_run, comm.size(), 2 * shape.row_modes() - shape.length);
    const auto of_planes = share_out(all_modes, 2, shape.plane_run, comm.size());
    const auto of_columns = share_out(all_modes, cut, run_along(cut), comm.size());
    planes = real[comm.rank()];
    modes = (shape.transforms_columns ? of_columns : of_planes)[comm.rank()];
    if (comm.size() == 1) return;
    std::vector<Share> blocks;
    blocks.reserve(all.size());
    for (const OwnedBlock& block : all)
      blocks.push_back({turned(block.box), static_cast<int>(block.rank)});
    to_planes.emplace(comm, blocks, real, 1);
    if (shape.transforms_columns) to_columns.emplace(comm, of_planes, of_columns, 2);
  }

  [[nodiscard]] Box turned(const Box& box) const {
    return {{box.first[axes[0]], box.first[axes[1]], box.first[axes[2]]},
            {box.cells[axes[0]], box.cells[axes[1]], box.cells[axes[2]]}};
  }

  /// In the grid's own axes.
  [[nodiscard]] View view_of(const Share& share, const double* data) const {
    View view{.data = data};
    std::int64_t stride = 1;
    for (int i = 0; i < 3; ++i) {
      view.box.first[axes[i]] = share.box.first[i];
      view.box.cells[axes[i]] = share.box.cells[i];
      view.strides[axes[i]] =
          std::exchange(stride, stride * (share.box.cells[i] + (i == 0 ? share.row_room : 0)));
    }
    return view;
  }

  std::array<int, 3> axes;
  std::unique_ptr<Fourier> fourier;
  Share planes;  ///< This rank's.
  Share modes;
  std::optional<Transposition> to_planes;
  std::optional<Transposition> to_columns;
  std::vector<View> destinations;  ///< Of an argument, for each block.
  Blocks power;
};

Spectra::Spectra(const Communicator& comm, const Mesh& mesh, const std::vector<OwnedBlock>& all,
                 const Blocks& blocks, const std::set<unsigned>& transforms, int scratch_field,
                 Backend backend)
    : comm_(comm), on_gpu_(backend == Backend::cuda), scratch_field_(scratch_field) {
  std::int64_t in_planes = 0;
  std::int64_t modes = 0;
  std::int64_t cells = 0;
  for (const unsigned transformed : transforms) {
    const auto& layout = layouts_[transformed] =
        std::make_unique<Layout>(comm, mesh.grid, all, transformed, on_gpu_);
    in_planes = std::max(in_planes, layout->planes.size());
    modes = std::max(modes, layout->modes.size());
  }
  for (const Box& box : blocks.boxes) cells += box.size();
  const auto allocate = [&](std::int64_t values, Memory memory) {
    const std::size_t bytes = std::max<std::int64_t>(values, 1) * sizeof(double);
    return on_gpu_ ? gpu_allocation(bytes, memory)
                   : Allocation(new char[bytes], std::default_delete<char[]>());
  };
  planes_ = allocate(in_planes, Memory::device);
  power_ = allocate(modes, Memory::device);
  if (comm.size() > 1) {
    in_transit_ = allocate(std::max(cells, 2 * modes), Memory::host);
    host_planes_ = on_gpu_ ? allocate(in_planes, Memory::host) : planes_;
  }

  for (const auto& [transformed, layout] : layouts_) {
    const double* next = doubles_in(in_transit_);
    for (const Box& box : blocks.boxes) {
      layout->destinations.push_back(
          comm.size() == 1
              ? moved(layout->view_of(layout->planes, doubles_in(planes_)), box.first, box)
              : layout->view_of({layout->turned(box)}, std::exchange(next, next + box.size())));
    }
    const View power = layout->view_of(layout->modes, doubles_in(power_));
    const std::size_t count = power.box.size() > 0 ? 1 : 0;
    layout->power = {.boxes = std::vector(count, power.box),
                     .fields = std::vector(scratch_field + 1, std::vector(count, power)),
                     .layout_version = blocks.layout_version,
                     .view_version = blocks.view_version};
    mesh.tabulate(layout->power, std::vector(count, 0));
  }
}

Spectra::~Spectra() = default;

const Blocks& Spectra::enter(const Pass& pass, const Blocks& cells, void* stream) {
  const Layout& layout = *layouts_.at(pass.transformed);
  if (pass.argument < 0) return layout.power;
  for (const auto& other : layouts_) other.second->fourier->follow(stream);
  if (storing_.fields.empty()) storing_ = cells;
  storing_.fields.resize(scratch_field_ + 1);
  for (std::size_t i = 0; i < storing_.fields.size(); ++i) {
    storing_.fields[i] = i < cells.fields.size() ? cells.fields[i] : layout.destinations;
  }
  storing_.view_version = cells.view_version;
  return storing_;
}

void Spectra::leave(const Pass& pass, void* stream) {
  if (pass.argument < 0) layouts_.at(pass.transformed)->fourier->mark(stream);
}

void Spectra::transform(const Pass& pass, void* stream) {
  const Trace trace("onepass: transform");
  Layout& layout = *layouts_.at(pass.transformed);
  const std::size_t bytes = layout.planes.size() * sizeof(double);
  const bool staged = on_gpu_ && comm_.size() > 1;
  std::exception_ptr failure;
  const auto attempt = [&](const auto& work) {
    try {
      if (!failure) work();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  if (staged) attempt([&] { wait_for_stream(stream); });
  if (layout.to_planes) layout.to_planes->run(doubles_in(in_transit_), doubles_in(host_planes_));
  attempt([&] {
    if (staged) queue_copy(planes_.get(), host_planes_.get(), bytes, stream);
    layout.fourier->transform_planes(doubles_in(planes_), layout.planes.box.cells[2], stream);
    if (!staged || !layout.to_columns) return;
    queue_copy(host_planes_.get(), planes_.get(), bytes, stream);
    wait_for_stream(stream);
  });
  if (layout.to_columns) layout.to_columns->run(doubles_in(host_planes_), doubles_in(in_transit_));
  if (failure) std::rethrow_exception(failure);
  const Index3& modes = layout.modes.box.cells;
  layout.fourier->add_power(doubles_in(layout.to_columns ? in_transit_ : planes_), modes[2],
                            modes[0] * modes[1], doubles_in(power_), pass.argument == 0, stream);
}

}  // namespace onepass::detail
