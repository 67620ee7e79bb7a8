#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "onepass/service.hpp"

namespace onepass {

/// A name that the service knows, such as "u", or a new one with an expression that has a value in
/// each cell, such as {"uv", "time_mean(u*v)"}. A vector U gives U_0, U_1 and so on.
struct SnapshotField {
  SnapshotField(const char* known) : name(known), value(known) {}
  SnapshotField(const std::string& known) : name(known), value(known) {}
  SnapshotField(std::string label, Expression of) : name(std::move(label)), value(std::move(of)) {}

  std::string name;
  Expression value;
};

/// A definition, like Service::add_output(). Has sample() write whole fields on a schedule. The
/// file "flow.h5" stands for flow_000100.h5 at step 100, and for the list flow.xdmf that ParaView
/// opens. Without `fields` it takes the stored ones. Averaged fields see the steps that `samples`
/// names, or else all.
///
/// sample() returns once the fields are copied, and all ranks then write while the host goes on.
/// The file appears during a later sample(), flush(), save_state() or close(). A file in the way is
/// renamed, never overwritten.
void add_snapshots(Service& service, const std::string& file, const Schedule& schedule = every(1),
                   const std::vector<SnapshotField>& fields = {}, Type type = Type::float64,
                   const std::optional<Schedule>& samples = {});

/// Collective. Writes one snapshot of those that `file` stands for, and returns once it is on disk.
/// If add_snapshots() has that file, its fields are the default. The steps of a file must not fall.
/// An averaged field must also be in a diagnostic or in add_snapshots(), so that it is kept from
/// the start.
void write_snapshot(Service& service, const std::string& file, const Clock& now,
                    const std::vector<SnapshotField>& fields = {}, Type type = Type::float64,
                    void* stream = nullptr);

}  // namespace onepass
