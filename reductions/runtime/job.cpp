#include "reductions/runtime/job.hpp"

#include "onepass/collective.hpp"
#include "reductions/backends/cpu/executor.hpp"
#include "reductions/backends/gpu/executor.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail {
namespace {

bool needs_gpu(const PassPlan& plan, Backend backend) {
  return backend == Backend::cuda && !plan.passes[0].groups.empty();
}

Target with_scratch(Target target, const Graph& graph) {
  target.types.resize(std::max<std::size_t>(target.types.size(), graph.scratch_field + 1),
                      Type::float64);
  return target;
}

}  // namespace

Job::Job(const Graph& graph, PassPlan planned, Backend backend, const Target& target)
    : plan(std::move(planned)),
      executor(needs_gpu(plan, backend)
                   ? make_cuda_executor(graph, plan, with_scratch(target, graph))
                   : make_cpu_executor(graph, plan)),
      compiles_(needs_gpu(plan, backend)) {
  for (const NodeId id : plan.table.nodes) {
    if (graph[id].form == Form::input) inputs_read_.push_back(graph[id].index);
  }
}

void Job::share_kernels(const Communicator& comm) {
  if (!compiles_) return;
  const Trace trace("onepass: compile");
  const Communicator alike(comm.get(), executor->architecture());
  for (std::size_t pass = 0; pass < plan.passes.size(); ++pass) {
    std::string binary;
    together(comm.get(), [&] {
      if (alike.rank() == 0) binary = executor->compile(pass);
    });
    broadcast(alike.get(), binary);
    together(comm.get(), [&] { executor->load(pass, binary); });
  }
}

Bits Job::hash_of_inputs(std::span<const double> inputs) const {
  Bits hash = 0;
  for (const int slot : inputs_read_) hash = hash_of(bits_of(canonical(inputs[slot] + 0.0)), hash);
  return hash;
}

}  // namespace onepass::detail
