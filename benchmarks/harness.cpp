#include "benchmarks/harness.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "solver/numerics/machine.hpp"

namespace onepass::bench {
namespace {

int failures = 0;

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void measure(benchmark::State& state, const std::string& contest, const Contender& contender) {
  static std::map<std::string, double> first_medians;
  contender.run();
  contender.check();
  // The GPU is slow for a moment after the previous contender's memory is freed.
  for (double warmed = 0; warmed < 0.1;) {
    warmed += seconds_of(contender.run);
    MPI_Bcast(&warmed, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);  // A run may need every rank.
  }
  std::vector<double> times;
  for ([[maybe_unused]] const auto call : state)
    state.SetIterationTime(times.emplace_back(seconds_of(contender.run)));
  std::ranges::sort(times);
  const double median = times[times.size() / 2];
  state.counters["median_us"] = 1e6 * median;
  state.counters["ratio"] = median / first_medians.try_emplace(contest, median).first->second;
  if (contender.bytes > 0) state.counters["GB/s"] = 1e-9 * contender.bytes / median;
  for (const auto& [name, value] : contender.notes) state.counters[name] = value;
}

/// One short line a contender, from rank 0.
class Table : public benchmark::BenchmarkReporter {
 public:
  explicit Table(bool speaks) : speaks_(speaks) {}
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (!speaks_ || !run.counters.contains("ratio")) continue;
      std::string line =
          fmt::format("{:<56} {:>10.1f} us {:>7.3f} x", run.run_name.function_name,
                      run.counters.at("median_us").value, run.counters.at("ratio").value);
      for (const auto& [name, counter] : run.counters) {
        if (name != "median_us" && name != "ratio")
          line += fmt::format("  {:.4g} {}", counter.value, name);
      }
      GetOutputStream() << line << '\n';
    }
  }

 private:
  bool speaks_;
};

}  // namespace

void enter(const std::string& contest, const std::string& name, int calls,
           const std::function<Contender()>& make) {
  const std::string title = contest + "/" + name;
  benchmark::RegisterBenchmark(title.c_str(),
                               [=](benchmark::State& state) {
                                 try {
                                   measure(state, contest, make());
                                 } catch (const std::exception& error) {
                                   ++failures;
                                   fmt::print(stderr, "{} failed: {}\n", title, error.what());
                                   state.SkipWithError(error.what());
                                 }
                               })
      ->Iterations(calls)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

std::shared_ptr<void>& data_slot(std::string_view key) {
  static std::string current;
  static std::shared_ptr<void> data;
  if (key != current) data.reset();
  current = key;
  return data;
}

void expect_close(const std::vector<double>& values, const std::vector<double>& expected,
                  double tolerance, double scale) {
  if (values.size() != expected.size()) throw Error("the number of values is wrong");
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double size = scale > 0 ? scale : std::max(1.0, std::abs(expected[i]));
    if (std::abs(values[i] - expected[i]) <= tolerance * size) continue;
    throw Error(fmt::format("value {} is {}, not {}", i, values[i], expected[i]));
  }
}

Contender service_contender(const Grid& grid, Sums sums,
                            const std::function<void(Service&)>& define,
                            const std::vector<std::string>& expressions,
                            const std::function<void(const std::vector<double>&)>& check,
                            double bytes, MPI_Comm comm) {
  const auto service = std::make_shared<Service>(comm, grid, Options{.sums = sums});
  define(*service);
  for (std::size_t i = 0; i < expressions.size(); ++i)
    service->add_diagnostic(fmt::format("d{}", i), expressions[i]);
  const double start_up = seconds_of([&] { service->start(); });
  return {[service, step = std::int64_t{0}]() mutable {
            service->sample({.step = step++});
            service->latest("d0");
          },
          [=, count = expressions.size()] {
            std::vector<double> values;
            for (std::size_t i = 0; i < count; ++i) {
              const std::span<const double> own = service->latest_values(fmt::format("d{}", i));
              values.insert(values.end(), own.begin(), own.end());
            }
            check(values);
          },
          bytes,
          {{"s_start", start_up}, {"B_record", static_cast<double>(service->plan().record_bytes)}}};
}

bool has_gpu() {
  return solver::choose_backend(MPI_COMM_WORLD, Backend::automatic) == Backend::cuda;
}

}  // namespace onepass::bench

int main(int argc, char** argv) {
  namespace bench = onepass::bench;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  benchmark::Initialize(&argc, argv);
  if (ranks == 1) {
#ifdef ONEPASS_HAS_CUDA
    if (bench::has_gpu()) {
      bench::enter_array_contests();
      bench::enter_flow_contests();
      bench::enter_field_contests();
      bench::enter_grid_contests();
      bench::enter_growth_contests();
      bench::enter_particle_contests();
      bench::enter_statistics_contests();
    }
#endif
    bench::enter_solver_contests();
    bench::enter_cpu_contests();
  }
  bench::enter_rank_contests();
  bench::Table table(rank == 0);
  benchmark::RunSpecifiedBenchmarks(&table);
  bench::data_slot("");
  MPI_Finalize();
  return bench::failures == 0 ? 0 : 1;
}
