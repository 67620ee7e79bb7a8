// Runs a chain: the engine's passes, and the sorts between them.

#include "onepass/chain.hpp"

#include <algorithm>
#include <utility>

#include "reductions/backends/cpu/executor.hpp"
#include "reductions/backends/gpu/executor.hpp"
#include "reductions/base/float_mode.hpp"
#include "reductions/chains/chain_plan.hpp"
#include "reductions/chains/sort.hpp"

namespace onepass::detail {

struct AnyChain::State {
  explicit State(ChainPlan planned) : chain(std::move(planned)) {}

  [[nodiscard]] bool on_device() const { return chain.memory == Memory::device; }

  void prepare() {
    Target target{.alone = true, .flat = true};
    blocks = {.boxes = {{{}, chain.graph.grid().cells}}};
    pointers.clear();
    for (const ChainArray& array : chain.arrays) {
      if (on_device() && array.data != nullptr && array.length > 0) {
        check_reachable(array.data, "an array", "a chain over device arrays");
      }
      pointers.push_back(array.data);
      target.types.push_back(array.type);
    }
    for (const int array : spare_arrays(chain)) {
      const std::size_t bytes = chain.arrays[array].bytes();
      spare.push_back(on_device() ? gpu_allocation(bytes, Memory::device)
                                  : Allocation(new char[bytes], std::default_delete<char[]>()));
      pointers[array] = spare.back().get();
    }
    for (std::size_t i = 0; i < pointers.size(); ++i) {
      blocks.fields.push_back({{.data = pointers[i], .type = target.types[i], .strides = {1}}});
    }
    for (std::size_t i = 0; on_device() && i < chain.sorts.size(); ++i) {
      SortArrays arrays = arrays_of(chain.sorts[i]);
      std::size_t bytes = 0;
      device_sort(arrays, nullptr, bytes, nullptr);
      storage_bytes = std::max(storage_bytes, bytes);
    }
    if (storage_bytes > 0) storage = gpu_allocation(storage_bytes, Memory::device, true);
    executor = on_device() ? make_cuda_executor(chain.graph, chain.plan, target)
                           : make_cpu_executor(chain.graph, chain.plan);
  }

  /// An input that is an earlier sort's output is wherever that one left it.
  [[nodiscard]] SortArrays arrays_of(const Sort& sort) const {
    const ChainArray& keys = chain.arrays[sort.out[0]];
    const auto input = [&](int side) {
      return const_cast<void*>(blocks.fields[sort.in[side]][0].data);
    };
    return {{keys.type, chain.arrays[sort.out[1]].type},
            {input(0), input(1)},
            {pointers[sort.out[0]], pointers[sort.out[1]]},
            keys.length,
            sort.owns_all};
  }

  void run_sort(const Sort& sort, void* stream) {
    SortArrays arrays = arrays_of(sort);
    std::size_t bytes = storage_bytes;
    on_device() ? device_sort(arrays, storage.get(), bytes, stream) : host_sort(arrays);
    for (const int side : {0, 1}) {
      const void*& data = blocks.fields[sort.out[side]][0].data;
      if (std::exchange(data, arrays.out[side]) != arrays.out[side]) ++blocks.view_version;
    }
  }

  void collect(std::size_t pass) {
    executor->collect(pass, 0, true, executor->values.record(pass));
  }

  ChainPlan chain;
  std::vector<void*> pointers;
  std::vector<Allocation> spare;
  Allocation storage;
  std::size_t storage_bytes = 0;
  Blocks blocks;
  /// Last, so that it has waited for the GPU before memory is let go.
  std::unique_ptr<Executor> executor;
};

AnyChain::AnyChain(const std::vector<TermPointer>& wanted) {
  const DefaultFloatMode mode;
  state_ = std::make_unique<State>(plan_chain(translate(wanted)));
}
AnyChain::AnyChain(AnyChain&&) noexcept = default;
AnyChain& AnyChain::operator=(AnyChain&&) noexcept = default;
AnyChain::~AnyChain() = default;

std::vector<lazy::Located> AnyChain::run(void* stream) {
  const DefaultFloatMode mode;
  State& state = *state_;
  const ChainPlan& chain = state.chain;
  if (!state.executor) state.prepare();
  Executor& executor = *state.executor;
  executor.begin(0, stream);
  chain.each_step([&](const Sort& sort) { state.run_sort(sort, stream); },
                  [&](std::size_t pass) {
                    executor.launch(pass, state.blocks, {});
                    if (!executor.feeds()) state.collect(pass);
                  });
  executor.end();

  std::vector<lazy::Located> found(chain.answers.size());
  if (!chain.plan.has_results) return found;
  if (state.on_device()) wait_for_stream(stream);
  for (std::size_t pass = 0; executor.feeds() && pass < chain.plan.passes.size(); ++pass) {
    state.collect(pass);
  }
  executor.values.finish({});
  const auto number = [&](NodeId id) { return id == no_node ? 0.0 : executor.values[id][0]; };
  std::ranges::transform(chain.answers, found.begin(), [&](const Answer& answer) {
    return lazy::Located{number(answer.value), static_cast<std::int64_t>(number(answer.location))};
  });
  return found;
}

std::string AnyChain::plan() const { return describe(state_->chain); }

}  // namespace onepass::detail
