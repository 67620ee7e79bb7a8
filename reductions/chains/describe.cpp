#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reductions/chains/chain_plan.hpp"

namespace onepass::detail {
namespace {

/// The caller's arrays are a, b and so on, in the order in which the text first names them.
class Names {
 public:
  explicit Names(const ChainPlan& plan) : plan_(plan) {
    int number = 0;
    for (const Sort& sort : plan.sorts) {
      ++number;
      for (const int side : {0, 1}) {
        const std::string name = fmt::format("{}{}", side == 0 ? "keys" : "values", number);
        if (!is_borrowed(sort.in[side])) names_.try_emplace(sort.in[side], name);
        if (!is_borrowed(sort.out[side])) names_.try_emplace(sort.out[side], "sorted_" + name);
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

/// What the groups of a pass do over one length.
struct Summary {
  std::vector<int> read;
  std::vector<int> written;
  PerKind items;

  void add(const Group& group) {
    for (const int field : group.fields) {
      if (std::ranges::find(read, field) == read.end()) read.push_back(field);
    }
    for (const Store& store : group.stores) written.push_back(store.field);
    for (const Accumulator kind : all_accumulators) items[kind] += group.count[kind];
  }

  std::string text(Names& names) const {
    std::vector<std::string> gathered;
    for (const Accumulator kind : all_accumulators) {
      const char* noun = with_kind(kind, [](auto of) { return of.noun; });
      if (items[kind] == 0) continue;
      gathered.push_back(fmt::format("{} {}{}", items[kind], noun, items[kind] > 1 ? "s" : ""));
    }
    std::vector<std::string> parts;
    if (!read.empty()) parts.push_back("reads " + names(read));
    if (!gathered.empty()) parts.push_back(fmt::format("gathers {}", fmt::join(gathered, ", ")));
    if (!written.empty()) parts.push_back("writes " + names(written));
    return fmt::format("{}", fmt::join(parts, "; "));
  }
};

}  // namespace

std::string describe(const ChainPlan& chain) {
  Names names(chain);
  std::string text;
  int passes = 0;
  int sorts = 0;
  const auto add_sort = [&](const Sort& sort) {
    const std::string in = names(sort.in);
    text += fmt::format("sort {} of {} pairs: reads {}; writes {}\n", ++sorts,
                        chain.arrays[sort.in[0]].length, in, names(sort.out));
  };
  chain.each_step(add_sort, [&](std::size_t pass) {
    std::map<std::int64_t, Summary> by_length;
    for (const Group& group : chain.plan.passes[pass].groups) {
      by_length[group.region.end[0]].add(group);
    }
    for (const auto& [length, summary] : by_length) {
      text += fmt::format("pass {} over {} elements: {}\n", ++passes, length, summary.text(names));
    }
  });
  return text;
}

}  // namespace onepass::detail
