#include <fmt/core.h>

#include <cmath>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

Service small_service() { return {MPI_COMM_SELF, {.cells = {4, 4, 4}}}; }

double value_of(const std::string& text) {
  Service service = small_service();
  service.add_diagnostic("d", text);
  service.sample({.step = 3, .time = 1.5, .dt = 0.5});
  return service.latest("d");
}

TEST(Language, ArithmeticFollowsTheManual) {
  const std::vector<std::pair<std::string, double>> cases{
      {"1/2", 0.5},         {"-2^2", -4},         {"2^3^2", 512},       {"2**-1", 0.5},
      {"2*-3", -6},         {"1 - 2 - 3", -4},    {"-7 % 3", 2},        {"7 % -3", -2},
      {"6 % -3", -0.0},     {"1 % 0", nan},       {"1 < 2 < 3", 1},     {"3 > 2 > 2", 0},
      {"not 1 == 2", 1},    {"1 or 1 and 0", 1},  {"not 0/0", 1},       {"if(0/0, 1, 2)", 2},
      {"min(1, 0/0)", nan}, {"max(0/0, 1)", nan}, {"min(0, -0)", -0.0}, {"sign(-3)", -1},
      {"4^0.5", 2},         {"(0/0)^0", 1},       {"t + step + dt", 5}, {"dx", 0.25},
      {"cos(pi)", -1},      {"1e-3", 0.001},      {"1E-3", 0.001},      {"1.e-3", 0.001},
      {".001", 0.001},      {"1d-3", 0.001},      {"1.0D-3", 0.001},    {" +1\n", 1},
      {"010", 10},
  };
  for (const auto& [text, value] : cases)
    EXPECT_EQ(bits(Values{value_of(text)}), bits(Values{value})) << text;
}

TEST(Language, FaultsAreNamed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the expression ends"},
      {"1e-3x", "'1e-3x' is not a number"},
      {"1e", "'1e' is not a number"},
      {"1e999", "outside the range"},
      {"0,001", "the decimal mark is a point"},
      {"sum(x", "never closed (column 4)"},
      {"sum(x) = 1", "equality is '=='"},
      {"1 && 2", "write 'and'"},
      {"2 − 1", "plain ASCII"},
      {"\x1b[31m", "not '?'"},
      {"meen(x)", "did you mean 'mean'?"},
      {"sum(ixx)", "unknown name 'ixx'; did you mean 'ix'? (column 5)\n    sum(ixx)\n        ^"},
      {"x + 1", "varies from cell to cell"},
      {"mean(x, by=x) + mean(x, by=y)", "different axes"},
      {"sum(x, y)", "takes 1 unnamed argument, not 2"},
      {"sum(x, weight=y)", "no argument 'weight'"},
      {"argmax(x, by=x)", "no argument 'by'"},
      {"sum(x, by=t)", "by= must be x, y or z"},
      {"sum(x, where=1, where=2)", "given twice"},
      {"histogram(x, bins=4, min=1, max=1)", "must be finite and below max"},
      {"histogram(x, bins=4, min=0, max=1, log=true)", "needs min above 0"},
      {"histogram(x, bins=1e9, min=0, max=1)", "from 1 to 65536"},
      {"histogram(x, bins=4, min=0, max=max(x))", "max= must be a constant"},
      {"probe(x, x=1.5, y=0, z=0)", "outside the domain"},
      {"probe(x, x=0)", "it needs y="},
      {"sum(rate(mean(x)))", "cannot stand inside a reduction"},
      {"rate(x)", "it varies from cell to cell"},
      {"d + 1", "cycle: d -> d"},
      {std::string(100000, '(') + "1", "nests more than 200 deep"},
  };
  for (const auto& each : cases)
    EXPECT_THAT([&] { value_of(each.first); }, fails_with(each.second));
}

TEST(Language, NamesAreCheckedOnce) {
  Service service = small_service();
  service.add_constant("c", {"1", "in.yaml:3"});
  EXPECT_THAT([&] { service.add_derived_field("c", "x"); },
              fails_with("already that of a constant (in.yaml:3)"));
  EXPECT_THAT([&] { service.add_constant("dx", "1"); }, fails_with("reserved"));
  EXPECT_THAT([&] { service.add_diagnostic("../up", "1"); }, fails_with("ASCII letters"));
  service.add_constant("late", "t");
  EXPECT_THAT([&] { service.start(); }, fails_with("only numbers and other constants"));
}

