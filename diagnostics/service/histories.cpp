#include "diagnostics/service/histories.hpp"

#include <algorithm>

#include "reductions/base/float_mode.hpp"
#include "reductions/base/simd.hpp"

namespace onepass::detail {
namespace {

/// The step is passed by value, so that the compiler knows that the loop does not change it.
ONEPASS_INLINE void advance_as(TimeFunction::Kind kind, TimeStep step, Word first, Word end,
                               const double* operand, std::span<const double> condition,
                               double* result) {
  step.kind = kind;
  for (Word i = first; i < end; ++i) {
    const double given = condition.empty() ? 1 : condition[condition.size() == 1 ? 0 : i];
    result[i] = step.advance(i, operand[i], given);
  }
}

/// The commonest kinds get loops of their own, without the branches of the others.
ONEPASS_SIMD_CLONES void advance_entries(const TimeStep& step, Word first, Word end,
                                         const double* operand, std::span<const double> condition,
                                         double* result) {
  using enum TimeFunction::Kind;
  if (step.kind == mean) return advance_as(mean, step, first, end, operand, condition, result);
  if (step.kind == rate) return advance_as(rate, step, first, end, operand, condition, result);
  if (step.kind == integral)
    return advance_as(integral, step, first, end, operand, condition, result);
  advance_as(step.kind, step, first, end, operand, condition, result);
}

template <class Item>
Allocation copy_on_gpu(const std::vector<Item>& items) {
  if (items.empty()) return {};
  const std::size_t bytes = std::span(items).size_bytes();
  Allocation made = gpu_device().allocate(bytes, Memory::device, false);
  gpu_device().copy(made.get(), items.data(), bytes, nullptr);
  gpu_device().wait(nullptr);
  return made;
}

template <class Item>
void copy_back(std::vector<Item>& items, const Allocation& on_gpu) {
  if (items.empty()) return;
  gpu_device().copy(items.data(), on_gpu.get(), std::span(items).size_bytes(), nullptr);
  gpu_device().wait(nullptr);
}

}  // namespace

NodeId Histories::owner_of(NodeId id) const {
  const Node& node = definitions_.graph()[id];
  return node.time_function.kind >= TimeFunction::Kind::has_value ? node.operands[0] : id;
}

TimeStep Histories::take(NodeId id, const Instant& now, std::span<const Keep> keep) const {
  const NodeId owner = owner_of(id);
  const std::optional<std::size_t> output = set_.histories.at(owner);
  return of(owner).take(definitions_.graph()[id], now,
                        output ? keep[*output] : std::ranges::max(keep.first(set_.first_trigger)));
}

void Histories::send_to_gpu(const Table& table) {
  for (const NodeId id : table.resident) {
    if (owner_of(id) != id || resident_.contains(id)) continue;
    if (!last_sample_) last_sample_ = gpu_device().make_marker();
    const History& history = of(id);
    resident_[id] = {copy_on_gpu(history.entries), copy_on_gpu(history.batches),
                     copy_on_gpu(history.durations)};
  }
}

void Histories::fetch_from_gpu() const {
  for (const auto& [id, resident] : resident_) {
    copy_back(of(id).entries, resident.entries);
    copy_back(of(id).batches, resident.batches);
  }
}

void Histories::leave_gpu() {
  fetch_from_gpu();
  resident_.clear();
}

void Histories::begin(CompiledPasses& compiled, const Instant& now, std::span<const Keep> keep,
                      void* stream) {
  if (!resident_.empty()) last_sample_->hold_back(stream);
  const std::vector<NodeId>& ids = compiled.passes.table.resident;
  std::ranges::transform(ids, compiled.executor().time_steps.begin(), [&](NodeId id) {
    TimeStep step = take(id, now, keep);
    const Resident& resident = resident_.at(owner_of(id));
    step.entries = reinterpret_cast<HistoryEntry*>(resident.entries.get());
    step.batches = reinterpret_cast<Batches*>(resident.batches.get());
    step.durations = reinterpret_cast<double*>(resident.durations.get());
    return step;
  });
}

void Histories::end(void* stream) {
  if (!resident_.empty()) last_sample_->record(stream);
}

void Histories::finish(Values& values, std::span<const double> inputs, const Instant& now,
                       std::span<const Keep> keep, Gatherer& gatherer) const {
  const auto advance = [&](NodeId id, std::span<const double> operand,
                           std::span<const double> condition, std::span<double> result) {
    const TimeStep step = take(id, now, keep);
    const Word entries = std::ssize(result);
    constexpr Word piece = tuning::entries_of_a_large_result;
    if (entries < tuning::cells_worth_threads)
      return advance_entries(step, 0, entries, operand.data(), condition, result.data());
#pragma omp parallel
    {
      const DefaultFloatMode mode;
#pragma omp for schedule(static)
      for (Word first = 0; first < entries; first += piece) {
        advance_entries(step, first, std::min(first + piece, entries), operand.data(), condition,
                        result.data());
      }
    }
  };
  values.finish(inputs, std::ref(advance), [&](std::span<double> map) { gatherer.to_all(map); });
}

}  // namespace onepass::detail
