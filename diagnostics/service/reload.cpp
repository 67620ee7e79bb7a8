// A reload builds a second service beside the running one, from the host's own definitions and the
// edited input, and resumes it from the first one's state. Until the second has started, nothing of
// the first has changed, so a faulty edit costs nothing. The second then takes over the open files.

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/service/service_state.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/base/text.hpp"

namespace onepass {

detail::FromEditableInput::FromEditableInput(Service& service,
                                             const std::shared_ptr<EditableInput>& input)
    : service_(service) {
  if (!input) return;
  const detail::Entered state(service.state_, detail::before_start);
  if (state->editable && state->editable != input)
    throw InputError("only one of a service's inputs can have 'reload: true'");
  if (!state->editable) state->of_host = {state->definitions, state->requests};
  state->editable = input;
  state->is_loading = true;
}

detail::FromEditableInput::~FromEditableInput() {
  if (service_.state_) service_.state_->is_loading = false;
}

void Service::State::look_for_edits() {
  if (!editable || sampler->broken()) return;
  if (comm.rank() == 0 && editable->has_changed()) sampler->runner().announce();
  reload_is_due = sampler->runner().is_announced();
}

void Service::State::reload(Service& service, const Clock& now) {
  State& old = *service.state_;
  old.reload_is_due = false;  // If an earlier error is thrown here, the announcement still stands.
  const ServiceState saved = service.lend_state();
  old.sampler->runner().forget_announcements();
  const std::string name = detail::quote(old.editable->name());
  Service next(std::make_unique<State>(old.shared_comm, old.given_grid, old.options));
  std::optional<std::string> text;
  try {
    text = next.state_->prepare_to_follow(next, old, saved);
  } catch (const Error& error) {
    next.state_->snapshots.let_go_of_shared();
    if (old.comm.rank() == 0) {
      detail::notice(fmt::format("the edit of {} is not used, and the run goes on as it was: {}",
                                 name, error.what()));
    }
    return;
  }
  if (!text) return;
  next.state_->sampler->take_over(*old.sampler, *text);
  old.snapshots.let_go_of_shared();
  old.snapshots.is_driven_by_host = false;
  if (old.comm.rank() == 0) {
    const std::string& ended = next.state_->ended_averages;
    detail::notice(fmt::format("the edit of {} holds from step {}{}", name, now.step,
                               ended.empty() ? "" : ", and ends the averages of " + ended));
  }
  // The old state closes the outputs that were removed as it goes.
  std::swap(service.state_, next.state_);
}

std::optional<std::string> Service::State::prepare_to_follow(Service& service, State& old,
                                                             const ServiceState& saved) {
  mesh = old.mesh;
  inputs = old.inputs;
  exceptions_at_birth = old.exceptions_at_birth;
  definitions = old.of_host.value().definitions;
  requests = old.of_host.value().requests;
  fields.follow(old.fields);
  for (const detail::SetDefinition& set : definitions.sets()) {
    const std::vector<detail::SetDefinition>& known = old.definitions.sets();
    const auto number =
        std::ranges::find(known, set.name, &detail::SetDefinition::name) - known.begin();
    fields.sets().add_from(set, old.fields.sets(), number);
  }
  const std::optional<detail::Edit> edit = old.editable->load_into(service);
  if (!edit) return std::nullopt;
  edit_may_be_cut = edit->may_be_cut;
  trigger_names = old.trigger_names;
  stored = old.stored;
  old.sampler->lend_sinks(old.requests, requests);
  snapshots.follow(old.snapshots);
  service.restore_state(saved);
  fields.kept().share(old.fields.kept());
  start(service, &old);
  return edit->text;
}

void Service::State::check_stores(State& old) {
  for (const auto& [text, trigger] : stored) {
    Expression value = text;
    value.trigger = trigger;
    const std::string label = "the host stores " + detail::quote(text);
    if (definitions.translate(value, label).signature !=
        old.definitions.translate(value, label).signature)
      throw InputError(label + ", whose meaning would change");
  }
}

void Service::State::check_ended_averages(const detail::DiagnosticSet& set, State& old) {
  const std::vector<std::string> ended = old.sampler->averages_lacking_in(definitions, set);
  if (ended.empty()) return;
  ended_averages = detail::quote_some(ended);
  if (!edit_may_be_cut) return;
  constexpr std::chrono::seconds wait(5);
  if (comm.rank() == 0) old.editable->repeat_after(wait);
  throw InputError(fmt::format(
      "it has lost its last line, so it may be half-saved, and it would end the averages of {}; it "
      "will be used if it is left alone for {} seconds",
      ended_averages, wait.count()));
}

}  // namespace onepass
