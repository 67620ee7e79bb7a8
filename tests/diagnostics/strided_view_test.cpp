#include "onepass/strided_view.hpp"

#include <numeric>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

/// 4 x 5 values whose rows are padded to 8, as a Kokkos view offers them.
struct Padded {
  static constexpr unsigned rank = 2;
  [[nodiscard]] const float* data() const { return values.data(); }
  [[nodiscard]] std::size_t extent(std::size_t i) const { return i == 0 ? 4 : 5; }
  [[nodiscard]] std::size_t stride(std::size_t i) const { return i == 0 ? 8 : 1; }
  std::array<float, 32> values{};
};

/// As an mdspan does.
struct Backwards {
  [[nodiscard]] static std::size_t rank() { return 1; }
  [[nodiscard]] const double* data_handle() const { return &values.back(); }
  [[nodiscard]] int extent(std::size_t /*i*/) const { return 3; }
  [[nodiscard]] int stride(std::size_t /*i*/) const { return -1; }
  std::array<double, 3> values{1, 2, 4};
};

Values profile_along_x(const View& view) {
  Service service(MPI_COMM_SELF, {.cells = view.box.cells, .origin = view.box.first});
  service.add_field("a", view);
  service.add_diagnostic("profile", "sum(a, by=x)");
  service.sample({});
  const auto values = service.latest_values("profile");
  return {values.begin(), values.end()};
}

TEST(StridedView, FollowsTheAxesAndSkipsTheGhosts) {
  Padded array;
  std::iota(array.values.begin(), array.values.end(), 0.0F);
  EXPECT_EQ(profile_along_x(strided_view(Memory::host, array, "yx", {7, 0, 0}, {1, 1, 0})),
            (Values{9 + 17, 10 + 18, 11 + 19}));
  EXPECT_EQ(profile_along_x(strided_view(Memory::host, array, "xz")), (Values{10, 50, 90, 130}));
  EXPECT_EQ(profile_along_x(strided_view(Memory::host, Backwards{}, "x")), (Values{4, 2, 1}));
}

TEST(StridedView, RefusesAxesAndGhostsThatDoNotFit) {
  for (const char* axes : {"", "xx", "xq", "xyz"})
    EXPECT_THROW(strided_view(Memory::host, Padded{}, axes), InputError) << axes;
  EXPECT_THROW(strided_view(Memory::host, Padded{}, "xy", {}, {3, 0, 0}), InputError);
  EXPECT_THROW(strided_view(Memory::host, Padded{}, "xy", {}, {0, 0, 1}), InputError);
}

}  // namespace
}  // namespace onepass::test
