// Writes a set of snapshots as one HDF5 file for each step, and keeps their XDMF list.

#include "diagnostics/service/snapshots.hpp"
#include "io/fields/field_file.hpp"
#include "io/fields/field_writer.hpp"
#include "io/fields/grid_shares.hpp"
#include "io/fields/snapshots/collection.hpp"
#include "io/fields/snapshots/contents.hpp"
#include "io/series/origin.hpp"
#include "onepass/snapshots.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail::io {
namespace {

class SnapshotWriter final : public SnapshotSink {
 public:
  SnapshotWriter(MPI_Comm comm, const std::string& file) : comm_(comm), names_(file) {}

  [[nodiscard]] std::string name() const override {
    return "snapshots of " +
           std::filesystem::path(names_.shown(names_.list())).lexically_normal().string();
  }

  void claim(const Mesh& mesh) override {
    mesh_ = &mesh;
    files_ = std::make_unique<FieldWriter>(comm_);
    together(comm(), [&] {
      if (rank_in(comm()) != 0) return;
      names_.check();
      collection_.reset();
      collection_ = std::make_unique<SnapshotCollection>(names_, mesh.grid.cells);
    });
    files_->check_folder("the snapshots of " + quoted(names_.list()),
                         collection_ ? &collection_->claim() : nullptr);
  }

  Found open(std::string& run_id, const Moment& through) override {
    if (run_id.empty()) {
      run_id = new_run_id();
      broadcast(comm(), run_id);
    }
    run_id_ = run_id;
    Found found;
    on_root(names_.list(), [&] { found = collection_->take_over(run_id, through); });
    check_mpi(MPI_Bcast(&found, sizeof found, MPI_BYTE, 0, comm()));
    return found;
  }

  void write(const Snapshot& snapshot) override {
    const Trace trace("onepass: snapshot");
    divide(snapshot);
    const std::filesystem::path path = names_.of_step(snapshot.clock.step);
    SnapshotContents contents{snapshot.clock.step, snapshot.clock.time,
                              snapshot.closing,    snapshot.type == Type::float32,
                              mesh_->refined(),    {}};
    FieldWriter::File file{quoted(path), nullptr, snapshot.backend, snapshot.host_goes_on,
                           snapshot.type};
    for (const Snapshot::Field& field : snapshot.fields) {
      contents.fields.push_back(field.name);
      file.fields.push_back({dataset_of(contents, field.name), shares_,
                             [&] { return snapshot.evaluate(field); },
                             [&](hid_t dataset) { describe_field(dataset, *mesh_, field); }});
    }
    on_root(path, [&] { file.claim = std::make_shared<Claim>(path); });
    file.then = [this, contents] {
      explain_failure("write " + quoted(names_.list()),
                      [&] { collection_->add(contents, boxes_); });
    };
    const auto describe = [&](hid_t opened) {
      describe_snapshot(opened, *mesh_, run_id_, contents, snapshot.fields, boxes_);
    };
    files_->write(std::move(file), describe, snapshot.stream);
  }

  [[nodiscard]] bool is_under_way() const override { return files_ && files_->is_under_way(); }

  void poll() override {
    if (files_) files_->poll();
  }

  void finish() override {
    if (files_) files_->finish();
  }

  void close() override {
    on_root(names_.list(), [&] { collection_->flush(); });
  }

 private:
  /// The service's own may have all-reduces under way, which other calls must not overtake.
  [[nodiscard]] MPI_Comm comm() const { return files_->comm().get(); }

  [[nodiscard]] std::string quoted(const std::filesystem::path& path) const {
    return "'" + names_.shown(path) + "'";
  }

  /// Runs `work` on rank 0. An error is thrown on all ranks, with the name of the file.
  void on_root(const std::filesystem::path& file, const std::function<void()>& work) const {
    attempt(comm(), "write " + quoted(file), [&] {
      if (collection_) work();
    });
  }

  /// Works out the ranks' shares, unless the blocks are as they were. All ranks replace theirs at
  /// the same time.
  void divide(const Snapshot& snapshot) {
    if (shares_ && divided_for_ == snapshot.pieces.layout_version) return;
    shares_.reset();
    if (mesh_->refined()) {
      const auto shares =
          std::make_shared<BoxShares>(files_->comm(), snapshot.pieces.boxes, snapshot.levels);
      boxes_ = shares->table();
      shares_ = shares;
    } else {
      shares_ = std::make_shared<GridShares>(files_->comm(), mesh_->grid.cells,
                                             snapshot.pieces.boxes, snapshot.backend);
    }
    divided_for_ = snapshot.pieces.layout_version;
  }

  MPI_Comm comm_;
  SnapshotNames names_;
  const Mesh* mesh_ = nullptr;
  std::string run_id_;
  std::unique_ptr<SnapshotCollection> collection_;  ///< Only rank 0 has one.
  std::uint64_t divided_for_ = 0;
  std::shared_ptr<Shares> shares_;
  std::vector<PlacedBox> boxes_;
  std::unique_ptr<FieldWriter> files_;  ///< Last, since its threads use the members above.
};

SnapshotRequest request_for(const std::vector<SnapshotField>& fields, Type type) {
  if (type == Type::int32) throw InputError("a snapshot's type must be float64 or float32");
  SnapshotRequest request{{}, type};
  for (const SnapshotField& field : fields) request.fields.push_back({field.name, field.value});
  return request;
}

}  // namespace
}  // namespace onepass::detail::io

namespace onepass {

void add_snapshots(Service& service, const std::string& file, const Schedule& schedule,
                   const std::vector<SnapshotField>& fields, Type type,
                   const std::optional<Schedule>& samples) {
  detail::snapshots_of(service).add(
      service, std::make_unique<detail::io::SnapshotWriter>(service.communicator(), file),
      detail::io::request_for(fields, type), schedule, samples);
}

void write_snapshot(Service& service, const std::string& file, const Clock& now,
                    const std::vector<SnapshotField>& fields, Type type, void* stream) {
  detail::snapshots_of(service).write_now(
      service, std::make_unique<detail::io::SnapshotWriter>(service.communicator(), file),
      detail::io::request_for(fields, type), now, stream);
}

}  // namespace onepass
