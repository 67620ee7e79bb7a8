#include "solver/saved_fields.hpp"

#include <fmt/core.h>

#include <optional>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "solver/datasets/attributes.hpp"
#include "solver/datasets/dataset.hpp"
#include "solver/datasets/storage.hpp"
#include "solver/field_file.hpp"

namespace onepass::solver {
namespace {

namespace hdf5 = detail::hdf5;

bool is_group(hid_t parent, const std::string& name) {
  const hid_t group = H5Gopen2(parent, name.c_str(), H5P_DEFAULT);
  if (group >= 0) hdf5::Handle(group).close();
  return group >= 0;
}

bool has_dataset(hid_t parent, const std::string& name) {
  return H5Lexists(parent, name.c_str(), H5P_DEFAULT) > 0 && !is_group(parent, name);
}

/// That of a checkpoint's field. Other programs may mean something else by one.
std::optional<std::int64_t> checksum_at(const std::string& file, const std::string& path) {
  const hdf5::Handle opened = open_any_file(file);
  const hdf5::Handle dataset(H5Dopen2(opened, path.c_str(), H5P_DEFAULT));
  if (!has_attribute(opened, "clock.carry") || !has_attribute(dataset, "checksum")) return {};
  const hdf5::Value sum = hdf5::read_attributes(dataset)["checksum"];
  return std::holds_alternative<std::int64_t>(sum) ? std::get<std::int64_t>(sum) : 0;
}

}  // namespace

bool is_in_language(const std::string& name) {
  static const std::set<std::string> names{"x",  "y",  "z",   "ix", "iy",  "iz",
                                           "dx", "dy", "dz",  "dV", "t",   "step",
                                           "dt", "pi", "and", "or", "not", "level"};
  return names.contains(name);
}

std::set<std::string> saved_names(const std::string& file) {
  constexpr std::size_t longest_name = 200;
  const hdf5::Quiet quiet;
  std::set<std::string> names;
  try {
    const hdf5::Handle opened = open_any_file(file);
    for (const char* place : {"/", "/fields"}) {
      if (!is_group(opened, place)) continue;
      const hdf5::Handle group(H5Gopen2(opened, place, H5P_DEFAULT));
      for (const std::string& name : hdf5::names_in(group)) {
        if (detail::is_name(name) && name.size() <= longest_name && !is_in_language(name) &&
            has_dataset(group, name)) {
          names.insert(name);
        }
      }
    }
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot read '{}': {}", detail::printable(file), error.what()));
  }
  return names;
}

template <class Work>
void SavedField::guard(const Work& work) const {
  try {
    const hdf5::Quiet quiet;
    work();
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot read {} of '{}': {}", detail::quote(path_),
                                 detail::printable(file_), error.what()));
  }
}

SavedField::SavedField(std::string file, const std::string& dataset, const Grid& grid)
    : file_(std::move(file)), path_(dataset), grid_(grid) {
  guard([&] {
    const hdf5::Handle opened = open_any_file(file_);
    if (!has_dataset(opened, dataset) && has_dataset(opened, "/fields/" + dataset))
      path_ = "/fields/" + dataset;
  });
}

void SavedField::check() const {
  guard([&] { static_cast<void>(Dataset(file_, path_, grid_.cells)); });
}

std::vector<double> SavedField::read(MPI_Comm comm, const Box& box) const {
  std::vector<double> values;
  std::optional<std::int64_t> expected;
  together(comm, [&] {
    guard([&] {
      values = Dataset(file_, path_, grid_.cells).read(box);
      expected = checksum_at(file_, path_);
    });
  });
  if (expected && *expected != field_checksum(comm, grid_, box, values)) {
    guard([] {
      throw Error(
          "it fails its checksum, so it is damaged; if it was changed on purpose, delete its "
          "attribute 'checksum'");
    });
  }
  return values;
}

}  // namespace onepass::solver
