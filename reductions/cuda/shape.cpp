#include "reductions/cuda/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "reductions/cuda/compile.hpp"
#include "reductions/kernel/tables.hpp"

namespace onepass::detail {
namespace {

using Kind = Instruction::Kind;

/// Loads that a thread keeps in flight, where its arithmetic is short enough to unroll.
constexpr int loads_in_flight = 4;
constexpr int unrolled_instructions = 320;
/// More fields than this are loaded as they are needed, to spare registers.
constexpr int most_prefetched = 16;
/// Sums that share one range check. More saves branches, and holds more terms in registers.
constexpr std::size_t sums_per_check = 5;
/// Past these, derivatives read their neighbours from memory and not from a tile.
constexpr int most_turns = 4;
constexpr int most_staged = 32;
/// Divisions and square roots that share one check of their operands.
constexpr int most_quick_operations = 10;

class Writer {
 public:
  Writer(const Graph& graph, const Pass& pass, const Group& group, const std::vector<Type>& types,
         std::vector<double>& edges)
      : graph_(graph), pass_(pass), group_(group), types_(types), edges_(edges) {
    shape_.bindings = group.program.fields;
    for (const Fold& fold : group.folds) {
      if (fold.accumulator.gather == Gather::histogram) {
        histogram_counts_ += static_cast<int>(graph.width(fold.accumulator));
      } else {
        ++accumulators_;
      }
    }
    if (histogram_counts_ > shared_histogram_counts) histogram_counts_ = 0;
  }

  Shape write(Sums sums, int shared_limit) {
    const int fields = static_cast<int>(group_.program.fields.size());
    const Offset reach = group_.program.reach;
    std::vector<NodeId> staged = worth_staging(graph_, group_.roots);
    const Program stage = lower(graph_, staged);
    const int area = (tile_width + 2 * reach[0]) * (tile_height + 2 * reach[1]);
    int ring = static_cast<int>(staged.size()) * area * (2 * reach[2] + 2);
    const int turns = (area - 1) / block_threads + 1;
    const Program tiled = lower(graph_, group_.roots, staged);
    int slots = turns * prefetched(stage) + prefetched(tiled);
    const auto shared_bytes = [&] {
      return shared_layout(fields, accumulators_, histogram_counts_, ring, slots).end;
    };
    shape_.tiled = !staged.empty() && group_.axis == no_axis && !group_.only_cell &&
                   turns <= most_turns && std::ssize(staged) <= most_staged &&
                   shared_bytes() <= shared_limit;
    if (!shape_.tiled) {
      staged.clear();
      ring = slots = 0;
    }
    shape_.shared_bytes = shared_bytes();

    const Program& program = shape_.tiled ? tiled : group_.program;
    const int work = static_cast<int>(program.code.size() + 14 * group_.folds.size());
    shape_.cost = std::max(fields * 1.0, work / 50.0);
    const int batch =
        std::max(1, std::min(loads_in_flight / std::max(fields, 1), unrolled_instructions / work));
    const std::string functions =
        (shape_.tiled ? stage_functions(stage) : "") + fold_functions(program);

    shape_.body = fmt::format(
        "  static constexpr int fields = {}, batch = {}, axis = {}, histogram_counts = {};\n"
        "  static constexpr int staged = {}, reach_x = {}, reach_y = {}, reach_z = {};\n"
        "  static constexpr Word planes = {};\n"
        "  static constexpr SharedLayout layout = shared_layout(fields, {}, histogram_counts, {}, "
        "{});\n"
        "{}  Accumulators<{}, {}, {}, {}, {}> totals;\n{}",
        fields, batch, group_.axis, histogram_counts_, staged.size(), reach[0], reach[1], reach[2],
        group_.axis == no_axis ? 1 : graph_.grid().cells[group_.axis], accumulators_, ring, slots,
        members_, sums == Sums::reproducible ? "ReproducibleSum" : "FastSum", used_[Gather::sum],
        used_[Gather::least], used_[Gather::count], used_[Gather::least_cell], functions);
    return std::move(shape_);
  }

 private:
  /// A program being written out.
  struct Function {
    const Program& program;
    bool takes_math = false;  ///< Its caller checks the quick operations.
    std::string text = {};
    std::vector<bool> written = std::vector(program.code.size(), false);
    int next = 0;
  };

