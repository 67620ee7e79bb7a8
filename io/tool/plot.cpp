// Hands the drawing to plot.py and its modules, which the build copies into this program.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "diagnostics/language/suggestion.hpp"
#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/embedded.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {

const std::vector<EmbeddedFile>& plot_script();

namespace tool {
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

/// Runs each pair of a name and a text, up to "--", as a module. With -c, Python would import from
/// the working directory before its own library.
constexpr const char* loader = R"(import sys
sys.path = [p for p in sys.path if p]
while (name := sys.argv.pop(1)) != "--":
    sys.modules[name] = type(sys)(name)
    exec(compile(sys.argv.pop(1), name + ".py", "exec"), vars(sys.modules[name]))
)";

}  // namespace

int plot(const Names& words, Names options) {
  Names wanted;
  Names known;
  for (const std::string& word : words) {
    const bool is_file = &word == words.data() || std::filesystem::is_regular_file(word) ||
                         word.find_first_of("./") != std::string::npos;
    if (is_file) {
      const SeriesReader series = open_series(word);
      for (const Column& column : series.layout().columns) known.push_back(column.name);
    } else {
      wanted.push_back(word);
    }
    options.push_back((is_file ? "--file=" : "--name=") + word);
  }
  for (const std::string& name : wanted) {
    if (std::ranges::find(known, name) != known.end()) continue;
    throw InputError("no file has a diagnostic " + quote(name) + suggestion(name, known));
  }
  const char* chosen = std::getenv("ONEPASS_PYTHON");
  for (const std::string& python :
       chosen != nullptr ? Names{chosen} : Names{"python3", "/usr/bin/python3"}) {
    if (run({python, "-c", loader, "check", "import h5py, matplotlib", "--"}, true) != 0) continue;
    Names arguments{python, "-c", loader};
    for (const EmbeddedFile& file : plot_script()) {
      arguments.insert(arguments.end(),
                       {std::filesystem::path(file.name).stem().string(), file.text});
    }
    arguments.insert(arguments.end(),
                     {"run", "import plot, sys; sys.exit(plot.main(sys.argv[2:]))", "--"});
    arguments.insert(arguments.end(), options.begin(), options.end());
    const int status = run(arguments, false);
    return status < 0 ? 1 : status;
  }
  throw Error(
      "plot needs Python 3 with matplotlib and h5py. Install them with\n"
      "  apt install python3-matplotlib python3-h5py    or    pip install matplotlib h5py\n"
      "or set ONEPASS_PYTHON to an interpreter that has them.");
}

}  // namespace tool
}  // namespace onepass::detail
