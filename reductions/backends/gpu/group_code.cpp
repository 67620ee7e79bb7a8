#include "reductions/backends/gpu/group_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "reductions/backends/gpu/kernel/tables.hpp"
#include "reductions/backends/gpu/line_values.hpp"
#include "reductions/backends/gpu/shared_tables.hpp"
#include "reductions/base/set_views.hpp"

namespace onepass::detail {
namespace {

class GroupWriter {
 public:
  GroupWriter(KernelContext& context, const Group& group)
      : context_(context), graph_(context.graph), group_(group) {
    for (const PlacedReduction& placed : group.reductions) {
      if (placed.reduction.entry != no_node) continue;
      ++register_counts_[placed.reduction.kind];
      ++in_registers_;
    }
  }

  GroupCode write(int shared_limit) {
    Program program = lower(graph_, group_.roots());
    const Offset reach = program.reach;
    std::vector<int>& fields = code_.bindings.integers = program.fields;
    const int reads = static_cast<int>(fields.size());
    for (const Store& store : group_.stores) {
      if (std::ranges::find(fields, store.field) == fields.end()) fields.push_back(store.field);
    }
    fields_ = static_cast<int>(fields.size());
    scattered_ = SharedTables(graph_, group_, shared_limit - shared_bytes(0, 0));
    // Two cells at once hide each other's latency, and spare sums the moves between registers.
    const bool may_pair = !context_.target.flat && group_.stores.empty() && scattered_.empty();
    std::string functions;
    // A light group leaves room for a second thread block instead.
    if (group_.may_tile && may_pair && group_.registers > tuning::light_registers)
      functions = tile_if_it_fits(program, 2, shared_limit);
    if (group_.may_tile && functions.empty()) functions = tile_if_it_fits(program, 1, shared_limit);

    const std::size_t work =
        program.code.size() + tuning::instructions_per_reduction * group_.reductions.size();
    const int loads = group_.stores.empty() && !context_.target.flat ? tuning::loads_in_flight
                                                                     : tuning::loads_between_stores;
    code_.batch =
        std::max(1, std::min(loads / std::max({reads, CellCode::loaded_ahead(program), 1}),
                             tuning::unrolled_instructions / static_cast<int>(work)));
    if (may_pair && staged_ == 0 && code_.batch == 1) pair_if_it_pays(program, shared_limit);
    functions += consume_function(program);
    code_.cost =
        std::max<double>(fields_, static_cast<double>(work) / tuning::instructions_per_read) *
            (staged_ > 0 ? cells_ : 1) +
        tuning::cost_of_a_gather * static_cast<double>(count_gathers(program));
    code_.shared_bytes = shared_bytes(ring_, copy_slots(cells_, ahead_));
    const Index3 keys = group_.key_strides(graph_);
    const bool visits_ghosts = graph_.margins(group_.keys) != Index3{};
    const bool wraps = graph_.mesh().geometry.make_ghosts && (reach != Offset{} || visits_ghosts);
    if (group_.region.set != no_set)
      functions += fmt::format("  static constexpr int set = {};\n", group_.region.set);
    code_.body = fmt::format(
        "  static constexpr int fields = {}, reads = {}, batch = {}, cells = {}, ahead = {};\n"
        "  static constexpr bool reduces = {}, refined = {}, pauses = {};\n"
        "  static constexpr bool wraps = {}, visits_ghosts = {}, shared_out = {};\n"
        "  static constexpr int staged = {}, reach_x = {}, reach_y = {}, reach_z = {};\n"
        "  static constexpr Word key_x = {}, key_y = {}, key_z = {}, first_entry = {};\n"
        "  static constexpr SharedLayout layout = shared_layout(fields, {}, {}, {}, {});\n"
        "{}{}{}{}",
        fields_, reads, code_.batch, cells_, ahead_, !group_.reductions.empty(),
        graph_.mesh().refined(), scattered_.pauses(), wraps, visits_ghosts, group_.shared_out,
        staged_, reach[0], reach[1], reach[2], keys[0], keys[1], keys[2],
        group_.first_entry(graph_), in_registers_, scattered_.bytes(), ring_,
        copy_slots(cells_, ahead_), code_.bindings.members, declare_register_accumulators(),
        scattered_.declare(), functions);
    code_.is_slab = group_.continues;
    return std::move(code_);
  }

