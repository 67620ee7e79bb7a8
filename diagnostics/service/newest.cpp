#include "diagnostics/service/newest.hpp"

#include <algorithm>
#include <utility>

#include "diagnostics/service/shared_rows.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/base/parallel.hpp"

namespace onepass::detail {

Newest::Newest(const Graph& graph, const DiagnosticSet& set)
    : graph_(graph),
      set_(set),
      has_row_(set.diagnostics.size()),
      row_is_put_off_(set.diagnostics.size()),
      last_row_(set.outputs.size()),
      last_kept_(set.outputs.size()) {
  const Sharing& sharing = set.whole.sharing;
  for (const Diagnostic& diagnostic : set.diagnostics) {
    shares_.push_back(sharing.ranks > 1 ? share_of(graph, diagnostic.value, sharing) : Share{});
    rows_.emplace_back(width_here(graph, diagnostic.value, sharing));
  }
  std::size_t most = 0;
  for (const DiagnosticSet::Output& output : set.outputs)
    most += output.diagnostics.size() + output.closing.size();
  put_off_.reserve(most);
}

std::uint64_t Newest::announce(std::span<const Due> due, std::span<const Keep> keep) {
  ++announced_;
  for (std::size_t o = 0; o < due.size(); ++o) {
    if (due[o] != Due::no) last_row_[o] = announced_;
    if (keep[o] != Keep::nothing) last_kept_[o] = announced_;
  }
  settle();
  return announced_;
}

void Newest::take_row(std::size_t output, const Values& values) {
  for (const std::size_t i : set_.outputs[output].diagnostics) {
    has_row_[i] = true;
    take({i, output, nullptr}, values);
  }
}

void Newest::take_unwritten(std::size_t output, const Values& values, UnwrittenRow& row) {
  for (const std::size_t i : set_.outputs[output].closing) take({i, output, &row}, values);
}

void Newest::take(const PutOff& wanted, const Values& values) {
  values_ = &values;
  const Translation& translation = set_.diagnostics[wanted.diagnostic].value[0];
  if (width(wanted.diagnostic) == 1 && wanted.unwritten == nullptr &&
      values.width(translation.node) == 1) {
    rows_[wanted.diagnostic][0] = values[translation.node][0];
    return;
  }
  if (width(wanted.diagnostic) < tuning::entries_of_a_large_result) return copy(wanted);
  put_off_.push_back(wanted);
  if (wanted.unwritten == nullptr) row_is_put_off_[wanted.diagnostic] = 1;
}

void Newest::copy(const PutOff& wanted) {
  const Diagnostic& diagnostic = set_.diagnostics[wanted.diagnostic];
  std::span<double> into = rows_[wanted.diagnostic];
  if (wanted.unwritten != nullptr) {
    EntryList<double>& list = wanted.unwritten->values.at(key_of(diagnostic));
    list.resize(into.size());
    list.share = share_of(graph_, diagnostic.value, set_.whole.sharing);
    into = list;
  }
  fill_here(graph_, diagnostic.value, set_.whole.sharing, *values_, into);
  values_->wait();
}

void Newest::finish(std::uint64_t sample) {
  taken_ = sample;
  if (sample != announced_) settle();
}

void Newest::settle() {
  for (const PutOff& wanted : put_off_) {
    const bool of_row = wanted.unwritten == nullptr;
    if (of_row && std::exchange(row_is_put_off_[wanted.diagnostic], 0) == 0) continue;
    try {
      if ((of_row ? last_row_ : last_kept_)[wanted.output] == taken_) {
        copy(wanted);
        continue;
      }
    } catch (const Error& error) {
      // The GPU has failed, and the sinks must still be closed.
      notice(std::string("the last values of a large result are lost: ") + error.what());
    }
    // Until the newer values have come there are none, so a failure cannot leave stale ones.
    if (of_row) {
      has_row_[wanted.diagnostic] = false;
    } else {
      wanted.unwritten->clock.reset();
    }
  }
  put_off_.clear();
}

void Newest::promote(std::size_t output, const UnwrittenRow& row) {
  for (const std::size_t i : set_.outputs[output].closing) {
    const std::vector<double>& values = row.values.at(key_of(set_.diagnostics[i]));
    std::ranges::copy(values, rows_[i].begin());
    has_row_[i] = has_row_[i] || !values.empty();
  }
}

std::span<const double> Newest::row(std::size_t diagnostic) {
  if (row_is_put_off_[diagnostic] == 0) return rows_[diagnostic];
  // A result that has ghost planes, bins or components does not lie in the table as in its row.
  const Translation& translation = set_.diagnostics[diagnostic].value[0];
  if (translation.histogram_keys == 0 && values_->width(translation.node) == width(diagnostic) &&
      set_.diagnostics[diagnostic].value.size() == 1) {
    return (*values_)[translation.node];
  }
  copy({diagnostic, 0, nullptr});
  row_is_put_off_[diagnostic] = 0;
  return rows_[diagnostic];
}

void Newest::copy_row(std::size_t diagnostic, std::span<double> into) const {
  if (row_is_put_off_[diagnostic] == 0) return copy_numbers(rows_[diagnostic], into);
  fill_here(graph_, set_.diagnostics[diagnostic].value, set_.whole.sharing, *values_, into);
}

void Newest::wait() const {
  if (!put_off_.empty()) values_->wait();
}

}  // namespace onepass::detail
