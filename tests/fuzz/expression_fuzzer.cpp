// Any text, as a diagnostic, is either computed or refused with an InputError.

#include <numeric>

#include "tests/fuzz/fuzzer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<double> values = [] {
    std::vector<double> all(19 * 18 * 17);
    std::iota(all.begin(), all.end(), -3000);
    return all;
  }();
  const onepass::Grid grid{.cells = {3, 2, 1}, .order = 2};
  const onepass::View view =
      dense_view(onepass::Memory::host, values.data(), {{}, grid.cells}, {8, 8, 8});
  onepass::test::refuses_cleanly([&] {
    onepass::Service service(MPI_COMM_SELF, grid);
    service.add_field("a", view);
    service.add_parameter("p", 2);
    service.add_derived_field("b", "a^2 - x");
    service.add_function("swing(e, key)", "e - mean(e, by=key)");
    service.add_function("top(e, key)", "max(mean(e, by=key), over=key)");
    service.add_diagnostic("d", std::string(data, data + size));
    for (const int step : {0, 1}) service.sample({step, 0.5 * step, 0.5});
    service.latest("d");
  });
  return 0;
}
