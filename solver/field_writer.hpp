#pragma once
// Writing the ranks' blocks to one file, through rank 0 and a bounded buffer.

#include <mpi.h>

#include <exception>
#include <functional>
#include <optional>

#include "io/hdf5/hdf5.hpp"
#include "solver/numerics/decomposition.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

/// Rank 0's side of a write. After a failure it ignores what it is given, so that it can go on
/// receiving and no rank is left waiting.
class Draft {
 public:
  template <class Work>
  void attempt(const Work& work) {
    try {
      if (!failure_) work();
      if (!failure_ && storage) storage->check();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  detail::hdf5::Quiet quiet;
  std::optional<detail::Storage> storage;
  detail::hdf5::Handle file;
  detail::hdf5::Handle group;
  detail::hdf5::Handle dataset;

 private:
  std::exception_ptr failure_;
};

/// The dense values of a piece of this rank's block, which has `before` cells ahead of it. They
/// must last until the next call.
using Fetch = std::function<const double*(const Box& piece, std::int64_t before)>;

/// Collective. Fills the draft's dataset.
void write_field(MPI_Comm comm, const Decomposition& decomposition, Draft& draft,
                 const Fetch& fetch);

/// The centres as /x /y /z, and the faces as /x_faces and so on.
void write_axes(hid_t file, const Mesh& mesh);
std::uint64_t axes_bytes(const Mesh& mesh);
/// Makes those centres a field's dimension scales, from which xarray takes its coordinates.
void label_dimensions(hid_t file, hid_t field);

}  // namespace onepass::solver
