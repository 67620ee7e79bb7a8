#include "reductions/cuda/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "reductions/cuda/shape.hpp"
#include "reductions/kernel/tables.hpp"

namespace onepass::detail {
namespace {

/// A constant that all groups of a shape agree on is compiled in; the others come from a table.
std::string declare_constants(const std::vector<const Shape*>& users) {
  std::string text;
  for (std::size_t i = 0; i < users[0]->constants.size(); ++i) {
    const Bits bits = bits_of(users[0]->constants[i]);
    const bool agreed = std::ranges::all_of(
        users, [&](const Shape* user) { return bits_of(user->constants[i]) == bits; });
    text += agreed ? fmt::format("  const double k{} = from_bits({:#x}ULL);\n", i, bits)
                   : fmt::format("  const double k{0} = context.constant({0});\n", i);
  }
  return text;
}

/// A middling tiled group gains more from a second thread block on each multiprocessor, to work
/// while the first waits at its barrier, than it loses by keeping to 128 registers. Left to itself,
/// the compiler gives other middling groups too few registers.
const char* least_blocks(const Pass& pass, const KernelSource& source) {
  const auto heaviest = std::ranges::max_element(pass.groups, {}, &Group::registers);
  if (heaviest->registers <= 60) return "";
  const bool tiled = source.groups[heaviest - pass.groups.begin()].tiled;
  return tiled && heaviest->registers <= 120 ? ", 2" : ", 1";
}

bool has_long_record(const Group& group) {
  return group.count.items[sum_section] * sum_words > 2 * block_threads;
}

}  // namespace

KernelSource write_source(const Graph& graph, const Pass& pass, Sums sums,
                          const std::vector<Type>& types, int shared_limit) {
  KernelSource source;
  std::vector<Shape> shapes;
  shapes.reserve(pass.groups.size());
  std::map<std::string_view, int> numbers;
  std::vector<std::vector<const Shape*>> users;
  for (const Group& group : pass.groups) {
    const Shape& shape = shapes.emplace_back(
        write_shape(graph, pass, group, sums, types, shared_limit, source.constants));
    const int number =
        numbers.try_emplace(shape.body, static_cast<int>(users.size())).first->second;
    users.resize(numbers.size());
    users[number].push_back(&shape);
    source.groups.push_back({number, static_cast<int>(source.bindings.size()),
                             static_cast<int>(source.constants.size()), shape.tiled, shape.cost});
    source.bindings.insert(source.bindings.end(), shape.bindings.begin(), shape.bindings.end());
    source.constants.insert(source.constants.end(), shape.constants.begin(), shape.constants.end());
    source.shared_bytes = std::max(source.shared_bytes, shape.shared_bytes);
  }

  source.text = "#include \"reductions/kernel/run.cuh\"\nusing namespace onepass::detail;\n";
  std::string cases;
  for (std::size_t number = 0; number < users.size(); ++number) {
    source.text += fmt::format(
        "\nstruct Shape{0} {{\n  using Self = Shape{0};\n  const Context& context;\n{1}{2}}};\n",
        number, declare_constants(users[number]), users[number][0]->body);
    cases += fmt::format("    case {0}: run<Shape{0}>(arguments, task); break;\n", number);
  }
  source.text += fmt::format(
      "\nextern \"C\" __global__ void __launch_bounds__(block_threads{})\n"
      "{}(const __grid_constant__ Arguments arguments) {{\n"
      "  const Task& task = arguments.tasks[blockIdx.x];\n"
      "  switch (task.shape) {{\n{}    default: __builtin_unreachable();\n  }}\n"
      "  finish<{}>(arguments, task);\n}}\n",
      least_blocks(pass, source), kernel_name, cases,
      std::ranges::any_of(pass.groups, has_long_record));
  return source;
}

}  // namespace onepass::detail
