#include <algorithm>
#include <map>
#include <utility>

#include "bindings/c/handle.hpp"
#include "onepass/input.hpp"
#include "onepass/version.hpp"
#include "reductions/base/set_views.hpp"

using namespace onepass;
using namespace onepass::detail::c;

namespace {

Box box_of(const onepass_box& box) { return {triple(box.first), triple(box.cells)}; }

std::vector<Box> boxes_of(const onepass_box* boxes, int count) {
  std::vector<Box> converted;
  for (const onepass_box& box : list(boxes, count)) converted.push_back(box_of(box));
  return converted;
}

/// The Fortran module gives a view that it could not make a type that stands for the cause.
const char* fault_of(const onepass_view& view) {
  switch (view.type) {
    case -101:
      return "an array must have one to three dimensions, with a value in first and in ghosts for "
             "each, and its elements must be aligned";
    case -102:
      return "an array is not allocated, or is a null pointer";
    case -103:
      return "gfortran passes a component of an array, or a pointer to one, with the wrong "
             "address; in place of onepass_array(q%e), write onepass_component(q, q(1, 1, 1)%e)";
    case -104:
      return "onepass_component takes a contiguous array, and then a component of that array's "
             "first element, which must be a double, a float, an integer or a logical";
    case -105:
      return "a column's stride must be a multiple of the size of its values";
    default:
      return "a view has an unknown type, kind of memory or number of dimensions";
  }
}

std::span<const View> convert(onepass_service& handle, const onepass_view* views, int count) {
  handle.views.clear();
  for (const onepass_view& view : list(views, count)) {
    if (view.type < ONEPASS_FLOAT64 || view.type > ONEPASS_INT32 || view.memory < ONEPASS_HOST ||
        view.memory > ONEPASS_DEVICE) {
      throw InputError(fault_of(view));
    }
    handle.views.push_back({view.data, static_cast<Type>(view.type),
                            static_cast<Memory>(view.memory), box_of(view.box),
                            triple(view.strides), triple(view.ghosts)});
  }
  return handle.views;
}

/// In the order of the constants of onepass.h.
constexpr std::array column_types{ColumnType::float64, ColumnType::float32, ColumnType::int32,
                                  ColumnType::int8,    ColumnType::int16,   ColumnType::int64,
                                  ColumnType::uint8,   ColumnType::uint16,  ColumnType::uint32,
                                  ColumnType::uint64};

bool is_column_type(int type) { return type >= 0 && type < std::ssize(column_types); }

std::span<const ColumnView> convert_columns(onepass_service& handle, const onepass_view* views,
                                            int count) {
  handle.columns.clear();
  for (const onepass_view& view : list(views, count)) {
    if (!is_column_type(view.type) || view.memory < ONEPASS_HOST || view.memory > ONEPASS_DEVICE)
      throw InputError(fault_of(view));
    if (view.box.cells[1] != 1 || view.box.cells[2] != 1)
      throw InputError("a column of particles must have one dimension");
    const ColumnType type = column_types[view.type];
    handle.columns.push_back({view.data, view.box.cells[0], view.strides[0] * detail::size_of(type),
                              type, static_cast<Memory>(view.memory)});
  }
  return handle.columns;
}

Location location_of(const char* lower_faces, const char* upper_faces) {
  Location location{};
  for (const auto& [axes, place] :
       {std::pair{lower_faces, Place::lower_face}, {upper_faces, Place::upper_face}}) {
    for (const std::string& word : words_of(axes)) {
      for (const char letter : word) {
        if (letter < 'x' || letter > 'z')
          throw InputError("faces are named by the axes x, y and z, not " + detail::quote(axes));
        if (std::exchange(location[letter - 'x'], place) != Place::centre)
          throw InputError(std::string("the faces along ") + letter + " are named twice");
      }
    }
  }
  return location;
}

template <class T>
T from_plan(const char* key, const std::map<std::string, T>& members) {
  return choose(given(key, "the key"), members, "this part of the plan has no ");
}

}  // namespace

const char* onepass_last_error() { return last_error.c_str(); }

/// For the Fortran module alone, which finds some faults itself.
extern "C" int onepass_detail_refuse(const char* message) {
  return guarded([&] { throw InputError(message); });
}

const char* onepass_version() { return version.data(); }

onepass_view onepass_dense_view(const void* array, int type, int memory, const onepass_box* box,
                                const int64_t ghosts[3]) {
  onepass_view view{array, type, memory, box == nullptr ? onepass_box{} : *box, {}, {}};
  const View dense = dense_view<double>({}, nullptr, box_of(view.box), triple(ghosts));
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

onepass_view onepass_column_view(const void* first, int type, int memory, int64_t count,
                                 int64_t stride) {
  const int size = is_column_type(type) ? detail::size_of(column_types[type]) : 1;
  return {first, stride % size == 0 ? type : -105, memory, {{}, {count, 1, 1}}, {stride / size},
          {}};
}

int onepass_close(onepass_service* service) {
  if (service == nullptr) return ONEPASS_OK;
  const std::unique_ptr<onepass_service> owner(service->in_sink ? nullptr : service);
  return with(service, [](Service& s) { s.close(); });
}

int onepass_load(onepass_service* service, const char* path) {
  return with(service, [&](Service& s) { load(s, given(path, "the path")); });
}

int onepass_include(onepass_service* service, const char* name) {
  return with(service,
              [&](Service& s) { service->input_text += include(s, {given(name, "the name")}); });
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

int onepass_add_particles(onepass_service* service, const char* name, const char* columns,
                          const onepass_view* views, int count, const char* where, int order) {
  return with(service, [&](Service& s) {
    const std::span<const ColumnView> tiles = convert_columns(*service, views, count);
    const std::vector<std::string> names = words_of(given(columns, "the list of columns"));
    if (tiles.size() < names.size())
      throw InputError(
          "every rank needs a view of each column at first, even if it has no particles");
    Particles particles{.where = or_empty(where), .order = order};
    for (std::size_t i = 0; i < names.size(); ++i) {
      particles.columns.push_back({names[i], tiles[i].type});
      particles.memory = tiles[i].memory;
    }
    s.add_particles(given(name, "the name"), particles);
    s.set_particles(name, tiles);
  });
}

int onepass_add_points(onepass_service* service, const char* name, const char* yaml) {
  return with(service,
              [&](Service& s) { add_points(s, given(name, "the name"), given(yaml, "the text")); });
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

int onepass_add_function(onepass_service* service, const char* heading, const char* body) {
  return with(service, [&](Service& s) {
    s.add_function(given(heading, "the heading"), given(body, "the body"));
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
    const PlanSummary plan = s.plan();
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
    const PlanSummary plan = s.plan();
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

int onepass_set_particles(onepass_service* service, const char* name, const onepass_view* views,
                          int count) {
  return with(service, [&](Service& s) {
    s.set_particles(given(name, "the name"), convert_columns(*service, views, count));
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
    *given(value, "the result") = s.latest(static_cast<Watch>(watch));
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
