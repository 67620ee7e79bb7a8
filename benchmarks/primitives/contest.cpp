#include "benchmarks/primitives/contest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>

namespace onepass::bench {
namespace {

int missed_targets = 0;

double seconds_of(const Entrant& entrant) {
  check_cuda(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  entrant.run();
  check_cuda(cudaDeviceSynchronize());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  check_cuda(cudaGetLastError());
  return time.count();
}

}  // namespace

void contest(const std::string& title, int calls, const std::vector<Entrant>& entrants) {
  for (const Entrant& entrant : entrants) {
    seconds_of(entrant);
    if (!entrant.right()) throw Error(title + "/" + entrant.name + " gave wrong values");
  }
  std::vector<std::vector<double>> times(entrants.size());
  for (int call = 0; call < calls; ++call) {
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      if (call < entrants[i].most_calls) times[i].push_back(seconds_of(entrants[i]));
    }
  }
  const auto median = [&](std::size_t i) {
    std::ranges::sort(times[i]);
    return times[i][times[i].size() / 2];
  };
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    const Entrant& entrant = entrants[i];
    const double ratio = median(i) / median(0);
    fmt::print("{:<52} {:>10.1f} us {:>8.3f} x", title + "/" + entrant.name, 1e6 * median(i),
               ratio);
    if (entrant.bytes > 0) fmt::print("  {:.0f} GB/s", 1e-9 * entrant.bytes / median(i));
    if (entrant.target > 0) {
      fmt::print("  target {} {}", entrant.target, ratio >= entrant.target ? "met" : "MISSED");
    }
    missed_targets += ratio < entrant.target ? 1 : 0;
    fmt::print("\n");
  }
  std::fflush(stdout);
}

}  // namespace onepass::bench

/// Exits with 1 for wrong values, 2 for a bad argument, 3 for a missed target and 77 with no GPU.
int main(int argc, char** argv) {
  namespace bench = onepass::bench;
  const std::map<std::string, void (*)()> families{{"all_reduce", bench::all_reduce_contests},
                                                   {"reduce_by_key", bench::reduce_by_key_contests},
                                                   {"trends", bench::trends_contests},
                                                   {"chains", bench::chain_contests}};
  const std::vector<std::string> chosen(argv + 1, argv + argc);
  if (!std::ranges::all_of(chosen, [&](const auto& name) { return families.contains(name); })) {
    fmt::print(stderr, "usage: {} [all_reduce] [reduce_by_key] [trends] [chains]\n", argv[0]);
    return 2;
  }
  if (onepass::detail::gpu_count() == 0) {
    fmt::print(stderr, "these benchmarks need a GPU, and none was found\n");
    return 77;
  }
  try {
    for (const auto& [name, run] : families) {
      if (chosen.empty() || std::ranges::count(chosen, name) > 0) run();
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
  return bench::missed_targets == 0 ? 0 : 3;
}
