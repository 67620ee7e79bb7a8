// A host that ends MPI with its service still open, while one rank lags. It is a program of its
// own, because MPI ends only once.

#include <chrono>
#include <cstdio>
#include <thread>

#include "onepass/service.hpp"

namespace {

struct Tally {
  int rows = 0;
  bool closed = false;
};

class TallySink final : public onepass::Sink {
 public:
  explicit TallySink(Tally& tally) : tally_(tally) {}
  [[nodiscard]] std::string name() const override { return "tally"; }
  void open(const onepass::Layout& /*layout*/) override {}
  void append(const onepass::Row& /*row*/) override { ++tally_.rows; }
  void close() override { tally_.closed = true; }

 private:
  Tally& tally_;
};

bool throws(const auto& call) {
  try {
    call();
  } catch (const onepass::Error&) {
    return true;
  }
  return false;
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Tally tally;
  onepass::Service service(MPI_COMM_WORLD, {.cells = {4, 4, 4}});
  onepass::Service unstarted(MPI_COMM_WORLD, {});
  service.add_diagnostic("d", "sum(step + 0*x)");
  service.add_output(std::make_unique<TallySink>(tally));
  for (int step = 0; step < 10; ++step) {
    if (rank == 1 && step == 6) std::this_thread::sleep_for(std::chrono::milliseconds(300));
    service.sample({.step = step});
  }
  MPI_Finalize();

  const bool complete = rank != 0 || (tally.rows == 10 && tally.closed);
  service.close();
  const bool refuses = throws([&] { service.sample({.step = 10}); }) &&
                       throws([&] { service.flush(); }) && throws([&] { unstarted.start(); });
  std::printf("rank %d: %d rows; later calls are %srefused\n", rank, tally.rows,
              refuses ? "" : "not ");
  return complete && refuses && service.latest("d") == 9 * 64 ? 0 : 1;
}
