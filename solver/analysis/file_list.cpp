#include "solver/analysis/file_list.hpp"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "solver/input/setup.hpp"

namespace onepass::solver {
namespace {

std::vector<std::string> files_matching(const std::string& argument) {
  std::error_code ignored;
  if (argument.find_first_of("*?[") == std::string::npos ||
      std::filesystem::exists(argument, ignored)) {
    return {argument};
  }
  glob_t found{};
  glob(argument.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &found);
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (files.empty()) throw InputError("no file matches " + detail::quote(argument));
  std::ranges::sort(files, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

}  // namespace

std::vector<std::string> expand_patterns(MPI_Comm comm, const std::vector<std::string>& arguments) {
  // Only rank 0 looks, so that the ranks agree even while a run is adding files.
  std::string joined;
  together(comm, [&] {
    if (rank_in(comm) != 0) return;
    for (const std::string& argument : arguments) {
      for (const std::string& file : files_matching(argument)) joined += file + '\0';
    }
  });
  broadcast(comm, joined);
  std::vector<std::string> files;
  std::istringstream names(joined);
  for (std::string file; std::getline(names, file, '\0');) files.push_back(file);
  return files;
}

}  // namespace onepass::solver
