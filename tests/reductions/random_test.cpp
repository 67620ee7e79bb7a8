// Seeded random expressions, each made both as text and as a plain function for the reference.

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "tests/support/reference.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

namespace reference = detail::reference;

const Grid random_grid{.cells = {37, 9, 7}, .lower = {-1, 0, 2}, .upper = {1, 3, 4}, .order = 2};

struct Formula {
  std::string text;
  Function value;
};

bool holds(double value) { return value != 0 && !std::isnan(value); }

double lesser(double a, double b) { return reference::argmin({a, b}) == 0 ? a : b; }

double modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest == 0 ? std::copysign(0.0, b) : (rest < 0) == (b < 0) ? rest : rest + b;
}

struct Operation {
  const char* pattern;
  double (*value)(double, double, double);
};

const std::vector<Operation> operations{
    {"({0} + {1})", [](double a, double b, double) { return a + b; }},
    {"({0} - {1})", [](double a, double b, double) { return a - b; }},
    {"({0}*{1})", [](double a, double b, double) { return a * b; }},
    {"({0}*{1} + {2})", [](double a, double b, double c) { return a * b + c; }},
    {"({0}/{1})", [](double a, double b, double) { return a / b; }},
    {"({0}/{2} - {1}/{2})", [](double a, double b, double c) { return a / c - b / c; }},
    {"({0} % {1})", [](double a, double b, double) { return modulo(a, b); }},
    {"(-{0}^2)", [](double a, double, double) { return -(a * a); }},
    {"({0}**-3)", [](double a, double, double) { return 1 / (a * a * a); }},
    {"sqrt(abs({0}))", [](double a, double, double) { return std::sqrt(std::abs(a)); }},
    {"floor({0})", [](double a, double, double) { return std::floor(a); }},
    {"sign({0})",
     [](double a, double, double) {
       return std::isnan(a) ? a : a > 0 ? 1 : a < 0 ? -1 : 0;
     }},
    {"min({0}, {1})", [](double a, double b, double) { return lesser(a, b); }},
    {"max({0}, {1})", [](double a, double b, double) { return -lesser(-a, -b); }},
    {"if({0} >= {1}, {1}, {2})", [](double a, double b, double c) { return a >= b ? b : c; }},
    {"({0} < {1} or not {2})",
     [](double a, double b, double c) { return a < b || !holds(c) ? 1.0 : 0.0; }},
    {"({0} != {1} and isfinite({2}))",
     [](double a, double b, double c) { return a != b && std::isfinite(c) ? 1.0 : 0.0; }},
};

const std::vector<Formula> leaves{
    {"a", noise(1)},
    {"b", [](const Index3& c) { return static_cast<float>(100 * noise(2)(c)); }},
    {"mask", [](const Index3& c) { return std::floor(2 * noise(3)(c)) + 0.0; }},
    {"ddz(a)",
     [](const Index3& c) {
       return (noise(1)({c[0], c[1], c[2] + 1}) - noise(1)({c[0], c[1], c[2] - 1})) *
              (0.5 / random_grid.spacing(2));
     }},
    {"x", [](const Index3& c) { return random_grid.centre(0, c[0]); }},
    {"iy", [](const Index3& c) { return static_cast<double>(c[1]); }},
    {"0.3", [](const Index3&) { return 0.3; }},
};

Formula random_formula(std::mt19937& random, int depth) {
  if (depth == 0 || random() % 6 == 0) return leaves[random() % leaves.size()];
  const Operation& operation = operations[random() % operations.size()];
  const Formula a = random_formula(random, depth - 1);
  const Formula b = random_formula(random, depth - 1);
  const Formula c = random_formula(random, depth / 2);
  return {fmt::format(fmt::runtime(operation.pattern), a.text, b.text, c.text),
          [=](const Index3& cell) {
            return operation.value(a.value(cell), b.value(cell), c.value(cell));
          }};
}

void add_leaves(Scene& scene) {
  scene.add("a", leaves[0].value, {.ghosts = 1, .fill_ghosts = true});
  scene.add("b", leaves[1].value, {.type = Type::float32, .order = Order::z_fastest, .ghosts = 2});
  scene.add("mask", leaves[2].value, {.type = Type::int32, .interleaved = 3});
}

/// `results` are those of sum, max, count and argmin.
void expect_reference(const Formula& formula, const Formula& where, const Values* results) {
  SCOPED_TRACE(formula.text + " where " + where.text);
  const Values all = tabulate(random_grid, formula.value);
  const Values conditions = tabulate(random_grid, where.value);
  Values values;
  Values cells;
  for (std::size_t cell = 0; cell < all.size(); ++cell) {
    if (!holds(conditions[cell])) continue;
    values.push_back(std::isnan(all[cell]) ? nan : all[cell]);
    cells.push_back(static_cast<double>(cell));
  }
  const long double sum = reference::sum(values);
  if (std::isfinite(sum)) {
    EXPECT_LE(std::abs(results[0][0] - sum), reference::sum_tolerance(values));
  } else {
    EXPECT_THAT(results[0][0], testing::NanSensitiveDoubleEq(static_cast<double>(sum)));
  }
  EXPECT_EQ(results[2][0], std::count_if(values.begin(), values.end(), holds));
  if (values.empty()) return;
  EXPECT_EQ(bits(results[1]), bits(Values{values[reference::argmax(values)]}));
  EXPECT_EQ(results[3][1] + 37 * (results[3][2] + 9 * results[3][3]),
            cells[reference::argmin(values)]);
}

