#include "solver/solution.hpp"

#include <algorithm>

#include "reductions/base/trace.hpp"
#include "solver/stencil.hpp"

namespace onepass::solver {

std::int64_t Solution::arrays_for(const Traits& traits) {
  return std::ssize(traits.fields) + 2 * std::int64_t{traits.components} + traits.scratch_arrays;
}

Solution::Solution(MPI_Comm comm, Machine& machine, const Model& model,
                   const Decomposition& decomposition, const Block& block)
    : machine_(machine),
      model_(model),
      block_(block),
      storage_(machine.allocate(arrays_for(model.traits()) * block.size)),
      halo_(comm, machine, decomposition, block, model.traits().components),
      interior_{{}, block.box.cells} {
  if (const std::vector<double> tables = nearest_tables(model.mesh(), block); !tables.empty()) {
    tables_ = machine.allocate(std::ssize(tables));
    machine.copy(tables.data(), tables_.get(), std::ssize(tables));
    machine.wait();
  }
  const std::int64_t reach = model.traits().reach;
  for (int axis = 2; axis >= 0; --axis) {
    if (decomposition.ranks()[axis] == 1 || block.strides[axis] == 0) continue;
    // The rim repeats some work, which a thin block cannot hide.
    if (interior_.cells[axis] < 8 * reach) {
      rim_ = {{{}, block.box.cells}};
      interior_ = {};
      break;
    }
    Box slab = interior_;
    slab.cells[axis] = reach;
    rim_.push_back(slab);
    slab.first[axis] = interior_.cells[axis] - reach;
    rim_.push_back(slab);
    interior_.first[axis] = reach;
    interior_.cells[axis] -= 2 * reach;
  }
}

void Solution::run_stage(const Stage& stage, double* needs_halo) {
  if (needs_halo == nullptr) {
    model_.advance(machine_, block_, {{}, block_.box.cells}, stage);
    return;
  }
  halo_.begin(needs_halo);
  model_.advance(machine_, block_, interior_, stage);
  halo_.finish(needs_halo);
  for (const Box& slab : rim_) model_.advance(machine_, block_, slab, stage);
}

void Solution::step(double dt) {
  if (block_.size == 0) return;
  const detail::Trace trace("solver: step");
  const std::size_t fields = model_.traits().fields.size();
  const std::size_t components = model_.traits().components;
  double* first = array(fields);
  double* second = array(fields + components);
  double* scratch = array(fields + 2 * components);
  for (std::size_t field = 0; field < fields; field += components) {
    double* base = array(field);
    run_stage({base, base, first, scratch, 1, dt, field, tables_.get()},
              halos_filled_ ? nullptr : base);
    run_stage({base, first, second, scratch, 1.0 / 4, dt, field, tables_.get()}, first);
    run_stage({base, second, base, scratch, 2.0 / 3, dt, field, tables_.get()}, second);
  }
  halos_filled_ = false;
}

void Solution::fill_halos() {
  if (halos_filled_ || block_.size == 0) return;
  const Traits& traits = model_.traits();
  for (std::size_t field = 0; field < traits.fields.size(); field += traits.components) {
    halo_.begin(array(field));
    halo_.finish(array(field));
  }
  halos_filled_ = true;
}

View Solution::view(std::size_t field) const {
  return {array(field) + block_.start,
          Type::float64,
          machine_.memory(),
          block_.box,
          block_.strides,
          block_.ghosts};
}

template <class Use>
void Solution::each_row(const Use& use) const {
  const Index3& cells = block_.box.cells;
  for (std::int64_t row = 0; block_.size > 0 && row < cells[1] * cells[2]; ++row) {
    use(block_.element({0, row % cells[1], row / cells[1]}), row * cells[0]);
  }
}

void Solution::set(std::size_t field, std::span<const double> values) {
  std::vector<double> padded(block_.size);
  each_row([&](std::int64_t element, std::int64_t dense) {
    std::copy_n(&values[dense], block_.box.cells[0], &padded[element]);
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
    if (dense != element) std::copy_n(&values[element], block_.box.cells[0], &values[dense]);
  });
  values.resize(block_.box.size());
  return values;
}

}  // namespace onepass::solver
