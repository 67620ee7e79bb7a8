#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <tuple>

#include "onepass/service.hpp"
#include "python/native/array.hpp"
#include "python/native/gpu.hpp"

namespace onepass::detail::python {

/// A Clock's members in order. Without a dt, it is the time since the last sample.
using Moment = std::tuple<std::int64_t, double, std::optional<double>, bool, bool>;

/// Where work on arrays goes.
struct Launch {
  int device;
  void* stream;
  py::object arrays;  ///< It lives until the work has run.
  bool waits;         ///< Whether the call returns only then.
};

/// A service as Python holds it. Every method needs the GIL, and the Python class lets one thread
/// at a time call them.
///
/// It only borrows the functions that it is given. The Python class owns them, where the garbage
/// collector can see them, and closes this before they go.
class Host {
 public:
  Host(std::optional<int> comm, const Grid& grid, const Options& options);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  /// Runs `work` under a LibraryLock, on the arrays' GPU. What a function of the user's raised is
  /// raised again, in place of the error that it caused.
  void run(const std::function<void(Service&)>& work);
  void sample(const Moment& now, void* stream, py::object arrays, bool waits);
  void store(const std::string& value, std::span<const View> views, const Moment& now,
             Launch launch);
  /// Lets go of the arrays of the work that has run.
  void release_arrays();
  /// Ends the service. With `alone`, it does not wait long for other ranks.
  void close(bool alone);

  [[nodiscard]] Clock clock_of(const Moment& now) const;
  [[nodiscard]] Clock last_clock() const { return last_.value_or(Clock{}); }
  /// It takes the place of the service's next error, or is raised by close().
  void raise_next(const py::object& error);
  void set_device(int device) { device_ = device; }
  /// `append` takes a step, a time and a row's bytes, and `open` a layout.
  std::unique_ptr<Sink> sink(std::string name, py::handle open, py::handle append);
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
  /// Under a LibraryLock, calls Python. `what` names the function, for the other ranks.
  void call(const std::string& what, const std::function<void()>& function);
  void raise_oldest();
  void raise_interrupt();

  std::unique_ptr<Service> service_;
  int device_ = Array::on_host;
  int forks_at_birth_;
  bool busy_ = false;
  std::optional<Clock> last_;
  std::deque<std::exception_ptr> raised_;  ///< By the user's functions, and not yet raised again.
  std::exception_ptr next_error_;
  std::exception_ptr interrupt_;  ///< It came during a call, and is raised at the call's end.
  std::deque<Queued> queued_;
};

py::bytearray bytes_of(std::span<const double> values);

}  // namespace onepass::detail::python
