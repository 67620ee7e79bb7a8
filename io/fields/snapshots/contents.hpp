#pragma once
// What rank 0 writes in a snapshot, beside the values of its fields.

#include <span>
#include <string>

#include "diagnostics/service/snapshot_sink.hpp"
#include "io/fields/snapshots/xdmf.hpp"

namespace onepass::detail::io {

/// The path of the dataset that holds a field's values.
std::string dataset_of(const SnapshotContents& snapshot, const std::string& field);

/// Writes the root's attributes and the coordinates. `boxes` are those of a refined grid.
void describe_snapshot(hid_t file, const Mesh& mesh, const std::string& run_id,
                       const SnapshotContents& snapshot, std::span<const Snapshot::Field> fields,
                       std::span<const PlacedBox> boxes);
/// Gives a field's dataset its attributes and its dimensions.
void describe_field(hid_t dataset, const Mesh& mesh, const Snapshot::Field& field);

/// Nothing if the file is not that run's snapshot of that step.
std::optional<SnapshotContents> read_contents(const std::string& path, const std::string& run_id,
                                              std::int64_t step);
std::vector<PlacedBox> read_snapshot_boxes(const std::string& path);

}  // namespace onepass::detail::io
