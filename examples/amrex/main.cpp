// Thirty diagnostics of an AMReX MultiFab: checked against AMReX's own reductions, and timed beside
// them.
//
//   multifab [cells=128] [box=32]

#include <algorithm>
#include <cmath>
#include <iostream>
#include <onepass/service.hpp>
#include <string>

#include "simulation.hpp"

namespace {

template <class Work>
double median_ms(const Work& work) {
  std::vector<double> times(21);
  for (double& time : times) {
    const double start = MPI_Wtime();
    work();
    time = 1e3 * (MPI_Wtime() - start);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// Returns how many results differ.
int compare(const Simulation& simulation, bool speaks) {
  onepass::Service service(Simulation::is_parallel() ? MPI_COMM_WORLD : MPI_COMM_SELF,
                           simulation.grid());
  std::vector<std::string> names;
  for (int c = 0; c < Simulation::components; ++c) {
    const std::string field = "q" + std::to_string(c);
    const std::string of_field = "(" + field + ")";
    service.add_field(field, simulation.views(c));
    for (const char* reduction : {"sum", "min", "max"}) {
      names.push_back(reduction + field);
      service.add_diagnostic(names.back(), reduction + of_field);
    }
  }
  service.add_diagnostic("peak", "argmax(q3)");

  std::vector<double> theirs;
  const double amrex_ms = median_ms([&] { theirs = simulation.reductions(); });
  std::int64_t step = 0;
  const double onepass_ms = median_ms([&] {
    service.sample({.step = step++});
    service.latest("peak");
  });

  int faults = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const double allowed = i % 3 == 0 ? 1e-11 * theirs[i] : 0;  // AMReX's sums are plain.
    faults += std::abs(service.latest(names[i]) - theirs[i]) <= allowed ? 0 : 1;
  }
  if (!std::ranges::equal(service.latest_values("peak").subspan(1, 3), simulation.peak(3))) {
    ++faults;
  }
  service.close();

  if (speaks) {
    std::cout << simulation.views(0).size() << " boxes on this rank; " << faults << " of "
              << names.size() + 1 << " results differ\n"
              << "30 AMReX calls: " << amrex_ms << " ms; one sample: " << onepass_ms << " ms\n";
  }
  return faults;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int faults = compare(Simulation(argc, argv), rank == 0);
  MPI_Finalize();
  return faults == 0 ? 0 : 1;
}
