#pragma once
// Contests on Google Benchmark: several contenders do one job on the same data, in one run.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "onepass/service.hpp"

namespace onepass::bench {

struct Contender {
  /// Does the job once, from launch until done.
  std::function<void()> run;
  /// Called after a first run and before any timing. Throws if the values are wrong.
  std::function<void()> check = [] {};
  double bytes = 0;
  std::map<std::string, double> notes = {};
};

/// Reports the median time of `calls` runs, and its ratio to the contest's first contender.
void enter(const std::string& contest, const std::string& name, int calls,
           const std::function<Contender()>& make);

/// Keeps one contest's data until another contest asks for its own.
std::shared_ptr<void>& data_slot(std::string_view key);

/// Arguments go by value, or GCC 13 warns that the result may refer to a temporary.
template <class Data, class... Arguments>
Data& data_for(std::string_view key, Arguments... arguments) {
  std::shared_ptr<void>& slot = data_slot(key);
  if (!slot) slot = std::make_shared<Data>(std::move(arguments)...);
  return *static_cast<Data*>(slot.get());
}

/// Throws unless each value is within `tolerance` times `scale` (by default, its own size or 1).
void expect_close(const std::vector<double>& values, const std::vector<double>& expected,
                  double tolerance, double scale = 0);

/// A run is one sample and the wait for its values, through the public API. `define` adds the
/// fields; the expressions become diagnostics, and `check` gets all their values in turn.
Contender service_contender(const Grid& grid, Sums sums,
                            const std::function<void(Service&)>& define,
                            const std::vector<std::string>& expressions,
                            const std::function<void(const std::vector<double>&)>& check,
                            double bytes, MPI_Comm comm = MPI_COMM_SELF);

/// Collective. Whether every rank has a GPU that works.
bool has_gpu();

void enter_array_contests();
void enter_flow_contests();
void enter_field_contests();
void enter_grid_contests();
void enter_growth_contests();
void enter_particle_contests();
void enter_statistics_contests();
void enter_cpu_contests();
void enter_rank_contests();
void enter_solver_contests();

}  // namespace onepass::bench