 private:
  /// How many prefetched loads go to shared memory. A pair of cells keeps them in registers if
  /// there are enough.
  [[nodiscard]] int copy_slots(int cells, int ahead) const {
    return cells == 2 && group_.registers + 2 * ahead <= tuning::registers_with_prefetch ? 0
                                                                                         : ahead;
  }

  [[nodiscard]] int shared_bytes(int ring, int slots) const {
    return shared_layout(fields_, in_registers_, scattered_.bytes(), ring, slots).end;
  }

  [[nodiscard]] std::ptrdiff_t count_gathers(const Program& program) const {
    return std::ranges::count_if(program.code, [&](const Instruction& instruction) {
      return instruction.kind == Instruction::Kind::grid_read &&
             graph_[instruction.source].read == GridRead::value;
    });
  }

  void pair_if_it_pays(const Program& program, int shared_limit) {
    // A PrefetchBuffer copies at least four bytes at a time.
    const auto is_narrow = [&](int column) {
      return size_of(graph_.sets.at(program.set).types[column]) < 4;
    };
    if (program.set != no_set && std::ranges::any_of(program.fields, is_narrow)) return;
    const auto sums =
        std::ranges::count(group_.reductions, Accumulator::Sum,
                           [](const PlacedReduction& placed) { return placed.reduction.kind; });
    const auto loads =
        std::ranges::count(program.code, Instruction::Kind::load, &Instruction::kind);
    const int slots = 2 * CellCode::loaded_ahead(program);
    if (sums < tuning::sums_worth_pairs || slots < 2 * loads ||
        shared_bytes(0, copy_slots(2, slots)) > shared_limit) {
      return;
    }
    cells_ = 2;
    ahead_ = slots;
  }

  /// If a tile fits, rewrites `program` to read from it, and returns the functions that fill it.
  /// Otherwise returns nothing.
  std::string tile_if_it_fits(Program& program, int cells, int shared_limit) {
    const std::optional<TileShape> tile =
        tile_shape(context_.target.shape, group_.key_strides(graph_), cells);
    if (!tile) return "";
    const auto reach = [&](int side) { return program.reach[tile->axes[side]]; };
    const std::vector<NodeId> staged = worth_staging(graph_, group_.roots());
    const int area = (tile->width + 2 * reach(0)) * (tile->rows() + 2 * reach(1));
    const int items_per_thread = (area - 1) / block_threads + 1;
    if (items_per_thread > tuning::most_staged_per_thread || staged.size() > tuning::most_staged) {
      return "";
    }
    Program staging = lower(graph_, staged);
    Program consuming = lower(graph_, group_.roots(), staged);
    const int ring = static_cast<int>(staged.size()) * area * (2 * reach(2) + 2);
    const int slots = items_per_thread * CellCode::loaded_ahead(staging) +
                      cells * CellCode::loaded_ahead(consuming);
    const int spare = (shared_limit - shared_bytes(ring, copy_slots(cells, slots))) / 8;
    if (spare < 0) return "";
    LineValues lines(*tile, program.reach, static_cast<int>(staged.size()), spare);
    std::string filling = lines.take_from(staging, "staging_lines", context_, code_.bindings);
    filling += lines.take_from(consuming, "own_lines", context_, code_.bindings);
    code_.tile = tile;
    cells_ = cells;
    staged_ = staged.size();
    ring_ = ring + lines.doubles();
    ahead_ = slots;
    program = std::move(consuming);

    CellCode cell(context_, code_.bindings, staging, 1, true);
    for (std::size_t i = 0; i < staging.roots.size(); ++i) {
      cell.write_through(staging.roots[i]);
      cell.say(fmt::format("    out[{}] = v{}@;\n", i, staging.roots[i]));
    }
    return fmt::format("  using Tile = TileAxes<{}, {}, {}>;\n", fmt::join(tile->axes, ", "),
                       tile->width, tile->rows()) +
           lines.declare() + filling + cell.loader("StagedLoaded", "load_staged") +
           "  template <class Cell> ONEPASS_INLINE\n"
           "  void stage(const Cell& cella, const StagedLoaded& loadeda, auto& math, double* out) "
           "{\n" +
           cell.text + "  }\n";
  }

