#include "onepass/service.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "diagnostics/language/dependencies.hpp"
#include "diagnostics/language/suggestion.hpp"
#include "diagnostics/schedule/shared_state.hpp"
#include "diagnostics/service/service_state.hpp"
#include "diagnostics/service/summary.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/text.hpp"

namespace onepass {
namespace {

using detail::before_start;
using detail::Entered;
using detail::Role;

void check_samples(const std::optional<Schedule>& samples) {
  if (samples && samples->is_selective())
    throw InputError("an output's samples need every(), interval() or rows(), with no condition");
}

}  // namespace

Service::Service(MPI_Comm comm, const Grid& grid, const Options& options)
    : state_(std::make_unique<State>(std::make_shared<detail::Communicator>(comm), grid, options)) {
  const Entered state(state_);
  together(state->comm.get(), [&] { detail::validate_any_coordinates(grid); });
}

Service::Service(std::unique_ptr<State> state) : state_(std::move(state)) {}

Service::Service(Service&&) noexcept = default;

Service& Service::operator=(Service&& other) noexcept {
  Service moved(std::move(other));
  std::swap(state_, moved.state_);
  return *this;
}

Service::~Service() {
  if (state_ && !state_->finish()) static_cast<void>(state_.release());  // NOLINT: see finish().
}

void Service::set_geometry(const Geometry& geometry) {
  const Entered state(state_, before_start);
  state->mesh = std::make_shared<detail::Mesh>(state->given_grid, geometry);
  state->set_up([&](detail::Definitions& all, detail::Requests&) { all.set_mesh(state->mesh); });
}

void Service::add_field(const std::string& name, std::span<const View> views,
                        const Location& location) {
  const Entered state(state_, before_start);
  const auto index = static_cast<int>(state->fields.all().size());
  state->define({name, Role::field, {}, {}, index, location});
  state->fields.add(name, location);
  state->fields.set(index, views);
}

void Service::add_field(const std::string& name, std::span<const View> views) {
  add_field(name, views, {});
}

void Service::add_field(const std::string& name, const View& view) { add_field(name, view, {}); }

void Service::add_field(const std::string& name, const View& view, const Location& location) {
  add_field(name, std::span(&view, 1), location);
}

void Service::set_fill_value(std::string_view field, double value) {
  const Entered state(state_, before_start);
  const int index = state->index_of(field, Role::field);
  state->set_up(
      [&](detail::Definitions& all, detail::Requests&) { all.set_fill_value(index, value); });
}

void Service::add_particles(const std::string& name, const Particles& particles) {
  Entered(state_, before_start)->add_set({name, particles});
}

void Service::add_points(const std::string& name, const Points& points) {
  Entered(state_, before_start)->add_set({name, points});
}

void Service::add_constant(const std::string& name, const Expression& value) {
  Entered(state_, before_start)->define({name, Role::constant, value});
}

void Service::add_parameter(const std::string& name, double value) {
  const Entered state(state_, before_start);
  state->define({name, Role::parameter, {}, {}, static_cast<int>(state->inputs.size())});
  state->inputs.push_back(value);
}

void Service::add_derived_field(const std::string& name, const Expression& value) {
  Entered(state_, before_start)->define({name, Role::derived, value});
}

void Service::add_diagnostic(const std::string& name, const Expression& value,
                             const Details& details) {
  const Entered state(state_, before_start);
  state->define({name, Role::diagnostic, value, details});
  state->request([&](detail::Requests& all) { all.diagnostics.emplace_back(name, details); });
}

void Service::add_function(const std::string& heading, const Expression& body) {
  Entered(state_, before_start)->define({heading, Role::function, body});
}

void Service::add_builtin(const std::string& name, const Expression& value,
                          const Details& details) {
  Entered(state_, before_start)->define({name, Role::builtin, value, details});
}

void Service::enable_builtin(const std::string& name, const Details& details) {
  const Entered state(state_, before_start);
  const detail::Definition* found = state->definitions.find(name);
  if (found != nullptr && found->role != Role::builtin) {
    throw InputError(
        fmt::format("{} is not a built-in diagnostic here: another definition has that name",
                    detail::quote(name)));
  }
  if (found == nullptr) {
    std::vector<std::string> names;
    for (const Builtin& builtin : builtins()) names.push_back(builtin.name);
    throw InputError("there is no built-in diagnostic " + detail::quote(name) +
                     detail::suggestion(name, names));
  }
  state->request([&](detail::Requests& all) { all.diagnostics.emplace_back(name, details); });
}

void Service::add_output(std::unique_ptr<Sink> sink, const Schedule& schedule,
                         const std::vector<Expression>& diagnostics) {
  const Entered state(state_, before_start);
  if (!sink) throw InputError("an output needs a sink");
  if (schedule == rows()) {
    throw InputError(
        "rows() says which samples an output takes; its rows need every() or interval()");
  }
  state->requests.check_is_free(sink->name());
  const detail::Requests::Output output{std::move(sink), schedule, diagnostics};
  state->request([&](detail::Requests& all) { all.outputs.push_back(output); });
}

void Service::add_output(std::unique_ptr<Sink> sink, const Schedule& schedule,
                         const std::vector<Expression>& diagnostics, const Schedule& samples) {
  check_samples(samples);
  add_output(std::move(sink), schedule, diagnostics);
  state_->request([&](detail::Requests& all) { all.outputs.back().samples = samples; });
}

Trigger Service::add_trigger(const std::string& name, const Schedule& schedule,
                             std::vector<Expression> fields,
                             const std::optional<Schedule>& samples) {
  const Entered state(state_, before_start);
  check_samples(samples);
  if (name.empty() || schedule == rows())
    throw InputError("a trigger needs a name, and every(), interval() or at_times()");
  state->requests.check_is_free(name);
  for (Expression& field : fields) field.trigger = name;
  state->request([&](detail::Requests& all) {
    all.triggers.push_back({name, schedule, fields, samples});
  });
  state->trigger_names.push_back(name);
  return static_cast<Trigger>(state->trigger_names.size() - 1);
}

void Service::set_stop(const Expression& condition) {
  Entered(state_, before_start)->request([&](detail::Requests& all) { all.stop = condition; });
}

Watch Service::watch(const Expression& value, Masking masking) {
  const Entered state(state_, before_start);
  state->request([&](detail::Requests& all) { all.watches.emplace_back(value, masking); });
  return static_cast<Watch>(state->requests.watches.size() - 1);
}

void Service::restore_state(std::string_view state) {
  const Entered entered(state_, before_start);
  entered->restored = detail::deserialise(state);
  entered->restored_maps = {};
  entered->fields.kept() = {};
}

void Service::restore_state(ServiceState state) {
  restore_state(state.bytes);
  state_->fields.kept().restore(state, state_->comm.rank());
  std::erase_if(state.arrays, std::not_fn(detail::is_of_a_map));
  state_->restored_maps = {{}, std::move(state.arrays), state.memory};
}

PlanSummary Service::plan() {
  const Entered state(state_);
  detail::Definitions definitions = state->definitions;
  if (!state->sampler) definitions.set_readable(state->fields.readable(false));
  const detail::DiagnosticSet set(definitions, state->requests, state->options.sums,
                                  detail::sharing_of(state->comm.get()));
  PlanSummary summary =
      summarise(state->comm, definitions.graph(), set, state->fields, state->options.backend);
  state->snapshots.plan(*this, definitions, state->options, summary);
  return summary;
}

Dependencies Service::dependencies(const Expression& value) const {
  const Entered state(state_);
  const detail::Definitions& all = state->definitions;
  return detail::find_dependencies({&value, all.functions_for(Role::diagnostic)},
                                   [&](const std::string& name) -> detail::Scoped {
                                     const detail::Definition* found = all.find(name);
                                     if (found == nullptr) return {};
                                     return {&found->expression, all.functions_for(found->role)};
                                   });
}

bool Service::defines(std::string_view name) const {
  const detail::Definition* found = Entered(state_)->definitions.find(detail::key_of_name(name));
  return found != nullptr && found->role != Role::builtin;
}

std::vector<Builtin> Service::builtins() const {
  const Entered state(state_);
  std::vector<Builtin> all;
  for (const detail::Definition& definition : state->definitions.all()) {
    if (definition.role == Role::builtin)
      all.push_back({definition.name, definition.expression.text, definition.details.description});
  }
  return all;
}

ValueKind Service::kind_of(const Expression& value) {
  const Entered state(state_);
  const detail::Value found = state->definitions.translate_any_shape(value, "");
  const detail::Graph& graph = state->definitions.graph();
  const auto is_field = [&](detail::NodeId id) { return graph[id].reads_fields; };
  ValueKind kind{.shape = found.shape};
  for (const detail::Translation& scalar : found.components) {
    const detail::NodeId root = scalar.value().node;
    kind.per_cell |= graph[root].per_cell;
    kind.keyed |= graph[root].keys != detail::no_keys;
    kind.has_cells &= !graph[root].over_time && !graph.is_off_cells(graph[root].keys);
    kind.reads_fields |= std::ranges::any_of(graph.closure({root}, true), is_field);
  }
  return kind;
}

void Service::tabulate(const Expression& value, const Box& box, std::span<double> out,
                       const Clock& now) {
  const Entered state(state_);
  if (std::ssize(out) != box.size()) throw InputError("tabulate() needs one value for each cell");
  const detail::NodeId id = state->definitions.translate(value, "").node;
  detail::Graph& graph = state->definitions.graph();
  if (graph[id].reads_fields || graph[id].passes > 0 || graph[id].over_time) {
    throw InputError(detail::prefix(value.origin) + detail::quote(value.text) +
                     " cannot use stored fields, reductions or earlier rows here");
  }
  Box from_zero = box;
  for (int axis = 0; axis < 3; ++axis) from_zero.first[axis] -= grid().origin[axis];
  detail::Blocks blocks{{from_zero}, {{dense_view(Memory::host, out.data(), from_zero)}}};
  state->mesh->tabulate(blocks, {0});
  detail::CompiledPasses store(graph, plan_passes(graph, {.stores = {{0, graph.in_cells(id)}}}),
                               Backend::cpu, {});
  detail::Plan plan;
  detail::Domain& cells = plan.add(
      detail::Domain("the box", &blocks, {&plan.add({"out", detail::Lifetime::borrowed})}));
  store.add_to(plan, [&](std::size_t) -> detail::Domain& { return cells; });
  detail::Runner(state->fields.workspace())
      .run_now(plan, {state->inputs_at(now, state->instant(now))});
}

const Grid& Service::grid() const { return Entered(state_)->mesh->grid; }

const Geometry& Service::geometry() const { return Entered(state_)->mesh->geometry; }

MPI_Comm Service::communicator() const { return Entered(state_)->comm.get(); }

void Service::set_field(std::string_view name, std::span<const View> views) {
  const Entered state(state_);
  state->fields.set(state->index_of(name, Role::field), views);
}

void Service::set_field(std::string_view name, const View& view) { set_field(name, {&view, 1}); }

void Service::set_particles(std::string_view name, std::span<const ColumnView> views) {
  const Entered state(state_);
  const std::vector<detail::SetDefinition>& sets = state->definitions.sets();
  const auto found = std::ranges::find(sets, name, &detail::SetDefinition::name);
  if (found == sets.end() || found->particles() == nullptr) {
    const std::string fault = "there is no set of particles " + detail::quote(name);
    // The other ranks would go on without this one's particles.
    if (state->comm.size() > 1) state->fields.sets().spoil(fault);
    throw InputError(fault);
  }
  state->fields.sets().set(static_cast<int>(found - sets.begin()), views);
}

void Service::set_blocks(std::span<const Box> boxes) { set_blocks(boxes, {}); }

void Service::set_blocks(std::span<const Box> boxes, std::span<const int> levels) {
  Entered(state_)->fields.set_boxes(boxes, levels);
}

void Service::set_parameter(std::string_view name, double value) {
  const Entered state(state_);
  state->inputs[state->index_of(name, Role::parameter)] = value;
}

void Service::start() { Entered(state_)->start(*this); }

bool Service::due(const Clock& now) const {
  const Entered state(state_);
  return !state->sampler || state->reload_is_due || state->sampler->due(state->instant(now));
}

void Service::sample(const Clock& now, void* stream) {
  const Entered before(state_);
  before->refuse_capture("sample", stream);
  before->start(*this);
  if (!before->reload_is_due) return before->sample(*this, now, stream);
  detail::whatever_happens([&] { State::reload(*this, now); },
                           [&] { state_->sample(*this, now, stream); });
}

void Service::store(const Expression& value, std::span<const View> views, const Clock& now,
                    void* stream) {
  const Entered state(state_);
  state->refuse_capture("store", stream, views);
  state->start(*this);
  state->store(value, views, now, stream);
  if (state->editable) state->stored.emplace(value.text, value.trigger);
  state->sampler->throw_news();
}

void Service::store(const Expression& value, const View& view, const Clock& now, void* stream) {
  store(value, {&view, 1}, now, stream);
}

bool Service::should_stop() const {
  const Entered state(state_);
  if (state->sampler) return state->sampler->stopped();
  return state->requests.stop &&
         state->restored.stopped_by ==
             state->definitions.translate(*state->requests.stop, "stop").signature;
}

double Service::latest(std::string_view name) { return latest_values(name)[0]; }

double Service::latest(Watch watch) {
  return Entered(state_)->started().latest_watch(static_cast<std::size_t>(watch));
}

bool Service::fired(Trigger trigger) {
  const Entered state(state_);
  const auto handle = static_cast<std::size_t>(trigger);
  if (handle >= state->trigger_names.size()) throw InputError("there is no such trigger");
  const std::vector<detail::Requests::Trigger>& all = state->requests.triggers;
  return state->started().fired(
      std::ranges::find(all, state->trigger_names[handle], &detail::Requests::Trigger::name) -
      all.begin());
}

std::span<const double> Service::latest_values(std::string_view name) {
  return Entered(state_)->started().latest(name);
}

void Service::copy_latest(std::span<const Destination> destinations) {
  Entered(state_)->started().copy_latest(destinations);
}

Layout Service::layout_of(std::string_view name) const {
  return Entered(state_)->started().layout_of(name);
}

void Service::flush() {
  const Entered state(state_);
  if (!state->sampler) return;
  state->sampler->flush(false);
  state->finish_snapshots();
}

std::string Service::save_state() {
  ServiceState lent = lend_state();
  if (lent.arrays.empty()) return std::move(lent.bytes);
  if (!std::ranges::all_of(lent.arrays, detail::is_of_a_map)) {
    throw InputError(
        "time functions of fields keep values for every cell, which do not fit in the bytes of a "
        "saved state; save the state to a file instead");
  }
  return detail::gather_and_serialise(communicator(), lent);
}

ServiceState Service::lend_state() {
  const Entered state(state_);
  if (state->sampler) state->finish_snapshots();
  const detail::SamplerState& saved = state->sampler ? state->sampler->save() : state->restored;
  ServiceState lent = state->restored_maps;
  lent.bytes = detail::serialise(saved);
  if (state->sampler)
    lent.arrays = detail::lend_shared(saved, detail::sharing_of(state->comm.get()));
  together(state->comm.get(), [&] { state->fields.kept().lend(lent); });
  return lent;
}

std::optional<FieldPeriod> Service::period_of(const Expression& value) {
  const Entered state(state_);
  detail::FieldHistories& histories = state->started().field_histories();
  const detail::NodeId id = state->definitions.translate(value, "").node;
  for (const detail::TimeFields::Function& function : state->definitions.time_fields().functions) {
    if (function.value == id) return histories.period_of(function);
  }
  return std::nullopt;
}

void Service::close() {
  const Entered state(state_);
  if (state->unreported) std::rethrow_exception(std::exchange(state->unreported, {}));
  if (!std::exchange(state->closed, true) && state->sampler) state->close();
}

detail::Snapshots& detail::snapshots_of(Service& service) {
  return Entered(service.state_)->snapshots;
}

}  // namespace onepass
