// A host that uses FFTW itself, beside a service that takes spectra on the CPU.

#include <fftw3.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "onepass/service.hpp"

namespace onepass::test {
namespace {

constexpr int fftw_host_cells = 120;

Service with_a_spectrum() {
  Service service(MPI_COMM_SELF, {.cells = {fftw_host_cells, 24, 1}}, {.backend = Backend::cpu});
  service.add_diagnostic("E", "spectrum(random(1))");
  return service;
}

std::vector<double> spectrum_at(Service& service, std::int64_t step) {
  service.sample({.step = step});
  const std::span<const double> values = service.latest_values("E");
  return {values.begin(), values.end()};
}

std::vector<double> a_new_spectrum() {
  Service service = with_a_spectrum();
  return spectrum_at(service, 0);
}

std::string hosts_wisdom() {
  const std::unique_ptr<char, decltype(&std::free)> text(fftw_export_wisdom_to_string(), std::free);
  return text.get();
}

void plan_as_the_host(int cells) {
  std::vector<double> values(2 * (cells / 2 + 1));
  fftw_destroy_plan(fftw_plan_dft_r2c_1d(
      cells, values.data(), reinterpret_cast<fftw_complex*>(values.data()), FFTW_ESTIMATE));
}

TEST(FftwHost, KeepsItsOwnWisdom) {
  const std::string before = hosts_wisdom();
  a_new_spectrum();
  EXPECT_EQ(hosts_wisdom(), before);
}

TEST(FftwHost, ChangesNoBitWithItsThreadsOrItsCleanup) {
  Service early = with_a_spectrum();
  const std::vector<double> alone = spectrum_at(early, 0);
  ASSERT_NE(fftw_init_threads(), 0);
  fftw_plan_with_nthreads(4);
  Service late = with_a_spectrum();
  EXPECT_EQ(spectrum_at(late, 0), alone);
  fftw_cleanup_threads();
  EXPECT_EQ(spectrum_at(early, 1), alone);
  EXPECT_EQ(spectrum_at(late, 1), alone);
}

TEST(FftwHost, MayPlanInAnotherThread) {
  const std::vector<double> alone = a_new_spectrum();
  std::atomic<bool> done = false;
  std::thread host([&] {
    while (!done) {
      plan_as_the_host(fftw_host_cells);
      fftw_cleanup();
    }
  });
  for (int i = 0; i < 20; ++i) EXPECT_EQ(a_new_spectrum(), alone);
  done = true;
  host.join();
}

}  // namespace
}  // namespace onepass::test
