// A chain as a plan: the engine's passes over its arrays, with sorts between them.

#include "onepass/chain.hpp"

#include <algorithm>
#include <utility>

#include "reductions/base/float_mode.hpp"
#include "reductions/chains/chain_plan.hpp"
#include "reductions/chains/sort.hpp"
#include "reductions/plan/compiled_passes.hpp"
#include "reductions/plan/runner.hpp"

namespace onepass::detail {
namespace {

class SortStep final : public Step {
 public:
  SortStep(Plan& plan, const ChainPlan& chain, const Sort& sort, Domain& arrays)
      : chain_(chain),
        sort_(sort),
        arrays_(arrays),
        storage_(plan.add({"", Lifetime::temporary, backend_for(chain.memory), chain.memory})) {
    activities = {{"sort",
                   "of " + std::to_string(chain.arrays[sort.in[0]].length) + " pairs",
                   {arrays.buffer(sort.in[0]), arrays.buffer(sort.in[1])},
                   {arrays.buffer(sort.out[0]), arrays.buffer(sort.out[1])}}};
    activities[0].scratch = &storage_;
  }

  void prepare() override {
    SortArrays sizes = with_pointers({}, {});
    if (on_gpu()) device_sort(sizes, nullptr, storage_.bytes, nullptr);
  }

  void start(const Run& run) override {
    // An earlier sort may have left its output in either of its buffers, so ask the domain.
    const auto input = [&](int side) {
      return const_cast<void*>(arrays_.blocks().fields[sort_.in[side]][0].data);
    };
    const auto output = [&](int side) -> void* {
      void* borrowed = chain_.arrays[sort_.out[side]].data;
      return borrowed != nullptr ? borrowed : arrays_.buffer(sort_.out[side])->data;
    };
    SortArrays arrays = with_pointers({input(0), input(1)}, {output(0), output(1)});
    std::size_t bytes = storage_.bytes;
    on_gpu() ? device_sort(arrays, storage_.data, bytes, run.stream) : host_sort(arrays);
    for (const int side : {0, 1}) arrays_.redirect(sort_.out[side], arrays.out[side]);
  }

 private:
  [[nodiscard]] bool on_gpu() const { return chain_.memory == Memory::device; }

  [[nodiscard]] SortArrays with_pointers(std::array<void*, 2> in, std::array<void*, 2> out) const {
    const ChainArray& keys = chain_.arrays[sort_.out[0]];
    return {{keys.type, chain_.arrays[sort_.out[1]].type}, in, out, keys.length, sort_.owns_all};
  }

  const ChainPlan& chain_;
  const Sort& sort_;
  Domain& arrays_;
  Buffer& storage_;
};

Target target_of(const ChainPlan& chain) {
  Target target{.device_resident = true, .flat = true};
  for (const ChainArray& array : chain.arrays) target.types.push_back(array.type);
  return target;
}

/// The caller's arrays are borrowed, and those of the sorts are temporary.
Domain& add_arrays(Plan& plan, const ChainPlan& chain) {
  Blocks blocks{.boxes = {{{}, chain.graph.grid().cells}}};
  std::vector<Buffer*> buffers;
  for (const ChainArray& array : chain.arrays) {
    blocks.fields.push_back({{.data = array.data, .type = array.type, .strides = {1}}});
    buffers.push_back(&plan.add(
        {"", Lifetime::borrowed, backend_for(chain.memory), chain.memory, array.bytes()}));
  }
  Domain& arrays = plan.add(Domain("", blocks, {buffers.begin(), buffers.end()}));
  arrays.describe = [](const Region& region) {
    return std::to_string(region.end[0]) + " elements";
  };
  for (const int spare : spare_arrays(chain)) {
    buffers[spare]->lifetime = Lifetime::temporary;
    arrays.place(spare, *buffers[spare], {{0, blocks.fields[spare][0]}});
  }
  for (std::size_t i = 0; i < 2 * chain.sorts.size(); ++i) {
    const Sort& sort = chain.sorts[i / 2];
    Buffer& in = *buffers[sort.in[i % 2]];
    Buffer& out = *buffers[sort.out[i % 2]];
    const std::string name = (i % 2 == 0 ? "keys" : "values") + std::to_string(i / 2 + 1);
    if (in.lifetime == Lifetime::temporary && in.name.empty()) in.name = name;
    if (out.lifetime == Lifetime::temporary) out.name = "sorted_" + name;
    if (sort.owns_all) out.may_lie_in = &in;
  }
  return arrays;
}

}  // namespace

struct AnyChain::State {
  explicit State(ChainPlan planned)
      : chain(std::move(planned)),
        passes(chain.graph, chain.plan, backend_for(chain.memory), target_of(chain)) {
    Domain& arrays = add_arrays(plan, chain);
    auto sort = chain.sorts.begin();
    passes.add_to(plan, [&](std::size_t pass) -> Domain& {
      const std::vector<Pass>& all = chain.plan.passes;
      for (; sort != chain.sorts.end() && (pass == all.size() || sort->depth <= all[pass].depth);
           ++sort)
        plan.add<SortStep>(plan, chain, *sort, arrays);
      return arrays;
    });
  }

  void prepare() {
    for (const ChainArray& array : chain.arrays) {
      if (chain.memory == Memory::device && array.data != nullptr && array.length > 0)
        gpu_device("a chain over device arrays").check_reachable(array.data, "an array");
    }
    workspace.admit(plan);
    prepared = true;
  }

  ChainPlan chain;
  Plan plan;
  CompiledPasses passes;
  Workspace workspace;
  Runner runner{workspace};
  bool prepared = false;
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
  if (!state.prepared) state.prepare();
  state.runner.run_now(state.plan, {.stream = stream});

  std::vector<lazy::Located> found(state.chain.answers.size());
  if (!state.chain.plan.has_results) return found;
  device_for(backend_for(state.chain.memory)).wait(stream);
  Values& values = state.passes.executor().values;
  values.finish({});
  const auto number = [&](NodeId id) { return id == no_node ? 0.0 : values[id][0]; };
  std::ranges::transform(state.chain.answers, found.begin(), [&](const Answer& answer) {
    return lazy::Located{number(answer.value), static_cast<std::int64_t>(number(answer.location))};
  });
  return found;
}

std::string AnyChain::plan() const {
  // The caller's arrays are a, b and so on, in the order in which the text first names them.
  std::map<const Buffer*, std::size_t> numbers;
  const auto name_of = [&](const Buffer* buffer) {
    if (buffer->lifetime == Lifetime::temporary) return buffer->name;
    const std::size_t number = numbers.try_emplace(buffer, numbers.size()).first->second;
    return static_cast<char>('a' + number % 26) + (number < 26 ? "" : std::to_string(number / 26));
  };
  std::string text;
  for (const std::string& line : state_->plan.describe(name_of)) text += line + "\n";
  return text;
}

}  // namespace onepass::detail
