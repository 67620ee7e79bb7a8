#pragma once
// All that a Service holds.

#include <fmt/core.h>

#include <functional>

#include "diagnostics/service/editable_input.hpp"
#include "diagnostics/service/sampler.hpp"
#include "diagnostics/service/snapshots.hpp"
#include "diagnostics/service/stores.hpp"
#include "reductions/base/float_mode.hpp"
#include "reductions/base/text.hpp"

namespace onepass {
namespace detail {

/// When a call is allowed.
enum When : bool { at_any_time, before_start };

/// Gives one call access to a service's state. While it lives, the floating-point modes are the
/// defaults, whatever the host has set.
template <class State>
class Entered {
 public:
  explicit Entered(const std::unique_ptr<State>& state, When when = at_any_time)
      : state_(state.get()) {
    if (state_ == nullptr) throw Error("this service was moved from");
    if (when == before_start && state_->sampler)
      throw InputError("definitions must come before start() and the first sample()");
  }
  State* operator->() const { return state_; }

 private:
  State* state_;
  detail::DefaultFloatMode mode_;
};

}  // namespace detail

struct Service::State {
  State(std::shared_ptr<const detail::Communicator> own, const Grid& of, const Options& with)
      : shared_comm(std::move(own)),
        given_grid(of),
        mesh(std::make_shared<detail::Mesh>(of)),
        options(with),
        definitions(of),
        fields(comm, mesh) {}

  [[nodiscard]] int index_of(std::string_view name, detail::Role role) const {
    const detail::Definition* found = definitions.find(name);
    if (found != nullptr && found->role == role) return found->index;
    throw InputError(fmt::format("there is no {} {}",
                                 role == detail::Role::field ? "stored field" : "parameter",
                                 detail::quote(name)));
  }

  detail::Sampler& started() const {
    if (!sampler) throw InputError("nothing has been sampled yet");
    return *sampler;
  }

  /// Every definition goes through this. `change` takes the definitions and the requests.
  template <class Change>
  void set_up(const Change& change) {
    change(definitions, requests);
    if (of_host && !is_loading) change(of_host->definitions, of_host->requests);
  }

  void define(const detail::Definition& definition) {
    set_up([&](detail::Definitions& all, detail::Requests&) { all.define(definition); });
  }

  template <class Change>
  void request(const Change& change) {
    set_up([&](detail::Definitions&, detail::Requests& all) { change(all); });
  }

  void add_set(const detail::SetDefinition& set) {
    set_up([&](detail::Definitions& all, detail::Requests&) { all.define_set(set); });
    fields.sets().add(set);
  }

  /// The inputs of a sample or a store. `instant` is instant(now), whose `dt` may be an estimate.
  std::span<const double> inputs_at(const Clock& now, const detail::Instant& instant) {
    inputs[detail::time_slot] = now.time;
    inputs[detail::step_slot] = static_cast<double>(now.step);
    inputs[detail::dt_slot] = now.dt;
    inputs[detail::round_off_slot] = instant.round_off();
    return inputs;
  }

  /// The host's clock, read in the light of its previous sample.
  [[nodiscard]] detail::Instant instant(const Clock& now) const {
    return detail::Instant::after(sampler ? sampler->clock() : restored.clock, now);
  }

  /// Comes before any other call to CUDA, since most would break the capture. A host that uses only
  /// the CPU makes no such call.
  void refuse_capture(const char* call, void* stream, std::span<const View> written = {}) const;

  /// Collective. `old` is the state that it is to follow at a reload.
  void start(Service& service, State* old = nullptr);

  void sample(Service& service, const Clock& now, void* stream);
  void store(const Expression& value, std::span<const View> views, const Clock& now, void* stream);

  void finish_snapshots() {
    if (!snapshots.is_driven_by_host && !sampler->broken()) snapshots.finish();
  }

  void close();

  /// Closes the service in a place that cannot throw. Returns false if MPI may still write to this
  /// object, which must then never be freed.
  bool finish() noexcept;

  /// Follows each sample. It finds out, with no message of its own, whether the input was saved.
  void look_for_edits();
  /// Collective. Replaces a service's state by one with the edited input, if that can be used.
  static void reload(Service& service, const Clock& now);
  /// Collective. Starts this state from `old`, which it does not change, and returns the edited
  /// text. It returns nothing, and does not start, if the text is the one in use.
  std::optional<std::string> prepare_to_follow(Service& service, State& old,
                                               const ServiceState& saved);
  /// Throws InputError unless all that the host stores means what it did before.
  void check_stores(State& old);
  /// Finds `ended_averages`. Throws InputError if there are any and the edit may be half-saved.
  void check_ended_averages(const detail::DiagnosticSet& set, State& old);

  /// What a host or an input has asked for.
  struct Setup {
    detail::Definitions definitions;
    detail::Requests requests;
  };

  std::shared_ptr<const detail::Communicator> shared_comm;  ///< It outlasts a reload.
  const detail::Communicator& comm = *shared_comm;
  Grid given_grid;
  std::shared_ptr<const detail::Mesh> mesh;
  Options options;
  detail::Definitions definitions;
  detail::Requests requests;
  detail::Fields fields;
  detail::SamplerState restored;
  ServiceState restored_maps;  ///< The arrays of its shared lists, until start() has taken them.
  std::vector<double> inputs = std::vector<double>(detail::first_parameter_slot);
  std::unique_ptr<detail::Sampler> sampler;
  std::unique_ptr<detail::Stores> stores;
  detail::Snapshots snapshots{comm,     requests, fields,
                              restored, sampler,  std::bind_front(&State::store, this)};
  std::vector<std::string> trigger_names;  ///< By their handles, which a reload does not change.
  std::shared_ptr<detail::EditableInput> editable;
  std::optional<Setup> of_host;  ///< If an input is editable, all that does not come from it.
  bool is_loading = false;       ///< Definitions now come from that input.
  bool reload_is_due = false;
  bool edit_may_be_cut = false;  ///< Of the edit that this state was made from.
  std::string ended_averages;    ///< The names of those that it dropped, if any.
  std::set<std::pair<std::string, std::string>> stored;  ///< The host's texts and their triggers.
  bool closed = false;
  std::exception_ptr unreported;
  int exceptions_at_birth = std::uncaught_exceptions();
  detail::BeforeFinalize closer{[this] { finish(); }};
};

}  // namespace onepass
