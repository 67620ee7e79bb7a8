#include "io/fields/snapshots/writer.hpp"

#include <fmt/format.h>

#include <utility>

#include "io/fields/field_file.hpp"
#include "io/fields/mesh_record.hpp"
#include "io/series/origin.hpp"
#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail::io {

std::string new_snapshot_id(MPI_Comm comm) {
  std::string id = new_run_id();
  broadcast(comm, id);
  return id;
}

SnapshotWriter::SnapshotWriter(MPI_Comm comm, const Mesh& mesh, FieldWriter& files,
                               SnapshotOutput output, std::vector<SnapshotField> fields,
                               bool with_spare)
    : comm_(comm),
      mesh_(mesh),
      files_(files),
      output_(std::move(output)),
      fields_(std::move(fields)) {
  together(comm, [&] {
    if (rank_in(comm) == 0)
      collection_ = std::make_shared<SnapshotCollection>(output_.names, mesh.grid.cells);
  });
  files.check_folder("the snapshots of '" + output_.names.list().string() + "'",
                     collection_ ? &collection_->claim() : nullptr);
  if (with_spare) spare_ = files.make_spare(fields_.size(), output_.type());
}

void SnapshotWriter::on_root(const std::filesystem::path& file,
                             const std::function<void()>& work) const {
  attempt(comm_, "write '" + file.string() + "'", [&] {
    if (collection_) work();
  });
}

int SnapshotWriter::start(const std::string& run_id, const Clock& now, bool resumed) {
  run_id_ = run_id;
  SnapshotCollection::Found found;
  on_root(output_.names.list(), [&] { found = collection_->take_over(run_id, now); });
  MPI_Bcast(&found, sizeof found, MPI_BYTE, 0, comm_);
  if (found.has_current || (resumed && !found.must_rewrite)) {
    schedule_state_.record(Due::scheduled, {now});
    if (!found.has_current)
      schedule_state_.last_row.reset();  // It may still need a closing snapshot.
    served_step_ = now.step;
  }
  return found.removed;
}

void SnapshotWriter::note_trigger(Service& service) {
  has_fired_ = output_.trigger && service.fired(*output_.trigger);
}

void SnapshotWriter::write_if_due(const Clock& now, void* stream) {
  if (output_.trigger) {
    if (std::exchange(has_fired_, false) && now.step != served_step_) write(now, false, stream);
    return;
  }
  Due due = schedule_state_.due(output_.schedule, {now});
  if (due == Due::scheduled && now.step == served_step_) due = now.last ? Due::closing : Due::no;
  if (due != Due::no) write(now, due == Due::closing, stream);
  schedule_state_.record(due, {now});
}

void SnapshotWriter::write(const Clock& now, bool closing, void* stream) {
  const Trace trace("onepass: snapshot");
  const bool single = output_.single_precision;
  const std::filesystem::path path = output_.names.of_step(now.step);
  SnapshotContents contents{now.step, now.time, closing, single, {}};
  FieldWriter::File snapshot{"'" + path.string() + "'", nullptr, spare_, output_.type()};
  for (const SnapshotField& field : fields_) {
    contents.fields.push_back(field.name);
    snapshot.fields.push_back({field.name, [&] { return field.evaluate(now); }, field.expression});
  }
  on_root(path, [&] { snapshot.claim = std::make_shared<Claim>(path); });
  snapshot.then = [collection = collection_, contents, list = output_.names.list().string()] {
    explain_failure("write '" + list + "'", [&] { collection->add(contents); });
  };
  const auto describe = [&](hid_t file) {
    hdf5::Properties root{{"step", now.step},
                          {"time", now.time},
                          {"version", std::string(version)},
                          {"run_id", run_id_},
                          {"closing", std::int64_t{closing ? 1 : 0}},
                          {"type", single ? "float32" : "float64"},
                          {"fields", fmt::format("{}", fmt::join(contents.fields, " "))}};
    root.merge(mesh_record(mesh_));
    for (const auto& [name, value] : root) hdf5::write_attribute(file, name, value);
    write_axes(file, mesh_);
  };
  files_.write(std::move(snapshot), describe, stream);
}

void SnapshotWriter::close() {
  files_.finish();
  on_root(output_.names.list(), [&] { collection_->flush(); });
}

}  // namespace onepass::detail::io
