#include "python/native/host.hpp"

#include <utility>

#include "python/native/lock.hpp"
#include "python/native/mpi.hpp"
#include "reductions/base/notice.hpp"

namespace onepass::detail::python {

py::bytearray bytes_of(std::span<const double> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

class Host::FunctionSink final : public Sink {
 public:
  FunctionSink(Host& host, std::string name, py::handle open, py::handle append)
      : host_(host),
        name_(std::move(name)),
        label_("the output '" + name_ + "'"),
        open_(open),
        append_(append) {}

  [[nodiscard]] std::string name() const override { return name_; }
  void open(const Layout& layout) override {
    host_.call(label_, [&] { open_(Layout(layout)); });
  }
  void append(const Row& row) override {
    // Ctrl-C is no fault of the output, which goes on. If it came while the kernel ran, Python
    // would raise it in the function's first line, so it is taken beforehand.
    host_.call(label_, [&] {
      if (PyErr_CheckSignals() != 0)
        host_.interrupt_ = std::make_exception_ptr(py::error_already_set());
      try {
        append_(row.step, row.time, bytes_of(row.values));
      } catch (const py::error_already_set& error) {
        if (!error.matches(PyExc_KeyboardInterrupt)) throw;
        host_.interrupt_ = std::current_exception();
      }
    });
  }

 private:
  Host& host_;
  std::string name_;
  std::string label_;
  py::handle open_;
  py::handle append_;
};

Host::Host(std::optional<int> comm, const Grid& grid, const Options& options)
    : forks_at_birth_(forks()) {
  const LibraryLock lock;
  service_ = std::make_unique<Service>(communicator(comm), grid, options);
}

Host::~Host() {
  const py::error_scope keeps_what_is_being_raised;
  try {
    close(false);
  } catch (const std::exception& error) {
    notice(error.what());
  }
}

void Host::run(const std::function<void(Service&)>& work) {
  run_on(device_, work);
  raise_interrupt();
}

void Host::run_on(int device, const std::function<void(Service&)>& work) {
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
    const LibraryLock lock;
    on_device(device, [&] { work(*service_); });
  } catch (const InputError&) {
    if (next_error_) std::rethrow_exception(std::exchange(next_error_, {}));
    throw;
  } catch (const Error&) {
    raise_oldest();
    throw;
  }
}

void Host::call(const std::string& what, const std::function<void()>& function) {
  const Callback callback;
  try {
    function();
  } catch (const py::error_already_set& error) {
    raised_.push_back(std::current_exception());
    throw Error(what + " raised " + error.what());
  }
}

void Host::raise_oldest() {
  if (raised_.empty()) return;
  const std::exception_ptr oldest = raised_.front();
  raised_.pop_front();
  std::rethrow_exception(oldest);
}

void Host::raise_interrupt() {
  if (interrupt_) std::rethrow_exception(std::exchange(interrupt_, {}));
}

Clock Host::clock_of(const Moment& now) const {
  const auto& [step, time, dt, last, replayed] = now;
  Clock clock{step, time, dt.value_or(0), last, replayed};
  if (dt || !last_ || replayed) return clock;
  clock.dt = step == last_->step ? last_->dt : time - last_->time;
  return clock;
}

/// The clock is noted here, since a KeyboardInterrupt may come as soon as the call returns.
void Host::sample(const Moment& now, void* stream, py::object arrays, bool waits) {
  const Clock clock = clock_of(now);
  const auto work = [&](Service& service) {
    const bool queues = device_ != Array::on_host && service.due(clock);
    const std::optional<Clock> before = std::exchange(last_, clock);
    try {
      service.sample(clock, stream);
    } catch (const InputError&) {
      last_ = before;  // It was refused. After an output's error, it was taken.
      throw;
    }
    return queues;
  };
  queue(work, {device_, stream, std::move(arrays), waits});
}

void Host::store(const std::string& value, std::span<const View> views, const Moment& now,
                 Launch launch) {
  void* const stream = launch.stream;
  const auto work = [&](Service& service) {
    service.store(value, views, clock_of(now), stream);
    return device_ != Array::on_host;
  };
  queue(work, std::move(launch));
}

void Host::queue(const std::function<bool(Service&)>& work, Launch launch) {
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

void Host::release_arrays() {
  while (!queued_.empty() && has_passed(queued_.front().end)) {
    const Queued done = std::move(queued_.front());  // Its destructors may run any Python.
    queued_.pop_front();
  }
}

void Host::close(bool alone) {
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
      if (alone) throw Unwinding{};  // That is how its destructor knows.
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

void Host::raise_next(const py::object& error) {
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
  next_error_ = std::make_exception_ptr(py::error_already_set());
}

std::unique_ptr<Sink> Host::sink(std::string name, py::handle open, py::handle append) {
  return std::make_unique<FunctionSink>(*this, std::move(name), open, append);
}

Stretching Host::stretching(py::handle function) {
  return [this, function](double s) {
    double value = 0;
    call("a function of s", [&] { value = function(s).cast<double>(); });
    return value;
  };
}

}  // namespace onepass::detail::python
