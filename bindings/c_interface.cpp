#include <algorithm>

#include "bindings/arguments.hpp"
#include "onepass.h"
#include "onepass/collective.hpp"
#include "onepass/input.hpp"
#include "onepass/series.hpp"
#include "onepass/version.hpp"
#include "reductions/base/float_mode.hpp"

struct onepass_service {
  onepass::Service service;
  std::string state = {};
  std::vector<onepass::View> views = {};  ///< Kept, so that set_field() does not allocate.
};

namespace {

using onepass::InputError;
using onepass::Service;
using namespace onepass::detail::c;

thread_local std::string last_error;

template <class Work>
int guarded(const Work& work) noexcept {
  const onepass::detail::DefaultFloatMode mode;
  try {
    work();
    return ONEPASS_OK;
  } catch (const std::exception& error) {
    last_error = error.what();
    return dynamic_cast<const InputError*>(&error) != nullptr ? ONEPASS_BAD_INPUT : ONEPASS_FAILED;
  }
}

template <class Work>
int with(onepass_service* handle, const Work& work) noexcept {
  return guarded([&] { work(given(handle, "the service")->service); });
}

std::span<const onepass::View> convert(onepass_service& handle, const onepass_view* views,
                                       int count) {
  handle.views.clear();
  for (const onepass_view& view : list(views, count)) handle.views.push_back(view_of(view));
  return handle.views;
}

void expect_mpi() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) throw onepass::Error("MPI is not running; call MPI_Init first");
}

onepass::Schedule schedule_from(int64_t every, double interval, const std::string& prefix) {
  if ((every == 0) == (interval == 0)) {
    throw InputError("give either " + prefix + "every or " + prefix + "interval");
  }
  return every != 0 ? onepass::every(every) : onepass::interval(interval);
}

}  // namespace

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
  return guarded([&] {
    if (service != nullptr) *service = nullptr;
    expect_mpi();
    if (comm == MPI_COMM_NULL) throw InputError("the communicator is null");
    onepass::Grid grid{.lower = triple(lower), .upper = triple(upper, 1.0)};
    onepass::Options chosen;
    onepass::together(comm, [&] {
      given(service, "the place for the service");
      grid.cells = triple(given(domain, "the domain")->cells);
      grid.origin = triple(domain->first);
      for (const std::string& word : words_of(options)) apply_option(word, grid, chosen);
    });
    *service = new onepass_service{{comm, grid, chosen}};
  });
}

int onepass_create_f(int comm, const onepass_box* domain, const double lower[3],
                     const double upper[3], const char* options, onepass_service** service) {
  if (const int status = guarded(expect_mpi); status != ONEPASS_OK) return status;
  return onepass_create(MPI_Comm_f2c(comm), domain, lower, upper, options, service);
}

int onepass_close(onepass_service* service) {
  const std::unique_ptr<onepass_service> owner(service);
  return service == nullptr ? ONEPASS_OK : with(service, [](Service& s) { s.close(); });
}

int onepass_load(onepass_service* service, const char* path) {
  return with(service, [&](Service& s) { onepass::load(s, given(path, "the path")); });
}

int onepass_set_geometry(onepass_service* service, const onepass_geometry* geometry) {
  return with(service,
              [&](Service& s) { s.set_geometry(geometry_of(*given(geometry, "the geometry"))); });
}

int onepass_add_field(onepass_service* service, const char* name, const onepass_view* views,
                      int count) {
  return with(service, [&](Service& s) {
    s.add_field(given(name, "the name"), convert(*service, views, count));
  });
}

int onepass_add_staggered_field(onepass_service* service, const char* name,
                                const onepass_view* views, int count, const char* lower_faces,
                                const char* upper_faces) {
  return with(service, [&](Service& s) {
    s.add_field(given(name, "the name"), convert(*service, views, count),
                location_of(lower_faces, upper_faces));
  });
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
                     {units == nullptr ? "" : units, description == nullptr ? "" : description});
  });
}

int onepass_add_output(onepass_service* service, const char* path, int64_t every, double interval,
                       const char* diagnostics) {
  return with(service, [&](Service& s) {
    const std::vector<std::string> names = words_of(diagnostics);
    s.add_output(onepass::hdf5_series(given(path, "the path")), schedule_from(every, interval, ""),
                 {names.begin(), names.end()});
  });
}

int onepass_add_sampled_output(onepass_service* service, const char* path, int64_t every,
                               double interval, const char* diagnostics, int64_t sample_every,
                               double sample_interval) {
  return with(service, [&](Service& s) {
    const std::vector<std::string> names = words_of(diagnostics);
    s.add_output(onepass::hdf5_series(given(path, "the path")), schedule_from(every, interval, ""),
                 {names.begin(), names.end()},
                 schedule_from(sample_every, sample_interval, "sample_"));
  });
}

int onepass_set_stop(onepass_service* service, const char* condition) {
  return with(service, [&](Service& s) { s.set_stop(given(condition, "the condition")); });
}

int onepass_restore_state(onepass_service* service, const char* state) {
  return with(service, [&](Service& s) { s.restore_state(given(state, "the state")); });
}

int onepass_ghosts(onepass_service* service, int64_t ghosts[3]) {
  return with(service,
              [&](Service& s) { std::ranges::copy(s.plan().ghosts, given(ghosts, "the result")); });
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
