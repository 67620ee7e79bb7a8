#include "onepass/service.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "diagnostics/sampler.hpp"
#include "diagnostics/suggestion.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/text.hpp"
#include "reductions/cpu/interpreter.hpp"

namespace onepass {
namespace {

using detail::Role;

/// Collective. Throws InputError, naming the first line that differs from rank 0's.
void check_same(const detail::Communicator& comm, const std::string& mine) {
  std::string first = mine;
  broadcast(comm.get(), first);
  together(comm.get(), [&] {
    if (first == mine) return;
    const auto at = std::ranges::mismatch(first, mine).in1 - first.begin();
    const auto line = [&](std::string_view text) {
      const std::size_t start = text.substr(0, at).rfind('\n') + 1;
      return detail::quote(text.substr(start, text.find('\n', start) - start));
    };
    throw InputError(
        fmt::format("the ranks were set up differently: rank 0 has {} where rank {} has {}",
                    line(first), comm.rank(), line(mine)));
  });
}

}  // namespace

struct Service::State {
  State(MPI_Comm host, const Grid& of, const Options& with)
      : comm(host), grid(of), options(with), definitions(of), fields(of) {}

  void expect_unstarted() const {
    if (sampler) throw InputError("definitions must come before start() and the first sample()");
  }

  void define(detail::Definition definition) {
    expect_unstarted();
    definitions.define(std::move(definition));
  }

  [[nodiscard]] int index_of(std::string_view name, Role role) const {
    const detail::Definition* found = definitions.find(name);
    if (found != nullptr && found->role == role) return found->index;
    throw InputError(fmt::format("there is no {} {}",
                                 role == Role::field ? "stored field" : "parameter",
                                 detail::quote(name)));
  }

  detail::Sampler& started() const {
    if (!sampler) throw InputError("nothing has been sampled yet");
    return *sampler;
  }

  std::span<const double> inputs_at(const Clock& now) {
    inputs[detail::time_slot] = now.time;
    inputs[detail::step_slot] = static_cast<double>(now.step);
    inputs[detail::dt_slot] = now.dt;
    return inputs;
  }

