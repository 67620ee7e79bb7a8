// The solver's stages beside a copy, and what recording every step adds to a real run.

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "benchmarks/harness.hpp"
#include "benchmarks/mixes.hpp"
#include "solver/numerics/evaluator.hpp"
#include "solver/run/run.hpp"

namespace onepass::bench {
namespace {

namespace fs = std::filesystem;

constexpr const char* heat = R"(
model: {name: advection_diffusion, diffusivity: 0.01, velocity: [1, 0.5, 0.25]}
initial: {a: sin(x)*cos(y)*cos(z)}
)";
constexpr const char* flow = R"(
model: {name: navier_stokes, viscosity: 1/1600}
initial: {rho: 1, u: sin(x)*cos(y)*cos(z), v: -cos(x)*sin(y)*cos(z), p: 70}
)";

constexpr const char* sources = "sources: {mx: 0.1*mx, my: 0.1*my, mz: 0.1*mz}\n";

constexpr const char* profiles = R"(
diagnostics:
  R: mean(rho, by=y)
  U: mean(u, by=y)
  V: mean(v, by=y)
  W: mean(w, by=y)
  P: mean(p, by=y)
  TT: mean(T, by=y)
  uu: mean(u^2, by=y)
  vv: mean(v^2, by=y)
  ww: mean(w^2, by=y)
  uv: mean(u*v, by=y)
  uT: mean(u*T, by=y)
  pp: mean(p^2, by=y)
)";
constexpr const char* statistics = R"(
diagnostics:
  u_pdf: histogram(u, bins=64, min=-1, max=1)
  v_pdf: histogram(v, bins=64, min=-1, max=1)
  w_pdf: histogram(w, bins=64, min=-1, max=1)
  p_pdf: histogram(p, bins=64, min=69, max=71)
  u_skewness: skewness(u)
  u_kurtosis: kurtosis(u)
  u_rms: rms(u - mean(u, by=y))
)";

/// Eight maps that are averaged along z, each inside a time function if one is named.
std::string maps(const char* time_function) {
  std::string body = "diagnostics:\n";
  int count = 0;
  for (const char* term : {"rho", "u", "v", "w", "p", "u^2", "v^2", "u*v"})
    body += fmt::format("  d{}: {}(mean({}, by=(y, x)))\n", count++, time_function, term);
  return body;
}

constexpr const char* channel =
    ", periodic: [true, false, true], faces: {y: pi*(1 + tanh(2*s - 1)/tanh(1))}";

/// An input in a folder of its own.
struct Case {
  Case(Backend backend, int n, int order, const std::string& body, const char* geometry) {
    fs::create_directories(folder);
    std::ofstream(command.input) << fmt::format(
        "backend: {}\ngrid: {{cells: {}, upper: 2*pi, order: {}{}}}\ntime: {{steps: 1, dt: "
        "1e-4}}\noutput: {{file: {}/run.h5}}\n{}",
        backend == Backend::cuda ? "cuda" : "cpu", n, order, geometry, folder.string(), body);
  }
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;
  ~Case() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  fs::path folder = fs::temp_directory_path() / fmt::format("onepass_benchmark_{}", getpid());
  solver::Command command{.input = folder / "input.yaml", .quiet = true};
};

struct Stepper {
  Stepper(Backend backend, int n, int order, const std::string& body, const char* geometry = "")
      : input(backend, n, order, body, geometry),
        problem(MPI_COMM_WORLD, input.command),
        machine(solver::make_machine(MPI_COMM_WORLD, backend)),
        solution(MPI_COMM_WORLD, *machine, *problem.model, problem.decomposition, problem.block(0),
                 problem.forced) {
    problem.initial->fill(solution);
    set_fields(problem.service, problem, solution);
    if (!problem.sources.empty()) evaluator.emplace(MPI_COMM_WORLD, problem, *machine, solution);
  }

  void step() {
    evaluator ? evaluator->step({.dt = 1e-4}) : solution.step(1e-4);
    machine->wait();
    if (*machine->alarm() != 0) throw Error("the solution is not finite");
  }

  void sample() {
    if (problem.samples_halos()) solution.fill_halos();
    ++steps;
    problem.service.sample({steps, 1e-4 * static_cast<double>(steps), 1e-4}, machine->stream());
  }

