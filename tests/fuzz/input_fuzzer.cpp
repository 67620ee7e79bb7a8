// Any bytes, as the solver's input, are either planned or refused with an InputError.

#include <sys/mman.h>
#include <unistd.h>

#include "solver/run/report.hpp"
#include "tests/fuzz/fuzzer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size)) {
    std::abort();
  }
  onepass::test::refuses_cleanly([&] {
    const onepass::solver::Problem problem(
        MPI_COMM_SELF, {.input = "/proc/self/fd/" + std::to_string(file), .check = true});
    static_cast<void>(describe_plan(problem));
  });
  return 0;
}
