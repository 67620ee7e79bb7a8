#include "solver/input/setup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reductions/base/notice.hpp"

namespace onepass::solver {
namespace {

bool only_looks(const Command& command) { return command.check || command.list; }

std::string bytes(double count) {
  if (count < 0x1p20) return fmt::format("{} bytes", count);
  return count < 0x1p30 ? fmt::format("{:.1f} MiB", count / 0x1p20)
                        : fmt::format("{:.2f} GiB", count / 0x1p30);
}

}  // namespace

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

std::optional<int> rank_count(MPI_Comm comm, const Command& command) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size == 1 && only_looks(command) ? std::nullopt : std::optional(size);
}

Options settle(MPI_Comm comm, Options options, const Command& command) {
  if (!only_looks(command)) options.backend = choose_backend(comm, options.backend);
  return options;
}

void add_formulas(Service& service, const Traits& traits, const std::string& model,
                  const Names& stored) {
  for (const Formula& field : traits.derived) {
    if (std::ranges::find(stored, field.name) == stored.end())
      service.add_derived_field(field.name, {field.expression, model});
  }
  for (const Formula& builtin : traits.builtins) {
    service.add_builtin(builtin.name, builtin.expression, {.description = builtin.description});
  }
}

std::optional<Expression> own_expression(const Entry& diagnostic) {
  const Entry value = diagnostic.is_mapping() ? diagnostic["value"] : diagnostic;
  if (!value) return std::nullopt;
  try {
    static_cast<void>(value.flag());
    return std::nullopt;
  } catch (const InputError&) {
    return value.expression();
  }
}

/// The service has only its text, and so cannot say where a fault lies.
void check_volume(Service& service, const Entry& root) {
  const Entry entry = root["grid"]["volume"];
  try {
    if (entry) service.tabulate("0", {}, {});
  } catch (const InputError& error) {
    const std::string label = "volume: ";
    const std::string cause = error.what();
    if (!cause.starts_with(label)) throw;
    entry.fail(cause.substr(label.size()));
  }
}

std::string describe_work(const PlanSummary& plan, double memory) {
  std::string series;
  for (const std::string& output : plan.outputs) series += "  series          " + output + "\n";
  if (!plan.unrecorded.empty())
    series += "  in no output    " + detail::quote_some(plan.unrecorded) + "\n";
  return fmt::format(
      "  diagnostics     {}\n"
      "  passes          {} (each one kernel and one all-reduce)\n"
      "  fields read     {}\n"
      "  ghost cells     {}\n"
      "  bytes a sample  {} ({}) read, {} all-reduced\n"
      "  memory a rank   {}\n{}",
      plan.diagnostics.size(), plan.passes,
      plan.fields.empty() ? "none" : fmt::format("{}", fmt::join(plan.fields, ", ")),
      fmt::join(plan.ghosts, ", "), plan.bytes_read, bytes(static_cast<double>(plan.bytes_read)),
      plan.record_bytes, bytes(memory), series);
}

std::string describe_backend(const Options& options, const Machine& machine,
                             const PlanSummary& plan) {
  return fmt::format("back end {} ({}); {} diagnostics in {} pass{}",
                     options.backend == Backend::cuda ? "cuda" : "cpu", machine.name(),
                     plan.diagnostics.size(), plan.passes, plan.passes == 1 ? "" : "es");
}

}  // namespace onepass::solver
