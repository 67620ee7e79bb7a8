#include "solver/input/snapshots.hpp"

#include <algorithm>
#include <filesystem>

#include "io/hdf5/files.hpp"
#include "io/yaml/entry.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/text.hpp"
#include "solver/input/problem.hpp"

namespace onepass::solver {
namespace {

namespace fs = std::filesystem;
using detail::quote;

std::vector<CellValue> read_snapshot_fields(const Problem& problem, const Entry& list) {
  std::vector<CellValue> fields;
  if (!list) {
    for (const std::string& name : problem.model->traits().fields) fields.push_back({name, name});
    return fields;
  }
  const auto add = [&](const std::string& name, const Entry& entry) {
    if (!detail::is_name(name))
      entry.fail(quote(name) + " is not a name; an expression needs one, as in {energy: u^2}");
    for (const std::string axis : axis_names) {
      if (name == axis || name == axis + "_faces")
        entry.fail(quote(name) + " holds coordinates in a snapshot; choose another name");
    }
    if (std::ranges::find(fields, name, &CellValue::name) != fields.end())
      entry.fail(quote(name) + " is listed twice");
    fields.push_back(read_cell_value(problem, name, entry));
  };
  for (const Entry& item : list.items()) {
    if (!item.is_mapping()) {
      add(item.text(), item);
      continue;
    }
    for (const Entry& member : item.members()) add(member.key(), member);
  }
  if (fields.empty()) list.fail("the list is empty; leave it out to take the stored fields");
  return fields;
}

void check_names(const Entry& entry, const io::SnapshotNames& names,
                 const std::vector<std::string>& others) {
  const std::string file = entry.text();
  std::error_code ignored;
  if (names.stem.empty() || detail::printable(file) != file)
    entry.fail(quote(file) + " is not a file name");
  if (fs::is_directory(file, ignored)) entry.fail(quote(file) + " is a folder");
  if (!fs::is_directory(names.folder / ".", ignored))
    entry.fail("the folder of " + quote(file) + " does not exist");
  if (names.extension == ".xdmf")
    entry.fail("name the HDF5 files, as in flow.h5; the list follows");
  if ((names.stem + names.extension).find(':') != std::string::npos)
    entry.fail("an XDMF list cannot name a file that has a colon");
  for (const std::string& other : others) {
    const auto step = names.step_of(fs::weakly_canonical(other, ignored).filename());
    if (detail::same_file(other, step ? names.of_step(*step) : names.list()))
      entry.fail(quote(other) + " is used twice: these snapshots need that name too");
  }
}

}  // namespace

std::vector<SnapshotSettings> read_snapshots(MPI_Comm comm, const Problem& problem,
                                             std::vector<std::string> others) {
  std::vector<SnapshotSettings> all;
  const Entry section = problem.input.root()["snapshots"];
  if (!section) return all;
  for (const Entry& entry : section.items()) {
    entry.allow_only({"file", "every", "interval", "fields", "type"});
    const io::SnapshotNames names(entry["file"].text());
    together(comm, [&] {
      if (rank_in(comm) == 0) check_names(entry["file"], names, others);
    });
    others.push_back(names.list());
    const bool single = entry["type"] && entry["type"].choice({"float64", "float32"}) == 1;
    all.push_back({{names, detail::schedule_of(entry), single},
                   read_snapshot_fields(problem, entry["fields"])});
  }
  return all;
}

}  // namespace onepass::solver
