#include "solver/analysis/file_list.hpp"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <iterator>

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
  return from_rank_0(comm, [&] {
    Names files;
    for (const std::string& argument : arguments)
      std::ranges::move(files_matching(argument), std::back_inserter(files));
    return files;
  });
}

}  // namespace onepass::solver
