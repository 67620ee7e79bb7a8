#include "python/native/handle.hpp"

#include <algorithm>
#include <utility>

#include "python/native/lock.hpp"
#include "python/native/mpi.hpp"
#include "reductions/base/notice.hpp"

namespace onepass::detail::python {

class Handle::FunctionSink final : public Sink {
 public:
  FunctionSink(Handle& handle, std::string name, py::handle function)
      : handle_(handle), name_(std::move(name)), function_(function) {}

  [[nodiscard]] std::string name() const override { return name_; }
  void open(const Layout& layout) override { layout_ = layout; }
  void append(const Row& row) override {
    // Ctrl-C must not count as a failure of the output. If it came while the kernel ran, Python
    // would raise it in the function's first line, so pending signals are handled first.
    handle_.call("the output '" + name_ + "'", [&] {
      if (PyErr_CheckSignals() != 0)
        handle_.interrupt_ = std::make_exception_ptr(py::error_already_set());
      try {
        py::dict values;
        handle_.results_.add_columns(values, layout_.columns, layout_, row.values);
        function_(row.step, row.time, values);
      } catch (const py::error_already_set& error) {
        if (!error.matches(PyExc_KeyboardInterrupt)) throw;
        handle_.interrupt_ = std::current_exception();
      }
    });
  }

 private:
  Handle& handle_;
  std::string name_;
  py::handle function_;
  Layout layout_;
};

Handle::Handle(std::optional<int> comm, const Grid& grid, const Options& options)
    : forks_at_birth_(forks()) {
  with_library([&] { service_ = std::make_unique<Service>(communicator(comm), grid, options); });
}

Handle::~Handle() {
  const py::error_scope keeps_what_is_being_raised;
  try {
    close(false);
  } catch (const std::exception& error) {
    notice(error.what());
  }
}

void Handle::run(const std::function<void(Service&)>& work) {
  run_on(device_, work);
  raise_interrupt();
}

void Handle::run_on(int device, const std::function<void(Service&)>& work) {
  if (forks() != forks_at_birth_) {
    throw InputError(
        "this service was made before a fork, and belongs to the parent process; make another "
        "one here, or call reduce");
  }
  if (busy_) throw InputError("an output's function may not call its own service");
  if (!service_) throw InputError("the service is closed");
  try {
    const auto leave = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(leave)> inside(&(busy_ = true));
    with_library([&] { on_device(device, [&] { work(*service_); }); });
  } catch (const InputError&) {
    if (next_error_) std::rethrow_exception(std::exchange(next_error_, {}));
    throw;
  } catch (const Error&) {
    raise_oldest();
    throw;
  }
}

void Handle::call(const std::string& what, const std::function<void()>& function) {
  with_gil([&] {
    try {
      function();
    } catch (const py::error_already_set& error) {
      raised_.push_back(std::current_exception());
      throw Error(what + " raised " + error.what());
    }
  });
}

void Handle::raise_oldest() {
  if (raised_.empty()) return;
  const std::exception_ptr oldest = raised_.front();
  raised_.pop_front();
  std::rethrow_exception(oldest);
}

void Handle::raise_interrupt() {
  if (interrupt_) std::rethrow_exception(std::exchange(interrupt_, {}));
}

Clock Handle::clock_of(const ClockTuple& now) const {
  const auto& [step, time, dt, last, replayed] = now;
  Clock clock{step, time, dt.value_or(0), last, replayed};
  if (dt || !last_ || replayed) return clock;
  clock.dt = step == last_->step ? last_->dt : time - last_->time;
  return clock;
}

/// The clock is noted here, since a KeyboardInterrupt may come as soon as the call returns.
void Handle::sample(const ClockTuple& now, void* stream, py::object arrays, bool waits) {
  const Clock clock = clock_of(now);
  const auto work = [&](Service& service) {
    const bool queues = device_ != Array::on_host && service.due(clock);
    const std::optional<Clock> before = std::exchange(last_, clock);
    try {
      service.sample(clock, stream);
    } catch (const InputError&) {
      last_ = before;  // The sample was refused. After any other error, it has been taken.
      throw;
    }
    return queues;
  };
  queue(work, {device_, stream, std::move(arrays), waits});
}

void Handle::store(const std::string& value, std::span<const View> views, const ClockTuple& now,
                   Launch launch) {
  void* const stream = launch.stream;
  const auto work = [&](Service& service) {
    service.store(value, views, clock_of(now), stream);
    return device_ != Array::on_host;
  };
  queue(work, std::move(launch));
}

void Handle::queue(const std::function<bool(Service&)>& work, Launch launch) {
  Marker end;
  run_on(launch.device, [&](Service& service) {
    try {
      if (!work(service)) return;
    } catch (const InputError&) {
      throw;
    } catch (const Error&) {  // An output may have failed after the kernel was queued.
      if (launch.device != Array::on_host) wait_for(mark(launch.stream));
      throw;
    }
    end = mark(launch.stream);
    if (launch.waits) wait_for(end);
  });
  if (end) queued_.push_back({std::move(end), std::move(launch.arrays)});
  release_arrays();
  raise_interrupt();
}

py::dict Handle::latest(const std::vector<std::string>& names, bool extras) {
  std::vector<const Layout*> layouts;
  std::vector<std::span<const double>> rows;  // They all stay valid until the next sample.
  run([&](Service& service) {
    for (const std::string& name : names) {
      if (!layouts_.contains(name)) layouts_[name] = service.layout_of(name);
      const Layout& layout = *layouts.emplace_back(&layouts_[name]);
      rows.push_back(Results::is_large(layout.columns[0]) ? std::span<const double>{}
                                                          : service.latest_values(name));
    }
  });
  std::vector<py::object> rooms(names.size());
  std::vector<Destination> destinations;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!Results::is_large(layouts[i]->columns[0])) continue;
    const Results::Room room = results_.room_for(layouts[i]->columns, device_);
    rooms[i] = room.owner;
    rows[i] = destinations.emplace_back(Destination{names[i], room.numbers}).values;
  }
  if (!destinations.empty()) run([&](Service& service) { service.copy_latest(destinations); });
  py::dict values;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Layout& layout = *layouts[i];
    // A diagnostic's first column is its own value.
    const std::span columns(layout.columns.data(), extras ? layout.columns.size() : 1);
    results_.add_columns(values, columns, layout, rows[i], rooms[i]);
    if (extras) results_.add_scales(values, layout);
  }
  release_arrays();
  return values;
}

