// Thirty diagnostics of three AMReX levels, before and after a regrid: checked against AMReX's own
// reductions, and timed beside them.
//
//   multifab [cells=96] [box=32]

#include <AMReX_ParmParse.H>
#include <AMReX_Print.H>

#include <onepass/amrex.hpp>
#include <string>

#include "simulation.hpp"

namespace {

std::vector<onepass::AmrexField> fields_of(const Simulation& simulation) {
  std::vector<onepass::AmrexField> fields{{"u", GetVecOfConstPtrs(simulation.velocity[0])},
                                          {"v", GetVecOfConstPtrs(simulation.velocity[1])},
                                          {"w", GetVecOfConstPtrs(simulation.velocity[2])}};
  for (int c = 0; c < Simulation::components; ++c) {
    fields.push_back({"q" + std::to_string(c), GetVecOfConstPtrs(simulation.state), c});
  }
  return fields;
}

/// In the order of Simulation::diagnostics().
std::vector<std::string> expressions() {
  std::vector<std::string> texts;
  for (int c = 0; c < Simulation::components; ++c) {
    const std::string of_field = "(q" + std::to_string(c) + ")";
    texts.insert(texts.end(), {"integral" + of_field, "min" + of_field, "max" + of_field});
  }
  texts.insert(texts.end(), {"integral(u)", "max(u)", "integral((ddx(u) + ddy(v) + ddz(w))^2)"});
  return texts;
}

template <class Work>
double median_ms(const Work& work) {
  std::vector<double> times(11);
  for (double& time : times) {
    const double start = MPI_Wtime();
    work();
    time = 1e3 * (MPI_Wtime() - start);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// Returns how many results differ.
int run() {
  int cells = 96;
  int box_size = 32;
  amrex::ParmParse().query("cells", cells);
  amrex::ParmParse().query("box", box_size);
  if (cells < 8 || cells % 8 != 0) amrex::Abort("cells must be a multiple of 8");
  Simulation simulation(cells);
  simulation.regrid(1, box_size);

  onepass::Service service = onepass::amrex_service(simulation.geometry[0], simulation.ratios);
  onepass::add_hierarchy(service, fields_of(simulation));
  const std::vector<std::string> texts = expressions();
  const auto name = [](std::size_t i) { return "d" + std::to_string(i); };
  for (std::size_t i = 0; i < texts.size(); ++i) service.add_diagnostic(name(i), texts[i]);

  std::int64_t step = 0;
  const auto compare = [&](const char* when) {
    std::vector<double> theirs;
    const double amrex_ms = median_ms([&] { theirs = simulation.diagnostics(); });
    const double onepass_ms = median_ms([&] {
      service.sample({.step = step++});
      service.latest(name(0));
    });
    int faults = 0;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const double allowed =
          texts[i].starts_with("integral") ? 1e-11 : 0;  // AMReX's sums are plain.
      faults += std::abs(service.latest(name(i)) - theirs[i]) <= allowed * theirs[i] ? 0 : 1;
    }
    amrex::Print().SetPrecision(4) << when << " the regrid, " << faults << " of " << texts.size()
                                   << " results differ. AMReX's calls: " << amrex_ms
                                   << " ms; one sample: " << onepass_ms << " ms\n";
    return faults;
  };

  int faults = compare("Before");
  simulation.regrid(3, box_size);
  onepass::set_hierarchy(service, fields_of(simulation));
  faults += compare("After");
  service.close();
  return faults;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  amrex::Initialize(argc, argv);
  const int faults = run();
  amrex::Finalize();
  MPI_Finalize();
  return faults == 0 ? 0 : 1;
}