TEST(Language, FunctionsAndBuiltinsTakeNoNamesFromTheUser) {
  Service service = small_service();
  service.add_builtin("mass", "sum(1)");
  service.add_builtin("cells", "sum(1)");
  service.add_diagnostic("d", "mass + max(max*ix) + cells");
  service.add_constant("max", "2");
  service.add_constant("mass", "100");
  service.sample({});
  EXPECT_EQ(service.latest("d"), 170);
}

TEST(Language, DatasetsMayNotCollide) {
  for (const char* name : {"time", "peak_index", "axis"}) {
    Recording recording;
    Service service = small_service();
    service.add_diagnostic("peak", "argmax(x)");
    service.add_diagnostic(name, "1");
    service.add_output(record_into(recording));
    EXPECT_THAT([&] { service.start(); }, fails_with(std::string("needs the dataset /") + name));
  }
}

TEST(Language, ATimeMeanBelongsToOneOutput) {
  Recording one;
  Recording two;
  Service service = small_service();
  service.add_diagnostic("average", "time_mean(t)");
  service.add_diagnostic("twice", "2*average");
  service.add_output(record_into(one, "one"), every(1), {"average"});
  service.add_output(record_into(two, "two"));
  EXPECT_THAT([&] { service.start(); }, fails_with("cannot stand in two outputs"));
}

TEST(Language, LongChainsStayLinear) {
  Service service = small_service();
  service.add_diagnostic("d", "max(f10000)");
  for (int i = 10000; i > 0; --i)
    service.add_derived_field(fmt::format("f{}", i), fmt::format("0.5*(f{0} + f{0})", i - 1));
  service.add_derived_field("f0", "ix");
  service.sample({});
  EXPECT_EQ(service.latest("d"), 3);
}

TEST(Language, NestedDerivativesHaveALimit) {
  std::string text = "x";
  for (int i = 0; i < 40; ++i) text = fmt::format("lap({})", text);
  EXPECT_THAT([&] { value_of("sum(" + text + ")"); },
              fails_with("diagnostic 'd': nested derivatives reach past"));
}

TEST(Language, TheServiceSaysWhatAnExpressionUses) {
  Service service(MPI_COMM_SELF, {.cells = {4, 1, 1}});
  service.add_field("u");
  service.add_derived_field("rate", "u*sin(t)");
  service.add_diagnostic("drift", "time_mean(mean(rate + later, by=x))");
  const Dependencies of_field = service.dependencies("2*rate + 1e5");
  EXPECT_THAT(of_field.names, testing::ElementsAre("rate", "t", "u"));
  EXPECT_TRUE(of_field.uses_clock && !of_field.uses_time_functions && of_field.undefined.empty());
  const Dependencies of_result = service.dependencies("max(drift, over=k)");
  EXPECT_THAT(of_result.undefined, testing::ElementsAre("later"));
  EXPECT_TRUE(of_result.uses_time_functions);
  EXPECT_THAT(dependencies("mean(x, by=(y, bin(z, bins=2))) + max(t, by=y)").names,
              testing::ElementsAre("t", "x", "z"));
  EXPECT_TRUE(dependencies("mean(1, by=(z, y))").names.empty());
  service.add_function("sqrt(a, b)", "a*b*t");
  service.add_builtin("root", "sqrt(mean(x))");
  EXPECT_FALSE(service.dependencies("root").uses_clock);
  EXPECT_TRUE(service.dependencies("sqrt(root, 2)").uses_clock);
  EXPECT_THAT(dependencies("a", {{"a", "b + a"}, {"unused", "("}}).undefined,
              testing::ElementsAre("b"));

  EXPECT_TRUE(service.kind_of("rate").per_cell);
  const ValueKind profile = service.kind_of("mean(u, by=x)");
  EXPECT_TRUE(profile.keyed && profile.has_cells && profile.reads_fields && !profile.per_cell);
  EXPECT_FALSE(service.kind_of("spectrum(x)").has_cells);
  EXPECT_FALSE(service.kind_of("mean(x)").reads_fields);
}

}  // namespace
}  // namespace onepass::test