void Handle::release_arrays() {
  while (!queued_.empty() && has_passed(queued_.front().end)) {
    const Queued done = std::move(queued_.front());  // Its destructors may run any Python.
    queued_.pop_front();
  }
}

void Handle::close(bool alone) {
  if (forks() != forks_at_birth_) {  // Its files and its GPU work are the parent's to finish.
    static_cast<void>(service_.release());  // NOLINT(bugprone-unused-return-value)
  }
  if (!service_) return;
  struct Unwinding {};
  try {
    run([&](Service& service) {
      for (const Queued& work : queued_) wait_for(work.end);
      Service ending = std::move(service);
      service_.reset();
      if (alone) throw Unwinding{};  // A service that is destroyed by unwinding does not wait long.
      ending.close();
    });
  } catch (const Unwinding&) {
    raised_.clear();
    next_error_ = nullptr;
  }
  release_arrays();
  if (next_error_) std::rethrow_exception(std::exchange(next_error_, {}));
  raise_oldest();
}

void Handle::raise_next(const py::object& error) {
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
  next_error_ = std::make_exception_ptr(py::error_already_set());
}

std::unique_ptr<Sink> Handle::sink(std::string name, py::handle function) {
  return std::make_unique<FunctionSink>(*this, std::move(name), function);
}

Stretching Handle::stretching(py::handle function) {
  return [this, function](double s) {
    double value = 0;
    call("a function of s", [&] { value = function(s).cast<double>(); });
    return value;
  };
}

}  // namespace onepass::detail::python
