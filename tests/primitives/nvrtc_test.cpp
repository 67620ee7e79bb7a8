// What can be checked without a GPU: that the headers and the chains' kernels compile under NVRTC.

#include <gmock/gmock.h>

#include "onepass/chain.hpp"
#include "reductions/backends/gpu/compile.hpp"
#include "reductions/backends/gpu/source.hpp"
#include "reductions/chains/chain_plan.hpp"

namespace onepass::test {
namespace {

using namespace lazy;
using testing::StartsWith;

template <class... Wanted>
std::vector<std::string> sources(const Wanted&... wanted) {
  const detail::ChainPlan chain = plan_chain(detail::translate({detail::term_of(wanted)...}));
  detail::Target target{.device_resident = true, .flat = true};
  for (const detail::ChainArray& array : chain.arrays) target.types.push_back(array.type);
  std::vector<std::string> texts;
  for (std::size_t pass = 0; pass < chain.plan.passes.size(); ++pass) {
    texts.push_back(write_source(chain.graph, chain.plan, pass, target, 100000).text);
  }
  return texts;
}

TEST(Nvrtc, CompilesTheWarpAndBlockHeaders) {
  const std::string source = R"(
    #include "onepass/all_reduce.cuh"
    #include "onepass/reduce_by_key.cuh"
    using namespace onepass;
    __global__ void both(int* data) {
      __shared__ BlockAllReduce<96, int>::Scratch all;
      __shared__ BlockReduceByKey<96, 1, int, int>::Scratch keyed;
      int keys[] = {data[threadIdx.x]};
      int values[] = {keys[0]};
      const int count = BlockReduceByKey<96, 1, int, int>(keyed).by_key(keys, values, ops::Sum{});
      *data = BlockAllReduce<96, int>(all).reduce(values[0], ops::Max{}, count);
    })";
  for (const int architecture : {75, 90}) {
    EXPECT_THAT(detail::compile(source, architecture), StartsWith("\177ELF"));
  }
}

TEST(Nvrtc, CompilesEveryKindOfPass) {
  std::vector<double> a(4);
  std::vector<float> b(4);
  std::vector<int> c(4);
  const Array x = array(a);
  const auto texts = sources(argmin(x, {.where = array(c)}), mean(x, {.where = x > 0}), sum(x),
                             store(array(b), x / max(x)), store(array(c), lazy::index(x)));
  ASSERT_EQ(texts.size(), 2);
  EXPECT_THAT(detail::compile(texts[0], 75), StartsWith("\177ELF"));
  for (const std::string& text : texts)
    EXPECT_THAT(detail::compile(text, 90), StartsWith("\177ELF"));
}

TEST(Nvrtc, NewArraysLengthsAndConstantsNeedNoNewKernel) {
  std::vector<double> a(4);
  std::vector<double> b(900);
  EXPECT_EQ(sources(mean(2.5 * array(a))), sources(mean(7.5 * array(b))));
  EXPECT_NE(sources(mean(2.5 * array(a))), sources(mean(2.5 + array(a))));
}

}  // namespace
}  // namespace onepass::test