TEST_P(OnBackend, RandomExpressionsMatchTheReference) {
  for (const unsigned seed : {1U, 2U, 3U}) {
    std::mt19937 random(seed);
    std::vector<std::pair<Formula, Formula>> cases;
    std::vector<std::string> expressions;
    for (int i = 0; i < 12; ++i) {
      const Formula formula = random_formula(random, 3);
      const Formula where = random_formula(random, 1);
      cases.emplace_back(formula, where);
      for (const char* name : {"sum", "max", "count", "argmin"}) {
        expressions.push_back(fmt::format("{}({}, where={})", name, formula.text, where.text));
      }
    }
    Scene scene(options(), random_grid);
    Scene whole({.backend = Backend::cpu}, random_grid, {1, 1, 1}, MPI_COMM_SELF);
    add_leaves(scene);
    add_leaves(whole);
    const std::vector<Values> results = scene.evaluate(expressions);
    const std::vector<Values> on_one_cpu = whole.evaluate(expressions);
    for (std::size_t i = 0; i < results.size(); ++i)
      EXPECT_EQ(bits(results[i]), bits(on_one_cpu[i])) << expressions[i];
    for (std::size_t i = 0; i < cases.size(); ++i)
      expect_reference(cases[i].first, cases[i].second, &results[4 * i]);
  }
}

TEST_P(OnBackend, TranscendentalsAreCloseAndIndependentOfTheBlocks) {
  const std::vector<std::string> calls{"exp(a)",   "log(a + 2)",  "log10(a + 2)",
                                       "sin(9*a)", "cos(a)",      "tan(a)",
                                       "tanh(a)",  "atan2(a, x)", "(a + 1)^1.5"};
  std::vector<std::string> expressions;
  expressions.reserve(calls.size());
  for (const std::string& call : calls) expressions.push_back("sum(" + call + ")");
  Scene scene(options(), random_grid, {3, 1, 2});
  Scene whole(options(), random_grid, {1, 1, 1}, MPI_COMM_SELF);
  add_leaves(scene);
  add_leaves(whole);
  const Values results = scene.numbers(expressions);
  EXPECT_EQ(bits(results), bits(whole.numbers(expressions)));
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const Values terms = tabulate(random_grid, [&](const Index3& c) {
      const double a = noise(1)(c);
      return Values{std::exp(a),         std::log(a + 2),
                    std::log10(a + 2),   std::sin(9 * a),
                    std::cos(a),         std::tan(a),
                    std::tanh(a),        std::atan2(a, random_grid.centre(0, c[0])),
                    std::pow(a + 1, 1.5)}[i];
    });
    EXPECT_NEAR(results[i], static_cast<double>(reference::sum(terms)), 1e-11) << calls[i];
  }
}

/// Any magnitude, special values, and mantissas next to a power of two.
Function wild(std::uint64_t seed) {
  return [value = noise(seed), kind = noise(seed + 10)](const Index3& c) {
    static const Values special{0.0, -0.0, inf, -inf, 5e-324, 1.7e308, 2 - 0x1p-52, 1};
    const double k = kind(c);
    if (k > 0.9) return special[static_cast<std::size_t>((k - 0.9) * 79)];
    if (k > 0.7) return (k > 0.8 ? 1 : 2) + std::floor(20 * value(c)) * 0x1p-53;
    return k > -0.3 ? value(c) : std::ldexp(value(c), static_cast<int>(2990 * (k + 0.3)) + 1023);
  };
}

TEST_P(OnBackend, QuotientsAndRootsAreCorrectlyRounded) {
  // Half of the dividends and radicands put the result as near a tie as a double can.
  const Function b = wild(2);
  const auto near_tie = [&](const Index3& c) {
    return b(c) * (1 + 0x1p-53L + std::abs(noise(5)(c)));
  };
  const Function a = [&](const Index3& c) {
    return c[0] % 2 == 0 ? wild(1)(c) : static_cast<double>(near_tie(c));
  };
  const Function r = [](const Index3& c) {
    const long double root = 1 + 0x1p-53L + std::abs(noise(6)(c));
    return c[0] % 2 == 0 ? wild(3)(c) : static_cast<double>(root * root);
  };
  Scene scene(options(), {.cells = {128, 64, 64}});
  scene.add("a", a);
  scene.add("b", b);
  scene.add("r", r);
  scene.add("quotient", [&](const Index3& c) { return a(c) / b(c); });
  scene.add("root", [&](const Index3& c) { return std::sqrt(r(c)); });
  const auto wrong = [](const char* got, const char* exact) {
    return fmt::format("count({0} != {1} and not (isnan({0}) and isnan({1})))", got, exact);
  };
  EXPECT_THAT(scene.numbers({wrong("a/b", "quotient"), wrong("sqrt(r)", "root"),
                             "sum(atan2(a/b, -1) - atan2(quotient, -1), where=a == 0 and b)"}),
              testing::ElementsAre(0, 0, 0));
}

}  // namespace
}  // namespace onepass::test
