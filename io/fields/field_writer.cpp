#include "io/fields/field_writer.hpp"

#include <fcntl.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <span>
#include <utility>

#include "io/fields/field_file.hpp"
#include "reductions/runtime/exchange.hpp"

namespace onepass::detail::io {
namespace {

/// Cuts the grid into boxes that are contiguous in the file: runs of planes, of rows if a plane is
/// too large, or of cells if a row is. The first box is the largest.
std::vector<Box> slabs_of(const Index3& cells) {
  constexpr std::int64_t most_cells = std::int64_t{1} << 20;
  const std::int64_t rows = std::max<std::int64_t>(most_cells / cells[0], 1);
  const std::int64_t planes = std::max<std::int64_t>(rows / cells[1], 1);
  const Region grid(Box{{}, cells});
  std::vector<Box> slabs;
  for (std::int64_t k = 0; k < cells[2]; k += planes) {
    for (std::int64_t j = 0; j < cells[1]; j += rows) {
      for (std::int64_t i = 0; i < cells[0]; i += most_cells)
        slabs.push_back(grid.part_of({{i, j, k}, {most_cells, rows, planes}}));
    }
  }
  return slabs;
}

}  // namespace

FieldWriter::FieldWriter(MPI_Comm comm, const Index3& cells, const Box& box, std::string what)
    : comm_(comm), cells_(cells), what_(std::move(what)) {
  const OwnedBlock own{.box = box, .rank = comm_.rank()};
  blocks_.assign(comm_.rank() == 0 ? comm_.size() : 1, own);
  check_mpi(
      MPI_Gather(&own, sizeof own, MPI_BYTE, blocks_.data(), sizeof own, MPI_BYTE, 0, comm_.get()));
}

void FieldWriter::on_all(const std::function<void()>& work) {
  attempt(comm_.get(), "write " + what_, [&] {
    work();
    if (storage_) storage_->check();
  });
}

void FieldWriter::on_root(const std::function<void()>& work) {
  on_all([&] {
    if (comm_.rank() == 0) work();
  });
}

void FieldWriter::create(Claim* claim, std::uint64_t bytes,
                         const std::function<void(hid_t)>& describe) {
  claim_ = claim;
  on_root([&] {
    file_ = hdf5::create_file(storage_.emplace(claim->start_draft(bytes), O_RDWR));
    describe(file_);
  });
}

void FieldWriter::write(const Target& target, const View& view, void* stream) {
  const Backend backend = backend_for(view.memory);
  Device& device = device_for(backend);
  const std::vector<Box> slabs = slabs_of(cells_);
  const std::size_t slab_bytes = slabs[0].size() * sizeof(double);
  const Blocks own{{view.box}, {{view}}};
  Allocation gathered;
  Allocation messages;
  hdf5::Handle dataset;
  on_root([&] {
    gathered = device.allocate(slab_bytes, Memory::host, false);
    dataset = hdf5::create_dataset(file_, target.path,
                                   target.single_precision ? H5T_IEEE_F32LE : H5T_IEEE_F64LE,
                                   in_file_order(cells_));
    if (target.expression.empty()) return;
    hdf5::write_attribute(dataset, "expression", target.expression);
    for (unsigned axis = 0; axis < 3; ++axis) {
      const hdf5::Handle centres(H5Dopen2(file_, axis_names[axis], H5P_DEFAULT));
      hdf5::check(H5DSattach_scale(dataset, centres, 2 - axis));
    }
  });
  std::uint64_t sum = 0;
  const auto* values = reinterpret_cast<const double*>(gathered.get());
  // The ranks agree on success at each slab, which also keeps them from flooding rank 0.
  for (const Box& slab : slabs) {
    std::optional<BoxExchange> exchange;
    on_all([&] {
      exchange.emplace(comm_.get(), backend,
                       transfers_between(blocks_, 0, {{slab}}, 0, comm_.rank()));
      if (!messages && exchange->message_bytes() > 0)
        messages = device.allocate(slab_bytes, exchange->message_memory(), false);
      exchange->set_messages(messages.get());
      exchange->point(own, {{slab}, {{dense_view(Memory::host, values, slab)}}}, stream);
    });
    on_all([&] {
      try {
        exchange->begin(stream);
      } catch (...) {
        exchange->finish(stream);  // The other ranks are waiting for this one's messages.
        throw;
      }
      exchange->finish(stream);
      device.wait(stream);
      if (comm_.rank() != 0) return;
      if (target.with_checksum) sum += checksum_of(cells_, slab, std::span(values, slab.size()));
      hdf5::write(dataset, in_file_order(slab.first), in_file_order(slab.cells), H5T_NATIVE_DOUBLE,
                  values);
    });
  }
  on_root([&] {
    if (target.with_checksum)
      hdf5::write_attribute(dataset, "checksum", static_cast<std::int64_t>(sum));
    dataset.close();
  });
}

void FieldWriter::publish() {
  on_root([&] {
    file_.close();
    storage_->finish();
    claim_->publish_draft();
  });
}

std::uint64_t FieldWriter::field_bytes(bool single_precision) const {
  return (single_precision ? sizeof(float) : sizeof(double)) * Box{{}, cells_}.size() + 4096;
}

void write_axes(hid_t file, const Mesh& mesh) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const bool faces : {false, true}) {
      std::vector<double> points(mesh.grid.cells[axis] + (faces ? 1 : 0));
      for (std::int64_t i = 0; i < std::ssize(points); ++i)
        points[i] = faces ? mesh.exact_face(axis, i) : mesh.centre(axis, i);
      const std::string name = std::string(axis_names[axis]) + (faces ? "_faces" : "");
      hdf5::Handle dataset = hdf5::create_dataset(file, name, H5T_IEEE_F64LE, {points.size()});
      hdf5::write(dataset, {0}, {points.size()}, H5T_NATIVE_DOUBLE, points.data());
      hdf5::check(H5DSset_scale(dataset, name.c_str()));
      dataset.close();
    }
  }
}

std::uint64_t axes_bytes(const Index3& cells) {
  return 2 * sizeof(double) * (cells[0] + cells[1] + cells[2]) + 8192;
}

}  // namespace onepass::detail::io
