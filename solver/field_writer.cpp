#include "solver/field_writer.hpp"

#include <hdf5_hl.h>

#include <algorithm>

namespace onepass::solver {
namespace {

namespace hdf5 = detail::hdf5;

constexpr std::int64_t piece_cells = std::int64_t{1} << 20;

/// Whole planes or, if one is too large, whole rows.
std::vector<Box> pieces_of(const Box& box) {
  std::vector<Box> pieces;
  if (box.size() == 0) return pieces;
  const std::int64_t rows = std::max<std::int64_t>(piece_cells / box.cells[0], 1);
  const std::int64_t planes = std::max<std::int64_t>(rows / box.cells[1], 1);
  for (std::int64_t k = 0; k < box.cells[2]; k += planes) {
    for (std::int64_t j = 0; j < box.cells[1]; j += rows) {
      pieces.push_back(
          {{box.first[0], box.first[1] + j, box.first[2] + k},
           {box.cells[0], std::min(rows, box.cells[1] - j), std::min(planes, box.cells[2] - k)}});
    }
  }
  return pieces;
}

}  // namespace

void write_field(MPI_Comm comm, const Decomposition& decomposition, Draft& draft,
                 const Fetch& fetch) {
  int own = 0;
  int size = 0;
  MPI_Comm_rank(comm, &own);
  MPI_Comm_size(comm, &size);
  std::vector<double> received;
  for (int rank = own; rank < (own == 0 ? size : own + 1); ++rank) {
    std::int64_t before = 0;
    for (const Box& piece : pieces_of(decomposition.box(rank))) {
      const auto count = static_cast<int>(piece.size());
      if (rank != own) {
        received.resize(count);
        MPI_Recv(received.data(), count, MPI_DOUBLE, rank, 1, comm, MPI_STATUS_IGNORE);
      }
      const double* values = rank == own ? fetch(piece, before) : received.data();
      before += count;
      if (own != 0) {
        MPI_Ssend(values, count, MPI_DOUBLE, 0, 1, comm);
        continue;
      }
      draft.attempt([&] {
        hdf5::write(draft.dataset, hdf5::Shape(piece.first.rbegin(), piece.first.rend()),
                    hdf5::Shape(piece.cells.rbegin(), piece.cells.rend()), H5T_NATIVE_DOUBLE,
                    values);
      });
    }
  }
}

void write_axes(hid_t file, const Mesh& mesh) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const bool faces : {false, true}) {
      std::vector<double> points(mesh.grid.cells[axis] + (faces ? 1 : 0));
      for (std::int64_t i = 0; i < std::ssize(points); ++i)
        points[i] = faces ? mesh.face(axis, i) : mesh.centre(axis, i);
      const std::string name = std::string(axis_names[axis]) + (faces ? "_faces" : "");
      hdf5::Handle dataset = hdf5::create_dataset(file, name, H5T_IEEE_F64LE, {points.size()});
      hdf5::write(dataset, {0}, {points.size()}, H5T_NATIVE_DOUBLE, points.data());
      hdf5::check(H5DSset_scale(dataset, name.c_str()));
      dataset.close();
    }
  }
}

void label_dimensions(hid_t file, hid_t field) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    const hdf5::Handle centres(H5Dopen2(file, axis_names[axis], H5P_DEFAULT));
    hdf5::check(H5DSattach_scale(field, centres, 2 - axis));
  }
}

std::uint64_t axes_bytes(const Mesh& mesh) {
  const Index3& cells = mesh.grid.cells;
  return 2 * sizeof(double) * (cells[0] + cells[1] + cells[2]) + 8192;
}

}  // namespace onepass::solver
