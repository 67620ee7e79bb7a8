#include "solver/numerics/solution.hpp"

#include <algorithm>

#include "reductions/base/trace.hpp"
#include "reductions/runtime/ghosts.hpp"
#include "solver/numerics/stencil.hpp"

namespace onepass::solver {
namespace {

std::size_t group_for(const Traits& traits, std::size_t sources) {
  return sources == 0 ? traits.components : traits.fields.size();
}

/// Halos wrap around every axis, even one with walls. The cells beyond a wall have weight 0, but
/// must hold a valid state, since a density of 0 there would give NaN.
std::vector<detail::Transfer> halo_transfers(MPI_Comm comm, const Model& model,
                                             const Decomposition& decomposition,
                                             const Index3& ghosts) {
  const auto extent = detail::Extent::both_ways(ghosts);
  std::vector<detail::GhostField> fields(model.traits().components, {.extent = extent});
  for (int i = 0; i < std::ssize(fields); ++i) fields[i].index = i;
  const detail::Mesh periodic(Grid{.cells = model.mesh().grid.cells});
  const int rank = rank_in(comm);
  const std::vector<Box> around = detail::surroundings(periodic, decomposition.box(rank), ghosts);
  return detail::ghost_transfers(periodic, decomposition.blocks_meeting(around), rank, fields,
                                 false);
}

}  // namespace

std::int64_t Solution::arrays_for(const Traits& traits, std::size_t sources) {
  return static_cast<std::int64_t>(traits.fields.size() + 2 * group_for(traits, sources) +
                                   sources) +
         traits.scratch_arrays;
}

Solution::Solution(MPI_Comm comm, Machine& machine, const Model& model,
                   const Decomposition& decomposition, const Block& block,
                   const std::vector<std::size_t>& forced, const std::vector<std::size_t>& checked)
    : machine_(machine),
      model_(model),
      block_(block),
      group_(group_for(model.traits(), forced.size())),
      storage_(machine.allocate(arrays_for(model.traits(), forced.size() + checked.size()) *
                                block.size)),
      halo_(comm, detail::backend_for(machine.memory()),
            halo_transfers(comm, model, decomposition, block.ghosts)),
      messages_(machine.device().allocate(halo_.message_bytes(), halo_.message_memory(), false)),
      interior_{{}, block.box.cells} {
  detail::Blocks system{.boxes = {block.box}};
  for (int i = 0; i < model.traits().components; ++i) system.fields.push_back({view(i)});
  halo_.set_messages(messages_.get());
  halo_.point(system, system, machine.stream());

  std::size_t last = arrays_for(model.traits(), forced.size() + checked.size());
  auto& [at_start, at_end, in_middle] = sources_;
  at_start.resize(model.traits().fields.size());
  for (const std::size_t field : forced) at_start[field] = array(--last);
  at_end = in_middle = at_start;
  for (const std::size_t field : checked) {
    at_end[field] = array(--last);
    // The last stage does not read the first stage's result, so that array is free by then.
    in_middle[field] = array(spare() + field);
  }
  if (const std::vector<double> tables = nearest_tables(model.mesh(), block); !tables.empty()) {
    tables_ = machine.allocate(std::ssize(tables));
    machine.copy(tables.data(), tables_.get(), std::ssize(tables));
    machine.wait();
  }
  const std::int64_t reach = model.traits().reach;
  for (int axis = 2; axis >= 0; --axis) {
    if (decomposition.ranks()[axis] == 1 || block.strides[axis] == 0) continue;
    // Separate slabs repeat some work, which does not pay in a thin block.
    if (interior_.cells[axis] < 8 * reach) {
      boundary_slabs_ = {{{}, block.box.cells}};
      interior_ = {};
      break;
    }
    Box slab = interior_;
    slab.cells[axis] = reach;
    boundary_slabs_.push_back(slab);
    slab.first[axis] = interior_.cells[axis] - reach;
    boundary_slabs_.push_back(slab);
    interior_.first[axis] = reach;
    interior_.cells[axis] -= 2 * reach;
  }
}

template <class Work>
void Solution::exchange_halos(std::size_t first, const Work& overlapped) {
  const auto bytes = static_cast<std::ptrdiff_t>(first * block_.size * sizeof(double));
  {
    const detail::Trace trace("solver: begin halo");
    halo_.begin(machine_.stream(), {bytes, bytes});
  }
  overlapped();
  const detail::Trace trace("solver: finish halo");
  halo_.finish(machine_.stream(), {bytes, bytes});
}

void Solution::run_stage(const Stage& stage, std::size_t current) {
  const auto advance = [&](const Box& region) { model_.advance(machine_, block_, region, stage); };
  if (halos_filled_) return advance({{}, block_.box.cells});
  exchange_halos(current, [&] { advance(interior_); });
  for (const Box& slab : boundary_slabs_) advance(slab);
}

bool Solution::step(double dt, const StoreSources& store_sources) {
  const detail::Trace trace("solver: step");
  struct Substep {
    std::size_t from, to;  ///< The first array that the stage reads, and that it writes.
    double weight;
    StageTime when;
  };
  const std::size_t fields = model_.traits().fields.size();
  const std::size_t components = model_.traits().components;
  const std::size_t first = fields;
  const std::size_t second = fields + group_;
  double* scratch = array(fields + 2 * group_);
  const bool began_filled = halos_filled_;
  bool completed = true;
  for (std::size_t base = 0; base < fields; base += group_) {
    for (const Substep& substep : {Substep{base, first, 1, StageTime::start},
                                   Substep{first, second, 1.0 / 4, StageTime::end},
                                   Substep{second, base, 2.0 / 3, StageTime::middle}}) {
      current_ = substep.from;
      halos_filled_ = began_filled && substep.from == base;
      // With sources, all fields are one group, so none has been changed before the last stage.
      completed = !store_sources || store_sources(substep.when);
      if (!completed) break;
      for (std::size_t i = 0; i < group_ && block_.size > 0; i += components) {
        const std::span sources(&sources_[static_cast<std::size_t>(substep.when)][base + i],
                                components);
        const bool forced = std::ranges::count(sources, nullptr) < std::ssize(sources);
        run_stage({array(base + i), array(substep.from + i), array(substep.to + i), scratch,
                   substep.weight, dt, base + i, tables_.get(), forced ? sources.data() : nullptr},
                  substep.from + i);
      }
    }
  }
  current_ = 0;
  halos_filled_ = false;
  return completed;
}

void Solution::fill_halos() {
  if (halos_filled_ || block_.size == 0) return;
  const Traits& traits = model_.traits();
  for (std::size_t field = 0; field < traits.fields.size(); field += traits.components)
    exchange_halos(current_ + field, [] {});
  halos_filled_ = true;
}

View Solution::view_of(const double* array) const {
  return {array + block_.start, Type::float64,  machine_.memory(),
          block_.box,           block_.strides, block_.ghosts};
}

template <class Use>
void Solution::each_row(const Use& use) const {
  const Index3& cells = box().cells;
  for (std::int64_t row = 0; block_.size > 0 && row < cells[1] * cells[2]; ++row)
    use(block_.element({0, row % cells[1], row / cells[1]}), row * cells[0]);
}

void Solution::set(std::size_t field, std::span<const double> values) {
  std::vector<double> padded(block_.size);
  each_row([&](std::int64_t element, std::int64_t dense) {
    std::copy_n(&values[dense], box().cells[0], &padded[element]);
  });
  machine_.copy(padded.data(), array(field), block_.size);
  machine_.wait();
  halos_filled_ = false;
}

std::vector<double> Solution::get(std::size_t field) const {
  std::vector<double> values(block_.size);
  machine_.copy(array(field), values.data(), block_.size);
  machine_.wait();
  each_row([&](std::int64_t element, std::int64_t dense) {
    if (dense != element) std::copy_n(&values[element], box().cells[0], &values[dense]);
  });
  values.resize(box().size());
  return values;
}

}  // namespace onepass::solver
