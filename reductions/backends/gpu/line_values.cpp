#include "reductions/backends/gpu/line_values.hpp"

#include <fmt/format.h>

#include <bit>

#include "reductions/backends/gpu/kernel/tables.hpp"

namespace onepass::detail {
namespace {

using Kind = Instruction::Kind;

/// For each instruction, a bit for each axis along which it varies.
std::vector<unsigned> axes_of(const Program& program) {
  std::vector<unsigned> all;
  for (const Instruction& step : program.code) {
    unsigned axes = step.kind == Kind::load || step.kind == Kind::staged         ? 7
                    : step.kind == Kind::cell_index || step.kind == Kind::metric ? 1U << step.axis
                                                                                 : 0;
    for (const int operand : step.operands) axes |= operand < 0 ? 0 : all[operand];
    all.push_back(axes);
  }
  return all;
}

/// Goes from the roots to their operands, and calls `enters` for each instruction that is needed.
/// The others become constants.
void prune(Program& program, const auto& enters) {
  std::vector<bool> needed(program.code.size());
  const auto need = [&](const auto& positions) {
    for (const int i : positions) {
      if (i >= 0) needed[i] = true;
    }
  };
  need(program.roots);
  for (int i = static_cast<int>(needed.size()) - 1; i >= 0; --i) {
    if (!needed[i]) program.code[i] = {};
    if (needed[i] && enters(i)) need(program.code[i].operands);
  }
}

}  // namespace

bool LineValues::place(int axis) {
  const int length = 2 * reach_[axis] + (axis == tile_.axes[0]   ? tile_.width
                                         : axis == tile_.axes[1] ? tile_.rows()
                                                                 : int{most_units_in_a_task});
  if (doubles_ + length >= room_ || places_.size() == tuning::most_line_values) return false;
  places_.push_back(fmt::format("{{{}, {}}}, ", axis, doubles_));
  doubles_ += length;
  return true;
}

std::string LineValues::take_from(Program& program, const char* name, KernelContext& context,
                                  Bindings& bindings) {
  const std::vector<unsigned> axes = axes_of(program);
  const int first = static_cast<int>(places_.size());
  Program lines{.code = program.code};
  prune(program, [&](int i) {
    const Kind kind = program.code[i].kind;
    const bool is_real = kind == Kind::metric || kind == Kind::lookup || kind == Kind::arithmetic;
    if (!is_real || !std::has_single_bit(axes[i]) || !place(std::countr_zero(axes[i]))) return true;
    program.code[i] = {.kind = Kind::staged,
                       .staged_index = staged_ + static_cast<int>(places_.size()) - 1};
    lines.roots.push_back(i);
    return false;
  });
  prune(lines, [](int) { return true; });
  CellCode cell(context, bindings, lines, 1, false);
  if (!lines.roots.empty()) cell.write_through(lines.roots[0]);
  for (int i = 0; i < std::ssize(lines.roots); ++i)
    cell.say(fmt::format("    put({}, v{}@);\n", first + i, lines.roots[i]));
  return fmt::format("  ONEPASS_INLINE void {}(const auto& cella, auto put) {{\n{}  }}\n", name,
                     cell.text);
}

std::string LineValues::declare() const {
  return fmt::format(
      "  static constexpr int lines = {};\n"
      "  ONEPASS_INLINE static Line line(int i) {{\n"
      "    constexpr Line all[] = {{{}{{}}}};\n    return all[i];\n  }}\n",
      places_.size(), fmt::join(places_, ""));
}

}  // namespace onepass::detail
