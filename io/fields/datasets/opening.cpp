#include "io/fields/datasets/objects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

namespace fs = std::filesystem;

constexpr int most_virtual_levels = 8;

/// The text from one of HDF5's functions that take a buffer and its size, and return a length.
template <class Get, class... Arguments>
std::string text_from(Get get, Arguments... arguments) {
  const ssize_t length = get(arguments..., nullptr, 0);
  hdf5::check(length);
  std::string text(length, '\0');
  hdf5::check(get(arguments..., text.data(), text.size() + 1));
  return text;
}

void check_filters(hid_t creation) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw Error(fmt::format(
        "it needs the filter {}(number {}), which this HDF5 lacks; set HDF5_PLUGIN_PATH to a "
        "folder with its plugin, or save the data with gzip or no compression",
        name[0] == '\0' ? "" : quote(name.data()) + " ", filter));
  }
}

void check_external_files(hid_t dataset, hid_t creation) {
  hsize_t left = H5Sget_simple_extent_npoints(hdf5::Handle(H5Dget_space(dataset))) *
                 H5Tget_size(hdf5::Handle(H5Dget_type(dataset)));
  for (int i = 0; i < H5Pget_external_count(creation) && left > 0; ++i) {
    std::array<char, 4096> name{};
    off_t offset = 0;
    hsize_t size = 0;
    hdf5::check(H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &size));
    size = std::min(size, left);
    left -= size;
    const fs::path folder =
        text_from(H5Pget_efile_prefix, hid_t{hdf5::Handle(H5Dget_access_plist(dataset))});
    std::error_code error;
    if (fs::file_size(folder / name.data(), error) < offset + size || error) {
      throw Error(fmt::format("its values are kept in {}, which is {}", quote(name.data()),
                              error ? "missing" : "too short"));
    }
  }
}

/// Finds a virtual dataset's source file, searching in the order that H5Pset_virtual documents.
std::string locate_source(const std::string& file, hid_t access, fs::path source) {
  if (source == ".") return file;
  std::vector<fs::path> places;
  if (source.is_absolute()) {
    places.push_back(source);
    source = source.filename();
  }
  std::istringstream prefixes(text_from(H5Pget_virtual_prefix, access));
  for (std::string folder; std::getline(prefixes, folder, ':');) places.push_back(folder / source);
  std::error_code ignored;
  places.insert(places.end(), {fs::path(file).parent_path() / source, source,
                               fs::canonical(file, ignored).parent_path() / source});
  const auto found = std::ranges::find_if(
      places, [&](const fs::path& place) { return fs::exists(place, ignored); });
  return found == places.end() ? places.front() : *found;
}

/// Unescapes "%%" in a source's name. Returns an empty name for a pattern, which cannot lack a
/// file, since the files that match set the dataset's extent.
std::string plain_name(std::string name) {
  for (std::size_t at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
    if (name[at + 1] != '%') return "";
    name.erase(at, 1);
  }
  return name;
}

bool reaches_outside(hid_t selection, const hdf5::Shape& shape) {
  std::array<hsize_t, H5S_MAX_RANK> low{};
  std::array<hsize_t, H5S_MAX_RANK> high{};
  return H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS &&
         H5Sget_select_bounds(selection, low.data(), high.data()) >= 0 &&
         !std::equal(shape.begin(), shape.end(), high.begin(), std::greater());
}

void check_sources(hid_t dataset, hid_t creation, int level) {
  if (level == most_virtual_levels) throw Error("virtual datasets nest too deep, or in a cycle");
  const std::string file = text_from(H5Fget_name, dataset);
  const hdf5::Handle access(H5Dget_access_plist(dataset));
  std::size_t count = 0;
  hdf5::check(H5Pget_virtual_count(creation, &count));
  hssize_t unmapped = H5Sget_simple_extent_npoints(hdf5::Handle(H5Dget_space(dataset)));
  for (std::size_t i = 0; i < count; ++i) {
    const hssize_t mapped = H5Sget_select_npoints(hdf5::Handle(H5Pget_virtual_vspace(creation, i)));
    const bool unlimited = mapped < 0;
    unmapped = unlimited ? 0 : std::max<hssize_t>(unmapped - mapped, 0);
    const std::string path = plain_name(text_from(H5Pget_virtual_filename, creation, i));
    const std::string name = plain_name(text_from(H5Pget_virtual_dsetname, creation, i));
    if (path.empty() || name.empty()) continue;
    try {
      const hdf5::Handle source =
          open_whole_dataset(open_any_file(locate_source(file, access, path)), name, level + 1);
      if (unlimited) continue;
      if (H5Sget_simple_extent_npoints(hdf5::Handle(H5Dget_space(source))) < mapped ||
          reaches_outside(hdf5::Handle(H5Pget_virtual_srcspace(creation, i)),
                          hdf5::shape_of(source))) {
        throw Error("it is smaller than its share");
      }
    } catch (const Error& error) {
      if (level > 0) throw;
      throw Error(fmt::format("it is virtual, and its source {} of {} cannot be read: {}",
                              quote(name), quote(path), error.what()));
    }
  }
  if (unmapped > 0)
    throw Error(fmt::format("it is virtual, and {} cells have no source", unmapped));
}

}  // namespace

hdf5::Handle open_any_file(const std::string& file) {
  try {
    return hdf5::open_file(file);
  } catch (const Error&) {
    std::string start(4, '\0');
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
    if (start == "CDF\1" || start == "CDF\2" || start == "CDF\5") {
      throw Error(
          "the file is netCDF-3 (classic), which HDF5 cannot read; convert it to netCDF-4 with "
          "'nccopy -k nc4 old.nc new.nc'");
    }
    if (start == "\x0e\x03\x13\x01") throw Error("the file is HDF4; convert it with h4toh5");
    throw;
  }
}

hdf5::Handle open_whole_dataset(hid_t file, const std::string& name, int level) {
  const hdf5::Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  hdf5::check(H5Pset_virtual_view(access, H5D_VDS_FIRST_MISSING));
  const hid_t id = H5Dopen2(file, name.c_str(), access);
  if (id < 0) {
    const bool broken = H5Lexists(file, name.c_str(), H5P_DEFAULT) > 0 &&
                        H5Oexists_by_name(file, name.c_str(), H5P_DEFAULT) <= 0;
    throw Error(broken ? "it is a link to something that is missing"
                       : "the file has no such dataset");
  }
  hdf5::Handle dataset(id);
  const hdf5::Handle creation(H5Dget_create_plist(dataset));
  check_filters(creation);
  check_external_files(dataset, creation);
  if (H5Pget_layout(creation) == H5D_VIRTUAL) check_sources(dataset, creation, level);
  return dataset;
}

std::optional<hdf5::Handle> find_group(hid_t parent, const std::string& path) {
  const hid_t id = H5Gopen2(parent, path.c_str(), H5P_DEFAULT);
  return id < 0 ? std::nullopt : std::optional(hdf5::Handle(id));
}

std::optional<hdf5::Handle> find_dataset(hid_t parent, const std::string& path) {
  const hid_t id = H5Dopen2(parent, path.c_str(), H5P_DEFAULT);
  return id < 0 ? std::nullopt : std::optional(hdf5::Handle(id));
}

std::string path_of(hid_t object) { return text_from(H5Iget_name, object); }

std::string group_of(const std::string& path) {
  const std::size_t slash = path.size() < 2 ? std::string::npos : path.rfind('/', path.size() - 2);
  return slash == std::string::npos ? "/" : path.substr(0, slash + 1);
}

}  // namespace onepass::detail::io
