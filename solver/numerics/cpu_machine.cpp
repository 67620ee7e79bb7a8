#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <new>

#include "solver/numerics/machine.hpp"

namespace onepass::solver {
namespace {

constexpr std::align_val_t alignment{128};
constexpr std::int64_t cells_worth_threads = 16384;

void run(const Transfer& transfer, int components, const double* from, double* to) {
  const std::int64_t rows = std::int64_t{transfer.cells[1]} * transfer.cells[2] * components;
  const auto copy_row = [&](std::int64_t row) {
    const auto start = [&](const Transfer::Side& side) {
      const std::int64_t plane = row / transfer.cells[1];
      return side.start + row % transfer.cells[1] * side.stride[1] +
             plane % transfer.cells[2] * side.stride[2] +
             plane / transfer.cells[2] * side.stride[3];
    };
    std::copy_n(from + start(transfer.from), transfer.cells[0], to + start(transfer.to));
  };
  if (rows * transfer.cells[0] < cells_worth_threads) {
    for (std::int64_t row = 0; row < rows; ++row) copy_row(row);
    return;
  }
#pragma omp parallel for
  for (std::int64_t row = 0; row < rows; ++row) copy_row(row);
}

class CpuMachine final : public Machine {
 public:
  [[nodiscard]] Memory memory() const override { return Memory::host; }

  [[nodiscard]] std::string name() const override {
    const int threads = omp_get_max_threads();
    return fmt::format("{} thread{} a rank", threads, threads == 1 ? "" : "s");
  }

  Array allocate(std::int64_t size) override {
    auto* values = static_cast<double*>(::operator new(size * sizeof(double), alignment));
#pragma omp parallel for
    for (std::int64_t i = 0; i < size; ++i) values[i] = 0;
    return {values, [](double* array) { ::operator delete(array, alignment); }};
  }

  void copy(const double* from, double* to, std::int64_t size) override {
    std::copy_n(from, size, to);
  }

  Copier copier(std::vector<Transfer> transfers, int components) override {
    return [list = std::move(transfers), components](const double* from, double* to) {
      for (const Transfer& transfer : list) run(transfer, components, from, to);
    };
  }

  int* alarm() override { return &alarm_; }

 private:
  int alarm_ = 0;
};

}  // namespace

std::unique_ptr<Machine> make_cpu_machine() { return std::make_unique<CpuMachine>(); }

}  // namespace onepass::solver
