#include "solver/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <exception>

#include "io/hdf5.hpp"
#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/trace.hpp"
#include "solver/field_file.hpp"

namespace onepass::solver {
namespace {

namespace hdf5 = detail::hdf5;

constexpr std::int64_t format_version = 1;
/// Rank 0 takes another rank's block in pieces of whole planes, of about this many cells.
constexpr std::int64_t piece_cells = std::int64_t{1} << 20;

/// The finaliser of SplitMix64.
std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30U) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27U) * 0x94d049bb133111ebULL;
  return x ^ x >> 31U;
}

/// Of the root's attributes. The service's state has a checksum of its own.
std::int64_t header_checksum(const Snapshot& snapshot) {
  std::uint64_t sum = mix(2 * snapshot.moment.step + (snapshot.finished ? 1 : 0));
  for (const double value :
       {snapshot.moment.time, snapshot.moment.carry, snapshot.moment.dt, snapshot.shown_time}) {
    sum = mix(sum + std::bit_cast<std::uint64_t>(value));
  }
  return static_cast<std::int64_t>(sum);
}

template <class T>
T attribute(const hdf5::Properties& properties, const std::string& name) {
  const auto found = properties.find(name);
  if (found == properties.end() || !std::holds_alternative<T>(found->second)) {
    throw Error(
        fmt::format("it is not a checkpoint, or is damaged: it has no attribute '{}'", name));
  }
  return std::get<T>(found->second);
}

/// Text of any length, as a dataset of bytes with a checksum.
void write_text(hid_t file, const std::string& name, const std::string& text) {
  const hdf5::Handle dataset = hdf5::create_dataset(file, name, H5T_STD_U8LE, {text.size()});
  if (!text.empty()) hdf5::write(dataset, {0}, {text.size()}, H5T_NATIVE_UINT8, text.data());
  hdf5::write_attribute(dataset, "checksum", static_cast<std::int64_t>(detail::hash_of(text)));
}

std::string read_text(hid_t file, const std::string& name) {
  const hdf5::Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
  const hdf5::Shape shape = hdf5::shape_of(dataset);
  std::string text(shape.size() == 1 ? shape[0] : 0, ' ');
  if (!text.empty()) hdf5::read(dataset, {0}, shape, H5T_NATIVE_UINT8, text.data());
  if (attribute<std::int64_t>(hdf5::read_attributes(dataset), "checksum") !=
      static_cast<std::int64_t>(detail::hash_of(text))) {
    throw Error(fmt::format("it is damaged: '{}' fails its checksum", name));
  }
  return text;
}

/// For other programs. A resumed run compares the root's attributes instead.
void write_axis(hid_t file, const Mesh& mesh, int axis) {
  for (const bool faces : {false, true}) {
    std::vector<double> points(mesh.grid.cells[axis] + (faces ? 1 : 0));
    for (std::int64_t i = 0; i < std::ssize(points); ++i)
      points[i] = faces ? mesh.face(axis, i) : mesh.centre(axis, i);
    const std::string name = std::string(axis_names[axis]) + (faces ? "_faces" : "");
    hdf5::Handle dataset = hdf5::create_dataset(file, name, H5T_IEEE_F64LE, {points.size()});
    hdf5::write(dataset, {0}, {points.size()}, H5T_NATIVE_DOUBLE, points.data());
    dataset.close();
  }
}

}  // namespace

/// Rank 0's side of a write. After a failure it ignores what it is given, so that it can go on
/// receiving and no rank is left waiting.
class Checkpoint::Draft {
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

  hdf5::Quiet quiet;
  std::optional<detail::Storage> storage;
  hdf5::Handle file;
  hdf5::Handle group;
  hdf5::Handle dataset;

 private:
  std::exception_ptr failure_;
};

Checkpoint::Checkpoint(MPI_Comm comm, std::string file, const Mesh& mesh,
                       const Decomposition& decomposition, const std::string& model,
                       const Traits& traits)
    : comm_(comm),
      file_(std::move(file)),
      mesh_(mesh),
      decomposition_(decomposition),
      fields_(traits.fields),
      identity_(mesh, model, traits) {
  MPI_Comm_rank(comm, &rank_);
  MPI_Comm_size(comm, &size_);
  together(comm_, [&] {
    if (rank_ == 0) claim_ = std::make_unique<detail::Claim>(file_);
  });
}

