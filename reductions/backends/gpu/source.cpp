#include "reductions/backends/gpu/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reductions/backends/gpu/group_code.hpp"
#include "reductions/backends/gpu/kernel/tables.hpp"

namespace onepass::detail {
namespace {

/// Declares a body's constants. One that is equal in all the groups that use the body may be a
/// literal; the others are read from a table.
std::string declare_constants(const std::vector<const GroupCode*>& users, bool may_compile_in) {
  std::string text;
  for (std::size_t i = 0; i < users[0]->bindings.constants.size(); ++i) {
    const auto bits = [i](const GroupCode* user) { return bits_of(user->bindings.constants[i]); };
    const bool agreed = std::ranges::count(users, bits(users[0]), bits) == std::ssize(users);
    text += agreed && may_compile_in
                ? fmt::format("  const double k{} = from_bits({:#x}ULL);\n", i, bits(users[0]))
                : fmt::format("  const double k{0} = context.constant({0});\n", i);
  }
  return text;
}

std::string as_part(std::size_t part, const std::string& code) {
  return fmt::format("#if !defined(PART) || PART == {}{}#endif\n", part, code);
}

/// Whether the kernel calls a function for this body. The one-sided formulas of a slab need many
/// registers, and if they were inlined, the interior's loop would spill too.
bool is_called(const std::vector<const GroupCode*>& users, bool apart) {
  return apart || users[0]->is_slab;
}

/// Defines a body's struct, and its function if it has one.
std::string define_body(std::size_t body, const std::vector<const GroupCode*>& users, bool flat,
                        bool apart) {
  std::string type = fmt::format("\nstruct Body{} {{\n  const Context& context;\n{}{}}};\n", body,
                                 declare_constants(users, !flat), users[0]->body);
  if (!is_called(users, apart)) return type;
  const std::string head =
      fmt::format("__device__ __noinline__ void run_{}(const Arguments& arguments)", body);
  const std::string function = fmt::format(
      "{} {{\n  run<Body{}>({{arguments, arguments.tables, false}});\n}}\n", head, body);
  return "\n" + head + ";\n" + as_part(body, type + function);
}

/// The second argument of __launch_bounds__: how many thread blocks must fit on a multiprocessor.
const char* least_blocks(const Pass& pass, const KernelSource& source) {
  const auto heaviest = std::ranges::max_element(pass.groups, {}, &Group::registers);
  // A slab would otherwise take so many registers that no second thread block fits.
  if (heaviest->registers <= tuning::light_registers) {
    const bool has_room = source.shared_bytes <= tuning::scatter_bytes;
    return has_room && std::ranges::any_of(pass.groups, &Group::continues) ? ", 2" : "";
  }
  const std::optional<TileShape>& tile = source.groups[heaviest - pass.groups.begin()].tile;
  const bool only_scatters =
      !heaviest->reductions.empty() && heaviest->reductions[0].reduction.entry != no_node;
  const bool waits = tile ? tile->cells == 1 : only_scatters;
  return waits && heaviest->registers <= tuning::middling_registers ? ", 2" : ", 1";
}

std::string finish_call(const Pass& pass, bool evaluates_formulas) {
  if (pass.words == 0) return "";
  std::string kinds;
  bool many = false;
  for (const Accumulator kind : all_accumulators) {
    if (pass.items[kind] > 0) kinds += fmt::format(", {}", type_name(kind));
    many |= words_of(kind) > 1 && std::ranges::any_of(pass.groups, [&](const Group& group) {
              return group.count[kind] * words_of(kind) > 2 * tuning::block_threads;
            });
  }
  return fmt::format("  finish<{}, {}{}>(context);\n", evaluates_formulas, many, kinds);
}

}  // namespace

KernelSource write_source(const Graph& graph, const PassPlan& plan, std::size_t number,
                          const Target& target, int shared_limit) {
  const Pass& pass = plan.passes[number];
  KernelContext context{graph, plan.table, target};
  std::vector<GroupCode> codes;
  codes.reserve(pass.groups.size());
  for (const Group& group : pass.groups) codes.push_back(write_group(context, group, shared_limit));

  KernelSource source{.constants = std::move(context.edges)};
  source.evaluates_formulas = target.device_resident && !plan.table.needs_epilogue &&
                              pass.words > 0 && number + 1 < plan.passes.size();
  if (source.evaluates_formulas) {
    const Formula* all = plan.table.formulas.data();
    source.formulas = {all + plan.table.before[number + 1], all + plan.table.before[number + 2]};
  }
  std::map<std::string_view, int> bodies;
  std::vector<std::vector<const GroupCode*>> users;
  for (const GroupCode& code : codes) {
    const int body = bodies.try_emplace(code.body, static_cast<int>(users.size())).first->second;
    users.resize(bodies.size());
    users[body].push_back(&code);
    source.groups.push_back({body, static_cast<int>(source.bindings.size()),
                             static_cast<int>(source.constants.size()), code.tile, code.batch,
                             code.cost});
    std::ranges::copy(code.bindings.integers, std::back_inserter(source.bindings));
    std::ranges::copy(code.bindings.constants, std::back_inserter(source.constants));
    source.shared_bytes = std::max(source.shared_bytes, code.shared_bytes);
  }
  constexpr std::size_t alignment_gaps = 7 * 16;
  const std::size_t table_bytes =
      codes.size() * (sizeof(GroupTable) + sizeof(Task)) + source.formulas.size_bytes() +
      (source.bindings.size() + source.constants.size()) * sizeof(double) +
      target.types.size() * sizeof(FieldView) + alignment_gaps;
  source.tables_in_parameters = target.flat && table_bytes <= parameter_table_bytes;

  const std::string_view blocks = least_blocks(pass, source);
  const bool apart =
      !target.flat && blocks == ", 1" && std::ssize(users) > tuning::bodies_compiled_together;
  source.parts = apart ? static_cast<int>(users.size()) + 1 : 1;
  source.text =
      "#include \"reductions/backends/gpu/kernel/run.cuh\"\nusing namespace onepass::detail;\n";
  std::string cases;
  for (std::size_t body = 0; body < users.size(); ++body) {
    source.text += define_body(body, users[body], target.flat, apart);
    cases += is_called(users[body], apart)
                 ? fmt::format("    case {0}: run_{0}(arguments); break;\n", body)
                 : fmt::format("    case {0}: run{1}<Body{0}>(context); break;\n", body,
                               target.flat ? "_flat" : "");
  }
  const std::string kernel = fmt::format(
      "\nextern \"C\" __global__ void __launch_bounds__(block_threads{})\n"
      "{}(const __grid_constant__ {} arguments) {{\n"
      "  const Context context{{arguments, arguments.{}, {}}};\n"
      "  if (context.flat && blockIdx.x >= context.group().tasks) return;\n"
      "  switch (context.task.body) {{\n{}    default: __builtin_unreachable();\n  }}\n{}}}\n",
      blocks, kernel_name, source.tables_in_parameters ? "ArgumentsWithTables" : "Arguments",
      source.tables_in_parameters ? "bytes" : "tables", target.flat, cases,
      plan.table.needs_epilogue ? "" : finish_call(pass, source.evaluates_formulas));
  source.text += apart ? as_part(users.size(), kernel) : kernel;
  return source;
}

}  // namespace onepass::detail
