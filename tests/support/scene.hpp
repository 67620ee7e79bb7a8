#pragma once
// A host for tests: fields given as functions, stored in blocks on either back end.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "onepass/service.hpp"

namespace onepass::test {

using Function = std::function<double(const Index3&)>;
using Values = std::vector<double>;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Storage {
  Type type = Type::float64;
  Order order = Order::x_fastest;
  int ghosts = 0;
  /// Ghost cells hold NaN unless this asks for the function's own values there.
  bool fill_ghosts = false;
  int interleaved = 1;  ///< The other components hold NaN.
};

int rank();
int ranks();

/// This rank's share of a lattice of uneven blocks.
std::vector<Box> blocks_of(const Grid& grid, const Index3& cuts, MPI_Comm comm = MPI_COMM_WORLD);

/// A function's values in the order of the cells' numbers.
Values tabulate(const Grid& grid, const Function& function);

/// Uniform in [-1, 1), from the seed and the cell alone.
Function noise(std::uint64_t seed);

/// Equal only if the bits are.
std::vector<std::uint64_t> bits(std::span<const double> values);

class Scene {
 public:
  Scene(const Options& options, const Grid& grid, const Index3& cuts = {2, 2, 3},
        MPI_Comm comm = MPI_COMM_WORLD);

  std::vector<View> store(const Function& function, const Storage& storage = {});
  void add(const std::string& name, const Function& function, const Storage& storage = {});
  /// Zeroes all stored memory; on a GPU, in the order of the default stream.
  void overwrite();

  /// Makes each expression a diagnostic, samples once, and returns their values.
  std::vector<Values> evaluate(const std::vector<std::string>& expressions);
  /// The first value of each.
  Values numbers(const std::vector<std::string>& expressions);

  std::vector<Box> boxes;

 private:
  Backend backend_;
  std::vector<std::pair<std::shared_ptr<void>, std::size_t>> memory_;

 public:
  Service service;
};

/// What a sink was given, on rank 0.
struct Recording {
  Layout layout;
  std::vector<std::int64_t> steps;
  Values times;
  std::vector<Values> rows;
  bool closed = false;
  std::vector<Values> starts;                                      ///< Of each row's periods.
  std::size_t capacity = std::numeric_limits<std::size_t>::max();  ///< The next row fails.
};

std::unique_ptr<Sink> record_into(Recording& recording, const std::string& name = "recording");

bool has_gpu();

/// The suite that every back end must pass.
class OnBackend : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (GetParam() == Backend::cuda && !has_gpu()) GTEST_SKIP() << "no GPU";
  }
  [[nodiscard]] static Options options() { return {.backend = GetParam()}; }
};

template <class Exception = InputError>
auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

}  // namespace onepass::test
