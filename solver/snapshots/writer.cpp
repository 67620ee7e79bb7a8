#include "solver/snapshots/writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/trace.hpp"
#include "solver/datasets/mesh_record.hpp"
#include "solver/field_writer.hpp"

namespace onepass::solver {

namespace hdf5 = detail::hdf5;

std::string new_snapshot_id(MPI_Comm comm) {
  std::random_device random;
  std::string id = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  broadcast(comm, id);
  return id;
}

SnapshotWriter::SnapshotWriter(MPI_Comm comm, const Problem& problem,
                               const SnapshotSettings& settings)
    : comm_(comm), problem_(problem), settings_(settings) {
  together(comm, [&] {
    if (rank_in(comm) == 0)
      shelf_ = std::make_unique<Shelf>(settings.names, problem.settings.mesh.grid.cells);
  });
}

void SnapshotWriter::on_root(const std::filesystem::path& file,
                             const std::function<void()>& work) const {
  together(comm_, [&] {
    try {
      if (shelf_) work();
    } catch (const std::exception& error) {
      throw Error(fmt::format("cannot write '{}': {}", file.string(), error.what()));
    }
  });
}

int SnapshotWriter::start(const std::string& run_id, const Clock& now, bool resumed) {
  run_id_ = run_id;
  Shelf::Found found;
  on_root(settings_.names.list(), [&] { found = shelf_->take_over(run_id, now); });
  MPI_Bcast(&found, sizeof found, MPI_BYTE, 0, comm_);
  owed_ = !resumed || found.owed;
  written_ = found.current ? now.step : -1;
  seen_ = now;
  return found.removed;
}

double SnapshotWriter::intervals_by(const Clock& now) const {
  const double interval = settings_.schedule.interval();
  const double next = std::floor(now.time / interval) + 1;
  // As for an output, the allowance for round-off stays far below both the step and the interval.
  const Clock clock{.time = now.time, .dt = std::min(now.dt, interval)};
  return clock.reached(next * interval) ? next : next - 1;
}

void SnapshotWriter::write_if_due(const Clock& now, Evaluator& evaluator,
                                  const Solution& solution) {
  const std::int64_t steps = settings_.schedule.steps();
  const bool scheduled =
      owed_ || (now.step > seen_.step &&
                (steps > 0 ? now.step % steps == 0 : intervals_by(now) > intervals_by(seen_)));
  owed_ = false;
  seen_ = now;
  if (now.step == written_ || (!scheduled && !now.last)) return;
  write(now, !scheduled, evaluator, solution);
  written_ = now.step;
}

void SnapshotWriter::write(const Clock& now, bool closing, Evaluator& evaluator,
                           const Solution& solution) {
  const detail::Trace trace("solver: snapshot");
  const Mesh& mesh = problem_.settings.mesh;
  const std::filesystem::path file = settings_.names.of_step(now.step);
  SnapshotContents contents{now.step, now.time, closing, settings_.single, {}};
  for (const CellValue& field : settings_.fields) contents.fields.push_back(field.name);
  std::optional<detail::Claim> claim;
  Draft draft;
  on_root(file, [&] {
    const std::uint64_t field_bytes =
        (settings_.single ? sizeof(float) : sizeof(double)) * Box{{}, mesh.grid.cells}.size() +
        4096;
    claim.emplace(file);
    draft.storage.emplace(
        claim->start_draft(contents.fields.size() * field_bytes + axes_bytes(mesh) +
                           2 * mesh.geometry.volume.size() + 24576),
        O_RDWR);
    draft.file = hdf5::create_file(*draft.storage);
    hdf5::Properties root{{"step", now.step},
                          {"time", now.time},
                          {"version", std::string(version)},
                          {"run_id", run_id_},
                          {"closing", std::int64_t{closing ? 1 : 0}},
                          {"type", settings_.single ? "float32" : "float64"},
                          {"fields", fmt::format("{}", fmt::join(contents.fields, " "))}};
    root.merge(mesh_record(mesh));
    for (const auto& [name, value] : root) hdf5::write_attribute(draft.file, name, value);
    write_axes(draft.file, mesh);
  });
  std::vector<double> values;
  for (const CellValue& field : settings_.fields) {
    evaluator.store(field, solution.view(solution.spare()), now);
    draft.attempt([&] {
      if (!shelf_) return;
      draft.dataset = hdf5::create_dataset(
          draft.file, field.name, settings_.single ? H5T_IEEE_F32LE : H5T_IEEE_F64LE,
          hdf5::Shape(mesh.grid.cells.rbegin(), mesh.grid.cells.rend()));
      hdf5::write_attribute(draft.dataset, "expression", field.expression.text);
      label_dimensions(draft.file, draft.dataset);
    });
    write_field(comm_, problem_.decomposition, draft, [&](const Box& piece, std::int64_t) {
      values = solution.get(solution.spare(), piece);
      return values.data();
    });
    draft.attempt([&] { draft.dataset.close(); });
  }
  on_root(file, [&] {
    draft.rethrow();
    draft.file.close();
    draft.storage->finish();
    claim->publish_draft();
  });
  on_root(settings_.names.list(), [&] { shelf_->add(std::move(contents)); });
}

void SnapshotWriter::close() {
  on_root(settings_.names.list(), [&] { shelf_->flush(); });
}

}  // namespace onepass::solver