template <class Failure, class Work>
void Checkpoint::guard(const char* verb, const Work& work) const {
  together(comm_, [&] {
    try {
      const hdf5::Quiet quiet;
      work();
    } catch (const std::exception& error) {
      throw Failure(fmt::format("cannot {} the checkpoint '{}': {}", verb, file_, error.what()));
    }
  });
}

/// A sum over cells, so that it does not depend on the decomposition.
std::uint64_t Checkpoint::checksum(const Box& box, std::span<const double> values) const {
  std::uint64_t sum = 0;
  for (std::int64_t row = 0; row < std::ssize(values); row += box.cells[0]) {
    const std::uint64_t first = cell_number(mesh_.grid, box, row);
    for (std::int64_t i = 0; i < box.cells[0]; ++i) {
      sum += mix(std::bit_cast<std::uint64_t>(values[row + i]) + mix(first + i + 1));
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, comm_);
  return sum;
}

std::optional<Snapshot> Checkpoint::read_snapshot() const {
  int exists = rank_ == 0 && std::filesystem::exists(claim_->path()) ? 1 : 0;
  MPI_Bcast(&exists, 1, MPI_INT, 0, comm_);
  if (exists == 0) return std::nullopt;
  Snapshot snapshot;
  guard<InputError>("resume from", [&] {
    const hdf5::Handle file = hdf5::open_file(file_, H5F_ACC_RDONLY);
    const hdf5::Properties root = hdf5::read_attributes(file);
    if (attribute<std::int64_t>(root, "format_version") > format_version) {
      throw Error("it is from a later release");
    }
    identity_.check(root);
    snapshot = {{attribute<std::int64_t>(root, "step"), attribute<double>(root, "clock.time"),
                 attribute<double>(root, "clock.carry"), attribute<double>(root, "clock.dt")},
                attribute<double>(root, "time"),
                attribute<std::int64_t>(root, "finished") != 0,
                ""};
    if (root.contains("service")) {  // As the first release wrote it.
      snapshot.service = attribute<std::string>(root, "service");
    } else {
      snapshot.service = read_text(file, "solver/service");
      snapshot.diagnostics = read_text(file, "solver/diagnostics");
    }
    if (root.contains("initial")) snapshot.initial = attribute<std::int64_t>(root, "initial");
    if (attribute<std::int64_t>(root, "checksum") != header_checksum(snapshot)) {
      throw Error("it is damaged: its step and time fail their checksum");
    }
    if (claim_) claim_->adopt();
  });
  return snapshot;
}

void Checkpoint::read_fields(Solution& solution) const {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const std::string path = "/fields/" + fields_[field];
    std::vector<double> values;
    guard<InputError>("resume from",
                      [&] { values = read_field(file_, path, mesh_.grid, solution.box()); });
    const auto sum = static_cast<std::int64_t>(checksum(solution.box(), values));
    guard<InputError>("resume from", [&] {
      const hdf5::Handle file = hdf5::open_file(file_, H5F_ACC_RDONLY);
      const hdf5::Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
      if (attribute<std::int64_t>(hdf5::read_attributes(dataset), "checksum") != sum) {
        throw Error(fmt::format("it is damaged: field '{}' fails its checksum", fields_[field]));
      }
    });
    together(comm_, [&] { solution.set(field, values); });
  }
}

void Checkpoint::set_aside() const {
  guard<Error>("rename", [&] {
    if (claim_) claim_->set_aside();
  });
}

