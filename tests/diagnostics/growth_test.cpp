// What must not grow faster than the job.

#include <fmt/core.h>
#include <malloc.h>

#include <cmath>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

/// Checks each row against its step, and keeps nothing.
class CheckingSink final : public Sink {
 public:
  CheckingSink(int number, int& wrong) : number_(number), wrong_(wrong) {}
  [[nodiscard]] std::string name() const override { return std::to_string(number_); }
  void open(const Layout& /*layout*/) override {}
  void append(const Row& row) override {
    wrong_ += row.values.back() != static_cast<double>(row.step + number_ + 63);
  }

 private:
  int number_;
  int& wrong_;
};

TEST(Growth, UnrelatedSchedulesKeepFewPlans) {
  int wrong = 0;
  Service service(MPI_COMM_SELF, {.cells = {2, 64, 1}});
  for (int i = 0; i < 32; ++i) {
    const std::string name = fmt::format("p{}", i);
    service.add_diagnostic(name, fmt::format("max(step + {} + iy, by=y)", i));
    service.add_output(std::make_unique<CheckingSink>(i, wrong), interval(std::sqrt(2 + 1.7 * i)),
                       {name});
  }
  std::size_t early = 0;
  for (int step = 0; step < 1000; ++step) {
    if (step == 100) early = mallinfo2().uordblks;
    service.sample({step, 1.0 * step, 1});
  }
  EXPECT_LE(mallinfo2().uordblks, early + 4096);
  EXPECT_EQ(wrong, 0);
}

TEST(Growth, TooManyValuesAreRefusedBeforeTheyAreMade) {
  const auto plan_of = [](int count, const char* pattern) {
    Service service(MPI_COMM_SELF, {.cells = {100000, 1, 1}});
    service.add_field("u");
    service.add_derived_field("p", "mean(u, by=x)");
    for (int i = 0; i < count; ++i) {
      service.add_diagnostic(fmt::format("d{}", i), fmt::format(fmt::runtime(pattern), i + 1));
    }
    return service.plan();
  };
  EXPECT_THAT([&] { plan_of(10000, "histogram(u + {}, bins=65536, min=0, max=1)"); },
              fails_with("more than 128 MiB"));
  EXPECT_THAT([&] { plan_of(10000, "histogram(u, bins=65536, min=0, max={})"); },
              fails_with("edges in all"));
  EXPECT_THAT([&] { plan_of(9999, "{}*p"); }, fails_with("more than 67108864 values"));
  EXPECT_THAT([&] { plan_of(9999, "p"); }, fails_with("more than 67108864 values"));
  EXPECT_EQ(plan_of(660, "{}*p").passes, 1);
}

}  // namespace
}  // namespace onepass::test
