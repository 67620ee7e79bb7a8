#include "solver/run/launch.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "reductions/base/notice.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::solver {
namespace {

/// The variables in which a launcher tells each process how many it started, and which one it is.
struct LaunchVariables {
  const char* count;
  const char* index;
};

/// Those of Open MPI, MPICH and srun. The first that is set counts. In a Slurm job, mpiexec starts
/// its daemons with srun, so its ranks have srun's variables too.
constexpr std::array launchers{LaunchVariables{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                               LaunchVariables{"PMI_SIZE", "PMI_RANK"},
                               LaunchVariables{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

void warn_of_separate_runs(MPI_Comm comm) {
  if (detail::ranks_in(comm) > 1) return;
  for (const LaunchVariables& launcher : launchers) {
    const std::string_view count = variable(launcher.count);
    if (count.empty()) continue;
    if (count != "1" && variable(launcher.index) == "0") {
      detail::notice(
          fmt::format("{} processes were started, but MPI has made each a separate run of one "
                      "rank; for a single "
                      "run, use the mpiexec of the solver's own MPI, or give srun the --mpi option "
                      "that suits it",
                      count));
    }
    return;
  }
}

}  // namespace onepass::solver
