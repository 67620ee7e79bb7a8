#pragma once

#include <mpi.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "diagnostics/language/constants.hpp"
#include "io/yaml/file_watch.hpp"
#include "io/yaml/yaml.hpp"

namespace onepass::detail {

class EditableInput;

/// The keys that load() takes.
constexpr std::array<std::string_view, 10> keys_of_the_service{
    "include",     "constants", "functions", "fields",    "points",
    "diagnostics", "output",    "stop",      "snapshots", "reload"};

/// The private state of an Input, to which its entries point.
struct InputState {
  struct FileUse {
    std::string by;
    bool writes;
  };

  MPI_Comm comm = MPI_COMM_NULL;
  std::string path;
  std::string text;  ///< The input as run.
  YamlNode root;
  std::vector<std::string> sets;    ///< The shipped sets that it includes.
  std::set<std::string> included;   ///< The definitions that came from included files.
  std::set<std::string> host_keys;  ///< The keys that load() was told are the host's own.
  std::optional<Grid> grid;
  Geometry geometry;
  std::optional<Constants> constants;    ///< Made when a number first needs them.
  std::map<std::string, FileUse> files;  ///< On rank 0, by their real paths.

  // What a reload needs.
  std::string absolute_path;
  std::vector<std::string> settings;
  std::map<std::string, FileUse> files_of_host;  ///< Those of `files` that it has named itself.
  std::map<std::string, std::string> bytes_of_files;  ///< Of the input and those that it includes.
  std::shared_ptr<FileWatch> watch = std::make_shared<FileWatch>();  ///< Of the same, on rank 0.
  bool follows_edits = false;
  bool has_added_snapshots = false;
  std::weak_ptr<EditableInput> editable;  ///< What the service was given.
};

}  // namespace onepass::detail