  /// Returns false if MPI may still write to this object, which must then outlive the service.
  bool finish() noexcept {
    if (!sampler || closed) return true;
    try {
      if (std::uncaught_exceptions() > exceptions_at_birth || !detail::mpi_is_live()) {
        sampler->abandon();
      } else {
        sampler->close();
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only close() can report it.
    }
    return sampler->idle();
  }

  detail::Communicator comm;
  Grid grid;
  Options options;
  detail::Definitions definitions;
  detail::Requests requests;
  detail::Fields fields;
  detail::Progress restored;
  std::vector<double> inputs = std::vector<double>(detail::first_parameter_slot);
  std::unique_ptr<detail::Sampler> sampler;
  bool closed = false;
  int exceptions_at_birth = std::uncaught_exceptions();
};

Service::Service(MPI_Comm comm, const Grid& grid, const Options& options)
    : state_(std::make_unique<State>(comm, grid, options)) {
  together(communicator(), [&] { validate(grid); });
}

Service::Service(Service&&) noexcept = default;

Service& Service::operator=(Service&& other) noexcept {
  Service moved(std::move(other));
  std::swap(state_, moved.state_);
  return *this;
}

Service::~Service() {
  if (state_ && !state_->finish()) static_cast<void>(state_.release());  // NOLINT: see finish().
}

void Service::add_field(const std::string& name, std::span<const View> views) {
  const auto index = static_cast<int>(state_->fields.names().size());
  state_->define({name, Role::field, {}, {}, index});
  state_->fields.add(name);
  state_->fields.set(index, views);
}

void Service::add_field(const std::string& name, const View& view) { add_field(name, {&view, 1}); }

void Service::add_constant(const std::string& name, const Expression& value) {
  state_->define({name, Role::constant, value});
}

void Service::add_parameter(const std::string& name, double value) {
  state_->define({name, Role::parameter, {}, {}, static_cast<int>(state_->inputs.size())});
  state_->inputs.push_back(value);
}

void Service::add_derived_field(const std::string& name, const Expression& value) {
  state_->define({name, Role::derived, value});
}

void Service::add_diagnostic(const std::string& name, const Expression& value,
                             const Details& details) {
  state_->define({name, Role::diagnostic, value, details});
  state_->requests.diagnostics.emplace_back(name, details);
}

void Service::add_builtin(const std::string& name, const Expression& value,
                          const Details& details) {
  state_->define({name, Role::builtin, value, details});
}

void Service::enable_builtin(const std::string& name, const Details& details) {
  state_->expect_unstarted();
  const detail::Definition* found = state_->definitions.find(name);
  if (found != nullptr && found->role != Role::builtin) {
    throw InputError(
        fmt::format("{} is not a built-in diagnostic here: another definition has that name",
                    detail::quote(name)));
  }
  if (found == nullptr) {
    std::vector<std::string> names;
    for (const detail::Definition& definition : state_->definitions.all()) {
      if (definition.role == Role::builtin) names.push_back(definition.name);
    }
    throw InputError("there is no built-in diagnostic " + detail::quote(name) +
                     detail::suggestion(name, names));
  }
  state_->requests.diagnostics.emplace_back(name, details);
}

void Service::add_output(std::unique_ptr<Sink> sink, const Schedule& schedule,
                         const std::vector<Expression>& diagnostics) {
  state_->expect_unstarted();
  if (!sink) throw InputError("an output needs a sink");
  for (const detail::Requests::Output& other : state_->requests.outputs) {
    if (other.sink->name() == sink->name()) {
      throw InputError("two outputs are named " + detail::quote(sink->name()));
    }
  }
  state_->requests.outputs.push_back({std::move(sink), schedule, diagnostics});
}

void Service::set_stop(const Expression& condition) {
  state_->expect_unstarted();
  state_->requests.stop = condition;
}

Watch Service::watch(const Expression& value) {
  state_->expect_unstarted();
  state_->requests.watches.push_back(value);
  return static_cast<Watch>(state_->requests.watches.size() - 1);
}

void Service::restore_state(std::string_view state) {
  state_->expect_unstarted();
  state_->restored = detail::deserialise(state);
}

PlanSummary Service::plan() {
  detail::Definitions definitions = state_->definitions;
  const detail::Agenda agenda(definitions, state_->requests, state_->options.sums);
  PlanSummary summary;
  for (const detail::Diagnostic& diagnostic : agenda.diagnostics) {
    summary.diagnostics.push_back(diagnostic.definition->name);
  }
  for (const auto& output : state_->requests.outputs) {
    summary.outputs.push_back(output.sink->name());
  }
  summary.unrecorded = agenda.unrecorded;
  summary.passes = static_cast<int>(agenda.whole.passes.size());
  summary.ghosts = detail::ghosts_of(agenda.whole);
  std::set<int> fields;
  double bytes = 0;
  for (const detail::Pass& pass : agenda.whole.passes) {
    summary.record_bytes += pass.items.words() * static_cast<std::int64_t>(sizeof(detail::Word));
    for (const detail::Group& group : pass.groups) {
      const std::int64_t cells = group.only_cell ? 1 : Box{{}, grid().cells}.size();
      for (const int field : group.program.fields) {
        fields.insert(field);
        bytes += static_cast<double>(cells) * detail::size_of(state_->fields.types()[field]);
      }
    }
  }
  summary.bytes_read = static_cast<std::int64_t>(std::min(bytes, 0x1p62));
  for (const int field : fields) summary.fields.push_back(state_->fields.names()[field]);
  return summary;
}

void Service::tabulate(const Expression& value, const Box& box, std::span<double> out,
                       const Clock& now) {
  if (std::ssize(out) != box.size()) throw InputError("tabulate() needs one value for each cell");
  const detail::NodeId id = state_->definitions.translate(value, "").node;
  const detail::Graph& graph = state_->definitions.graph();
  if (graph[id].reads_fields || graph[id].passes > 0 || graph[id].stateful) {
    throw InputError(detail::prefix(value.origin) + detail::quote(value.text) +
                     " cannot use stored fields, reductions or earlier rows here");
  }
  Box from_zero = box;
  for (int axis = 0; axis < 3; ++axis) from_zero.first[axis] -= grid().origin[axis];
  detail::tabulate(graph, id, from_zero, state_->inputs_at(now), out.data());
}

const Grid& Service::grid() const { return state_->grid; }

MPI_Comm Service::communicator() const { return state_->comm.get(); }

void Service::set_field(std::string_view name, std::span<const View> views) {
  state_->fields.set(state_->index_of(name, Role::field), views);
}

void Service::set_field(std::string_view name, const View& view) { set_field(name, {&view, 1}); }

void Service::set_blocks(std::span<const Box> boxes) { state_->fields.set_boxes(boxes); }

void Service::set_parameter(std::string_view name, double value) {
  state_->inputs[state_->index_of(name, Role::parameter)] = value;
}

void Service::start() {
  State& state = *state_;
  if (state.closed) throw InputError("the service is closed");
  if (state.sampler) return;
  std::optional<detail::Agenda> agenda;
  std::string manifest;
  together(communicator(), [&] {
    manifest = agenda.emplace(state.definitions, state.requests, state.options.sums)
                   .manifest(state.definitions);
  });
  check_same(state.comm, fmt::format("{}back end {}, sums {}\nsaved state {:x}\n", manifest,
                                     static_cast<int>(state.options.backend),
                                     static_cast<int>(state.options.sums),
                                     detail::hash_of(detail::serialise(state.restored))));
  state.sampler =
      std::make_unique<detail::Sampler>(state.comm, state.definitions, std::move(agenda.value()),
                                        state.fields, state.options, state.restored);
}

bool Service::due(const Clock& now) const { return !state_->sampler || state_->sampler->due(now); }

void Service::sample(const Clock& now, void* stream) {
  start();
  state_->sampler->sample(now, state_->inputs_at(now), stream);
}

bool Service::should_stop() const {
  State& state = *state_;
  if (state.sampler) return state.sampler->stopped();
  return state.requests.stop &&
         state.restored.stopped_by ==
             state.definitions.translate(*state.requests.stop, "stop").signature;
}

double Service::latest(std::string_view name) { return latest_values(name)[0]; }

double Service::latest(Watch watch) {
  return state_->started().latest_watch(static_cast<std::size_t>(watch));
}

std::span<const double> Service::latest_values(std::string_view name) {
  return state_->started().latest(name);
}

void Service::flush() {
  if (state_->sampler) state_->sampler->flush(false);
}

std::string Service::save_state() {
  if (!state_->sampler) return detail::serialise(state_->restored);
  state_->sampler->flush(true);
  return detail::serialise(state_->sampler->progress());
}

void Service::close() {
  if (!std::exchange(state_->closed, true) && state_->sampler) state_->sampler->close();
}

}  // namespace onepass
