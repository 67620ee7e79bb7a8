#include "io/fields/field_writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <span>
#include <utility>

#include "io/fields/field_file.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/compute_node.hpp"

namespace onepass::detail::io {
namespace {

/// So many cells are summed and then written, while they are still in the cache.
constexpr std::int64_t cells_in_a_write = std::int64_t{1} << 19;

/// If the system has no thread to give, the work is done when it is joined.
std::future<void> in_background(const std::function<void()>& work) {
  try {
    return std::async(std::launch::async, work);
  } catch (const std::system_error&) {
    return std::async(std::launch::deferred, work);
  }
}

bool is_running(const std::future<void>& work) {
  return work.valid() && work.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
}

/// Waits for a thread, if there is one, and throws what it threw.
void join(std::future<void>& work) {
  if (work.valid()) work.get();
}

/// Makes a dataset whose values lie in one stretch of the file, which HDF5 leaves untouched.
hdf5::Handle create_blank(hid_t file, const std::string& name, Type type,
                          const hdf5::Shape& shape) {
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  hdf5::check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  hdf5::check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  return hdf5::Handle(H5Dcreate2(file, name.c_str(),
                                 type == Type::float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE,
                                 hdf5::space_of(shape), H5P_DEFAULT, creation, H5P_DEFAULT));
}

std::size_t bytes_of_share(const FieldWriter::File& file, std::size_t field) {
  return file.fields[field].shares->size * size_of(file.type);
}

/// Whether this rank's share is the whole dataset.
bool is_all_mine(const FieldWriter::Field& field) {
  const hdf5::Shape& shape = field.shares->shape;
  return std::cmp_equal(field.shares->size,
                        std::accumulate(shape.begin(), shape.end(), hsize_t{1}, std::multiplies{}));
}

/// Collective. The system holds what is written in its own cache, so as much again is left for
/// that.
bool has_room_for(MPI_Comm comm, std::size_t bytes) {
  try {
    ComputeNode(comm).check_memory(2 * static_cast<double>(bytes));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Throws Error unless this rank sees a file that rank 0 has made in `folder`.
void expect_seen(int rank, const std::filesystem::path& file, const std::filesystem::path& folder) {
  std::error_code ignored;
  if (rank == 0 || std::filesystem::exists(file, ignored)) return;
  throw Error(fmt::format("rank {} does not see rank 0's folder '{}', which all ranks must share",
                          rank, printable(folder.string())));
}

}  // namespace

struct FieldWriter::Draft {
  File file;
  std::string path = {};
  std::vector<std::uint64_t> offsets = {};    ///< Of each field, in the file.
  std::vector<std::uint64_t> checksums = {};  ///< Of this rank's share of each field.
  bool is_sealed = false;                     ///< It is in the third stage.
  /// What HDF5 has open, on rank 0.
  std::optional<Storage> storage = {};
  hdf5::Handle handle = {};
  std::optional<Storage> shares = {};  ///< The same file, as this rank's thread has it open.
  std::future<void> work = {};         ///< Last, so that it ends before what it uses is destroyed.
};

FieldWriter::FieldWriter(MPI_Comm comm) : comm_(comm) {}

FieldWriter::~FieldWriter() = default;

void FieldWriter::check_folder(const std::string& what, const Claim* claim) const {
  std::string lock = claim != nullptr ? claim->lock_file().string() : "";
  broadcast(comm_.get(), lock);
  attempt(comm_.get(), "write " + what,
          [&] { expect_seen(comm_.rank(), lock, std::filesystem::path(lock).parent_path()); });
}

void FieldWriter::on_all(const Draft& draft, const std::function<void()>& work) const {
  attempt(comm_.get(), "write " + draft.file.what, work);
}

bool FieldWriter::make_spare(const Draft& draft) {
  const File& file = draft.file;
  if (std::exchange(spare_backend_, file.backend) != file.backend) spare_bytes_ = 0;
  std::size_t all = 0;
  std::size_t largest = 0;
  for (std::size_t i = 0; i < file.fields.size(); ++i) {
    all += bytes_of_share(file, i);
    largest = std::max(largest, bytes_of_share(file, i));
  }
  int fits = all <= std::max(spare_bytes_, largest) ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_MIN, comm_.get()));
  if (fits == 0 && file.copies_all && !lacks_room_) {
    lacks_room_ = !has_room_for(comm_.get(), all - std::min(all, spare_bytes_));
    fits = lacks_room_ ? 0 : 1;
    if (lacks_room_ && comm_.rank() == 0)
      notice("there is no room for a spare copy of " + file.what +
             ", so the run waits for the disk");
  }
  on_all(draft, [&] {
    const std::size_t bytes = fits != 0 ? all : largest;
    if (bytes <= spare_bytes_) return;
    spare_.reset();
    spare_bytes_ = 0;
    spare_ = device_for(file.backend).allocate(bytes, Memory::host, false);
    spare_bytes_ = bytes;
  });
  return fits != 0;
}

void FieldWriter::lay_out(Draft& draft, const std::function<void(hid_t)>& describe) const {
  const std::vector<Field>& fields = draft.file.fields;
  on_all(draft, [&] {
    draft.offsets.resize(fields.size());
    draft.checksums.resize(fields.size());
    if (comm_.rank() != 0) return;
    draft.path = draft.file.claim->start_shared_draft();
    draft.storage.emplace(draft.path, O_RDWR | O_CREAT | O_EXCL).is_shared = true;
    draft.handle = hdf5::create_file(*draft.storage);
    describe(draft.handle);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const hdf5::Handle data =
          create_blank(draft.handle, fields[i].name, draft.file.type, fields[i].shares->shape);
      draft.offsets[i] = H5Dget_offset(data);
      if (fields[i].describe) fields[i].describe(data);
    }
    // This gives the file its full length, so that no other rank has to extend it.
    hdf5::check(H5Fflush(draft.handle, H5F_SCOPE_LOCAL));
    // The host may close HDF5 before the next stage.
    if (!draft.file.with_checksums) draft.handle.close();
    draft.storage->check();
  });
  broadcast(comm_.get(), draft.path);
  check_mpi(MPI_Bcast(draft.offsets.data(), static_cast<int>(fields.size()), MPI_UINT64_T, 0,
                      comm_.get()));
}

