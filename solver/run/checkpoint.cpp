#include "solver/run/checkpoint.hpp"

#include <fmt/format.h>

#include <bit>
#include <functional>

#include "io/fields/field_file.hpp"
#include "io/fields/mesh_record.hpp"
#include "io/hdf5/hdf5.hpp"
#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/trace.hpp"
#include "solver/input/setup.hpp"

namespace onepass::solver {
namespace {

namespace hdf5 = detail::hdf5;

constexpr std::int64_t format_version = 1;

/// The checksum of the step and times in the root. The service's state has one of its own.
std::int64_t header_checksum(const CheckpointHeader& header) {
  std::uint64_t sum = io::mix(2 * header.moment.step + (header.finished ? 1 : 0));
  for (const double value :
       {header.moment.time, header.moment.carry, header.moment.dt, header.shown_time}) {
    sum = io::mix(sum + std::bit_cast<std::uint64_t>(value));
  }
  return static_cast<std::int64_t>(sum);
}

/// Writes text of any length as a dataset of bytes, with a checksum.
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
  if (checkpoint_attribute<std::int64_t>(hdf5::read_attributes(dataset), "checksum") !=
      static_cast<std::int64_t>(detail::hash_of(text))) {
    throw Error(fmt::format("it is damaged: '{}' fails its checksum", name));
  }
  return text;
}

void while_resuming(MPI_Comm comm, const std::string& file, const std::function<void()>& work) {
  io::attempt<InputError>(comm, "resume from the checkpoint '" + file + "'", work);
}

}  // namespace

Checkpoint::Checkpoint(MPI_Comm comm, std::string file, const Mesh& mesh, Names fields,
                       Identity identity)
    : comm_(comm),
      file_(std::move(file)),
      mesh_(mesh),
      fields_(std::move(fields)),
      identity_(std::move(identity)) {
  together(comm_, [&] {
    if (rank_in(comm) == 0) claim_ = std::make_shared<detail::Claim>(file_);
  });
}

std::string Checkpoint::name() const { return std::filesystem::path(file_).lexically_normal(); }

std::optional<CheckpointHeader> Checkpoint::read_header() const {
  int exists = claim_ && std::filesystem::exists(claim_->path()) ? 1 : 0;
  MPI_Bcast(&exists, 1, MPI_INT, 0, comm_);
  if (exists == 0) return std::nullopt;
  CheckpointHeader header;
  while_resuming(comm_, file_, [&] {
    const hdf5::Handle file = hdf5::open_file(file_);
    const hdf5::Properties root = hdf5::read_attributes(file);
    if (checkpoint_attribute<std::int64_t>(root, "format_version") > format_version) {
      throw Error("it is from a later release");
    }
    identity_.check(root);
    header = {{checkpoint_attribute<std::int64_t>(root, "step"),
               checkpoint_attribute<double>(root, "clock.time"),
               checkpoint_attribute<double>(root, "clock.carry"),
               checkpoint_attribute<double>(root, "clock.dt")},
              checkpoint_attribute<double>(root, "time"),
              checkpoint_attribute<std::int64_t>(root, "finished") != 0,
              ""};
    if (root.contains("service")) {  // As the first release wrote it.
      header.service = checkpoint_attribute<std::string>(root, "service");
    } else {
      header.service = read_text(file, "solver/service");
      header.diagnostics = read_text(file, "solver/diagnostics");
    }
    if (root.contains("initial"))
      header.initial = checkpoint_attribute<std::int64_t>(root, "initial");
    if (root.contains("snapshot_id"))
      header.snapshot_id = checkpoint_attribute<std::string>(root, "snapshot_id");
    if (checkpoint_attribute<std::int64_t>(root, "checksum") != header_checksum(header)) {
      throw Error("it is damaged: its step and time fail their checksum");
    }
    // A copy under another name was made to be kept, so the next write renames it.
    const bool copied =
        root.contains("name") && checkpoint_attribute<std::string>(root, "name") != name();
    if (claim_ && !copied) claim_->adopt();
  });
  return header;
}

void Checkpoint::read_fields(Solution& solution) const {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const std::string path = "/fields/" + fields_[field];
    std::vector<double> values;
    std::int64_t recorded = 0;
    while_resuming(comm_, file_, [&] {
      const hdf5::Handle file = hdf5::open_file(file_);
      values = io::read_field(file, path, mesh_.grid.cells, solution.box());
      const hdf5::Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
      recorded = checkpoint_attribute<std::int64_t>(hdf5::read_attributes(dataset), "checksum");
    });
    const std::int64_t sum = io::field_checksum(comm_, mesh_.grid.cells, solution.box(), values);
    while_resuming(comm_, file_, [&] {
      if (sum == recorded) return;
      throw Error(fmt::format("it is damaged: field '{}' fails its checksum", fields_[field]));
    });
    together(comm_, [&] { solution.set(field, values); });
  }
}

void Checkpoint::set_aside() const {
  io::attempt(comm_, "rename the checkpoint '" + file_ + "'", [&] {
    if (claim_) claim_->set_aside();
  });
}

void Checkpoint::prepare(const io::FieldWriter& files, bool with_spare) {
  files.check_folder("the checkpoint '" + file_ + "'", claim_.get());
  if (with_spare) spare_ = files.make_spare(fields_.size(), Type::float64);
}

void Checkpoint::write(io::FieldWriter& files, const Solution& solution,
                       const CheckpointHeader& header, void* stream) const {
  const detail::Trace trace("solver: checkpoint");
  io::FieldWriter::File checkpoint{.what = "the checkpoint '" + file_ + "'",
                                   .claim = claim_,
                                   .spare = spare_,
                                   .with_checksums = true};
  for (std::size_t i = 0; i < fields_.size(); ++i)
    checkpoint.fields.push_back({"fields/" + fields_[i], [&, i] { return solution.view(i); }});
  const auto describe = [&](hid_t file) {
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
      hdf5::write_attribute(file, io::volume_attribute, mesh_.geometry.volume);
    if (!mesh_.geometry.mask.empty())
      hdf5::write_attribute(file, io::mask_attribute, mesh_.geometry.mask);
    for (const auto& [name, value] : root) {
      if (const auto* text = std::get_if<std::string>(&value)) {
        hdf5::write_fixed_text(file, name, *text);
      } else {
        hdf5::write_attribute(file, name, value);
      }
    }
    // The axes are for other programs. A resumed run compares the root's attributes instead.
    if (!io::is_plain(mesh_)) io::write_axes(file, mesh_);
    const hdf5::Handle own(H5Gcreate2(file, "solver", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    write_text(own, "service", header.service);
    write_text(own, "diagnostics", header.diagnostics.value_or(""));
    hdf5::Handle(H5Gcreate2(file, "fields", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)).close();
  };
  files.write(std::move(checkpoint), describe, stream);
}

}  // namespace onepass::solver
