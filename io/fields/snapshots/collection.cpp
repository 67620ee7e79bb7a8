#include "io/fields/snapshots/collection.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <span>
#include <sstream>

#include "io/fields/datasets/objects.hpp"
#include "io/hdf5/hdf5.hpp"
#include "reductions/base/notice.hpp"

namespace onepass::detail::io {
namespace {

namespace fs = std::filesystem;

std::string replaced(const std::string& text, const std::string& from, const std::string& to) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(from, done)) != std::string::npos;
       done = at + from.size()) {
    result.append(text, done, at - done).append(to);
  }
  return result.append(text, done);
}

std::string in_xml(const std::string& text) {
  return replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

/// The XDMF list through which ParaView and VisIt open a run's snapshots.
std::string xdmf_list(const SnapshotNames& names, const Index3& cells, const std::string& run_id,
                      std::span<const SnapshotContents> snapshots) {
  std::string text = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<Xdmf Version="2.0">
<Domain>
<Information Name="run_id" Value="{}"/>
<Grid Name="snapshots" GridType="Collection" CollectionType="Temporal">
)",
                                 run_id);
  for (const SnapshotContents& snapshot : snapshots) {
    const std::string file = in_xml(names.of_step(snapshot.step).filename());
    const auto data = [&](const std::string& dataset, const std::string& shape, bool single) {
      return fmt::format(
          R"(      <DataItem Format="HDF" NumberType="Float" Precision="{}" Dimensions="{}">{}:/{}</DataItem>)"
          "\n",
          single ? 4 : 8, shape, file, dataset);
    };
    text += fmt::format(R"(  <Grid Name="cells" GridType="Uniform">
    <Time Value="{}"/>
    <Topology TopologyType="3DRectMesh" Dimensions="{} {} {}"/>
    <Geometry GeometryType="VXVYVZ">
)",
                        snapshot.time, cells[2] + 1, cells[1] + 1, cells[0] + 1);
    for (int axis = 0; axis < 3; ++axis)
      text += data(fmt::format("{}_faces", "xyz"[axis]), std::to_string(cells[axis] + 1), false);
    text += "    </Geometry>\n";
    for (const std::string& field : snapshot.fields) {
      text += fmt::format(
          "    <Attribute Name=\"{}\" AttributeType=\"Scalar\" Center=\"Cell\">\n{}    "
          "</Attribute>\n",
          field,
          data(field, fmt::format("{} {} {}", cells[2], cells[1], cells[0]),
               snapshot.single_precision));
    }
    text += "  </Grid>\n";
  }
  return text + "</Grid>\n</Domain>\n</Xdmf>\n";
}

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

/// Renames the files of these steps, and says why. `with_list` counts their list among them.
void rename_snapshots(const std::vector<std::int64_t>& steps, bool with_list,
                      const SnapshotNames& from, const SnapshotNames& to, const char* reason) {
  for (const std::int64_t step : steps) fs::rename(from.of_step(step), to.of_step(step));
  const auto first = [&](const SnapshotNames& names) {
    return (steps.empty() ? names.list() : names.of_step(steps[0])).string();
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
  for (const fs::directory_entry& entry : fs::directory_iterator(names.folder / ".")) {
    if (const auto step = longer.step_of(entry.path().filename())) steps.push_back(*step);
  }
  std::ranges::sort(steps);
  return steps;
}

}  // namespace

SnapshotNames::SnapshotNames(const fs::path& file)
    : folder(file.parent_path()), stem(file.stem()), extension(file.extension()) {}

fs::path SnapshotNames::of_step(std::int64_t step) const {
  return folder / fmt::format("{}_{:06}{}", stem, step, extension);
}

fs::path SnapshotNames::list() const { return folder / (stem + ".xdmf"); }

std::optional<std::int64_t> SnapshotNames::step_of(const std::string& name) const {
  if (!name.starts_with(stem + "_")) return std::nullopt;
  std::int64_t step = -1;
  std::from_chars(name.data() + stem.size() + 1, name.data() + name.size(), step);
  return step >= 0 && of_step(step).filename() == name ? std::optional(step) : std::nullopt;
}

SnapshotCollection::SnapshotCollection(SnapshotNames names, const Index3& cells)
    : names_(std::move(names)), cells_(cells), claim_(names_.list()) {}

std::optional<SnapshotContents> SnapshotCollection::read_own(std::int64_t step) const {
  const hdf5::Quiet quiet;
  try {
    const hdf5::Handle file = hdf5::open_file(names_.of_step(step));
    const hdf5::Properties root = hdf5::read_attributes(file);
    if (std::get<std::string>(root.at("run_id")) != run_id_ ||
        std::get<std::int64_t>(root.at("step")) != step) {
      return std::nullopt;
    }
    return SnapshotContents{step, std::get<double>(root.at("time")),
                            std::get<std::int64_t>(root.at("closing")) != 0,
                            std::get<std::string>(root.at("type")) == "float32",
                            split_at_spaces(std::get<std::string>(root.at("fields")))};
  } catch (const std::exception&) {
    return std::nullopt;  // A file that cannot be read is not ours to replace.
  }
}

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
  if (with_list) {
    Claim claim(free.list());
    publish_text(claim, replaced(text_in(claim_.path()), ">" + in_xml(names_.stem) + "_",
                                 ">" + in_xml(free.stem) + "_"));
    fs::remove(claim_.path());
  }
  rename_snapshots(steps, with_list, names_, free, "was in the way");
}

/// Snapshots after the checkpoint are kept because the resumed run may never write them again: it
/// may end sooner, or take other steps or fields.
void SnapshotCollection::set_aside_own(const std::vector<SnapshotContents>& snapshots) const {
  const SnapshotNames free = free_names();
  Claim claim(free.list());
  std::vector<std::int64_t> steps(snapshots.size());
  std::ranges::transform(snapshots, steps.begin(), &SnapshotContents::step);
  rename_snapshots(
      steps, false, names_, free,
      snapshots[0].closing ? "closed an earlier part of the run" : "came after the checkpoint");
  publish_text(claim, xdmf_list(free, cells_, run_id_, snapshots));
}

SnapshotCollection::Found SnapshotCollection::take_over(const std::string& run_id,
                                                        const Clock& now) {
  run_id_ = run_id;
  std::vector<std::int64_t> foreign;
  std::vector<SnapshotContents> later;
  Found found;
  for (const std::int64_t step : steps_on_disk(names_)) {
    std::optional<SnapshotContents> own = read_own(step);
    if (!own) {
      foreign.push_back(step);
    } else if (step < now.step || (step == now.step && !own->closing && own->time == now.time)) {
      found.has_current = step == now.step;
      kept_.push_back(std::move(*own));
    } else {
      found.must_rewrite |= step == now.step && !own->closing;
      later.push_back(std::move(*own));
    }
  }
  const bool foreign_list =
      fs::exists(claim_.path()) && text_in(claim_.path()).find(run_id) == std::string::npos;
  if (foreign_list || !foreign.empty()) set_aside_foreign(foreign, foreign_list);
  if (fs::exists(claim_.path()) || !kept_.empty()) {
    claim_.adopt();
    write_list();
  }
  if (!later.empty()) set_aside_own(later);
  // Taking a claim and dropping it removes the lock and the draft that a killed run left.
  for (const std::int64_t step : steps_on_disk(names_, ".lock"))
    const Claim left(names_.of_step(step));
  found.removed = static_cast<int>(later.size());
  return found;
}

void SnapshotCollection::add(SnapshotContents snapshot) {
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
