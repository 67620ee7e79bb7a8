// The module onepass._native: thin bindings of the C++ service. _native.pyi lists them.

#include <pybind11/stl.h>

#include <bit>
#include <tuple>
#include <type_traits>

#include "onepass/input.hpp"
#include "onepass/series.hpp"
#include "onepass/snapshots.hpp"
#include "onepass/state_file.hpp"
#include "onepass/version.hpp"
#include "python/native/handle.hpp"
#include "python/native/lock.hpp"
#include "python/native/mpi.hpp"
#include "reductions/base/capture.hpp"

namespace onepass::detail::python {
namespace {

using Text = const std::string&;
using Texts = const std::vector<std::string>&;
using Placed = const std::vector<std::pair<const Array*, Placement>>&;
/// A number of steps or an interval of time. With neither, it stands for rows().
using Period = std::pair<std::optional<std::int64_t>, std::optional<double>>;
/// The rows' period, their listed times, their condition, and the period of the samples.
using Timing = std::tuple<Period, std::optional<std::vector<double>>, std::optional<std::string>,
                          std::optional<Period>>;
using Named = const std::vector<std::pair<std::string, std::string>>&;

Schedule schedule_of(const Period& period) {
  const auto& [steps, time] = period;
  return steps ? every(*steps) : time ? interval(*time) : rows();
}

/// The schedules of the rows and of the samples.
std::pair<Schedule, std::optional<Schedule>> schedules_of(const Timing& timing) {
  const auto& [period, times, when, samples] = timing;
  const Schedule all = times ? at_times(*times) : schedule_of(period);
  return {when ? all.when(*when) : all,
          samples ? std::optional(schedule_of(*samples)) : std::nullopt};
}

std::vector<View> views_of(Placed arrays) {
  std::vector<View> views;
  views.reserve(arrays.size());
  for (const auto& [array, placement] : arrays) views.push_back(array->view(placement));
  return views;
}

/// Turns a function of a Service into a method of Handle.
template <class Result, class... Arguments>
auto method(Result (*function)(Service&, Arguments...)) {
  return [function](Handle& handle, Arguments... arguments) {
    if constexpr (std::is_void_v<Result>) {
      handle.run([&](Service& service) { function(service, arguments...); });
    } else {
      Result result{};
      handle.run([&](Service& service) { result = function(service, arguments...); });
      return result;
    }
  };
}

/// The same for a member of Service.
template <class... Arguments>
auto method(void (Service::*member)(Arguments...)) {
  return [member](Handle& handle, Arguments... arguments) {
    handle.run([&](Service& service) { (service.*member)(arguments...); });
  };
}

void translate_errors() {
  const py::module_ errors = py::module_::import("onepass._errors");
  static const py::handle failure = py::object(errors.attr("Error")).release();
  static const py::handle bad_input = py::object(errors.attr("InputError")).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      const py::object text = py::bytes(error.what()).attr("decode")("utf-8", "replace");
      const py::handle type = dynamic_cast<const InputError*>(&error) ? bad_input : failure;
      PyErr_SetObject(type.ptr(), text.ptr());
    }
  });
}

void add_values(py::module_& module) {
  py::class_<Array>(module, "Array")
      .def_static("of_buffer", &Array::of_buffer)
      .def_static("of_dlpack", &Array::of_dlpack)
      .def("type_number", [](const Array& array) { return static_cast<int>(array.column().type); })
      .def("signature", &Array::signature)
      .def("read_only", &Array::read_only);
  module.def("set_names", &set_names);
  py::class_<Placement>(module, "Placement").def(py::init<Index3, Index3, Index3>());
  py::class_<Details>(module, "Details").def(py::init<std::string, std::string, bool>());
  py::class_<Expression>(module, "Expression").def(py::init<std::string>());
  py::implicitly_convertible<py::str, Expression>();
}

void add_output(Handle& handle, Text name, const py::object& function, const Timing& timing,
                Texts names, Text input) {
  auto sink = function.is_none() ? hdf5_series(name, input) : handle.sink(name, function);
  handle.run([&](Service& service) {
    const std::vector<Expression> list(names.begin(), names.end());
    const auto [schedule, samples] = schedules_of(timing);
    if (!samples) return service.add_output(std::move(sink), schedule, list);
    service.add_output(std::move(sink), schedule, list, *samples);
  });
}