  [[nodiscard]] std::string declare_register_accumulators() const {
    std::string members;
    std::string visits;
    int before = 0;
    for (const auto& [kind, size] : register_counts_) {
      const bool compact = group_.compact && words_of(kind) == sum_words;
      members +=
          fmt::format("  RegisterAccumulators<{}, {}, {}, {}> {}s;\n",
                      compact ? fmt::format("Compact<{}>", type_name(kind)) : type_name(kind), size,
                      group_.shared_out ? 0 : graph_.width(group_.keys), before, type_name(kind));
      visits += fmt::format(" visit({}s);", type_name(kind));
      before += size;
    }
    return members + "  ONEPASS_INLINE void for_each_in_registers(auto visit) {" + visits + " }\n";
  }

  std::string consume_function(const Program& program) {
    CellCode cell(context_, code_.bindings, program, cells_, false);
    std::map<Accumulator, std::vector<int>> waiting;
    std::map<Accumulator, int> seen;
    const auto add = [&](Accumulator kind, int mask) {
      const std::vector<int> values = std::exchange(waiting[kind], {});
      const std::string own = fmt::format("{{double(v{}@)}}, [&] {{ return cell@.number(); }}",
                                          fmt::join(values, "@), double(v"));
      const std::string call =
          fmt::format("{}s.add<{}>", type_name(kind), seen[kind] - std::ssize(values));
      const std::string other = cells_ == 2 ? ", " + for_cell(own, 1) + ", both" : "";
      if (mask < 0) {
        cell.text += fmt::format("    {}({}{});\n", call, for_cell(own, 0), other);
        return;
      }
      const std::string masked = fmt::format("holds(v{}@)) {}({});\n", mask, call, own);
      cell.text += "    if (" + for_cell(masked, 0);
      if (cells_ == 2) cell.text += "    if (both && " + for_cell(masked, 1);
    };
    const int* root = program.roots.data();
    for (const PlacedReduction& placed : group_.reductions) {
      const int value = *root++;
      const int second = *root++;
      const Accumulator kind = placed.reduction.kind;
      cell.write_through(std::max(value, second));
      if (placed.reduction.entry != no_node) {
        cell.say(scattered_.add(placed, second, value));
        continue;
      }
      std::vector<int>& values = waiting[kind];
      values.push_back(value);
      const int together = with_kind(kind, [](auto of) { return of.together; });
      ++seen[kind];
      if (std::ssize(values) == together) add(kind, second);
    }
    for (const auto& [kind, values] : waiting) {
      if (!values.empty()) add(kind, -1);
    }
    // Every load comes before the first store.
    cell.write_through(static_cast<int>(program.code.size()) - 1);
    const std::vector<int>& fields = code_.bindings.integers;
    for (const Store& store : group_.stores) {
      cell.say(fmt::format("    store<{}>(cell@, {}, v{}@);\n",
                           c_type(context_.target.types[store.field]),
                           std::ranges::find(fields, store.field) - fields.begin(), *root));
      root += 2;
    }
    return cell.loader("Loaded", "load") +
           "  template <class Cell> ONEPASS_INLINE\n"
           "  void consume(const Cell& cella, const Loaded& loadeda" +
           (cells_ == 2 ? ", const Cell& cellb, const Loaded& loadedb, bool both" : "") + ") {\n" +
           cell.text + "  }\n";
  }

  KernelContext& context_;
  const Graph& graph_;
  const Group& group_;
  GroupCode code_;
  std::map<Accumulator, int> register_counts_;
  int in_registers_ = 0;
  SharedTables scattered_;
  int cells_ = 1;  ///< How many cells the code takes at once.
  int fields_ = 0;
  std::size_t staged_ = 0;
  int ring_ = 0;
  int ahead_ = 0;  ///< How many loads a thread's PrefetchBuffer holds.
};

}  // namespace

const char* type_name(Accumulator kind) {
#define ONEPASS_NAME(Kind) #Kind,
  return std::array{ONEPASS_ACCUMULATORS(ONEPASS_NAME)}[static_cast<std::size_t>(kind)];
#undef ONEPASS_NAME
}

GroupCode write_group(KernelContext& context, const Group& group, int shared_limit) {
  return GroupWriter(context, group).write(shared_limit);
}

}  // namespace onepass::detail