  static bool is_quick(const Instruction& instruction) {
    return instruction.kind == Kind::arithmetic &&
           (instruction.op == Op::divide || instruction.op == Op::sqrt);
  }

  static bool is_prefetched(const Instruction& instruction) {
    return instruction.kind == Kind::load && instruction.offset == Offset{} &&
           instruction.source < most_prefetched;
  }

  static int prefetched(const Program& program) {
    return static_cast<int>(std::ranges::count_if(program.code, is_prefetched));
  }

  std::string load(const Program& program, const Instruction& instruction) const {
    const int field = program.fields[instruction.source];
    const auto& fields = group_.program.fields;
    return fmt::format("cell.template load<{}>({}, {})", c_type(types_[field]),
                       std::ranges::find(fields, field) - fields.begin(),
                       fmt::join(instruction.offset, ", "));
  }

  /// A struct of the cell's own field values, and the function that fills it.
  std::string loader(const Program& program, const char* type, const char* name) const {
    std::string members;
    std::vector<std::string> loads;
    for (const Instruction& instruction : program.code) {
      if (!is_prefetched(instruction)) continue;
      members += fmt::format(" {} f{};", c_type(types_[program.fields[instruction.source]]),
                             instruction.source);
      loads.push_back(load(program, instruction));
    }
    return fmt::format(
        "  struct {0} {{{1} }};\n"
        "  template <class Cell> ONEPASS_INLINE static {0} {2}(Cell&& cell) {{\n"
        "    return {{{3}}};\n  }}\n",
        type, members, name, fmt::join(loads, ", "));
  }

  std::string constant(double value) {
    shape_.constants.push_back(value);
    return fmt::format("k{}", shape_.constants.size() - 1);
  }

  /// Declares a member whose initialiser, `pattern`, takes the binding's number.
  std::string bind(Word value, const char* type, const char* pattern) {
    const std::size_t i = shape_.bindings.size();
    shape_.bindings.push_back(static_cast<int>(value));
    members_ += fmt::format("  {} b{} = {}({});\n", type, i, pattern, i);
    return fmt::format("b{}", i);
  }

  std::string expression(const Function& function, const Instruction& instruction) {
    const auto index = [&](int axis) {
      return fmt::format("cell.index({}) + {}", axis, instruction.offset[axis]);
    };
    const auto& operands = instruction.operands;
    switch (instruction.kind) {
      case Kind::constant:
        return constant(instruction.value);
      case Kind::uniform:
        return bind(pass_.uniforms.at(instruction.source), "const double", "*context.uniform");
      case Kind::profile: {
        const int axis = graph_[instruction.source].axis;
        return fmt::format(
            "plane_value({}, {}, {})",
            bind(pass_.uniforms.at(instruction.source), "const double*", "context.uniform"),
            index(axis), graph_.grid().cells[axis]);
      }
      case Kind::cell_index:
        return index(instruction.source);
      case Kind::load:
        return is_prefetched(instruction) ? fmt::format("loaded.f{}", instruction.source)
                                          : load(function.program, instruction);
      case Kind::staged:
        return fmt::format("cell.staged({}, {})", instruction.source,
                           fmt::join(instruction.offset, ", "));
      default:
        break;
    }
    return fmt::format(
        "{}{}(v{})", is_quick(instruction) ? "math." : "operations::", name_of(instruction.op),
        fmt::join(operands.begin(), operands.begin() + operand_count(instruction.op), ", v"));
  }

  /// Writes the next few divisions and square roots, and all that they wait for, as one stretch.
  void write_quick_math(Function& function) {
    const std::vector<Instruction>& code = function.program.code;
    std::set<int> members;
    for (int i = function.next; i < std::ssize(code) && std::ssize(members) < most_quick_operations;
         ++i) {
      if (is_quick(code[i])) members.insert(i);
    }
    for (auto member = members.end(); member != members.begin();) {
      for (const int operand : code[*--member].operands) {
        if (operand >= 0 && !function.written[operand]) members.insert(operand);
      }
    }
    function.text += fmt::format("    double v{};\n    with_math([&](auto& math) {{\n",
                                 fmt::join(members, ", v"));
    for (const int i : members) {
      function.text += fmt::format("      v{} = {};\n", i, expression(function, code[i]));
      function.written[i] = true;
    }
    function.text += "    });\n";
  }

