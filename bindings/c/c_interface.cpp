#include <algorithm>
#include <map>

#include "bindings/c/handle.hpp"
#include "diagnostics/language/suggestion.hpp"
#include "onepass/collective.hpp"
#include "onepass/input.hpp"
#include "onepass/series.hpp"
#include "onepass/version.hpp"
#include "reductions/base/text.hpp"

namespace {

using onepass::InputError;
using onepass::Service;
using namespace onepass::detail::c;

thread_local std::string last_error;

std::span<const onepass::View> convert(onepass_service& handle, const onepass_view* views,
                                       int count) {
  handle.views.clear();
  for (const onepass_view& view : list(views, count)) handle.views.push_back(view_of(view));
  return handle.views;
}

int create_service(MPI_Comm comm, const onepass_box* domain, const onepass::Notation& notation,
                   const double* lower, int lower_count, const double* upper, int upper_count,
                   const char* options, onepass_service** service) {
  return guarded([&] {
    if (service != nullptr) *service = nullptr;
    expect_communicator(comm);
    onepass::Grid grid{.notation = notation};
    onepass::Options chosen;
    onepass::together(comm, [&] {
      given(service, "the place for the service");
      grid.cells = triple(given(domain, "the domain")->cells);
      grid.origin = triple(domain->first);
      if (notation.axes.empty()) throw InputError("cells must have one to three values");
      set_bounds(grid.lower, lower, lower_count);
      set_bounds(grid.upper, upper, upper_count);
      for (const std::string& word : words_of(options)) apply_option(word, grid, chosen);
    });
    *service = new onepass_service{.service = {comm, grid, chosen}};
  });
}

/// The member of the plan that `key` names.
template <class T>
T from_plan(const char* key, const std::map<std::string, T>& members) {
  const auto found = members.find(given(key, "the key"));
  if (found != members.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(members.size());
  for (const auto& member : members) known.push_back(member.first);
  throw InputError("this part of the plan has no " + onepass::detail::quote(key) +
                   onepass::detail::suggestion(key, known));
}

}  // namespace

int onepass::detail::c::report(const std::exception& error) {
  last_error = error.what();
  return dynamic_cast<const InputError*>(&error) != nullptr ? ONEPASS_BAD_INPUT : ONEPASS_FAILED;
}

const char* onepass_last_error() { return last_error.c_str(); }

/// For the Fortran module alone, which finds some faults itself.
extern "C" int onepass_detail_refuse(const char* message) {
  return guarded([&] { throw InputError(message); });
}

const char* onepass_version() { return onepass::version.data(); }

onepass_view onepass_dense_view(const void* array, int type, int memory, const onepass_box* box,
                                const int64_t ghosts[3]) {
  onepass_view view{array, type, memory, box == nullptr ? onepass_box{} : *box, {}, {}};
  const onepass::View dense =
      onepass::dense_view<double>({}, nullptr, box_of(view.box), triple(ghosts));
  std::int64_t offset = 0;
  for (int axis = 0; axis < 3; ++axis) {
    view.strides[axis] = dense.strides[axis];
    view.ghosts[axis] = dense.ghosts[axis];
    offset += dense.strides[axis] * dense.ghosts[axis];
  }
  if (array != nullptr) {
    view.data = static_cast<const char*>(array) + offset * (type == ONEPASS_FLOAT64 ? 8 : 4);
  }
  return view;
}

int onepass_create(MPI_Comm comm, const onepass_box* domain, const double lower[3],
                   const double upper[3], const char* options, onepass_service** service) {
  return onepass_create_with_bounds(comm, domain, lower, lower == nullptr ? 0 : 3, upper,
                                    upper == nullptr ? 0 : 3, options, service);
}

int onepass_create_with_bounds(MPI_Comm comm, const onepass_box* domain, const double* lower,
                               int lower_count, const double* upper, int upper_count,
                               const char* options, onepass_service** service) {
  return create_service(comm, domain, {onepass::Notation::Language::c}, lower, lower_count, upper,
                        upper_count, options, service);
}

/// For the Fortran module alone, whose hosts have one to three axes and their own notation.
extern "C" int onepass_detail_create(int comm, const onepass_box* domain, int axes,
                                     const double* lower, int lower_count, const double* upper,
                                     int upper_count, const char* options,
                                     onepass_service** service) {
  if (const int status = guarded(expect_mpi); status != ONEPASS_OK) return status;
  const onepass::Notation notation{onepass::Notation::Language::fortran,
                                   std::string("xyz", axes < 1 || axes > 3 ? 0 : axes)};
  return create_service(MPI_Comm_f2c(comm), domain, notation, lower, lower_count, upper,
                        upper_count, options, service);
}

int onepass_close(onepass_service* service) {
  if (service == nullptr) return ONEPASS_OK;
  const std::unique_ptr<onepass_service> owner(service->in_sink ? nullptr : service);
  return with(service, [](Service& s) { s.close(); });
}

int onepass_load(onepass_service* service, const char* path) {
  return with(service, [&](Service& s) { onepass::load(s, given(path, "the path")); });
}

int onepass_add_field(onepass_service* service, const char* name, const onepass_view* views,
                      int count) {
  return onepass_add_staggered_field(service, name, views, count, nullptr, nullptr);
}

int onepass_add_staggered_field(onepass_service* service, const char* name,
                                const onepass_view* views, int count, const char* lower_faces,
                                const char* upper_faces) {
  return with(service, [&](Service& s) {
    s.add_field(given(name, "the name"), convert(*service, views, count),
                location_of(lower_faces, upper_faces));
  });
}

int onepass_set_fill_value(onepass_service* service, const char* field, double value) {
  return with(service, [&](Service& s) { s.set_fill_value(given(field, "the name"), value); });
}

int onepass_add_constant(onepass_service* service, const char* name, const char* expression) {
  return with(service, [&](Service& s) {
    s.add_constant(given(name, "the name"), given(expression, "the expression"));
  });
}

int onepass_add_parameter(onepass_service* service, const char* name, double value) {
  return with(service, [&](Service& s) { s.add_parameter(given(name, "the name"), value); });
}

int onepass_add_derived_field(onepass_service* service, const char* name, const char* expression) {
  return with(service, [&](Service& s) {
    s.add_derived_field(given(name, "the name"), given(expression, "the expression"));
  });
}

int onepass_add_diagnostic(onepass_service* service, const char* name, const char* expression,
                           const char* units, const char* description) {
  return with(service, [&](Service& s) {
    s.add_diagnostic(given(name, "the name"), given(expression, "the expression"),
                     {or_empty(units), or_empty(description)});
  });
}

int onepass_add_builtin(onepass_service* service, const char* name, const char* expression,
                        const char* units, const char* description) {
  return with(service, [&](Service& s) {
    s.add_builtin(given(name, "the name"), given(expression, "the expression"),
                  {or_empty(units), or_empty(description)});
  });
}

int onepass_enable_builtin(onepass_service* service, const char* name, const char* units,
                           const char* description) {
  return with(service, [&](Service& s) {
    s.enable_builtin(given(name, "the name"), {or_empty(units), or_empty(description)});
  });
}

int onepass_set_series_input(onepass_service* service, const char* text) {
  return with(service, [&](Service& /*s*/) { service->input_text = given(text, "the text"); });
}

int onepass_add_output(onepass_service* service, const char* path, int64_t every, double interval,
                       const char* diagnostics) {
  return onepass_add_sampled_output(service, path, every, interval, diagnostics, 0, 0);
}

int onepass_add_sampled_output(onepass_service* service, const char* path, int64_t every,
                               double interval, const char* diagnostics, int64_t sample_every,
                               double sample_interval) {
  return with(service, [&](Service& s) {
    add_output(s, onepass::hdf5_series(given(path, "the path"), service->input_text), every,
               interval, diagnostics, sample_every, sample_interval);
  });
}

int onepass_set_stop(onepass_service* service, const char* condition) {
  return with(service, [&](Service& s) { s.set_stop(given(condition, "the condition")); });
}

int onepass_watch(onepass_service* service, const char* expression, int* watch) {
  return with(service, [&](Service& s) {
    given(watch, "the result");
    *watch = static_cast<int>(s.watch(given(expression, "the expression")));
  });
}

int onepass_restore_state(onepass_service* service, const char* state) {
  return with(service, [&](Service& s) { s.restore_state(given(state, "the state")); });
}

int onepass_ghosts(onepass_service* service, int64_t ghosts[3]) {
  return with(service,
              [&](Service& s) { std::ranges::copy(s.plan().ghosts, given(ghosts, "the result")); });
}

int onepass_plan_number(onepass_service* service, const char* key, int64_t* value) {
  return with(service, [&](Service& s) {
    const onepass::PlanSummary plan = s.plan();
    *given(value, "the result") =
        from_plan<int64_t>(key, {{"passes", plan.passes},
                                 {"bytes_read", plan.bytes_read},
                                 {"record_bytes", plan.record_bytes},
                                 {"memory_per_rank", plan.memory_per_rank},
                                 {"memory_over_ranks", plan.memory_over_ranks}});
  });
}

int onepass_plan_names(onepass_service* service, const char* key, const char* const** names,
                       int* count) {
  return with(service, [&](Service& s) {
    const onepass::PlanSummary plan = s.plan();
    service->names = from_plan<std::vector<std::string>>(key, {{"diagnostics", plan.diagnostics},
                                                               {"outputs", plan.outputs},
                                                               {"fields", plan.fields},
                                                               {"unrecorded", plan.unrecorded}});
    service->name_pointers.clear();
    for (const std::string& name : service->names) service->name_pointers.push_back(name.c_str());
    *given(names, "the result") = service->name_pointers.data();
    *given(count, "the result") = static_cast<int>(service->names.size());
  });
}

int onepass_tabulate(onepass_service* service, const char* expression, const onepass_box* box,
                     double* values, int64_t count, int64_t step, double time, double dt) {
  return with(service, [&](Service& s) {
    s.tabulate(given(expression, "the expression"), box_of(*given(box, "the box")),
               {values, list(values, count).size()}, {step, time, dt});
  });
}

int onepass_set_field(onepass_service* service, const char* name, const onepass_view* views,
                      int count) {
  return with(service, [&](Service& s) {
    s.set_field(given(name, "the name"), convert(*service, views, count));
  });
}

int onepass_set_blocks(onepass_service* service, const onepass_box* boxes, int count) {
  return with(service, [&](Service& s) { s.set_blocks(boxes_of(boxes, count)); });
}

int onepass_set_refined_blocks(onepass_service* service, const onepass_box* boxes,
                               const int* levels, int count) {
  return with(service,
              [&](Service& s) { s.set_blocks(boxes_of(boxes, count), list(levels, count)); });
}

int onepass_set_parameter(onepass_service* service, const char* name, double value) {
  return with(service, [&](Service& s) { s.set_parameter(given(name, "the name"), value); });
}

int onepass_start(onepass_service* service) {
  return with(service, [](Service& s) { s.start(); });
}

int onepass_due(onepass_service* service, int64_t step, double time, double dt, int last,
                int* due) {
  return with(service, [&](Service& s) {
    *given(due, "the result") = s.due({step, time, dt, last != 0}) ? 1 : 0;
  });
}

int onepass_sample(onepass_service* service, int64_t step, double time, double dt, int last,
                   void* stream) {
  return with(service, [&](Service& s) { s.sample({step, time, dt, last != 0}, stream); });
}

int onepass_replay(onepass_service* service, int64_t step, double time, double dt, void* stream) {
  return with(service, [&](Service& s) {
    s.sample({.step = step, .time = time, .dt = dt, .replayed = true}, stream);
  });
}

int onepass_store(onepass_service* service, const char* expression, const onepass_view* views,
                  int count, int64_t step, double time, double dt, void* stream) {
  return with(service, [&](Service& s) {
    s.store(given(expression, "the expression"), convert(*service, views, count), {step, time, dt},
            stream);
  });
}

int onepass_should_stop(onepass_service* service, int* stop) {
  return with(service, [&](Service& s) { *given(stop, "the result") = s.should_stop() ? 1 : 0; });
}

int onepass_latest(onepass_service* service, const char* name, double* value) {
  return with(service,
              [&](Service& s) { *given(value, "the result") = s.latest(given(name, "the name")); });
}

int onepass_latest_watch(onepass_service* service, int watch, double* value) {
  return with(service, [&](Service& s) {
    *given(value, "the result") = s.latest(static_cast<onepass::Watch>(watch));
  });
}

int onepass_latest_values(onepass_service* service, const char* name, const double** values,
                          int64_t* count) {
  return with(service, [&](Service& s) {
    const std::span<const double> latest = s.latest_values(given(name, "the name"));
    *given(values, "the result") = latest.data();
    *given(count, "the result") = std::ssize(latest);
  });
}

int onepass_save_state(onepass_service* service, const char** state) {
  return with(service, [&](Service& s) {
    service->state = s.save_state();
    *given(state, "the result") = service->state.c_str();
  });
}

int onepass_flush(onepass_service* service) {
  return with(service, [](Service& s) { s.flush(); });
}
