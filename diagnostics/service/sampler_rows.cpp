// The parts of a Sampler that turn a finished sample into rows, and flush and close the sinks.

#include <algorithm>
#include <utility>

#include "diagnostics/service/sampler.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {

/// A single GPU copies its large results straight into the row, if that is in pinned memory.
void Sampler::allocate_row() {
  std::size_t widest = 0;
  for (const DiagnosticSet::Output& output : set_.outputs) {
    std::size_t width = 0;
    for (const std::size_t i : output.diagnostics) width += newest_.whole_width(i);
    if (output.sink != nullptr) widest = std::max(widest, width);
  }
  const bool pinned = comm_.size() == 1 && widest >= tuning::entries_of_a_held_result;
  row_memory_ = device_for(pinned ? fields_.backend() : Backend::cpu)
                    .allocate(widest * sizeof(double), Memory::host, false);
  row_ = {reinterpret_cast<double*>(row_memory_.get()), widest};
}

void Sampler::keep_unwritten(std::size_t output, const Slot& slot) {
  const DiagnosticSet::Output& own = set_.outputs[output];
  UnwrittenRow& row = outputs_[output]->unwritten;
  if (slot.keep[output] == Keep::row) row.clock.reset();
  const auto has_started = [&](NodeId id) { return histories_.of(id).started; };
  if (slot.keep[output] != Keep::sample || std::ranges::none_of(own.averages, has_started)) return;
  row.clock = slot.clock;
  newest_.take_unwritten(output, *slot.values, row);
}

void Sampler::note_starts(Slot& slot, bool on_gpu) const {
  for (std::size_t o = 0; o < slot.due.size(); ++o) {
    const std::vector<NodeId>& periods = set_.outputs[o].periods;
    for (std::size_t i = 0; i < periods.size() && slot.due[o] != Due::no; ++i) {
      if (histories_.is_on_gpu(periods[i]) == on_gpu)
        slot.starts[o][i] = histories_.of(periods[i]).start_for(slot.clock.time);
    }
  }
}

void Sampler::decide_row(std::size_t output, Slot& slot) {
  if (const std::optional<Translation>& condition = set_.outputs[output].condition)
    slot.writes[output] = slot.writes[output] && holds((*slot.values)[condition->node][0]);
  if (slot.due[output] != Due::scheduled) return;
  std::optional<Clock>& written = outputs_[output]->last_written;
  if (slot.writes[output]) {
    written = slot.clock;
  } else if (output >= set_.first_trigger) {
    written.reset();
  }
}

void Sampler::deliver(Slot& slot) {
  const Values& values = *slot.values;
  const Keep of_any = std::ranges::max(std::span(slot.keep).first(set_.first_trigger));
  note_starts(slot, false);
  histories_.finish(*slot.values, slot.inputs, slot.clock, slot.keep, gatherer_);
  for (std::size_t i = 0; i < watched_.size(); ++i) watched_[i] = values[set_.watches[i]][0];
  if (set_.stop && of_any == Keep::row && holds(values[set_.stop->node][0])) {
    state_.stopped_by = set_.stop->signature;
  }
  for (std::size_t o = 0; o < slot.due.size(); ++o) {
    keep_unwritten(o, slot);
    if (slot.due[o] == Due::no) continue;
    newest_.take_row(o, values);
    decide_row(o, slot);
  }
  for (std::size_t o = 0; o < slot.due.size(); ++o) {
    if (slot.writes[o] && set_.outputs[o].sink != nullptr) write_row(o, slot);
  }
  newest_.finish(slot.number);
}

void Sampler::write_row(std::size_t output, const Slot& slot) {
  const std::vector<std::size_t>& diagnostics = set_.outputs[output].diagnostics;
  std::size_t filled = 0;
  for (std::size_t i = 0; i < diagnostics.size() && set_.whole.table.shares_out; ++i) {
    if (const Share& share = newest_.share(diagnostics[i]))
      gatherer_.to_first(newest_.row(diagnostics[i]), share, row_, filled);
    filled += newest_.whole_width(diagnostics[i]);
  }
  with_sink(output, [&](Sink& sink) {
    filled = 0;
    for (const std::size_t i : diagnostics) {
      if (!newest_.share(i)) newest_.copy_row(i, row_.subspan(filled, newest_.width(i)));
      filled += newest_.whole_width(i);
    }
    newest_.wait();
    sink.append({slot.clock.step, slot.clock.time, row_.first(filled), slot.starts[output]});
  });
}

void Sampler::flush(bool durable) {
  runner_.drain();
  each_sink([&](Sink& sink) { sink.flush(durable); });
  runner_.meet(stamp(settling));
  runner_.throw_news();
}

const SamplerState& Sampler::save() {
  flush(true);
  newest_.settle();
  histories_.fetch_from_gpu();
  return state_;
}

void Sampler::write_closing_row(std::size_t output, bool gathers) {
  const DiagnosticSet::Output& own = set_.outputs[output];
  const UnwrittenRow& row = outputs_[output]->unwritten;
  newest_.promote(output, row);
  if (own.sink == nullptr) return;
  std::size_t filled = 0;
  for (const Column& column : own.layout.columns) {
    if (comm_.rank() == 0) std::fill_n(&row_[filled], column.width, column.missing_value());
    filled += column.width;
  }
  filled = 0;
  bool lacks_maps = false;
  for (const std::size_t i : own.diagnostics) {
    const std::size_t start = std::exchange(filled, filled + newest_.whole_width(i));
    const auto found = row.values.find(key_of(set_.diagnostics[i]));
    if (found == row.values.end() || found->second.empty()) continue;
    if (newest_.share(i) && gathers)
      gatherer_.to_first(found->second, newest_.share(i), row_, start);
    if (!newest_.share(i) && comm_.rank() == 0) std::ranges::copy(found->second, &row_[start]);
    lacks_maps |= newest_.share(i) && !gathers;
  }
  with_sink(output, [&](Sink& sink) {
    if (lacks_maps)
      notice("the last row of " + quote(own.name) +
             " lacks its large maps, since the run has failed");
    std::vector<double> starts;
    for (const NodeId id : own.periods)
      starts.push_back(histories_.of(id).start_for(row.clock->time));
    sink.append({row.clock->step, row.clock->time, row_.first(filled), starts});
  });
}

void Sampler::close_sinks(bool gathers) {
  newest_.settle();
  for (std::size_t o = 0; o < outputs_.size(); ++o) {
    const UnwrittenRow& row = outputs_[o]->unwritten;
    if (row.clock && row.clock->step > outputs_[o]->last_row) write_closing_row(o, gathers);
    with_sink(o, [](Sink& sink) { sink.close(); });
  }
  working_.assign(working_.size(), false);
}

void Sampler::close() {
  const bool reported = runner_.broken();
  try {
    if (!reported) runner_.drain();
    if (!reported && set_.whole.table.shares_out) {
      // A closing row needs all ranks. The earlier rows must not wait for one that never comes.
      each_sink([](Sink& sink) { sink.flush(false); });
      runner_.meet(stamp(gathering));
    }
  } catch (const Error&) {
    close_sinks(false);
    throw;
  }
  close_sinks(!reported);
  if (reported) return;
  runner_.meet(stamp(settling));
  runner_.throw_news();
}

void Sampler::abandon() {
  if (mpi_is_live()) runner_.linger();
  close_sinks(false);
}

}  // namespace onepass::detail
