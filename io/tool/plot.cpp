// The plot command, which runs plot.py in a Python that has matplotlib and h5py.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

/// The exit status, or -1 if the program could not be run.
int run(Names words, bool silent) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (silent) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  return error == 0 && waitpid(child, &status, 0) == child && WIFEXITED(status)
             ? WEXITSTATUS(status)
             : -1;
}

/// The first statement keeps Python from importing modules from the working directory.
constexpr const char* import_check =
    "import sys; sys.path = [p for p in sys.path if p]; import h5py, matplotlib";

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

int plot(const Names& words, Names options) {
  for (const std::string& word : words) {
    const bool is_file = &word == words.data() || std::filesystem::is_regular_file(word) ||
                         word.find_first_of("./") != std::string::npos;
    if (is_file) open_series(word);  // So that a bad file gets the same error as in other commands.
    options.push_back((is_file ? "--files=" : "--names=") + word);
  }
  const char* chosen = std::getenv("ONEPASS_PYTHON");
  for (const std::string& python :
       chosen != nullptr ? Names{chosen} : Names{"python3", "/usr/bin/python3"}) {
    if (run({python, "-c", import_check}, true) != 0) continue;
    options.insert(options.begin(), {python, "-B", plot_script()});
    const int status = run(options, false);
    return status < 0 ? 1 : status;
  }
  throw Error(
      "plot needs Python 3 with matplotlib and h5py. Install them with\n"
      "  apt install python3-matplotlib python3-h5py    or    pip install matplotlib h5py\n"
      "or set ONEPASS_PYTHON to an interpreter that has them.");
}

}  // namespace onepass::detail::tool
