#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "onepass/service.hpp"
#include "python/native/array.hpp"
#include "python/native/gpu.hpp"
#include "python/native/results.hpp"

namespace onepass::detail::python {

/// A Clock's members, in order. A missing dt means the time since the last sample.
using ClockTuple = std::tuple<std::int64_t, double, std::optional<double>, bool, bool>;

/// The GPU and stream on which a sample or a store runs.
struct Launch {
  int device;
  void* stream;
  py::object arrays;  ///< Kept alive until the work has run.
  bool waits;         ///< Whether the call waits for the work.
};

/// Owns the C++ service behind a Python Service. Every method needs the GIL, and the Python class
/// lets only one thread at a time call them.
///
/// Python functions are only borrowed. The Python class owns them, so that the garbage collector
/// can see them, and it closes the handle before it lets them go.
class Handle {
 public:
  Handle(std::optional<int> comm, const Grid& grid, const Options& options);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  /// Runs `work` through with_library(), on the arrays' GPU. If a user's function raised an
  /// exception, that exception is raised again in place of the service's error.
  void run(const std::function<void(Service&)>& work);
  void sample(const ClockTuple& now, void* stream, py::object arrays, bool waits);
  void store(const std::string& value, std::span<const View> views, const ClockTuple& now,
             Launch launch);
  /// The newest values of these diagnostics. `extras` adds their other columns, and their scales.
  py::dict latest(const std::vector<std::string>& names, bool extras);
  /// Ends the service. With `alone`, it does not wait long for other ranks.
  void close(bool alone);

  [[nodiscard]] Clock clock_of(const ClockTuple& now) const;
  [[nodiscard]] Clock last_clock() const { return last_.value_or(Clock{}); }
  /// Raises `error` in place of the service's next InputError, or else from close().
  void raise_next(const py::object& error);
  void set_device(int device) { device_ = device; }
  /// `function` takes a step, a time and a dictionary of values.
  std::unique_ptr<Sink> sink(std::string name, py::handle function);
  Stretching stretching(py::handle function);

 private:
  class FunctionSink;
  struct Queued {
    Marker end;
    py::object arrays;
  };

  void run_on(int device, const std::function<void(Service&)>& work);
  /// `work` returns whether it has queued anything on the stream.
  void queue(const std::function<bool(Service&)>& work, Launch launch);
  /// From within the library, calls Python. `what` names the function, for the other ranks.
  void call(const std::string& what, const std::function<void()>& function);
  /// Releases the arrays of queued work that has finished.
  void release_arrays();
  void raise_oldest();
  void raise_interrupt();

  std::unique_ptr<Service> service_;
  int device_ = Array::on_host;
  int forks_at_birth_;
  bool busy_ = false;
  std::optional<Clock> last_;
  std::deque<std::exception_ptr> raised_;  ///< Exceptions of user functions, to raise again.
  std::exception_ptr next_error_;
  std::exception_ptr interrupt_;  ///< A KeyboardInterrupt, to raise when the call ends.
  std::deque<Queued> queued_;
  std::map<std::string, Layout> layouts_;  ///< Of the diagnostics that latest() has given.
  Results results_;
};

/// Binds Handle's constructor and set_geometry, and the function constant_value. See grid.cpp.
void add_grid(py::module_& module, py::class_<Handle>& handle);

}  // namespace onepass::detail::python