void FieldWriter::write(File file, const std::function<void(hid_t)>& describe, void* stream) {
  finish();
  auto made = std::make_unique<Draft>();
  Draft& draft = *made;
  draft.file = std::move(file);
  // The fields go in batches, each as large as the memory holds.
  const std::size_t count = draft.file.fields.size();
  const std::size_t batch = make_spare(draft) ? count : 1;
  lay_out(draft, describe);
  for (std::size_t first = 0; first < count; first += batch) {
    if (first > 0) on_all(draft, [&] { join(draft.work); });
    std::size_t filled = 0;
    for (std::size_t i = first; i < first + batch; filled += bytes_of_share(draft.file, i++)) {
      const Field& field = draft.file.fields[i];
      const std::vector<View> pieces = field.values();
      on_all(draft,
             [&] { field.shares->copy(pieces, spare_.get() + filled, draft.file.type, stream); });
    }
    draft.work =
        in_background([this, &draft, first, batch] { write_shares(draft, first, first + batch); });
  }
  draft_ = std::move(made);
}

void FieldWriter::write_shares(Draft& draft, std::size_t first, std::size_t end) const {
  // If rank 0 has all values, it writes where HDF5 does, and the third stage's sync serves both.
  const bool alone = comm_.rank() == 0 && std::ranges::all_of(draft.file.fields, is_all_mine);
  const std::int64_t width = size_of(draft.file.type);
  const char* values = spare_.get();
  for (std::size_t field = first; field < end; ++field) {
    const Shares& shares = *draft.file.fields[field].shares;
    if (shares.size > 0 && !alone && !draft.shares) {
      expect_seen(comm_.rank(), draft.path,
                  std::filesystem::path(draft.path).parent_path().parent_path());
      draft.shares.emplace(draft.path, O_WRONLY);
    }
    for (std::int64_t done = 0; done < shares.size; done += cells_in_a_write) {
      const std::int64_t cell = shares.first + done;
      const std::int64_t count = std::min(cells_in_a_write, shares.size - done);
      if (draft.file.with_checksums) {
        draft.checksums[field] +=
            checksum_from(cell, std::span(reinterpret_cast<const double*>(values), count));
      }
      Storage& storage = alone ? *draft.storage : *draft.shares;
      storage.write(draft.offsets[field] + cell * width, std::span(values, count * width), false);
      storage.check();
      values += count * width;
    }
  }
  if (!draft.shares || end < draft.offsets.size()) return;
  draft.shares->sync();
  draft.shares.reset();
}

void FieldWriter::seal(Draft& draft) const {
  on_all(draft, [&] { join(draft.work); });
  if (!draft.file.with_checksums) return;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, draft.checksums.data(),
                          static_cast<int>(draft.checksums.size()), MPI_UINT64_T, MPI_SUM,
                          comm_.get()));
  on_all(draft, [&] {
    if (comm_.rank() != 0) return;
    for (std::size_t i = 0; i < draft.checksums.size(); ++i) {
      write_checksum(
          hdf5::Handle(H5Dopen2(draft.handle, draft.file.fields[i].name.c_str(), H5P_DEFAULT)),
          draft.checksums[i]);
    }
    draft.handle.close();
  });
}

void FieldWriter::advance() {
  std::unique_ptr<Draft> owned = std::move(draft_);
  Draft& draft = *owned;
  if (draft.is_sealed) return together(comm_.get(), [&] { join(draft.work); });
  seal(draft);
  draft.is_sealed = true;
  draft_ = std::move(owned);
  if (comm_.rank() != 0) return;
  draft.work = in_background([&draft] {
    explain_failure("write " + draft.file.what, [&] {
      draft.storage->finish();
      draft.file.claim->publish_draft();
    });
    if (draft.file.then) draft.file.then();
  });
}

void FieldWriter::poll() {
  if (!draft_) return;
  int busy = is_running(draft_->work) ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &busy, 1, MPI_INT, MPI_MAX, comm_.get()));
  if (busy == 0) advance();
}

void FieldWriter::finish() {
  while (draft_) advance();
}

hdf5::Handle write_scale(hid_t parent, const std::string& name, std::span<const double> points) {
  hdf5::Handle dataset = hdf5::create_dataset(parent, name, H5T_IEEE_F64LE, {points.size()});
  hdf5::write(dataset, {0}, {points.size()}, H5T_NATIVE_DOUBLE, points.data());
  hdf5::check(H5DSset_scale(dataset, name.c_str()));
  return dataset;
}

void write_axes(hid_t file, const Mesh& mesh) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const bool faces : {false, true}) {
      std::vector<double> points(mesh.grid.cells[axis] + (faces ? 1 : 0));
      for (std::int64_t i = 0; i < std::ssize(points); ++i)
        points[i] = faces ? mesh.exact_face(axis, i) : mesh.centre(axis, i);
      write_scale(file, std::string(axis_names[axis]) + (faces ? "_faces" : ""), points).close();
    }
  }
}

}  // namespace onepass::detail::io
