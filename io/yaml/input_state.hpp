#pragma once

#include <mpi.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "diagnostics/language/constants.hpp"
#include "io/yaml/yaml.hpp"

namespace onepass::detail {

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
  std::vector<std::string> sets;   ///< The shipped sets that it includes.
  std::set<std::string> included;  ///< The definitions that came from included files.
  std::optional<Grid> grid;
  Geometry geometry;
  std::optional<Constants> constants;    ///< Made when a number first needs them.
  std::map<std::string, FileUse> files;  ///< On rank 0, by their real paths.
};

}  // namespace onepass::detail
