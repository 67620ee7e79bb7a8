// A host that has used up MPI's communicators.

#include <gmock/gmock.h>

#include <optional>
#include <vector>

#include "onepass/service.hpp"

namespace onepass::test {
namespace {

/// Holds every communicator that MPI can still make on this rank.
class AllCommunicators {
 public:
  AllCommunicators() {
    MPI_Comm_dup(MPI_COMM_SELF, &held_.emplace_back());
    MPI_Comm_set_errhandler(held_[0], MPI_ERRORS_RETURN);
    for (MPI_Comm next{}; held_.size() < most && MPI_Comm_dup(held_[0], &next) == MPI_SUCCESS;)
      held_.push_back(next);
  }
  AllCommunicators(const AllCommunicators&) = delete;
  AllCommunicators& operator=(const AllCommunicators&) = delete;
  ~AllCommunicators() {
    for (MPI_Comm& comm : held_) MPI_Comm_free(&comm);
  }

  [[nodiscard]] bool ran_out() const { return held_.size() < most; }

 private:
  static constexpr std::size_t most = 100'000;
  std::vector<MPI_Comm> held_;
};

TEST(Communicators, RunningOutIsAnErrorOnEveryRankAndLeavesTheHostsHandler) {
  Service early(MPI_COMM_WORLD, {});
  early.start();
  {
    // Only the last rank runs out, which is the harder case.
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    std::optional<AllCommunicators> taken;
    int ran_out = rank == ranks - 1 && taken.emplace().ran_out() ? 1 : 0;
    MPI_Bcast(&ran_out, 1, MPI_INT, ranks - 1, MPI_COMM_WORLD);
    if (ran_out == 0) GTEST_SKIP() << "this MPI has too many communicators to use them up";
    const auto runs_out = testing::ThrowsMessage<Error>(testing::HasSubstr("another communicator"));
    EXPECT_THAT([] { Service(MPI_COMM_WORLD, {}).close(); }, runs_out);
    EXPECT_THAT([&] { early.store("1", std::span<const View>()); }, runs_out);
  }
  MPI_Errhandler handler{};
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);

  Service late(MPI_COMM_WORLD, {});
  late.add_diagnostic("cells", "sum(1)");
  late.sample({});
  EXPECT_EQ(late.latest("cells"), 1);
}

}  // namespace
}  // namespace onepass::test