  /// Writes the instructions up to and including `last`.
  void write_through(Function& function, int last) {
    for (; function.next <= last; ++function.next) {
      const Instruction& instruction = function.program.code[function.next];
      if (function.written[function.next]) continue;
      if (is_quick(instruction) && !function.takes_math) {
        write_quick_math(function);
        continue;
      }
      function.text += fmt::format("    const double v{} = {};\n", function.next,
                                   expression(function, instruction));
      function.written[function.next] = true;
    }
  }

  std::string stage_functions(const Program& program) {
    Function function{program, true};
    for (std::size_t i = 0; i < program.roots.size(); ++i) {
      write_through(function, program.roots[i]);
      function.text += fmt::format("    out[{}] = v{};\n", i, program.roots[i]);
    }
    return loader(program, "StageLoaded", "load_stage") +
           "  template <class Cell> ONEPASS_INLINE\n"
           "  void stage(const Cell& cell, const StageLoaded& loaded, auto& math, double* out) "
           "{\n" +
           function.text + "  }\n";
  }

  std::string tally(const Fold& fold, int value) {
    const Histogram& histogram = graph_.histogram(fold.accumulator.histogram);
    const Binning& binning = histogram.binning;
    const std::string edges = bind(std::ssize(edges_), "const double*", "context.edges");
    edges_.insert(edges_.end(), histogram.edges.begin(), histogram.edges.end());
    const Word item = fold.item - group_.first.items[count_section];
    const std::string counts = histogram_counts_ == 0 ? fmt::format("context.open_count({})", item)
                                                      : fmt::format("shared_counts<Self>() + {}",
                                                                    item - used_[Gather::count]);
    std::vector<std::string> numbers;
    for (const double number :
         {binning.lowest, binning.highest, binning.start, binning.scale, binning.trusted}) {
      numbers.push_back(constant(number));
    }
    return fmt::format("tally({}, {{{}, {}, {}}}, {}, v{})", counts, binning.bins,
                       binning.logarithmic, fmt::join(numbers, ", "), edges, value);
  }

  std::string fold_functions(const Program& program) {
    Function function{program};
    std::vector<int> terms;
    const auto add_terms = [&] {
      if (terms.empty()) return;
      function.text += fmt::format("    totals.sums.add<{}>({{v{}}});\n",
                                   used_[Gather::sum] - std::ssize(terms), fmt::join(terms, ", v"));
      terms.clear();
    };
    for (std::size_t i = 0; i < group_.folds.size(); ++i) {
      const int value = program.roots[2 * i];
      const int mask = program.roots[2 * i + 1];
      write_through(function, std::max(value, mask));
      const Gather gather = group_.folds[i].accumulator.gather;
      const int number = used_[gather]++;
      if (gather == Gather::sum) {
        terms.push_back(value);
        if (terms.size() == sums_per_check) add_terms();
        continue;
      }
      function.text += mask < 0 ? "    " : fmt::format("    if (holds(v{})) ", mask);
      if (gather == Gather::histogram) {
        function.text += tally(group_.folds[i], value);
      } else if (gather == Gather::least_cell) {
        function.text +=
            fmt::format("totals.minimum_cells.at[{}].add(v{}, cell, context)", number, value);
      } else {
        function.text += fmt::format("totals.{}.at[{}].add(v{})",
                                     gather == Gather::least ? "minima" : "counts", number, value);
      }
      function.text += ";\n";
    }
    add_terms();
    return loader(program, "Loaded", "load") +
           "  template <class Cell> ONEPASS_INLINE\n"
           "  void fold(const Cell& cell, const Loaded& loaded) {\n" +
           function.text + "  }\n";
  }

  const Graph& graph_;
  const Pass& pass_;
  const Group& group_;
  const std::vector<Type>& types_;
  std::vector<double>& edges_;
  Shape shape_;
  std::string members_;
  std::map<Gather, int> used_;
  int accumulators_ = 0;
  int histogram_counts_ = 0;
};

}  // namespace

Shape write_shape(const Graph& graph, const Pass& pass, const Group& group, Sums sums,
                  const std::vector<Type>& types, int shared_limit, std::vector<double>& edges) {
  return Writer(graph, pass, group, types, edges).write(sums, shared_limit);
}

}  // namespace onepass::detail