  Case input;
  solver::Problem problem;
  std::unique_ptr<solver::Machine> machine;
  solver::Solution solution;
  std::optional<solver::Evaluator> evaluator;
  std::int64_t steps = 0;
};

constexpr double step_cells = 256.0 * 256 * 256;

Contender copy(Backend backend) {
  const std::shared_ptr<solver::Machine> machine = solver::make_machine(MPI_COMM_WORLD, backend);
  // A step reads or writes eight arrays, and so does this.
  const auto size = static_cast<std::int64_t>(4 * step_cells);
  return {[=, from = machine->allocate(size), to = machine->allocate(size)] {
            machine->copy(from.get(), to.get(), size);
            machine->wait();
          },
          [] {}, 64 * step_cells};
}

/// A whole step: three stages, each with its halo.
Contender steps(Backend backend, int order, const std::string& body, const char* geometry = "") {
  data_slot("");
  const auto stepper = std::make_shared<Stepper>(backend, 256, order, body, geometry);
  const auto arrays = static_cast<double>(solver::Solution::arrays_for(
      stepper->problem.model->traits(), stepper->problem.sources.size()));
  return {[=] { stepper->step(); },
          [] {},
          body == heat ? 64 * step_cells : 0,
          {{"GiB", arrays * static_cast<double>(stepper->problem.block(0).size) * 8 / 0x1p30}}};
}

std::string flow30_input() {
  const MixText text = Flow30<true>::text();
  std::string body = "fields:\n";
  for (std::size_t i = 5; i < text.derived.size(); ++i)
    body += fmt::format("  {}: {}\n", text.derived[i].first, text.derived[i].second);
  body += "diagnostics:\n";
  for (std::size_t i = 0; i < text.diagnostics.size(); ++i)
    body += fmt::format("  d{}: {}\n", i, text.diagnostics[i]);
  return body;
}

/// The solver's own loop with diagnostics written to a series. One call is many steps, so that
/// batched writes count; times are for all of them.
void enter_recording(const char* name, const std::string& diagnostics, int n, int count) {
  const std::string body = flow + diagnostics;
  const std::string contest = fmt::format("recording/{}/{}/{}_steps", name, n, count);
  const auto loop = [=](bool stepping, bool sampling) {
    return [=]() -> Contender {
      auto& stepper = data_for<Stepper>(contest, Backend::cuda, n, 4, body);
      return {[=, &stepper] {
        for (int i = 0; i < count; ++i) {
          if (stepping) stepper.step();
          if (sampling) stepper.sample();
        }
        stepper.machine->wait();
      }};
    };
  };
  enter(contest, "steps_alone", 3, loop(true, false));
  enter(contest, "steps_and_rows", 3, loop(true, true));
  enter(contest, "rows_alone", 3, loop(false, true));
}

}  // namespace

void enter_solver_contests() {
  if (has_gpu()) {
    enter("step/heat", "copy", 51, [] { return copy(Backend::cuda); });
    for (const int order : {2, 4, 8}) {
      enter("step/heat", fmt::format("order_{}", order), 51,
            [=] { return steps(Backend::cuda, order, heat); });
    }
    for (const int order : {4, 6}) {
      enter("step/flow", fmt::format("order_{}", order), 11,
            [=] { return steps(Backend::cuda, order, flow); });
    }
    enter("step/flow", "order_4_walls", 11, [] { return steps(Backend::cuda, 4, flow, channel); });
    enter("step/flow", "order_4_sources", 11,
          [] { return steps(Backend::cuda, 4, std::string(flow) + sources); });
    enter_recording("flow30", flow30_input(), 64, 1000);
    enter_recording("profiles", profiles, 64, 1000);
    enter_recording("statistics", statistics, 64, 1000);
    enter_recording("flow30", flow30_input(), 256, 20);
    enter_recording("maps", maps(""), 256, 20);
    enter_recording("time_means_of_maps", maps("time_mean"), 256, 20);
  }
  enter("cpu/step", "heat_order_2", 5, [] { return steps(Backend::cpu, 2, heat); });
  enter("cpu/step", "flow_order_4", 3, [] { return steps(Backend::cpu, 4, flow); });
  enter("cpu/step", "flow_order_4_walls", 3, [] { return steps(Backend::cpu, 4, flow, channel); });
}

}  // namespace onepass::bench
