#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include "onepass/service.hpp"
#include "python/native/array.hpp"

namespace onepass::detail::python {

/// A service as Python holds it. Every method needs the GIL.
class Host {
 public:
  Host(std::optional<int> comm, const Grid& grid, const Options& options);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  /// Runs `work` without the GIL, on the arrays' GPU. All services take turns, since neither MPI
  /// nor HDF5 need be safe for threads. What a sink raised is raised again.
  void run(const std::function<void(Service&)>& work);
  /// The same for work that is queued on a stream. `arrays` lives until that has run.
  void queue(const std::function<void(Service&)>& work, void* stream, py::object arrays,
             bool waits);
  /// Lets go of the arrays of the work that has run.
  void release_arrays();
  /// Ends the service. After an exception in the host, it does not wait long for other ranks.
  void close(bool after_exception);

  /// It takes the place of the service's next error, or is raised by close().
  void raise_next(const py::object& error);
  void set_device(int device) { device_ = device; }
  /// `append` takes a step, a time and a row's bytes, and `open` a layout.
  std::unique_ptr<Sink> sink(std::string name, const py::function& open,
                             const py::function& append);

 private:
  class FunctionSink;
  struct Queued {
    std::shared_ptr<void> event;
    py::object arrays;
  };

  std::optional<Service> service_;
  int device_ = Array::on_host;
  bool busy_ = false;
  std::exception_ptr raised_;
  std::deque<Queued> queued_;
  py::list functions_;  ///< The sinks only borrow them, as they are destroyed without the GIL.
};

py::bytearray bytes_of(std::span<const double> values);

}  // namespace onepass::detail::python
