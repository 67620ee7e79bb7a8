#include "solver/run/checkpoint.hpp"

#include <fmt/format.h>

#include <bit>
#include <functional>

#include "io/fields/field_file.hpp"
#include "io/fields/grid_shares.hpp"
#include "io/fields/mesh_record.hpp"
#include "io/fields/state_file.hpp"
#include "io/hdf5/hdf5.hpp"
#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/trace.hpp"
#include "solver/input/setup.hpp"

namespace onepass::solver {
namespace {

namespace hdf5 = detail::hdf5;

/// Format 2 adds the arrays of the service's state. A checkpoint without any has format 1.
constexpr std::int64_t format_version = 2;

/// The checksum of the step and times in the root. The service's state has one of its own.
std::int64_t header_checksum(const CheckpointHeader& header) {
  std::uint64_t sum = io::mix(2 * header.moment.step + (header.finished ? 1 : 0));
  for (const double value :
       {header.moment.time, header.moment.carry, header.moment.dt, header.shown_time}) {
    sum = io::mix(sum + std::bit_cast<std::uint64_t>(value));
  }
  return static_cast<std::int64_t>(sum);
}

std::string resuming(const std::string& file) {
  return "resume from the checkpoint '" + file + "'";
}

void while_resuming(MPI_Comm comm, const std::string& file, const std::function<void()>& work) {
  io::attempt<InputError>(comm, resuming(file), work);
}

}  // namespace

Checkpoint::Checkpoint(MPI_Comm comm, std::string file, const Mesh& mesh, Names fields,
                       Identity identity)
    : comm_(comm),
      file_(std::move(file)),
      mesh_(mesh),
      fields_(std::move(fields)),
      identity_(std::move(identity)),
      files_(comm) {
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
              {}};
    if (root.contains("service")) {  // As the first release wrote it.
      header.service.bytes = checkpoint_attribute<std::string>(root, "service");
    } else {
      header.diagnostics = io::read_text(file, "solver/diagnostics");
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
  if (header.diagnostics) header.service = io::read_state(comm_, file_, "solver/", resuming(file_));
  return header;
}

void Checkpoint::read_fields(Solution& solution) const {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const std::string path = "/fields/" + fields_[field];
    hdf5::Handle file;
    std::vector<double> values;
    while_resuming(comm_, file_, [&] {
      file = hdf5::open_file(file_);
      values = io::read_field(file, path, mesh_.grid.cells, solution.box());
    });
    const std::int64_t sum = io::field_checksum(comm_, mesh_.grid.cells, solution.box(), values);
    while_resuming(comm_, file_, [&] {
      io::expect_checksum(hdf5::Handle(H5Dopen2(file, path.c_str(), H5P_DEFAULT)), sum,
                          "field '" + fields_[field] + "'");
    });
    together(comm_, [&] { solution.set(field, values); });
  }
}

void Checkpoint::set_aside() const {
  io::attempt(comm_, "rename the checkpoint '" + file_ + "'", [&] {
    if (claim_) claim_->set_aside();
  });
}

void Checkpoint::prepare(const Box& block, Backend backend, bool recurs) {
  files_.check_folder(what(), claim_.get());
  shares_ = std::make_shared<io::GridShares>(files_.comm(), mesh_.grid.cells, std::vector{block},
                                             backend);
  backend_ = backend;
  recurs_ = recurs;
}

void Checkpoint::write(const Solution& solution, const CheckpointHeader& header, void* stream) {
  const detail::Trace trace("solver: checkpoint");
  io::FieldWriter::File checkpoint{.what = what(),
                                   .claim = claim_,
                                   .backend = backend_,
                                   .copies_all = recurs_ && !header.finished,
                                   .with_checksums = true};
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    checkpoint.fields.push_back(
        {"fields/" + fields_[i], shares_, [&, i] { return std::vector{solution.view(i)}; }});
  }
  const auto describe_state = io::add_state(files_.comm(), header.service, "solver/", checkpoint);
  const std::int64_t format = header.service.arrays.empty() ? 1 : format_version;
  const auto describe = [&](hid_t file) {
    hdf5::Properties root{
        {"format_version", format},           {"version", std::string(version)},
        {"step", header.moment.step},         {"time", header.shown_time},
        {"clock.time", header.moment.time},   {"clock.carry", header.moment.carry},
        {"clock.dt", header.moment.dt},       {"finished", std::int64_t{header.finished ? 1 : 0}},
        {"checksum", header_checksum(header)}};
    root["name"] = name();
    if (header.initial) root["initial"] = *header.initial;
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
    io::write_text(io::create_group(file, "solver"), "diagnostics",
                   header.diagnostics.value_or(""));
    describe_state(file);
    io::create_group(file, "fields").close();
  };
  files_.write(std::move(checkpoint), describe, stream);
}

}  // namespace onepass::solver
