#include "io/yaml/snapshots.hpp"

#include "io/yaml/entry.hpp"

namespace onepass::detail {
namespace {

std::vector<SnapshotField> snapshot_fields(const Entry& list) {
  std::vector<SnapshotField> fields;
  if (!list) return fields;
  for (const Entry& item : list.items()) {
    if (!item.is_mapping()) {
      fields.emplace_back(item.text(), item.expression());
      continue;
    }
    for (const Entry& member : item.members())
      fields.emplace_back(member.key(), member.expression());
  }
  if (fields.empty()) list.fail("the list is empty; leave it out to take the stored fields");
  return fields;
}

}  // namespace

SnapshotsItem snapshots_item(const Entry& item) {
  item.allow_only({"file", "every", "interval", "times", "when", "sample", "fields", "type"});
  const bool single = item["type"] && item["type"].choice({"float64", "float32"}) == 1;
  return {item["file"].text(), schedule_of(item), snapshot_fields(item["fields"]),
          single ? Type::float32 : Type::float64, samples_of(item)};
}

}  // namespace onepass::detail
