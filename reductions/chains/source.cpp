#include "reductions/chains/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "onepass/error.hpp"
#include "reductions/cuda/compile.hpp"

namespace onepass::detail {
namespace {

using Kind = Instruction::Kind;

/// A kernel's parameters may take 32764 bytes.
constexpr std::size_t most_arguments = 4000;
/// Loads that a thread keeps in flight, where its arithmetic is short enough to unroll.
constexpr int loads_in_flight = 8;
constexpr int unrolled_instructions = 400;
constexpr int instructions_to_gather = 14;

const char* total_type(Gather gather) {
  if (gather == Gather::sum) return "sweeps::Sum";
  if (gather == Gather::least) return "sweeps::Least";
  return gather == Gather::count ? "sweeps::Count" : "sweeps::LeastAt";
}

class Writer {
 public:
  Writer(const ChainPlan& plan, const Sweep& sweep)
      : plan_(plan), graph_(plan.graph), sweep_(sweep), program_(sweep.program) {}

  SweepSource write() {
    const std::size_t work =
        program_.code.size() + instructions_to_gather * sweep_.accumulators.size();
    const int fields = std::max(static_cast<int>(program_.fields.size()), 1);
    source_.batch = std::max(
        1, std::min(loads_in_flight / fields, unrolled_instructions / static_cast<int>(work)));
    const std::string load = load_function();
    const std::string fold = fold_function();
    const std::string end = ending();
    if (source_.arrays.size() + source_.constants.size() + source_.numbers.size() >
        most_arguments) {
      throw InputError(fmt::format("a pass has more than {} arrays and numbers", most_arguments));
    }
    source_.text = fmt::format(
        "#include \"reductions/kernel/sweep.cuh\"\nusing namespace onepass::detail;\n\n"
        "struct Arguments : SweepArguments {{\n"
        "  void* arrays[{}];\n  double constants[{}];\n  double* numbers[{}];\n}};\n\n"
        "struct Body {{\n  static constexpr int batch = {};\n  const Arguments& a;\n{}{}{}}};\n\n"
        "extern \"C\" __global__ void __launch_bounds__(sweep_threads)\n"
        "{}(const __grid_constant__ Arguments a) {{\n"
        "  Body body{{a}};\n  sweeps::sweep(body, a);\n{}}}\n",
        source_.arrays.size() + 1, source_.constants.size() + 1, source_.numbers.size() + 1,
        source_.batch, members_, load, fold, sweep_kernel_name, end);
    return std::move(source_);
  }

 private:
  std::string element(int array) {
    source_.arrays.push_back(array);
    return fmt::format("static_cast<{}*>(a.arrays[{}])[i]", c_type(plan_.arrays[array].type),
                       source_.arrays.size() - 1);
  }

  std::string constant(double value) {
    source_.constants.push_back(value);
    return fmt::format("a.constants[{}]", source_.constants.size() - 1);
  }

  std::string number(NodeId id) {
    if (graph_[id].form == Form::constant) return constant(graph_[id].value);
    const auto at = std::ranges::find(source_.numbers, id) - source_.numbers.begin();
    if (at == std::ssize(source_.numbers)) source_.numbers.push_back(id);
    return fmt::format("*a.numbers[{}]", at);
  }

  std::string load_function() {
    std::string members;
    std::vector<std::string> loads;
    for (const int array : program_.fields) {
      members += fmt::format(" {} f{};", c_type(plan_.arrays[array].type), loads.size());
      loads.push_back(element(array));
    }
    return fmt::format(
        "  struct Loaded {{{} }};\n  ONEPASS_INLINE Loaded load(Word i) const {{ return {{{}}}; "
        "}}\n",
        members, fmt::join(loads, ", "));
  }

