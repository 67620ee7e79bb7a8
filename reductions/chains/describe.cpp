#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reductions/chains/steps.hpp"

namespace onepass::detail {
namespace {

/// The caller's arrays are a, b and so on, in the order in which the text first names them.
class Names {
 public:
  explicit Names(const ChainPlan& plan) : plan_(plan) {
    int number = 0;
    for (const Step& step : plan.steps) {
      const Sort* sort = std::get_if<Sort>(&step);
      if (sort == nullptr) continue;
      ++number;
      for (const int side : {0, 1}) {
        const std::string name = fmt::format("{}{}", side == 0 ? "keys" : "values", number);
        if (!is_borrowed(sort->in[side])) names_.try_emplace(sort->in[side], name);
        if (!is_borrowed(sort->out[side])) names_.try_emplace(sort->out[side], "sorted_" + name);
      }
    }
  }

  template <class Arrays>
  std::string operator()(const Arrays& arrays) {
    std::vector<std::string> words;
    for (const int array : arrays) {
      const auto [entry, added] = names_.try_emplace(array);
      if (added) {
        entry->second = static_cast<char>('a' + borrowed_ % 26);
        if (borrowed_ >= 26) entry->second += std::to_string(borrowed_ / 26);
        ++borrowed_;
      }
      words.push_back(entry->second);
    }
    return fmt::format("{}", fmt::join(words, ", "));
  }

 private:
  [[nodiscard]] bool is_borrowed(int array) const { return plan_.arrays[array].data != nullptr; }

  const ChainPlan& plan_;
  std::map<int, std::string> names_;
  int borrowed_ = 0;
};

std::string gathered(const Graph& graph, const Sweep& sweep) {
  std::vector<std::string> words;
  for (const auto& [gather, name] : {std::pair{Gather::sum, "sum"},
                                     {Gather::least, "extreme"},
                                     {Gather::least_cell, "located extreme"},
                                     {Gather::count, "count"}}) {
    const auto count = std::ranges::count(sweep.accumulators, gather,
                                          [&](int id) { return graph.accumulator(id).gather; });
    if (count > 0) words.push_back(fmt::format("{} {}{}", count, name, count > 1 ? "s" : ""));
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

}  // namespace

std::string describe(const ChainPlan& plan) {
  Names names(plan);
  std::string text;
  int passes = 0;
  int sorts = 0;
  for (const Step& step : plan.steps) {
    if (const Sort* sort = std::get_if<Sort>(&step)) {
      const std::string in = names(sort->in);
      text += fmt::format("sort {} of {} pairs: reads {}; writes {}\n", ++sorts,
                          plan.arrays[sort->in[0]].length, in, names(sort->out));
      continue;
    }
    const auto& sweep = std::get<Sweep>(step);
    std::vector<int> written;
    for (const Write& write : sweep.writes) written.push_back(write.array);
    std::vector<std::string> parts;
    if (!sweep.program.fields.empty()) parts.push_back("reads " + names(sweep.program.fields));
    if (!sweep.accumulators.empty()) parts.push_back("gathers " + gathered(plan.graph, sweep));
    if (!written.empty()) parts.push_back("writes " + names(written));
    text += fmt::format("pass {} over {} elements: {}\n", ++passes, sweep.length,
                        fmt::join(parts, "; "));
  }
  return text;
}

}  // namespace onepass::detail
