#include "solver/problem.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace onepass::solver {
namespace {

bool only_looks(const Command& command) { return command.check || command.list; }

/// A lone process may check an input that is meant for any rank count.
std::optional<int> rank_count(MPI_Comm comm, const Command& command) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size == 1 && only_looks(command) ? std::nullopt : std::optional(size);
}

Options settle(MPI_Comm comm, Options options, const Command& command) {
  if (!only_looks(command)) options.backend = choose_backend(comm, options.backend);
  return options;
}

/// The service has only its text, and so cannot say where a fault lies.
void check_volume(Service& service, const Entry& entry) {
  try {
    service.tabulate("0", {}, {});
  } catch (const InputError& error) {
    const std::string label = "volume: ";
    const std::string cause = error.what();
    if (!cause.starts_with(label)) throw;
    entry.fail(cause.substr(label.size()));
  }
}

std::string bytes(double count) {
  if (count < 0x1p20) return fmt::format("{} bytes", count);
  return count < 0x1p30 ? fmt::format("{:.1f} MiB", count / 0x1p20)
                        : fmt::format("{:.2f} GiB", count / 0x1p30);
}

std::string table(const std::vector<Formula>& formulas) {
  std::string text = formulas.empty() ? "  none\n" : "";
  for (const Formula& formula : formulas) {
    text += fmt::format("  {:<16} {}: {}\n", formula.name, formula.description, formula.expression);
  }
  return text;
}

}  // namespace

Problem::Problem(MPI_Comm comm, const Command& command)
    : input(comm, command.input, command.settings),
      settings(read_settings(input, rank_count(comm, command))),
      options(settle(comm, input.options(), command)),
      model(make_model(input.root(), settings.mesh, options.backend)),
      service(comm, settings.mesh.grid, options),
      decomposition(settings.mesh.grid.cells, settings.ranks) {
  const Entry root = input.root();
  model_name = root["model"]["name"].text();
  service.set_geometry(settings.mesh.geometry);
  const Traits& traits = model->traits();
  for (const std::string& field : traits.fields) {
    try {
      service.add_field(field);
    } catch (const InputError& error) {
      root["initial"][field].fail(error.what());
    }
  }
  for (const Formula& field : traits.derived)
    service.add_derived_field(field.name, {field.expression, model_name});
  for (const Formula& builtin : traits.builtins) {
    service.add_builtin(builtin.name, builtin.expression, {.description = builtin.description});
  }
  if (command.list) return;
  if (const auto* expression = std::get_if<std::string>(&traits.rate);
      expression != nullptr && !settings.time.dt) {
    rate = service.watch("max(" + *expression + ")");
  }
  input.configure(service);
  if (root["grid"]["volume"]) check_volume(service, root["grid"]["volume"]);
  initial = std::make_unique<InitialState>(comm, input, settings.mesh, *model);
  plan = service.plan();
  if (command.resume && !settings.checkpoint)
    root["checkpoint"].fail("--resume needs one in the input");
}

bool Problem::samples_halos() const {
  return plan.ghosts != Index3{} && !settings.mesh.geometry.make_ghosts;
}

View Problem::sampled(View field) const {
  // Beyond a wall, a halo holds the cells at the opposite one.
  if (settings.mesh.geometry.make_ghosts) field.ghosts = {};
  return field;
}

Block Problem::block(int rank) const {
  Index3 halo = samples_halos() ? plan.ghosts : Index3{};
  for (std::int64_t& width : halo) width = std::max<std::int64_t>(width, model->traits().reach);
  return {settings.mesh.grid, decomposition.box(rank), halo};
}

std::string Problem::describe_grid() const {
  return fmt::format("{} on {} cells, order {}, ranks {}", model_name,
                     fmt::join(settings.mesh.grid.cells, " x "), settings.mesh.grid.order,
                     fmt::join(settings.ranks, " x "));
}

std::string Problem::describe_plan() const {
  const double memory = static_cast<double>(Solution::arrays_for(model->traits())) *
                        static_cast<double>(block(0).size) * sizeof(double);
  std::string series;
  for (const std::string& output : plan.outputs) series += "  series          " + output + "\n";
  return fmt::format(
      "The input is valid: {}\n{}"
      "  diagnostics     {}\n"
      "  passes          {} (each one kernel and one all-reduce)\n"
      "  fields read     {}\n"
      "  ghost cells     {}\n"
      "  bytes a sample  {} ({}) read, {} all-reduced\n"
      "  memory a rank   {}\n{}",
      describe_grid(), settings.mesh.describe(), plan.diagnostics.size(), plan.passes,
      plan.fields.empty() ? "none" : fmt::format("{}", fmt::join(plan.fields, ", ")),
      fmt::join(plan.ghosts, ", "), plan.bytes_read, bytes(static_cast<double>(plan.bytes_read)),
      plan.record_bytes, bytes(memory), series);
}

std::string Problem::describe_model() const {
  const Traits& traits = model->traits();
  return fmt::format(
      "Stored fields of {}:\n  {}\nDerived fields:\n{}Built-in diagnostics (switch one on with "
      "'NAME: true'):\n{}",
      model_name, fmt::join(traits.fields, ", "), table(traits.derived), table(traits.builtins));
}

}  // namespace onepass::solver