std::vector<SnapshotField> snapshot_fields(Named fields) {
  std::vector<SnapshotField> all;
  all.reserve(fields.size());
  for (const auto& [name, text] : fields) all.emplace_back(name, text);
  return all;
}

void add_snapshot_set(Service& service, Text file, const Timing& timing, Named fields, int type) {
  const auto [schedule, samples] = schedules_of(timing);
  add_snapshots(service, file, schedule, snapshot_fields(fields), Type(type), samples);
}

void load_input(Service& service, Text path, Texts host_keys, Texts settings) {
  Input input(service.communicator(), path, settings);
  load(service, input, host_keys);
}

void add_particles(Service& service, Text name,
                   const std::vector<std::pair<std::string, int>>& columns, bool on_gpu, Text where,
                   int order) {
  Particles particles{{}, on_gpu ? Memory::device : Memory::host, where, order};
  for (const auto& [column, type] : columns)
    particles.columns.push_back({column, ColumnType(type)});
  service.add_particles(name, particles);
}

/// None stands for a column that could not be borrowed, and makes the sample fail on every rank.
void set_particles(Handle& handle, Text name, const std::vector<const Array*>& arrays) {
  std::vector<ColumnView> views;
  views.reserve(arrays.size());
  for (const Array* array : arrays)
    views.push_back(array != nullptr ? array->column() : ColumnView{.count = 1});
  handle.run([&](Service& service) { service.set_particles(name, views); });
}

void add_definitions(py::class_<Handle>& handle) {
  handle.def("set_device", &Handle::set_device);
  handle.def("add_output", &add_output);
  handle.def("add_snapshots", method(add_snapshot_set));
  handle.def("load", method(load_input));
  handle.def("add_field", method(+[](Service& s, Text name, const Index3& places) {
               s.add_field(name, std::span<const View>{},
                           {Place(places[0]), Place(places[1]), Place(places[2])});
             }));
  handle.def("add_particles", method(add_particles));
  handle.def("add_points", method(add_points));
  handle.def("set_fill_value", method(&Service::set_fill_value));
  handle.def("add_constant", method(&Service::add_constant));
  handle.def("add_parameter", method(&Service::add_parameter));
  handle.def("add_derived_field", method(&Service::add_derived_field));
  handle.def("add_function", method(&Service::add_function));
  handle.def("include", [](Handle& self, Texts names) {
    std::string text;
    self.run([&](Service& s) { text = include(s, names); });
    return text;
  });
  handle.def("add_diagnostic", method(&Service::add_diagnostic));
  handle.def("add_builtin", method(&Service::add_builtin));
  handle.def("enable_builtin", method(+[](Service& s, Text name, bool on) {
               s.enable_builtin(name, {.enabled = on});
             }));
  handle.def("set_stop", method(&Service::set_stop));
  handle.def("watch", method(+[](Service& s, Text value) { return int(s.watch(value)); }));
  handle.def("restore_state", method(py::overload_cast<std::string_view>(&Service::restore_state)));
  handle.def("restore_state_file", method(restore_state));
  handle.def("plan", method(+[](Service& s) {
               const PlanSummary plan = s.plan();
               std::vector<std::tuple<std::string, std::int64_t, bool>> buffers;
               buffers.reserve(plan.buffers.size());
               for (const auto& [name, bytes, temporary] : plan.buffers)
                 buffers.emplace_back(name, bytes, temporary);
               return std::tuple(plan.diagnostics, plan.outputs, plan.passes, plan.fields,
                                 plan.ghosts, plan.bytes_read, plan.record_bytes, plan.unrecorded,
                                 plan.has_time_functions, plan.memory_per_rank,
                                 plan.memory_over_ranks, plan.steps, buffers);
             }));
  handle.def("dependencies", method(+[](Service& s, Text value) {
               const Dependencies found = s.dependencies(value);
               return std::tuple(found.names, found.undefined, found.functions, found.uses_clock,
                                 found.uses_time_functions);
             }));
  handle.def("faces", method(+[](Service& s, int axis) { return s.geometry().faces.at(axis); }));
}

