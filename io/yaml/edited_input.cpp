#include "io/yaml/edited_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <sstream>

#include "onepass/collective.hpp"
#include "onepass/input.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {
namespace {

/// A file that was cut off may still be valid YAML. Taking it would close outputs and drop means.
void check_is_whole(const InputState& in_use, const InputState& edited) {
  for (const auto& [key, for_none] :
       {std::pair{"reload", "false"}, {"diagnostics", "{}"}, {"output", "[]"}}) {
    const auto has_it = [name = key](const InputState& input) {
      const YamlNode* found = input.root.find(name);
      return found != nullptr && found->kind != YamlNode::Kind::null;
    };
    if (!has_it(in_use) || has_it(edited)) continue;
    throw InputError(fmt::format(
        "it looks half-saved, since it has lost '{0}'; if you mean that, write '{0}: {1}'", key,
        for_none));
  }
  const auto ends_its_line = [](const std::string& bytes) {
    const std::size_t last = bytes.find_last_not_of(std::string_view(" \t\0", 3));
    return last != std::string::npos && (bytes[last] == '\n' || bytes[last] == '\r');
  };
  for (const auto& [path, bytes] : edited.bytes_of_files) {
    const auto old = in_use.bytes_of_files.find(path);
    if (old == in_use.bytes_of_files.end() || bytes.size() >= old->second.size() ||
        !ends_its_line(old->second) || ends_its_line(bytes))
      continue;
    throw InputError(
        fmt::format("{} looks half-saved, since it is shorter and its last line has no line break",
                    quote(path)));
  }
}

/// Whether a file has become shorter, and ends with another line than before.
bool has_lost_an_end(const InputState& in_use, const InputState& edited) {
  const auto last_line = [](std::string_view bytes) {
    bytes = bytes.substr(0, bytes.find_last_not_of(std::string_view(" \t\r\n\0", 5)) + 1);
    return bytes.substr(bytes.find_last_of("\r\n") + 1);
  };
  return std::ranges::any_of(edited.bytes_of_files, [&](const auto& file) {
    const auto old = in_use.bytes_of_files.find(file.first);
    return old != in_use.bytes_of_files.end() && file.second.size() < old->second.size() &&
           last_line(file.second) != last_line(old->second);
  });
}

/// The text of a value, with the keys of its mappings in order.
std::string in_any_order(YamlNode node) {
  const std::function<void(YamlNode&)> sort = [&](YamlNode& part) {
    if (part.kind == YamlNode::Kind::mapping) std::ranges::sort(part.children, {}, &YamlNode::key);
    std::ranges::for_each(part.children, sort);
  };
  sort(node);
  return to_yaml(node);
}

/// The host's own keys, and the definitions that any word in them leads to, each with its text.
std::map<std::string, std::string> settings_of_host(const InputState& input) {
  const std::array definitions{"constants", "functions", "fields", "diagnostics"};
  std::multimap<std::string, const YamlNode*> unused;
  std::vector<const YamlNode*> open;
  for (const YamlNode& section : input.root.children) {
    if (std::ranges::count(definitions, section.key) > 0) {
      for (const YamlNode& entry : section.children)
        unused.emplace(entry.key.substr(0, entry.key.find_first_of(" (")), &entry);
    }
    const bool is_the_hosts = section.key == "snapshots"
                                  ? !input.has_added_snapshots
                                  : std::ranges::count(keys_of_the_service, section.key) == 0;
    if (is_the_hosts || input.host_keys.contains(section.key)) open.push_back(&section);
  }
  std::map<std::string, std::string> settings;
  while (!open.empty()) {
    const YamlNode& setting = *open.back();
    open.pop_back();
    std::string text = in_any_order(setting);
    settings[setting.key] += text;
    std::ranges::replace_if(text, std::not_fn(continues_name), ' ');
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      while (const auto used = unused.extract(word)) open.push_back(used.mapped());
    }
  }
  return settings;
}

void check_keeps_settings(const InputState& in_use, const InputState& edited) {
  const std::array both{settings_of_host(in_use), settings_of_host(edited)};
  for (const int side : {0, 1}) {
    for (const auto& [key, text] : both[side]) {
      const auto other = both[1 - side].find(key);
      if (other != both[1 - side].end() && other->second == text) continue;
      throw InputError(
          fmt::format("{} is not as it was at the start; it is one of the run's own settings or is "
                      "used by one, "
                      "and only diagnostics, outputs and snapshots can change while the run goes",
                      quote(key)));
    }
  }
}

}  // namespace

std::optional<Edit> EditedInput::load_into(Service& service) {
  const InputState& old = *in_use_;
  auto state = std::make_unique<InputState>();
  state->comm = service.communicator();
  std::string path;
  // If another save has begun meanwhile, the watch will report that one.
  if (rank_in(state->comm) == 0 && old.watch->is_settled()) {
    std::error_code ignored;
    const bool is_in_same_folder =
        std::filesystem::absolute(old.path, ignored) == old.absolute_path;
    path = is_in_same_folder ? old.path : old.absolute_path;
  }
  broadcast(state->comm, path);
  if (path.empty()) return std::nullopt;
  state->path = path;
  state->settings = old.settings;
  state->host_keys = old.host_keys;
  state->watch = old.watch;
  state->files = state->files_of_host = old.files_of_host;
  state->has_added_snapshots = old.has_added_snapshots;
  Input input(std::move(state));
  input.read();
  const InputState& edited = *input.state_;
  if (edited.text == old.text) return std::nullopt;
  check_is_whole(old, edited);
  check_keeps_settings(old, edited);
  input.follow_edits();
  input.configure(service);
  if (old.has_added_snapshots) input.add_snapshots(service);
  int may_be_cut = !old.watch->has_repeated() && has_lost_an_end(old, edited) ? 1 : 0;
  check_mpi(MPI_Bcast(&may_be_cut, 1, MPI_INT, 0, service.communicator()));
  return Edit{edited.text, may_be_cut != 0};
}

}  // namespace onepass::detail
