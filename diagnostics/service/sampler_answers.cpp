// The parts of a Sampler that give a host its newest values.

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/language/suggestion.hpp"
#include "diagnostics/service/sampler.hpp"
#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {

std::size_t Sampler::position_of(std::string_view name) const {
  const auto found = set_.by_name.find(name);
  if (found == set_.by_name.end()) {
    std::vector<std::string> names;
    for (const auto& entry : set_.by_name) names.push_back(entry.first);
    throw InputError("there is no enabled diagnostic " + quote(name) + suggestion(name, names));
  }
  return found->second;
}

std::size_t Sampler::newest_of(std::string_view name) {
  runner_.drain();
  runner_.throw_news();
  const std::size_t position = position_of(name);
  is_asked_for_[position] = true;
  if (!newest_.has_row(position)) {
    throw InputError(quote(name) + " has no value yet: no output that records it has had a row");
  }
  return position;
}

std::span<const double> Sampler::latest(std::string_view name) {
  if (const std::vector<double>* values = inherited(name)) return *values;
  const std::size_t position = newest_of(name);
  if (!newest_.share(position)) return newest_.row(position);
  runner_.meet(stamp(hash_of(gathering, position)));
  together(comm_.get(), [&] { gathered_.resize(newest_.whole_width(position)); });
  gather_latest(position, gathered_);
  return gathered_;
}

void Sampler::gather_latest(std::size_t diagnostic, std::span<double> into) {
  const Share& share = newest_.share(diagnostic);
  const EntryRange own = gatherer_.sharing.held(share);
  newest_.copy_row(diagnostic, into.subspan(own.first, own.count));
  gatherer_.to_all(into, share.each);
}

void Sampler::copy_latest(std::span<const Destination> destinations) {
  Bits maps = 0;
  for (const Destination& destination : destinations) {
    if (inherited(destination.name) != nullptr) continue;
    const std::size_t position = newest_of(destination.name);
    if (newest_.share(position)) maps = hash_of(position, hash_of(gathering, maps));
  }
  const auto check = [&] {
    for (const auto& [name, into] : destinations) {
      if (const std::size_t width = newest_.whole_width(position_of(name)); width != into.size())
        throw InputError(
            fmt::format("{} has {} values, and not {}", quote(name), width, into.size()));
    }
  };
  if (maps != 0) runner_.meet(stamp(maps));
  maps != 0 ? together(comm_.get(), check) : check();
  for (const auto& [name, into] : destinations) {
    const std::size_t position = position_of(name);
    if (const auto found = inherited_.find(name); found != inherited_.end()) {
      std::ranges::copy(found->second, into.begin());
    } else {
      newest_.share(position) ? gather_latest(position, into) : newest_.copy_row(position, into);
    }
  }
  newest_.wait();
}

Layout Sampler::layout_of(std::string_view name) const {
  return lay_out(definitions_.graph(), {&set_.diagnostics[position_of(name)]});
}

double Sampler::latest_watch(std::size_t watch) {
  runner_.drain();
  runner_.throw_news();
  if (watch >= watched_.size() || !last_clock_) throw InputError("that watch has no value yet");
  return watched_[watch];
}

bool Sampler::fired(std::size_t trigger) {
  if (trigger >= outputs_.size() - set_.first_trigger) throw InputError("there is no such trigger");
  const OutputState& own = *outputs_[set_.first_trigger + trigger];
  if (!last_clock_ || !own.last_scheduled || own.last_scheduled->step != last_clock_->step)
    return false;
  runner_.drain();
  return own.last_written.has_value();
}

}  // namespace onepass::detail
