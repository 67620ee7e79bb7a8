// The plot command, which runs plot.py in a Python that has matplotlib and h5py.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

/// Whether an interpreter has the modules. The shell takes its name from the environment, so that
/// it needs no quoting. Python is kept from importing modules from the working directory.
bool can_plot(const std::string& python) {
  setenv("ONEPASS_PYTHON", python.c_str(), 1);
  return std::system(R"("$ONEPASS_PYTHON" 2>/dev/null -c '
import sys; sys.path = [p for p in sys.path if p]; import h5py, matplotlib')") == 0;
}

/// A build tree, an install tree and a wheel all have the script here; see io/CMakeLists.txt.
std::string plot_script() {
  const std::filesystem::path script =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() /
      "share/onepass/python/plot.py";
  if (std::filesystem::exists(script)) return script;
  throw Error("plot needs " + quote(script.string()) +
              "; if you move the program, move the folder share/onepass with it");
}

}  // namespace

void plot(const Names& words, Names options) {
  for (const std::string& word : words) {
    const bool is_file = &word == words.data() || std::filesystem::is_regular_file(word) ||
                         word.find_first_of("./") != std::string::npos;
    if (is_file) open_series(word);  // So that a bad file gets the same error as in other commands.
    options.push_back((is_file ? "--files=" : "--names=") + word);
  }
  const char* chosen = std::getenv("ONEPASS_PYTHON");
  for (const std::string& python :
       chosen != nullptr ? Names{chosen} : Names{"python3", "/usr/bin/python3"}) {
    if (!can_plot(python)) continue;
    options.insert(options.begin(), {python, "-B", plot_script()});
    std::vector<char*> arguments(options.size() + 1);
    for (std::size_t i = 0; i < options.size(); ++i) arguments[i] = options[i].data();
    execvp(arguments[0], arguments.data());
    throw_errno();
  }
  throw Error(
      "plot needs Python 3 with matplotlib and h5py. Install them with\n"
      "  apt install python3-matplotlib python3-h5py    or    pip install matplotlib h5py\n"
      "or set ONEPASS_PYTHON to an interpreter that has them.");
}

}  // namespace onepass::detail::tool
