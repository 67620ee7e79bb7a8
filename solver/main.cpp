// The solver's command line, and the exit status for each kind of failure.

#include <fmt/core.h>
#include <hdf5.h>
#include <mpi.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "onepass/version.hpp"
#include "reductions/runtime/communicator.hpp"
#include "solver/run/run.hpp"

namespace {

namespace solver = onepass::solver;

/// Fills in `command`. Returns an exit status if there is nothing to run, as after --help.
std::optional<int> read_command(int argc, char** argv, bool prints, solver::Command& command) {
  CLI::App app("Runs the simulation in a YAML input and records its diagnostics.", "solver");
  app.set_version_flag("--version", fmt::format("solver (onepass) {}", onepass::version));
  app.add_option("INPUT", command.input, "The YAML input")->required();
  app.add_option("--set", command.settings,
                 "Set one key; the value is YAML, and null removes the key")
      ->type_name("KEY.PATH=VALUE")
      ->allow_extra_args(false);
  app.add_flag("--resume", command.resume, "Continue from the checkpoint, if there is one yet");
  app.add_flag("--check", command.check, "Validate the input and print the plan, without running");
  app.add_flag("--list", command.list, "Print the model's fields and built-in diagnostics");
  app.add_option("--analyze", command.analyze,
                 "Step nothing, and record a row for each time in these files; quote a pattern "
                 "such as 'flow_*.h5'")
      ->type_name("FILE")
      ->excludes("--resume", "--list");
  app.add_flag("--quiet", command.quiet, "Print only errors");
  app.footer(
      "Example:\n  mpirun -n 4 solver heat.yaml --set grid.cells=128 --set time.steps=10\n\n"
      "Exit status: 0 finished or stopped; 1 failed; 2 bad input; 3 no longer finite;\n"
      "4 interrupted, and resumable.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (prints) app.exit(error);
    return error.get_exit_code() == 0 ? solver::success : solver::bad_input;
  }
  return std::nullopt;
}

/// Whether every rank has failed too, and so arrives here soon. Otherwise the other ranks are
/// waiting for this one in some collective call, and only MPI_Abort can end them.
bool all_failed(MPI_Comm comm) {
  constexpr double patience_seconds = 20;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  int complete = 0;
  for (const double start = MPI_Wtime(); complete == 0 && MPI_Wtime() < start + patience_seconds;) {
    MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
    usleep(100);
  }
  return complete != 0;
}

int run(int argc, char** argv) {
  // A rank that fails alone must not disturb the collective call that the others are in.
  const onepass::detail::Communicator failures(MPI_COMM_WORLD);
  const int rank = failures.rank();
  try {
    solver::Command command;
    if (const auto status = read_command(argc, argv, rank == 0, command)) return *status;
    return solver::run(MPI_COMM_WORLD, command);
  } catch (const std::exception& error) {
    const bool shared = all_failed(failures.get());
    if (!shared || rank == 0) std::cerr << std::string("solver: ") + error.what() + "\n";
    if (!shared) MPI_Abort(MPI_COMM_WORLD, solver::failure);
    if (dynamic_cast<const onepass::InputError*>(&error) != nullptr) return solver::bad_input;
    return dynamic_cast<const solver::BlowUp*>(&error) != nullptr ? solver::not_finite
                                                                  : solver::failure;
  }
}

}  // namespace

int main(int argc, char** argv) {
  H5dont_atexit();  // After a failed write, HDF5's exit handler can crash.
  solver::catch_signals();
  int provided = 0;
  // Open MPI would copy the arguments to the environment, where a long list of files does not fit.
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  solver::catch_signals();  // Some MPI libraries install handlers of their own.
  const int status = run(argc, argv);
  static_cast<void>(std::fflush(stdout));
  MPI_Finalize();
  return status;
}
