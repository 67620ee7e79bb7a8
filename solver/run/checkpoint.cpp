#include "solver/run/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <bit>
#include <exception>

#include "io/hdf5/hdf5.hpp"
#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/trace.hpp"
#include "solver/datasets/mesh_record.hpp"
#include "solver/field_file.hpp"
#include "solver/field_writer.hpp"

namespace onepass::solver {
namespace {

namespace hdf5 = detail::hdf5;

constexpr std::int64_t format_version = 1;

/// Of the root's attributes. The service's state has a checksum of its own.
std::int64_t header_checksum(const CheckpointHeader& header) {
  std::uint64_t sum = mix(2 * header.moment.step + (header.finished ? 1 : 0));
  for (const double value :
       {header.moment.time, header.moment.carry, header.moment.dt, header.shown_time}) {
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

}  // namespace

Checkpoint::Checkpoint(MPI_Comm comm, std::string file, const Mesh& mesh,
                       const Decomposition& decomposition, Names fields, Identity identity)
    : comm_(comm),
      file_(std::move(file)),
      mesh_(mesh),
      decomposition_(decomposition),
      fields_(std::move(fields)),
      identity_(std::move(identity)) {
  MPI_Comm_rank(comm, &rank_);
  together(comm_, [&] {
    if (rank_ == 0) claim_ = std::make_unique<detail::Claim>(file_);
  });
}

std::string Checkpoint::name() const { return std::filesystem::path(file_).lexically_normal(); }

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

std::optional<CheckpointHeader> Checkpoint::read_header() const {
  int exists = rank_ == 0 && std::filesystem::exists(claim_->path()) ? 1 : 0;
  MPI_Bcast(&exists, 1, MPI_INT, 0, comm_);
  if (exists == 0) return std::nullopt;
  CheckpointHeader header;
  guard<InputError>("resume from", [&] {
    const hdf5::Handle file = hdf5::open_file(file_, H5F_ACC_RDONLY);
    const hdf5::Properties root = hdf5::read_attributes(file);
    if (attribute<std::int64_t>(root, "format_version") > format_version) {
      throw Error("it is from a later release");
    }
    identity_.check(root);
    header = {{attribute<std::int64_t>(root, "step"), attribute<double>(root, "clock.time"),
               attribute<double>(root, "clock.carry"), attribute<double>(root, "clock.dt")},
              attribute<double>(root, "time"),
              attribute<std::int64_t>(root, "finished") != 0,
              ""};
    if (root.contains("service")) {  // As the first release wrote it.
      header.service = attribute<std::string>(root, "service");
    } else {
      header.service = read_text(file, "solver/service");
      header.diagnostics = read_text(file, "solver/diagnostics");
    }
    if (root.contains("initial")) header.initial = attribute<std::int64_t>(root, "initial");
    if (root.contains("snapshot_id"))
      header.snapshot_id = attribute<std::string>(root, "snapshot_id");
    if (attribute<std::int64_t>(root, "checksum") != header_checksum(header)) {
      throw Error("it is damaged: its step and time fail their checksum");
    }
    // A copy under another name was made to be kept, so the next write renames it.
    const bool copied = root.contains("name") && attribute<std::string>(root, "name") != name();
    if (claim_ && !copied) claim_->adopt();
  });
  return header;
}

void Checkpoint::read_fields(Solution& solution) const {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const std::string path = "/fields/" + fields_[field];
    std::vector<double> values;
    guard<InputError>("resume from",
                      [&] { values = read_field(file_, path, mesh_.grid, solution.box()); });
    const std::int64_t sum = field_checksum(comm_, mesh_.grid, solution.box(), values);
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

void Checkpoint::write(const Solution& solution, const CheckpointHeader& header) const {
  const detail::Trace trace("solver: checkpoint");
  Draft draft;
  guard<Error>("write", [&] {
    if (rank_ != 0) return;
    const std::uint64_t field_bytes = sizeof(double) * Box{{}, mesh_.grid.cells}.size() + 4096;
    const std::string diagnostics = header.diagnostics.value_or("");
    const std::uint64_t text_bytes =
        header.service.size() + diagnostics.size() + mesh_.geometry.volume.size();
    const std::uint64_t axis_bytes = mesh_.plain() ? 0 : axes_bytes(mesh_);
    draft.storage.emplace(
        claim_->start_draft(fields_.size() * field_bytes + text_bytes + axis_bytes + 32768),
        O_RDWR);
    draft.file = hdf5::create_file(*draft.storage);
    hdf5::Properties root{
        {"format_version", format_version},   {"version", std::string(version)},
        {"step", header.moment.step},         {"time", header.shown_time},
        {"clock.time", header.moment.time},   {"clock.carry", header.moment.carry},
        {"clock.dt", header.moment.dt},       {"finished", std::int64_t{header.finished ? 1 : 0}},
        {"checksum", header_checksum(header)}};
    root["name"] = name();
    if (header.initial) root["initial"] = *header.initial;
    if (!header.snapshot_id.empty()) root["snapshot_id"] = header.snapshot_id;
    for (const auto& [name, text] : identity_.attributes()) root[name] = text;
    if (!mesh_.geometry.volume.empty())
      hdf5::write_attribute(draft.file, volume_attribute, mesh_.geometry.volume);
    for (const auto& [name, value] : root) {
      if (const auto* text = std::get_if<std::string>(&value)) {
        hdf5::write_fixed_text(draft.file, name, *text);
      } else {
        hdf5::write_attribute(draft.file, name, value);
      }
    }
    // For other programs. A resumed run compares the root's attributes instead.
    if (!mesh_.plain()) write_axes(draft.file, mesh_);
    const hdf5::Handle own(H5Gcreate2(draft.file, "solver", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    write_text(own, "service", header.service);
    write_text(own, "diagnostics", diagnostics);
    draft.group =
        hdf5::Handle(H5Gcreate2(draft.file, "fields", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  });
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const std::vector<double> values = solution.get(field);
    const std::int64_t sum = field_checksum(comm_, mesh_.grid, solution.box(), values);
    draft.attempt([&] {
      if (rank_ != 0) return;
      draft.dataset =
          hdf5::create_dataset(draft.group, fields_[field], H5T_IEEE_F64LE,
                               hdf5::Shape(mesh_.grid.cells.rbegin(), mesh_.grid.cells.rend()));
      hdf5::write_attribute(draft.dataset, "checksum", sum);
    });
    write_field(comm_, decomposition_, draft,
                [&](const Box&, std::int64_t before) { return &values[before]; });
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