  std::string expression(const Instruction& instruction) {
    const auto& operands = instruction.operands;
    switch (instruction.kind) {
      case Kind::constant:
        return constant(instruction.value);
      case Kind::uniform: {
        const std::string value = number(instruction.source);
        members_ += fmt::format("  const double n{} = {};\n", source_.numbers.size(), value);
        return fmt::format("n{}", source_.numbers.size());
      }
      case Kind::cell_index:
        return "i";
      case Kind::load:
        return fmt::format("loaded.f{}", instruction.source);
      default:
        return fmt::format(
            "operations::{}(v{})", name_of(instruction.op),
            fmt::join(operands.begin(), operands.begin() + operand_count(instruction.op), ", v"));
    }
  }

  std::string gather(std::size_t number, int value, int mask) {
    const Gather kind = graph_.accumulator(sweep_.accumulators[number]).gather;
    members_ +=
        fmt::format("  {} t{};\n", kind == Gather::sum ? "BinnedSum" : total_type(kind), number);
    return fmt::format("{}t{}.add(v{}{})", mask < 0 ? "" : fmt::format("if (holds(v{})) ", mask),
                       number, value, kind == Gather::least_cell ? ", i" : "");
  }

  std::string fold_function() {
    std::string text = "  ONEPASS_INLINE void fold(Word i, const Loaded& loaded) {\n";
    const std::size_t accumulators = sweep_.accumulators.size();
    int next = 0;
    for (std::size_t root = 0; 2 * root < program_.roots.size(); ++root) {
      const int value = program_.roots[2 * root];
      const int mask = program_.roots[2 * root + 1];
      for (; next <= std::max(value, mask); ++next) {
        text += fmt::format("    const double v{} = {};\n", next, expression(program_.code[next]));
      }
      text += fmt::format(
          "    {};\n", root < accumulators
                           ? gather(root, value, mask)
                           : fmt::format("put({}, v{})",
                                         element(sweep_.writes[root - accumulators].array), value));
    }
    return text + "  }\n";
  }

  std::string evaluation(const Node& node, std::ptrdiff_t total) {
    if (node.form == Form::result) return fmt::format("t{}.result()", total);
    if (node.form == Form::location) return fmt::format("t{}.location()", total);
    if (node.form == Form::average)
      return fmt::format("t{}.over({})", total, number(node.operands[0]));
    std::vector<std::string> operands(operand_count(node.op));
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = number(node.operands[i]);
    return fmt::format("operations::{}({})", name_of(node.op), fmt::join(operands, ", "));
  }

  /// Every thread block leaves its totals, and the last evaluates the numbers for later passes.
  std::string ending() {
    const std::vector<int>& ids = sweep_.accumulators;
    if (ids.empty()) return "";
    std::string text;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const bool is_sum = graph_.accumulator(ids[i]).gather == Gather::sum;
      const std::string own = fmt::format("body.t{}", i);
      text += fmt::format("  sweeps::leave({}, a, {});\n",
                          is_sum ? "sweeps::Sum{item_of(" + own + ")}" : own, i);
    }
    text += "  if (!sweeps::is_last(a)) return;\n";
    std::set<int> collected;
    for (const NodeId id : sweep_.numbers) {
      const Node& node = graph_[id];
      const std::ptrdiff_t total = std::ranges::find(ids, node.index) - ids.begin();
      if (is_gathered(node) && collected.insert(node.index).second) {
        text += fmt::format("  const auto t{0} = sweeps::collect(sweeps::partials<{1}>(a, {0}));\n",
                            total, total_type(graph_.accumulator(node.index).gather));
      }
      const std::string value = evaluation(node, total);
      text += fmt::format("  if (threadIdx.x == 0) {} = {};\n", number(id), value);
    }
    return text;
  }

  const ChainPlan& plan_;
  const Graph& graph_;
  const Sweep& sweep_;
  const Program& program_;
  SweepSource source_;
  std::string members_;
};

}  // namespace

SweepSource write_sweep(const ChainPlan& plan, const Sweep& sweep) {
  return Writer(plan, sweep).write();
}

}  // namespace onepass::detail
