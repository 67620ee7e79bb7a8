#include "io/fields/snapshots/collection.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <span>
#include <sstream>
#include <utility>

#include "io/fields/snapshots/contents.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

namespace fs = std::filesystem;

std::string text_in(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

void publish_text(Claim& claim, const std::string& text) {
  Storage storage(claim.start_draft(text.size()), O_RDWR);
  storage.write(0, text, false);
  storage.check();
  storage.finish();
  claim.publish_draft();
}

/// Moves an XDMF file, and makes it name the renamed snapshots.
void move_xdmf(const fs::path& old, const fs::path& path, const SnapshotNames& from,
               const SnapshotNames& to) {
  Claim claim(path);
  publish_text(claim, renamed_in_xdmf(text_in(old), from, to));
  fs::remove(old);
}

/// Renames the files of these steps, and says why. `with_list` counts their list among them.
void rename_snapshots(const std::vector<std::int64_t>& steps, bool with_list,
                      const SnapshotNames& from, const SnapshotNames& to, const char* reason) {
  for (const std::int64_t step : steps) {
    if (fs::exists(from.boxes_of_step(step)))
      move_xdmf(from.boxes_of_step(step), to.boxes_of_step(step), from, to);
    fs::rename(from.of_step(step), to.of_step(step));
  }
  const auto first = [&](const SnapshotNames& names) {
    return names.shown(steps.empty() ? names.list() : names.of_step(steps[0]));
  };
  const std::size_t more = steps.size() + (with_list ? 1 : 0) - 1;
  notice(fmt::format("renamed '{}', which {}, to '{}'{}", first(from), reason, first(to),
                     more == 0 ? "" : fmt::format(", and {} more of its set likewise", more)));
}

/// The steps, in order, of the files that have these names followed by `suffix`.
std::vector<std::int64_t> steps_on_disk(const SnapshotNames& names, const char* suffix = "") {
  SnapshotNames longer = names;
  longer.extension += suffix;
  std::vector<std::int64_t> steps;
  for (const fs::directory_entry& entry : fs::directory_iterator(names.folder)) {
    if (const auto step = longer.step_of(entry.path().filename())) steps.push_back(*step);
  }
  std::ranges::sort(steps);
  return steps;
}

}  // namespace

SnapshotCollection::SnapshotCollection(SnapshotNames names, const Index3& cells)
    : names_(std::move(names)), cells_(cells), claim_(names_.list()) {}

SnapshotNames SnapshotCollection::free_names() const {
  SnapshotNames free = names_;
  for (int number = 1;; ++number) {
    free.stem = fmt::format("{}.{}", names_.stem, number);
    if (!fs::exists(fs::symlink_status(free.list())) && !Claim::is_taken(free.list()) &&
        steps_on_disk(free).empty()) {
      return free;
    }
  }
}

/// Another run's files are renamed together, so that flow_*.h5 never mixes two runs and the old
/// list still works.
void SnapshotCollection::set_aside_foreign(const std::vector<std::int64_t>& steps,
                                           bool with_list) const {
  const SnapshotNames free = free_names();
  if (with_list) move_xdmf(claim_.path(), free.list(), names_, free);
  rename_snapshots(steps, with_list, names_, free, "was in the way");
}

/// Snapshots after the checkpoint are kept because the resumed run may never write them again: it
/// may end sooner, or take other steps or fields.
void SnapshotCollection::set_aside_own(const std::vector<SnapshotContents>& snapshots,
                                       const char* reason) const {
  const SnapshotNames free = free_names();
  Claim claim(free.list());
  std::vector<std::int64_t> steps(snapshots.size());
  std::ranges::transform(snapshots, steps.begin(), &SnapshotContents::step);
  rename_snapshots(steps, false, names_, free, reason);
  publish_text(claim, xdmf_list(free, cells_, run_id_, snapshots));
}

SnapshotSink::Found SnapshotCollection::take_over(const std::string& run_id,
                                                  const SnapshotSink::Moment& through) {
  const bool is_first_time = std::exchange(run_id_, run_id).empty();
  kept_.clear();
  std::vector<std::int64_t> foreign;
  std::vector<SnapshotContents> later;
  for (const std::int64_t step : steps_on_disk(names_)) {
    const fs::path path = names_.of_step(step);
    std::optional<SnapshotContents> own = read_contents(path, run_id, step);
    if (!own) {
      if (Claim::is_taken(path))
        throw Error(quote(names_.shown(path)) + " is being written as another file");
      foreign.push_back(step);
      continue;
    }
    if (own->refined && !fs::exists(names_.boxes_of_step(step)))
      list_boxes(*own, read_snapshot_boxes(path));
    const bool is_current =
        step == through.step && !own->closing && own->time == through.time.value_or(own->time);
    (step < through.step || is_current ? kept_ : later).push_back(std::move(*own));
  }
  const bool foreign_list =
      fs::exists(claim_.path()) && text_in(claim_.path()).find(run_id) == std::string::npos;
  if (foreign_list || !foreign.empty()) set_aside_foreign(foreign, foreign_list);
  if (fs::exists(claim_.path()) || !kept_.empty()) {
    claim_.adopt();
    write_list();
  }
  if (!later.empty()) {
    set_aside_own(later, later[0].closing ? "closed an earlier part of the run"
                         : is_first_time  ? "came after the checkpoint"
                                          : "is of the same step");
  }
  // Taking a claim and dropping it removes the lock and the draft that a killed run left.
  for (const std::int64_t step : steps_on_disk(names_, ".lock"))
    const Claim left(names_.of_step(step));
  return {kept_.empty() ? std::nullopt : std::optional(kept_.back().step),
          static_cast<int>(later.size())};
}

void SnapshotCollection::list_boxes(const SnapshotContents& snapshot,
                                    std::span<const PlacedBox> boxes) const {
  Claim claim(names_.boxes_of_step(snapshot.step));
  publish_text(claim, xdmf_of_boxes(names_, snapshot, boxes));
}

void SnapshotCollection::add(SnapshotContents snapshot, std::span<const PlacedBox> boxes) {
  if (snapshot.refined) list_boxes(snapshot, boxes);
  kept_.push_back(std::move(snapshot));
  // Rewriting the list for every snapshot would take quadratic time.
  if (kept_.size() > listed_ + listed_ / 256) write_list();
}

void SnapshotCollection::flush() {
  if (listed_ != kept_.size()) write_list();
}

void SnapshotCollection::write_list() {
  publish_text(claim_, xdmf_list(names_, cells_, run_id_, kept_));
  listed_ = kept_.size();
}

}  // namespace onepass::detail::io
