#include "python/native/host.hpp"

#include <mutex>
#include <utility>

#include "python/native/mpi.hpp"
#include "reductions/base/notice.hpp"

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::detail::python {
namespace {

/// Recursive, since a sink may use another service.
std::recursive_mutex turn;

#ifdef ONEPASS_HAS_CUDA

void on_device(int device, const std::function<void()>& work) {
  const int before = device == Array::on_host ? device : current_gpu();
  if (before == device) return work();
  check_cuda(cudaSetDevice(device));
  const auto go_back = [](const int* to) { cudaSetDevice(*to); };
  const std::unique_ptr<const int, decltype(go_back)> guard(&before);
  work();
}

std::shared_ptr<void> mark(void* stream, bool waits) {
  Event event = make_event();
  check_cuda(cudaEventRecord(event.get(), static_cast<cudaStream_t>(stream)));
  if (waits) check_cuda(cudaEventSynchronize(event.get()));
  return event;
}

bool has_passed(void* event) {
  return cudaEventQuery(static_cast<cudaEvent_t>(event)) != cudaErrorNotReady;
}

void wait_for(void* event) { cudaEventSynchronize(static_cast<cudaEvent_t>(event)); }

#else

void on_device(int /*device*/, const std::function<void()>& work) { work(); }
std::shared_ptr<void> mark(void* /*stream*/, bool /*waits*/) { return nullptr; }
bool has_passed(void* /*event*/) { return true; }
void wait_for(void* /*event*/) {}

#endif

}  // namespace

py::bytearray bytes_of(std::span<const double> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

class Host::FunctionSink final : public Sink {
 public:
  FunctionSink(Host& host, std::string name, py::handle open, py::handle append)
      : host_(host), name_(std::move(name)), open_(open), append_(append) {}

  [[nodiscard]] std::string name() const override { return name_; }
  void open(const Layout& layout) override {
    call([&] { open_(Layout(layout)); });
  }
  void append(const Row& row) override {
    call([&] { append_(row.step, row.time, bytes_of(row.values)); });
  }

 private:
  void call(const std::function<void()>& function) {
    const py::gil_scoped_acquire gil;
    try {
      function();
    } catch (const py::error_already_set& error) {
      host_.raised_ = std::current_exception();
      throw Error("the output '" + name_ + "' raised " + error.what());
    }
  }

  Host& host_;
  std::string name_;
  py::handle open_;
  py::handle append_;
};

Host::Host(std::optional<int> comm, const Grid& grid, const Options& options) {
  const py::gil_scoped_release no_gil;
  const std::lock_guard lock(turn);
  service_.emplace(communicator(comm), grid, options);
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
  try {
    const py::gil_scoped_release no_gil;
    const std::lock_guard lock(turn);
    if (busy_) throw InputError("an output's function may not call its own service");
    if (!service_) throw InputError("the service is closed");
    const auto leave = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(leave)> inside(&(busy_ = true));
    on_device(device_, [&] { work(*service_); });
  } catch (const Error&) {
    if (raised_) std::rethrow_exception(std::exchange(raised_, {}));
    throw;
  }
}

void Host::queue(const std::function<void(Service&)>& work, void* stream, py::object arrays,
                 bool waits) {
  if (device_ == Array::on_host) return run(work);
  std::shared_ptr<void> event;
  run([&](Service& service) {
    work(service);
    event = mark(stream, waits);
  });
  queued_.push_back({std::move(event), std::move(arrays)});
  release_arrays();
}

void Host::release_arrays() {
  while (!queued_.empty() && has_passed(queued_.front().event.get())) {
    const Queued done = std::move(queued_.front());  // Its destructors may run any Python.
    queued_.pop_front();
  }
}

void Host::close(bool after_exception) {
  if (!service_) return;
  const std::deque<Queued> queued = std::exchange(queued_, {});
  struct Unwinding {};
  try {
    run([&](Service& service) {
      for (const Queued& work : queued) wait_for(work.event.get());
      Service ending = std::move(service);
      service_.reset();
      if (after_exception) throw Unwinding{};  // That is how its destructor knows.
      ending.close();
    });
  } catch (const Unwinding&) {
    raised_ = nullptr;
  }
  if (raised_) std::rethrow_exception(std::exchange(raised_, {}));
}

void Host::raise_next(const py::object& error) {
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
  raised_ = std::make_exception_ptr(py::error_already_set());
}

std::unique_ptr<Sink> Host::sink(std::string name, const py::function& open,
                                 const py::function& append) {
  auto made = std::make_unique<FunctionSink>(*this, std::move(name), open, append);
  functions_.append(py::make_tuple(open, append));
  return made;
}

}  // namespace onepass::detail::python
