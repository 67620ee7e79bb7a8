#include "io/fields/field_writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <span>
#include <utility>

#include "io/fields/field_file.hpp"
#include "reductions/base/text.hpp"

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
hdf5::Handle create_blank(hid_t file, const std::string& name, Type type, const Index3& cells) {
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  hdf5::check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  hdf5::check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  return hdf5::Handle(
      H5Dcreate2(file, name.c_str(), type == Type::float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE,
                 hdf5::space_of(in_file_order(cells)), H5P_DEFAULT, creation, H5P_DEFAULT));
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
  /// What HDF5 has open, on rank 0.
  std::optional<Storage> storage = {};
  hdf5::Handle handle = {};
  std::optional<Storage> shares = {};  ///< The same file, as this rank's thread has it open.
  std::future<void> writing = {};      ///< Last, so that it ends before what it uses is destroyed.
};

FieldWriter::FieldWriter(MPI_Comm comm, const Decomposition& blocks, Backend backend)
    : comm_(comm), cells_(blocks.cells()), device_(device_for(backend)) {
  together(comm_.get(), [&] { shares_.emplace(comm_.get(), blocks, backend); });
}

FieldWriter::~FieldWriter() = default;

void FieldWriter::check_folder(const std::string& what, const Claim* claim) const {
  std::string lock = claim != nullptr ? claim->lock_file().string() : "";
  broadcast(comm_.get(), lock);
  attempt(comm_.get(), "write " + what,
          [&] { expect_seen(comm_.rank(), lock, std::filesystem::path(lock).parent_path()); });
}

Allocation FieldWriter::make_spare(std::size_t fields, Type type) const {
  Allocation spare;
  together(comm_.get(), [&] {
    // Files tell their spares apart by address, so even an empty share gets some memory.
    const std::size_t cells = std::max<std::size_t>(fields * shares_->size(), 1);
    spare = device_.allocate(cells * size_of(type), Memory::host, false);
  });
  return spare;
}

void FieldWriter::on_all(const Draft& draft, const std::function<void()>& work) const {
  attempt(comm_.get(), "write " + draft.file.what, work);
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
      const hdf5::Handle data = create_blank(draft.handle, fields[i].name, draft.file.type, cells_);
      draft.offsets[i] = H5Dget_offset(data);
      if (fields[i].expression.empty()) continue;
      hdf5::write_attribute(data, "expression", fields[i].expression);
      for (unsigned axis = 0; axis < 3; ++axis) {
        const hdf5::Handle centres(H5Dopen2(draft.handle, axis_names[axis], H5P_DEFAULT));
        hdf5::check(H5DSattach_scale(data, centres, 2 - axis));
      }
    }
    // This gives the file its full length, so that no other rank has to extend it.
    hdf5::check(H5Fflush(draft.handle, H5F_SCOPE_LOCAL));
    draft.storage->check();
  });
  broadcast(comm_.get(), draft.path);
  check_mpi(MPI_Bcast(draft.offsets.data(), static_cast<int>(fields.size()), MPI_UINT64_T, 0,
                      comm_.get()));
}

void FieldWriter::write(File file, const std::function<void(hid_t)>& describe, void* stream) {
  const auto has_that_spare = [&](const Draft& other) { return other.file.spare == file.spare; };
  if (std::ranges::any_of(drafts_, has_that_spare)) finish();
  if (!file.spare && !one_field_) one_field_ = make_spare(1, Type::float64);
  Draft& draft = drafts_.emplace_back();
  draft.file = std::move(file);
  lay_out(draft, describe);

  // The fields go in batches, each as large as the memory holds.
  const std::size_t count = draft.file.fields.size();
  const std::size_t batch = draft.file.spare ? count : 1;
  char* const memory = (draft.file.spare ? draft.file.spare : one_field_).get();
  const std::size_t bytes = shares_->size() * size_of(draft.file.type);
  for (std::size_t first = 0; first < count; first += batch) {
    if (first > 0) on_all(draft, [&] { join(draft.writing); });
    for (std::size_t i = 0; i < batch; ++i) {
      const View block = draft.file.fields[first + i].values();
      on_all(draft, [&] { shares_->copy(block, memory + i * bytes, draft.file.type, stream); });
    }
    if (bytes == 0) continue;
    draft.writing = in_background([this, &draft, first, batch, memory, bytes] {
      for (std::size_t i = 0; i < batch; ++i) write_share(draft, first + i, memory + i * bytes);
    });
  }
}

void FieldWriter::write_share(Draft& draft, std::size_t field, const char* values) const {
  // If rank 0 has the whole field, it writes where HDF5 does, and the third stage's sync serves
  // both.
  const bool alone = shares_->size() == Box{{}, cells_}.size();
  if (field == 0 && !alone) {
    expect_seen(comm_.rank(), draft.path,
                std::filesystem::path(draft.path).parent_path().parent_path());
    draft.shares.emplace(draft.path, O_WRONLY);
  }
  Storage& storage = alone ? *draft.storage : *draft.shares;
  const std::int64_t width = size_of(draft.file.type);
  const std::int64_t end = shares_->first() + shares_->size();
  for (std::int64_t cell = shares_->first(); cell < end; cell += cells_in_a_write) {
    const std::int64_t count = std::min(cells_in_a_write, end - cell);
    if (draft.file.with_checksums) {
      // A cell counts by its number alone, so the field can be taken as one long row.
      draft.checksums[field] +=
          checksum_of({end, 1, 1}, {{cell, 0, 0}, {count, 1, 1}},
                      std::span(reinterpret_cast<const double*>(values), count));
    }
    storage.write(draft.offsets[field] + cell * width, std::span(values, count * width), false);
    storage.check();
    values += count * width;
  }
  if (alone || field + 1 < draft.offsets.size()) return;
  storage.sync();
  draft.shares.reset();
}

void FieldWriter::seal(Draft& draft) const {
  on_all(draft, [&] { join(draft.writing); });
  const std::size_t sums = draft.file.with_checksums ? draft.checksums.size() : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, draft.checksums.data(), static_cast<int>(sums),
                          MPI_UINT64_T, MPI_SUM, comm_.get()));
  on_all(draft, [&] {
    if (comm_.rank() != 0) return;
    for (std::size_t i = 0; i < sums; ++i) {
      const hdf5::Handle data(
          H5Dopen2(draft.handle, draft.file.fields[i].name.c_str(), H5P_DEFAULT));
      hdf5::write_attribute(data, "checksum", static_cast<std::int64_t>(draft.checksums[i]));
    }
    draft.handle.close();
  });
}

bool FieldWriter::is_busy() const {
  return is_running(publishing_) ||
         std::ranges::any_of(drafts_, [](const Draft& draft) { return is_running(draft.writing); });
}

void FieldWriter::advance() {
  if (sealed_ > 0) together(comm_.get(), [&] { join(publishing_); });
  for (; sealed_ > 0; --sealed_) drafts_.pop_front();
  std::vector<Draft*> whole;
  for (Draft& draft : drafts_) {
    seal(draft);
    whole.push_back(&draft);
  }
  sealed_ = whole.size();
  if (comm_.rank() != 0 || whole.empty()) return;
  publishing_ = in_background([whole] {
    for (Draft* draft : whole) {
      explain_failure("write " + draft->file.what, [&] {
        draft->storage->finish();
        draft->file.claim->publish_draft();
      });
      if (draft->file.then) draft->file.then();
    }
  });
}

void FieldWriter::finish() {
  while (has_files()) advance();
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

}  // namespace onepass::detail::io
