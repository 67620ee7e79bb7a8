// The parts of a Sampler with which it takes over from another, when the input is reloaded.

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/service/sampler.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

bool has_same_columns(const Layout& a, const Layout& b) {
  return std::ranges::equal(a.columns, b.columns, [](const Column& one, const Column& other) {
    return one.name == other.name && one.attributes == other.attributes;
  });
}

}  // namespace

std::size_t Sampler::output_named(const std::string& name) const {
  return std::ranges::find(set_.outputs, name, &DiagnosticSet::Output::name) - set_.outputs.begin();
}

void Sampler::lend_sinks(const Requests& own, Requests& edited) const {
  for (Requests::Output& request : edited.outputs) {
    const std::size_t o = output_named(request.sink->name());
    if (o >= own.outputs.size()) continue;
    request.sink = own.outputs[o].sink;
    request.is_open = true;
    int can_change = comm_.rank() == 0 && (!working_[o] || request.sink->can_change()) ? 1 : 0;
    check_mpi(MPI_Bcast(&can_change, 1, MPI_INT, 0, comm_.get()));
    if (can_change != 0 || !request.diagnostics.empty()) continue;
    std::vector<std::string>& names = request.keeps.emplace();
    for (const std::size_t i : set_.outputs[o].diagnostics)
      names.push_back(set_.diagnostics[i].definition->name);
  }
}

std::vector<std::string> Sampler::averages_lacking_in(const Definitions& edited,
                                                      const DiagnosticSet& set) const {
  std::set<std::uint64_t> staying;
  for (const auto& entry : set.histories) staying.insert(edited.history_key(entry.first));
  for (const TimeFields::Function& function : edited.time_fields().functions)
    staying.insert(function.key);
  std::set<std::string> names;
  const auto note = [&](std::uint64_t key, const TimeFunction& function, bool started,
                        const std::string& otherwise) {
    if (!started || staying.contains(key) || function.resets ||
        function.kind == TimeFunction::Kind::rate)
      return;
    const auto owner = static_cast<std::size_t>(function.owner);
    names.insert(owner < definitions_.all().size() ? definitions_.all()[owner].name : otherwise);
  };
  for (const auto& entry : set_.histories) {
    const std::uint64_t key = definitions_.history_key(entry.first);
    note(key, definitions_.graph()[entry.first].time_function, state_.histories.at(key).started,
         "a condition");
  }
  for (const TimeFields::Function& function : definitions_.time_fields().functions) {
    note(function.key, function.spec, state_.field_histories.at(function.key).started,
         function.operand);
  }
  return {names.begin(), names.end()};
}

void Sampler::check_can_follow(const Sampler& earlier) const {
  if (set_.signatures_of_watches != earlier.set_.signatures_of_watches)
    throw InputError("it would change a number that the host watches, such as its time step");
  for (const auto& [name, i] : earlier.set_.by_name) {
    const auto own = set_.by_name.find(name);
    if (!earlier.is_asked_for_[i] ||
        (own != set_.by_name.end() &&
         key_of(set_.diagnostics[own->second]) == key_of(earlier.set_.diagnostics[i])))
      continue;
    throw InputError(fmt::format("the host reads {}, so it must stay as it is", quote(name)));
  }
  for (const DiagnosticSet::Output& output : set_.outputs) {
    const std::size_t o = earlier.output_named(output.name);
    if (!output.is_open || !earlier.working_[o] ||
        has_same_columns(output.layout, earlier.set_.outputs[o].layout))
      continue;
    if (!output.sink->can_change()) {
      throw InputError(
          fmt::format("the host's own output {} must keep its diagnostics", quote(output.name)));
    }
    output.sink->check_change(output.layout);
  }
}

void Sampler::take_over(Sampler& earlier, const std::string& input) {
  for (const auto& [name, i] : earlier.set_.by_name) {
    const auto own = set_.by_name.find(name);
    if (own == set_.by_name.end() ||
        key_of(set_.diagnostics[own->second]) != key_of(earlier.set_.diagnostics[i]))
      continue;
    is_asked_for_[own->second] = earlier.is_asked_for_[i];
    const bool has_value = earlier.newest_.has_row(i) || earlier.inherited_.contains(name);
    // Every rank would need room for all of a map that the ranks share.
    if (!has_value || (earlier.newest_.share(i) && !earlier.is_asked_for_[i])) continue;
    const std::span<const double> values = earlier.latest(name);
    inherited_[name].assign(values.begin(), values.end());
  }
  for (std::size_t o = 0; o < set_.outputs.size(); ++o) {
    const DiagnosticSet::Output& output = set_.outputs[o];
    if (!output.is_open) continue;
    const std::size_t old = earlier.output_named(output.name);
    working_[o] = earlier.working_[old];
    earlier.working_[old] = false;
    if (!has_same_columns(output.layout, earlier.set_.outputs[old].layout))
      with_sink(o, [&](Sink& sink) { sink.change(output.layout, input); });
  }
}

const std::vector<double>* Sampler::inherited(std::string_view name) {
  const auto found = inherited_.find(name);
  if (found == inherited_.end()) return nullptr;
  runner_.drain();
  runner_.throw_news();
  is_asked_for_[position_of(name)] = true;
  if (!newest_.has_row(position_of(name))) return &found->second;
  inherited_.erase(found);
  return nullptr;
}

}  // namespace onepass::detail
