#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onepass/input.hpp"
#include "onepass/snapshots.hpp"

namespace onepass::detail {

/// One item of an input's `snapshots`: the arguments of add_snapshots().
struct SnapshotsItem {
  std::string file;
  Schedule schedule;
  std::vector<SnapshotField> fields;
  Type type;
  std::optional<Schedule> samples;
};

SnapshotsItem snapshots_item(const Entry& item);

}  // namespace onepass::detail