void Checkpoint::write_field(Draft* draft, const std::vector<double>& values) const {
  std::vector<double> received;
  for (int rank = rank_; rank < (rank_ == 0 ? size_ : rank_ + 1); ++rank) {
    const Box box = decomposition_.box(rank);
    if (box.size() == 0) continue;
    const std::int64_t plane = box.cells[0] * box.cells[1];
    const std::int64_t stride = std::max<std::int64_t>(piece_cells / plane, 1);
    for (std::int64_t k = 0; k < box.cells[2]; k += stride) {
      const Box piece{{box.first[0], box.first[1], box.first[2] + k},
                      {box.cells[0], box.cells[1], std::min(stride, box.cells[2] - k)}};
      const auto count = static_cast<int>(piece.size());
      if (rank_ != 0) {
        MPI_Ssend(&values[k * plane], count, MPI_DOUBLE, 0, 1, comm_);
        continue;
      }
      if (rank != 0) {
        received.resize(count);
        MPI_Recv(received.data(), count, MPI_DOUBLE, rank, 1, comm_, MPI_STATUS_IGNORE);
      }
      draft->attempt([&] {
        hdf5::write(draft->dataset, hdf5::Shape(piece.first.rbegin(), piece.first.rend()),
                    hdf5::Shape(piece.cells.rbegin(), piece.cells.rend()), H5T_NATIVE_DOUBLE,
                    rank == 0 ? &values[k * plane] : received.data());
      });
    }
  }
}

void Checkpoint::write(const Solution& solution, const Snapshot& snapshot) const {
  const detail::Trace trace("solver: checkpoint");
  Draft draft;
  guard<Error>("write", [&] {
    if (rank_ != 0) return;
    const std::uint64_t field_bytes = sizeof(double) * Box{{}, mesh_.grid.cells}.size() + 4096;
    const std::string diagnostics = snapshot.diagnostics.value_or("");
    const std::uint64_t text_bytes = snapshot.service.size() + diagnostics.size();
    const Index3& cells = mesh_.grid.cells;
    const std::uint64_t axis_bytes =
        mesh_.plain() ? 0 : 2 * sizeof(double) * (cells[0] + cells[1] + cells[2]) + 8192;
    draft.storage.emplace(
        claim_->start_draft(fields_.size() * field_bytes + text_bytes + axis_bytes + 32768),
        O_RDWR);
    draft.file = hdf5::create_file(*draft.storage);
    hdf5::Properties root{{"format_version", format_version},
                          {"version", std::string(version)},
                          {"step", snapshot.moment.step},
                          {"time", snapshot.shown_time},
                          {"clock.time", snapshot.moment.time},
                          {"clock.carry", snapshot.moment.carry},
                          {"clock.dt", snapshot.moment.dt},
                          {"finished", std::int64_t{snapshot.finished ? 1 : 0}},
                          {"checksum", header_checksum(snapshot)}};
    if (snapshot.initial) root["initial"] = *snapshot.initial;
    for (const auto& [name, text] : identity_.attributes()) root[name] = text;
    for (const auto& [name, value] : root) {
      if (const auto* text = std::get_if<std::string>(&value)) {
        hdf5::write_fixed_text(draft.file, name, *text);
      } else {
        hdf5::write_attribute(draft.file, name, value);
      }
    }
    for (int axis = 0; axis < 3 && !mesh_.plain(); ++axis) write_axis(draft.file, mesh_, axis);
    const hdf5::Handle own(H5Gcreate2(draft.file, "solver", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    write_text(own, "service", snapshot.service);
    write_text(own, "diagnostics", diagnostics);
    draft.group =
        hdf5::Handle(H5Gcreate2(draft.file, "fields", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  });
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const std::vector<double> values = solution.get(field);
    const auto sum = static_cast<std::int64_t>(checksum(solution.box(), values));
    draft.attempt([&] {
      if (rank_ != 0) return;
      draft.dataset =
          hdf5::create_dataset(draft.group, fields_[field], H5T_IEEE_F64LE,
                               hdf5::Shape(mesh_.grid.cells.rbegin(), mesh_.grid.cells.rend()));
      hdf5::write_attribute(draft.dataset, "checksum", sum);
    });
    write_field(&draft, values);
    draft.attempt([&] { draft.dataset.close(); });
  }
  guard<Error>("write", [&] {
    draft.rethrow();
    draft.group.close();
    draft.file.close();
    if (rank_ != 0) return;
    draft.storage->finish();
    claim_->publish_draft();
  });
}

}  // namespace onepass::solver
