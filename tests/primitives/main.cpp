#include <gtest/gtest.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  if (status != 0 || all.successful_test_count() > 0) return status;
  constexpr int skipped = 77;
  return all.skipped_test_count() > 0 ? skipped : 1;
}