void add_running(py::class_<Handle>& handle) {
  handle.def("set_blocks", method(+[](Service& s, const std::vector<std::array<Index3, 2>>& corners,
                                      const std::vector<int>& levels) {
               std::vector<Box> boxes;
               boxes.reserve(corners.size());
               for (const auto& [first, cells] : corners) boxes.push_back({first, cells});
               s.set_blocks(boxes, levels);
             }));
  handle.def("set_fields", [](Handle& self, const py::dict& fields) {
    std::vector<std::pair<std::string, std::vector<View>>> all;
    for (const auto& [name, arrays] : fields)
      all.emplace_back(name.cast<std::string>(), views_of(arrays.cast<std::decay_t<Placed>>()));
    self.run([&](Service& s) {
      for (const auto& [name, views] : all) s.set_field(name, views);
    });
  });
  handle.def("set_particles", &set_particles);
  handle.def("set_parameter", method(&Service::set_parameter));
  handle.def("start", method(&Service::start));
  handle.def("due", [](Handle& self, const ClockTuple& now) {
    bool due = false;
    self.run([&](Service& s) { due = s.due(self.clock_of(now)); });
    return due;
  });
  handle.def("last_clock", [](const Handle& self) {
    const Clock last = self.last_clock();
    return std::tuple(last.step, last.time, last.dt);
  });
  handle.def("sample", [](Handle& self, const ClockTuple& now, std::uintptr_t stream,
                          py::object arrays, bool waits) {
    self.sample(now, std::bit_cast<void*>(stream), std::move(arrays), waits);
  });
  handle.def("store", [](Handle& self, Text value, Placed out, const ClockTuple& now, int device,
                         std::uintptr_t stream, py::object arrays, bool waits) {
    self.store(value, views_of(out), now,
               {device, std::bit_cast<void*>(stream), std::move(arrays), waits});
  });
  handle.def("write_snapshot", [](Handle& self, Text file, const ClockTuple& now, Named fields,
                                  int type, std::uintptr_t stream) {
    self.run([&](Service& s) {
      write_snapshot(s, file, self.clock_of(now), snapshot_fields(fields), Type(type),
                     std::bit_cast<void*>(stream));
    });
  });
  handle.def("raise_next", &Handle::raise_next);
  handle.def("flush", method(&Service::flush));
  handle.def("close", &Handle::close);
}

void add_results(py::class_<Handle>& handle) {
  handle.def("tabulate", [](Handle& self, Text value, const Index3& first, const Index3& cells,
                            const ClockTuple& now, const py::buffer& out) {
    const py::buffer_info buffer = out.request(true);
    const std::span values(static_cast<double*>(buffer.ptr), buffer.size);
    self.run([&](Service& s) { s.tabulate(value, {first, cells}, values, self.clock_of(now)); });
  });
  handle.def("should_stop", method(+[](Service& s) { return s.should_stop(); }));
  handle.def("latest_watch", method(+[](Service& s, int watch) { return s.latest(Watch(watch)); }));
  handle.def("latest", &Handle::latest);
  handle.def("save_state_file", method(save_state));
  handle.def("save_state", [](Handle& self) {
    return py::bytes(method(+[](Service& s) { return s.save_state(); })(self));
  });
}

bool stream_is_captured(int device, std::uintptr_t stream) {
  bool captured = false;
  on_device(device, [&] { captured = is_being_captured(std::bit_cast<void*>(stream)); });
  return captured;
}

/// A stream that is being captured is left alone: a wait would break the capture, and the service
/// is about to refuse the call anyway.
void finish_stream(int device, std::uintptr_t stream) {
  if (stream_is_captured(device, stream)) return;
  const py::gil_scoped_release no_gil;
  on_device(device, [&] { wait_for(mark(std::bit_cast<void*>(stream))); });
}

}  // namespace
}  // namespace onepass::detail::python

PYBIND11_MODULE(_native, module) {
  using namespace onepass::detail::python;
  module.attr("version") = std::string(onepass::version);
  module.def("mpi_library", &mpi_library);
  module.def("wait_for_stream", &finish_stream);
  module.def("is_being_captured", &stream_is_captured);
  prepare_for_forks();
  guard_mpi_from_forks();
  translate_errors();
  add_values(module);
  py::class_<Handle> handle(module, "Handle");
  add_grid(module, handle);
  add_definitions(handle);
  add_running(handle);
  add_results(handle);
}
