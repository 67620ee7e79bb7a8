// Chains against plain loops, on the host and on the GPU.

#include "onepass/chain.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "tests/primitives/support.hpp"

namespace onepass::test {
namespace {

using namespace lazy;
using Numbers = std::vector<double>;

/// Eighths, so that sums and products of a few are exact and many are equal.
template <class T = double>
std::vector<T> eighths(Random& random, int size) {
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(between(random, -400, 400) / 8.0);
  return values;
}

template <class Function>
Numbers tabulate(std::size_t size, const Function& function) {
  Numbers values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = function(i);
  return values;
}

double total(const Numbers& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

template <class Key, class Value>
std::vector<Value> in_order_of(const std::vector<Key>& keys, const std::vector<Value>& values) {
  std::vector<std::pair<Key, Value>> pairs;
  for (std::size_t i = 0; i < keys.size(); ++i) pairs.emplace_back(keys[i], values[i]);
  std::stable_sort(pairs.begin(), pairs.end(), [](auto a, auto b) { return a.first < b.first; });
  std::vector<Value> sorted;
  sorted.reserve(pairs.size());
  for (const auto& pair : pairs) sorted.push_back(pair.second);
  return sorted;
}

template <class T>
struct Held : Array {
  std::shared_ptr<Placed<T>> memory;
  [[nodiscard]] const std::vector<T>& read() const { return memory->read(); }
};

class Chains : public InMemory {
 protected:
  template <class T = double>
  Held<T> hold(const std::vector<T>& values) {
    const auto memory = std::make_shared<Placed<T>>(values, GetParam());
    kept_.push_back(memory);
    return {array(GetParam(), memory->data(), values.size()), memory};
  }
  Held<double> room(int size) { return hold(Numbers(size, 12345)); }

  static constexpr std::array sizes{1, 2, 255, 1025, 2048, 50021, 700001};

 private:
  std::vector<std::shared_ptr<void>> kept_;
};

TEST_P(Chains, ReductionsComeBackAsATuple) {
  for (const int size : sizes) {
    SCOPED_TRACE(size);
    Random random(size);
    const Numbers a = eighths(random, size);
    const std::vector<float> b = eighths<float>(random, size);
    const std::vector<int> m = eighths<int>(random, size);
    const Array x = hold(a);
    const Array y = hold(b);
    const Array mask = hold(m);
    const auto [dot, average, least, peak, positive, some, every, masked] =
        evaluate(sum(x * y), mean(x), min(y), argmax(x), count(x > 0), any(x == 50), all(x != 50),
                 sum(x, {.where = mask > 0}));
    static_assert(std::is_same_v<decltype(positive), const std::int64_t>);
    static_assert(std::is_same_v<decltype(some), const bool>);
    EXPECT_EQ(dot, total(tabulate(size, [&](auto i) { return a[i] * b[i]; })));
    EXPECT_EQ(average, total(a) / size);
    EXPECT_EQ(least, std::ranges::min(b));
    EXPECT_EQ(peak.value, std::ranges::max(a));
    EXPECT_EQ(peak.index, std::ranges::max_element(a) - a.begin());
    EXPECT_EQ(positive, std::ranges::count_if(a, [](double v) { return v > 0; }));
    EXPECT_EQ(some, std::ranges::count(a, 50) > 0);
    EXPECT_EQ(every, !some);
    EXPECT_EQ(masked, total(tabulate(size, [&](auto i) { return m[i] > 0 ? a[i] : 0; })));
  }
}

TEST_P(Chains, MomentsAndWeights) {
  const Array x = hold({1e12 - 1, 1e12 - 1, 1e12 - 1, 1e12 + 3});
  const Expr small = x - 1e12;
  const auto [spread, deviation, skew, peaked, root, weighted] =
      evaluate(variance(x), stddev(x), skewness(x), kurtosis(x), rms(small),
               mean(small, {.weight = lazy::index(x)}));
  EXPECT_EQ(spread, 3);
  EXPECT_EQ(deviation, std::sqrt(3));
  EXPECT_DOUBLE_EQ(skew, 6 / std::pow(3, 1.5));
  EXPECT_DOUBLE_EQ(peaked, 21.0 / 9);
  EXPECT_EQ(root, std::sqrt(3));
  EXPECT_EQ(weighted, 1);
}

TEST_P(Chains, EveryOperatorAndFunction) {
  const double a = -2.5;
  const double b = 0.75;
  const Array x = hold({a});
  const Array y = hold({b});
  const std::vector<std::pair<Expr, double>> cases{{-x, -a},
                                                   {x + y, a + b},
                                                   {x - y, a - b},
                                                   {x * y, a * b},
                                                   {x / y, a / b},
                                                   {x % y, 0.5},
                                                   {x < y, 1},
                                                   {y < b, 0},
                                                   {y <= b, 1},
                                                   {y <= x, 0},
                                                   {y > x, 1},
                                                   {y > b, 0},
                                                   {y >= b, 1},
                                                   {x >= y, 0},
                                                   {x == y, 0},
                                                   {x != y, 1},
                                                   {x && 0, 0},
                                                   {x || 0, 1},
                                                   {!x, 0},
                                                   {isnan(sqrt(x)), 1},
                                                   {isfinite(x / 0), 0},
                                                   {select(x, y, 1), b},
                                                   {min(x, y), a},
                                                   {max(x, y), b},
                                                   {pow(x, 3), a * a * a},
                                                   {pow(y, x), std::pow(b, a)},
                                                   {atan2(y, x), std::atan2(b, a)},
                                                   {abs(x), -a},
                                                   {sqrt(y), std::sqrt(b)},
                                                   {exp(x), std::exp(a)},
                                                   {log(y), std::log(b)},
                                                   {log10(y), std::log10(b)},
                                                   {sin(x), std::sin(a)},
                                                   {cos(x), std::cos(a)},
                                                   {tan(x), std::tan(a)},
                                                   {tanh(x), std::tanh(a)},
                                                   {floor(x), -3},
                                                   {sign(x), -1}};
  std::vector<detail::TermPointer> wanted;
  wanted.reserve(cases.size());
  for (const auto& one : cases) wanted.push_back(max(one.first).term());
  const std::vector<Located> found = detail::AnyChain(wanted).run(nullptr);
  for (std::size_t i = 0; i < cases.size(); ++i)
    EXPECT_DOUBLE_EQ(found[i].value, cases[i].second) << i;
}

TEST_P(Chains, EmptyAndSpecialValues) {
  const auto summary = [&](const Numbers& values) {
    const Array x = hold(values);
    return evaluate(sum(x), mean(x), min(x), argmin(x, {.where = x != 7}), all(x));
  };
  const auto [none, no_mean, no_min, nowhere, vacuous] = summary({});
  EXPECT_TRUE(none == 0 && std::isnan(no_mean) && std::isnan(no_min) && vacuous);
  EXPECT_TRUE(std::isnan(nowhere.value) && nowhere.index == -1);
  EXPECT_EQ(std::get<3>(summary({7, 7})).index, -1);
  EXPECT_EQ(std::get<3>(summary({7, INFINITY, INFINITY})).index, 1);
  EXPECT_EQ(std::get<3>(summary({1, NAN, -1, NAN})).index, 1);
  EXPECT_TRUE(std::isnan(std::get<2>(summary({1, NAN}))));
  EXPECT_TRUE(std::signbit(std::get<2>(summary({0.0, -0.0, 0.0}))));
  EXPECT_EQ(std::get<0>(summary({1, -INFINITY})), -INFINITY);
  EXPECT_TRUE(std::isnan(std::get<0>(summary({INFINITY, -INFINITY}))));
  EXPECT_EQ(std::get<0>(summary({1e20, -3, -1e20})), -3);
  EXPECT_EQ(std::get<1>(summary({5e-324, 15e-324})), 1e-323);
  const Held<double> empty = room(0);
  EXPECT_EQ(evaluate(store(empty, sort_by_key(-empty, 1).keys), Expr(2) + 3), std::tuple(5.0));
}

TEST_P(Chains, SumsHaveTheSameBitsInAnyOrderAndMemory) {
  Random random(3);
  Numbers a = tabulate(
      300000, [&](auto) { return std::ldexp(uniform(random) - 0.5, between(random, -90, 90)); });
  const auto expected = evaluate(sum(array(a)), mean(array(a)), stddev(array(a)));
  std::ranges::sort(a);
  const Array x = hold(a);
  EXPECT_EQ(evaluate(sum(x), mean(x), stddev(x)), expected);
}

TEST_P(Chains, ResultsFeedLaterStages) {
  for (const int size : sizes) {
    Random random(size);
    Numbers a = eighths(random, size + 1);
    a[0] = 60;
    const Numbers b = eighths(random, 77);
    const Array x = hold(a);
    const Held<double> out = room(size + 1);
    const auto [above] =
        evaluate(store(out, (x - min(x)) / (max(x) - min(x))), count(x > mean(hold(b))));
    const double low = std::ranges::min(a);
    EXPECT_TRUE(out.read() ==
                tabulate(size + 1, [&](auto i) { return (a[i] - low) / (60 - low); }));
    EXPECT_EQ(above,
              std::ranges::count_if(a, [mean = total(b) / 77](double v) { return v > mean; }));
  }
}

TEST_P(Chains, ReadsSeeTheValuesFromBeforeAnyStore) {
  Random random(1);
  const Numbers a = eighths(random, 40000);
  const Numbers b = eighths(random, 40000);
  const Held<double> x = hold(a);
  const Held<double> y = hold(b);
  Chain swap(store(x, y), store(y, x), sum(x - min(x)));
  EXPECT_EQ(std::get<0>(swap.run()), total(a) + 50 * 40000);
  EXPECT_TRUE(x.read() == b && y.read() == a);
  EXPECT_EQ(std::get<0>(swap.run()), total(b) + 50 * 40000);
  EXPECT_TRUE(x.read() == a && y.read() == b);
}

TEST_P(Chains, StoresConvert) {
  const Array x = hold({-1.9, 2.9, 1e300, -1e300, NAN, 0.1});
  const Held<int> whole = hold(std::vector<int>(6));
  const Held<float> single = hold(std::vector<float>(6));
  const Held<double> filled = room(3);
  evaluate(store(whole, x), store(single, -x), store(filled, count(x > 0)));
  EXPECT_EQ(whole.read(), (std::vector{-1, 2, INT32_MAX, INT32_MIN, 0, 0}));
  EXPECT_EQ(single.read()[2], -INFINITY);
  EXPECT_EQ(std::bit_cast<unsigned>(single.read()[4]), 0x7fc00000U);
  EXPECT_EQ(single.read()[5], -0.1F);
  EXPECT_EQ(filled.read(), (Numbers{3, 3, 3}));
}

TEST_P(Chains, TransformReduceSortTransform) {
  for (const int size : sizes) {
    Random random(size);
    const Numbers a = eighths(random, size);
    const Array x = hold(a);
    const Held<double> out = room(size);
    const Expr energy = x * x + lazy::index(x);
    const Sorted sorted = sort_by_key(abs(energy - mean(energy)), energy);
    Chain chain(store(out, sorted.values / max(sorted.keys + 1)));

    const Numbers e = tabulate(size, [&](auto i) { return a[i] * a[i] + i; });
    const Numbers keys =
        tabulate(size, [&, mean = total(e) / size](auto i) { return std::abs(e[i] - mean); });
    Numbers expected = in_order_of(keys, e);
    const double scale = std::ranges::max(keys) + 1;
    for (double& value : expected) value /= scale;
    for (int run = 0; run < 3; ++run) {
      evaluate(store(out, 0));
      chain.run();
      ASSERT_TRUE(out.read() == expected) << size << " elements, run " << run;
    }
  }
}

TEST_P(Chains, SortsOfEveryTypeAreStable) {
  const auto check = [&]<class Key, class Value>(Key, Value) {
    for (const int size : {300, 30011}) {
      Random random(size);
      const std::vector<Key> k = eighths<Key>(random, size);
      const std::vector<Value> v = eighths<Value>(random, size);
      const Held<Key> keys = hold(k);
      const Held<Value> values = hold(v);
      const Held<Value> out = hold(v);
      const Sorted sorted = sort_by_key(keys, values);
      evaluate(store(out, sorted.values));
      ASSERT_TRUE(out.read() == in_order_of(k, v) && keys.read() == k && values.read() == v);
      evaluate(store(keys, sorted.keys), store(values, sorted.values));
      ASSERT_TRUE(keys.read() == in_order_of(k, k) && values.read() == in_order_of(k, v));
    }
  };
  check(0.0, 0.0);
  check(0.0, 0);
  check(0.0F, 0.0);
  check(0.0F, 0.0F);
  check(0, 0.0);
  check(0, 0);
}

TEST_P(Chains, SortsChainAndCarryFunctions) {
  Random random(5);
  const int size = 20011;
  const Numbers a = eighths(random, size);
  const Array x = hold(a);
  const Held<double> back = room(size);
  const Held<double> doubled = room(size);
  const Held<double> keys = room(size);
  const Sorted there = sort_by_key(x, lazy::index(x));
  const Sorted falling = sort_by_key(-x, x);
  evaluate(store(back, sort_by_key(there.values, 2 * there.keys + max(x)).values),
           store(keys, falling.keys), store(doubled, 2 * falling.values));
  EXPECT_TRUE(back.read() == tabulate(size, [&](auto i) { return 2 * a[i] + 50; }));
  const Numbers rising = in_order_of(a, a);
  EXPECT_TRUE(keys.read() == tabulate(size, [&](auto i) { return -rising[size - 1 - i]; }));
  EXPECT_TRUE(doubled.read() == tabulate(size, [&](auto i) { return 2 * rising[size - 1 - i]; }));
}

TEST_P(Chains, ZerosTieAndNansGoToTheEnds) {
  const Array x = hold({NAN, 0.0, INFINITY, -0.0, -NAN, 0.0, -1});
  const Held<double> order = room(7);
  evaluate(store(order, sort_by_key(x, lazy::index(x)).values));
  EXPECT_EQ(order.read(), (Numbers{4, 6, 1, 3, 5, 2, 0}));
  evaluate(store(order, sort_by_key(2 * x, lazy::index(x)).values));
  EXPECT_EQ(order.read(), (Numbers{6, 1, 3, 5, 2, 0, 4}));
}

/// An expression, and its elements by plain loops.
struct Twin {
  Expr expr;
  Numbers values;
};

Twin combine(Random& random, const Twin& a, const Twin& b) {
  const std::size_t size = a.values.size();
  const auto each = [&](auto function) {
    return tabulate(size, [&](auto i) { return function(a.values[i], b.values[i]); });
  };
  switch (random() % 7) {
    case 0:
      return {a.expr + b.expr, each(std::plus{})};
    case 1:
      return {select(a.expr > 3, b.expr, -a.expr),
              each([](double p, double q) { return p > 3 ? q : -p; })};
    case 2:
      return {a.expr - max(b.expr),
              each([most = std::ranges::max(b.values)](double p, double) { return p - most; })};
    case 3:
      return {a.expr + (sum(b.expr) > 0),
              each([up = total(b.values) > 0](double p, double) { return p + up; })};
    case 4: {
      const Numbers keys = each(
          [most = std::ranges::max(b.values)](double p, double q) { return most - q + (p > 0); });
      return {sort_by_key(max(b.expr) - b.expr + (a.expr > 0), b.expr).values,
              in_order_of(keys, b.values)};
    }
    case 5:
      return {sort_by_key(a.expr, b.expr).keys, in_order_of(a.values, a.values)};
    default:
      return {sort_by_key(a.expr, b.expr).values, in_order_of(a.values, b.values)};
  }
}

TEST_P(Chains, RandomChainsMatchPlainLoops) {
  // On a GPU, each costs a few compiles.
  for (int seed = 0; seed < (GetParam() == Memory::host ? 400 : 10); ++seed) {
    Random random(seed);
    const int size = between(random, 1, seed % 10 == 0 ? 20000 : 600);
    std::vector<Held<double>> arrays;
    while (arrays.size() < 4) arrays.push_back(hold(eighths(random, size)));
    std::vector<Twin> twins{{arrays[0], arrays[0].read()}, {arrays[1], arrays[1].read()}};
    const auto some = [&] {
      return twins[twins.size() - 1 - random() % std::min<std::size_t>(twins.size(), 4)];
    };
    for (int i = between(random, 1, 9); i > 0; --i) {
      const Twin a = some();
      twins.push_back(combine(random, a, some()));
    }
    // Either destination may be an input.
    const Held<double>& first = arrays[random() % 2 * 2];
    const Held<double>& second = arrays[random() % 2 * 2 + 1];
    const std::array wanted{twins.back(), some(), some()};
    const auto [added] =
        evaluate(store(first, wanted[0].expr), store(second, wanted[1].expr), sum(wanted[2].expr));
    ASSERT_TRUE(first.read() == wanted[0].values && second.read() == wanted[1].values) << seed;
    ASSERT_EQ(added, total(wanted[2].values)) << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Chains, testing::Values(Memory::host));
INSTANTIATE_TEST_SUITE_P(Gpu, Chains, testing::Values(Memory::device));

}  // namespace
}  // namespace onepass::test
