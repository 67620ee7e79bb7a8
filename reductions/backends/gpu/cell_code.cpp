#include "reductions/backends/gpu/cell_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reductions/base/set_views.hpp"

namespace onepass::detail {
namespace {

bool is_quick(const Instruction& instruction) {
  return instruction.kind == Instruction::Kind::arithmetic &&
         (instruction.op == Op::divide || instruction.op == Op::sqrt);
}

bool is_load(const Instruction& instruction) { return instruction.kind == Instruction::Kind::load; }

const char* type_of(const Instruction& instruction) {
  if (instruction.kind == Instruction::Kind::cell_index) return "Word";
  const bool whole =
      instruction.kind == Instruction::Kind::bin || instruction.kind == Instruction::Kind::entry;
  return whole ? "int" : "double";
}

}  // namespace

const char* c_type(Type type) {
  return type == Type::float64 ? "double" : type == Type::float32 ? "float" : "int";
}

std::string for_cell(std::string text, int cell) {
  std::ranges::replace(text, '@', static_cast<char>('a' + cell));
  return text;
}

void CellCode::say(const std::string& statement) {
  for (int cell = 0; cell < cells_; ++cell) text += for_cell(statement, cell);
}

/// Marks the loads to prefetch: all of them if they are few, and otherwise those without an offset.
std::vector<bool> CellCode::find_loads_ahead(const Program& program) {
  const bool few = std::ranges::count_if(program.code, is_load) <= tuning::most_prefetched;
  std::vector<bool> ahead;
  for (const Instruction& load : program.code) {
    ahead.push_back(is_load(load) && (few || (load.offset == Offset{} &&
                                              load.field_index < tuning::most_prefetched)));
  }
  return ahead;
}

int CellCode::loaded_ahead(const Program& program) {
  return static_cast<int>(std::ranges::count(find_loads_ahead(program), true));
}

const char* CellCode::type_loaded(const Instruction& load) const {
  const int field = program_.fields[load.field_index];
  if (program_.set == no_set) return c_type(context_.target.types[field]);
  return with_type(context_.graph.sets.at(program_.set).types[field],
                   [](auto, const char* name) { return name; });
}

std::string CellCode::load(const Instruction& instruction) const {
  const int field = program_.fields[instruction.field_index];
  return fmt::format("cell@.template load<{}>({}, {})", type_loaded(instruction),
                     std::ranges::find(bindings_.integers, field) - bindings_.integers.begin(),
                     fmt::join(instruction.offset, ", "));
}

std::string CellCode::loader(const char* type, const char* name) const {
  std::string members;
  std::vector<std::string> loads;
  for (std::size_t i = 0; i < ahead_.size(); ++i) {
    if (!ahead_[i]) continue;
    const Instruction& instruction = program_.code[i];
    members += fmt::format(" {} f{};", type_loaded(instruction), i);
    loads.push_back(for_cell(load(instruction), 0));
  }
  return fmt::format(
      "  struct {0} {{{1} }};\n"
      "  template <class Cell> ONEPASS_INLINE static {0} {2}(Cell&& cella) {{\n"
      "    return {{{3}}};\n  }}\n",
      type, members, name, fmt::join(loads, ", "));
}

std::string CellCode::constant(double value) {
  bindings_.constants.push_back(value);
  return fmt::format("k{}", bindings_.constants.size() - 1);
}

std::string CellCode::bind(int value, const char* type, const char* fetch) {
  const std::size_t i = bindings_.integers.size();
  bindings_.integers.push_back(value);
  bindings_.members += fmt::format("  {} b{} = {}({});\n", type, i, fetch, i);
  return fmt::format("b{}", i);
}

std::string CellCode::lookup(const Instruction& instruction) {
  const int start = context_.table.starts.at(instruction.node);
  if (instruction.operands[0] < 0) return bind(start, "const double", "*context.entries");
  return fmt::format("__ldg({} + v{}@)", bind(start, "const double*", "context.entries"),
                     instruction.operands[0]);
}

std::string CellCode::entry(const Instruction& instruction) const {
  const auto [first, count, all] = context_.graph.entries(instruction.node);
  const auto [key, earlier, none] = instruction.operands;
  const std::string own = context_.graph.axis_of(instruction.node) == no_axis
                              ? fmt::format("int(v{}@)", key)
                              : fmt::format("int(entry_of(v{}@, {}, {}))", key, count, first);
  return earlier < 0 ? own : fmt::format("v{}@ * {} + {}", earlier, all, own);
}

std::string CellCode::bin(const Instruction& instruction) {
  const auto& [binning, edges] = context_.graph.bins(instruction.bins);
  const auto [first, added] =
      context_.first_edges.try_emplace(instruction.bins, static_cast<int>(context_.edges.size()));
  if (added) context_.edges.insert(context_.edges.end(), edges.begin(), edges.end());
  std::vector<std::string> numbers;
  for (const double number :
       {binning.lowest, binning.highest, binning.start, binning.scale, binning.trusted}) {
    numbers.push_back(constant(number));
  }
  return fmt::format("Binning{{{}, {}, {}, {}}}.bin_of(v{}@, {})", binning.bins,
                     binning.logarithmic, fmt::join(numbers, ", "), binning.rough,
                     instruction.operands[0],
                     bind(first->second, "const double*", "context.edges"));
}

std::string CellCode::grid_read(const Instruction& instruction) const {
  const Node& node = context_.graph[instruction.source];
  const int* first = instruction.operands.data();
  const std::string operands =
      fmt::format("v{}@", fmt::join(first, first + (first[2] < 0 ? 2 : 3), "@, v"));
  const std::string metrics =
      fmt::format(", metric_column(context, {})", static_cast<int>(node.metric));
  const char* locator = "context.arguments.locator";
  switch (node.read) {
    case GridRead::own_block:
    case GridRead::nearby_block:
      return fmt::format("{}.find({}, {})", locator, operands, node.read == GridRead::nearby_block);
    case GridRead::cell:
      return fmt::format("{}.cell({}, {}{})", locator, node.axis, operands,
                         context_.graph.mesh().stretched(node.axis) ? metrics : "");
    case GridRead::metric:
      return fmt::format("{}.metric({}, {}{})", locator, node.axis, operands, metrics);
    case GridRead::address:
      return fmt::format("address_in(context, {}, {}, {})", node.field, node.axis, operands);
    case GridRead::value:
      break;
  }
  return fmt::format("value_in<{}>(context, {}, {})", c_type(context_.target.types[node.field]),
                     node.field, operands);
}

std::string CellCode::expression(const Instruction& instruction) {
  using Kind = Instruction::Kind;
  const int axis = instruction.axis;
  const std::ptrdiff_t number = &instruction - program_.code.data();
  switch (instruction.kind) {
    case Kind::constant:
      return constant(instruction.constant);
    case Kind::cell_index:
      return fmt::format("cell@.index({}) + {}", axis, instruction.offset[axis]);
    case Kind::metric:
      return fmt::format("context.metric({}, cell@.row({}) + {})",
                         static_cast<int>(instruction.metric), axis, instruction.offset[axis]);
    case Kind::load:
      return ahead_[number] ? fmt::format("loaded@.f{}", number) : load(instruction);
    case Kind::staged:
      return fmt::format("cell@.staged({}, {})", instruction.staged_index,
                         fmt::join(instruction.offset, ", "));
    case Kind::lookup:
      return lookup(instruction);
    case Kind::entry:
      return entry(instruction);
    case Kind::bin:
      return bin(instruction);
    case Kind::grid_read:
      return grid_read(instruction);
    case Kind::arithmetic:
      break;
  }
  const int* operands = instruction.operands.data();
  return fmt::format("{}{}(v{}@)",
                     is_quick(instruction) ? "math." : "operations::", name_of(instruction.op),
                     fmt::join(operands, operands + operand_count(instruction.op), "@, v"));
}

/// Writes the next few divisions and square roots, with the instructions that they depend on, in
/// one call of with_math().
void CellCode::write_quick_math() {
  const std::vector<Instruction>& code = program_.code;
  std::set<int> members;
  for (int i = next_;
       i < std::ssize(code) && std::ssize(members) * cells_ < tuning::most_quick_operations; ++i) {
    if (is_quick(code[i])) members.insert(i);
  }
  for (auto member = members.end(); member != members.begin();) {
    for (const int operand : code[*--member].operands) {
      if (operand >= 0 && !written_[operand]) members.insert(operand);
    }
  }
  for (const int i : members) say(fmt::format("    {} v{}@;\n", type_of(code[i]), i));
  text += "    with_math([&](auto& math) {\n";
  for (const int i : members) {
    say(fmt::format("      v{}@ = {};\n", i, expression(code[i])));
    written_[i] = true;
  }
  text += "    });\n";
}

void CellCode::write(int i) {
  const Instruction& instruction = program_.code[i];
  if (written_[i]) return;
  say(fmt::format("    const {} v{}@ = {};\n", type_of(instruction), i, expression(instruction)));
  written_[i] = true;
}

void CellCode::write_through(int last) {
  // Metrics are fetched first, so that arithmetic hides the wait.
  for (int i = 0, fetched = 0;
       next_ == 0 && i < std::ssize(written_) && fetched < tuning::most_early_metrics; ++i) {
    if (program_.code[i].kind != Instruction::Kind::metric) continue;
    write(i);
    ++fetched;
  }
  for (; next_ <= last; ++next_) {
    const Instruction& instruction = program_.code[next_];
    if (!written_[next_] && is_quick(instruction) && !given_math_) write_quick_math();
    write(next_);
  }
}

}  // namespace onepass::detail
