// The parts of a reproducible sum, held to the processor's own rounding and to one another.

#include <algorithm>
#include <cmath>
#include <random>

#include "reductions/backends/cpu/loops.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using detail::BinnedSum;
using detail::bits_of;
using detail::SumItem;

/// Few significant bits are as likely as many, so that ties are common.
double random_double(std::mt19937_64& random, int exponent) {
  const auto digits = static_cast<double>((random() | detail::sign_bit) >> (11 + random() % 53));
  return std::ldexp(random() % 2 == 0 ? digits : -digits, exponent - std::ilogb(digits));
}

SumItem merged_one_by_one(const Values& terms) {
  SumItem item;
  for (const double term : terms) {
    BinnedSum one;
    one.add(term);
    detail::merge_sum_words(item.words, item_of(one).words);
  }
  return item;
}

TEST(SumItem, RoundsLikeOneAdditionOrOneDivision) {
  std::seed_seq seed{1};
  std::mt19937_64 random(seed);
  for (int exponent = -1074; exponent <= 1023; ++exponent) {
    for (int i = 0; i < 50; ++i) {
      const double a = random_double(random, exponent);
      const double b = random_double(random, exponent - static_cast<int>(random() % 26));
      ASSERT_EQ(bits_of(detail::sum_value(merged_one_by_one({a, b}).words)), bits_of(a + b))
          << std::hexfloat << a << " + " << b;
      const double divisor = std::floor(std::abs(random_double(random, i + 14 * (i % 2))));
      ASSERT_EQ(bits_of(detail::sum_value(merged_one_by_one({a}).words,
                                          static_cast<detail::Bits>(divisor))),
                bits_of(a / divisor))
          << std::hexfloat << a << " / " << divisor;
    }
  }
}

TEST(SumItem, RoundsTheTotalOfAnyNumberOfTerms) {
  for (const double sign : {1, -1}) {
    // The last term lies far below the others, and decides a tie.
    SumItem tie = merged_one_by_one({sign * 0x1p23, sign * 0x1p-30});
    for (int doublings = 1; doublings <= 50; ++doublings) {
      const SumItem copy = tie;
      detail::merge_sum_words(tie.words, copy.words);
      EXPECT_EQ(detail::sum_value(tie.words), std::ldexp(sign, 23 + doublings));
      SumItem more = merged_one_by_one({sign * 0x1p-95});
      detail::merge_sum_words(more.words, tie.words);
      EXPECT_EQ(detail::sum_value(more.words), std::ldexp(sign + sign * 0x1p-52, 23 + doublings));
    }
  }
}

TEST(SumItem, VectorLoopsFindEveryEdgeOfAWindow) {
  std::seed_seq seed{2};
  std::mt19937_64 random(seed);
  for (int window = 0; window <= detail::highest_window; ++window) {
    const int limit = detail::first_window_limit + detail::bin_width * window - 1023;
    const double edge = std::ldexp(1.0, limit);
    for (const double size : {edge / 2, std::nextafter(edge, 0), edge, edge * 0x1p13, inf, nan}) {
      for (const double outlier : {size, -size}) {
        Values terms(43);
        for (double& term : terms) {
          term = random_double(random, limit - 1 - static_cast<int>(random() % 130));
        }
        terms[random() % 40] = outlier;
        SumItem found{{window}};
        detail::loops::add(detail::Accumulator::Sum, found.words, {43, terms.data()});
        const SumItem expected = merged_one_by_one(terms);
        EXPECT_THAT(found.words, testing::ElementsAreArray(expected.words))
            << std::hexfloat << outlier << " in window " << window;
      }
    }
  }
}

}  // namespace
}  // namespace onepass::test
