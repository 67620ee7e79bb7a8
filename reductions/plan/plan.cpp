#include "reductions/plan/plan.hpp"

#include <fmt/format.h>

namespace onepass::detail {

std::vector<std::string> Plan::describe(
    const std::function<std::string(const Buffer*)>& name_of) const {
  std::vector<std::string> lines;
  std::map<std::string, int> numbers;
  for (const std::shared_ptr<Step>& step : steps) {
    for (const Activity& activity : step->activities) {
      std::vector<std::string> parts;
      const auto list = [&](const char* verb, const std::vector<const Buffer*>& used) {
        std::vector<std::string> names;
        names.reserve(used.size());
        for (const Buffer* buffer : used) names.push_back(name_of ? name_of(buffer) : buffer->name);
        if (!used.empty()) parts.push_back(fmt::format("{} {}", verb, fmt::join(names, ", ")));
      };
      list("reads", activity.reads);
      if (!activity.gathers.empty()) parts.push_back("gathers " + activity.gathers);
      list("writes", activity.writes);
      lines.push_back(fmt::format("{} {} {}{}{}", activity.kind, ++numbers[activity.kind],
                                  activity.extent, parts.empty() ? "" : ": ",
                                  fmt::join(parts, "; ")));
    }
  }
  return lines;
}

}  // namespace onepass::detail
