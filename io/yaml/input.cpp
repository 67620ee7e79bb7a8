#include "onepass/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "io/fields/snapshots/names.hpp"
#include "io/yaml/edited_input.hpp"
#include "io/yaml/entry.hpp"
#include "io/yaml/includes.hpp"
#include "io/yaml/input_text.hpp"
#include "io/yaml/points.hpp"
#include "io/yaml/sets.hpp"
#include "io/yaml/snapshots.hpp"
#include "onepass/collective.hpp"
#include "onepass/series.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass {
namespace {

namespace fs = std::filesystem;
using detail::quote;

constexpr std::size_t max_outputs = 64;

/// Collective. Records that the input reads or writes a file, and refuses a conflicting use.
void use_file(detail::InputState& state, const Entry& entry, const std::string& path, bool writes,
              bool by_host = false) {
  together(state.comm, [&] {
    if (detail::rank_in(state.comm) != 0) return;
    if (path.empty() || detail::printable(path) != path)
      entry.fail(quote(path) + " is not a file name");
    std::error_code error;
    const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
    if (error) entry.fail(quote(path) + ": " + error.message());
    if (writes && !fs::is_directory(real.parent_path(), error)) {
      entry.fail("the folder of " + quote(path) + " does not exist");
    }
    if (fs::is_directory(real, error)) entry.fail(quote(path) + " is a folder");
    const auto [use, added] = state.files.try_emplace(
        real, detail::InputState::FileUse{
                  writes ? "another output or the checkpoint" : "a file to read", writes});
    if (!added && (writes || use->second.writes)) {
      entry.fail(fmt::format("{} is used twice: it is also {}", quote(path), use->second.by));
    }
    if (by_host) state.files_of_host.insert(*use);
  });
}

/// Collective. Refuses snapshots that need the name of a file that the input uses otherwise.
void use_snapshot_files(detail::InputState& state, const Entry& entry) {
  together(state.comm, [&] {
    if (detail::rank_in(state.comm) != 0) return;
    const detail::io::SnapshotNames names(entry.text());
    try {
      names.check();
    } catch (const InputError& error) {
      entry.fail(error.what());
    }
    for (const auto& [other, use] : state.files) {
      if (!names.includes(other)) continue;
      entry.fail(quote(names.shown(other)) + " is used twice: these snapshots need that name too");
    }
    state.files[fs::weakly_canonical(names.list())] = {"a list of snapshots", true};
  });
}

void add_diagnostic(Service& service, const Entry& entry) {
  Details details;
  Entry value = entry;
  if (entry.is_mapping()) {
    entry.allow_only({"value", "units", "description", "enabled"});
    value = entry["value"];
    if (const Entry units = entry["units"]) details.units = units.text();
    if (const Entry description = entry["description"]) details.description = description.text();
    if (const Entry enabled = entry["enabled"]) details.enabled = enabled.flag();
  }
  const std::optional<bool> on =
      entry.is_mapping() && !value ? true : detail::as_flag(value.text());
  if (!on) {
    service.add_diagnostic(entry.key(), value.expression(), details);
    return;
  }
  details.enabled &= *on;
  try {
    service.enable_builtin(entry.key(), details);
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
}

void forget_origins(detail::YamlNode& node) {
  node.origin.clear();
  for (detail::YamlNode& child : node.children) forget_origins(child);
}

}  // namespace

Input::Input(MPI_Comm comm, const std::string& path, const std::vector<std::string>& settings)
    : state_(std::make_unique<detail::InputState>()) {
  state_->comm = comm;
  state_->path = path;
  state_->settings = settings;
  read();
}

void Input::read() {
  detail::InputState& state = *state_;
  const std::string& path = state.path;
  const std::vector<std::string>& settings = state.settings;
  state.text = detail::read_together(state, path);
  if (std::error_code ignored; detail::rank_in(state.comm) == 0) {
    state.absolute_path = fs::absolute(path);
    state.files[fs::weakly_canonical(state.absolute_path, ignored)] = {"the input itself", false};
  }
  state.root = detail::parse_yaml(state.text, path);
  for (const std::string& setting : settings) detail::apply_setting(state.root, setting);
  if (!root().is_mapping())
    root().fail(root() ? "expected lines of the form 'key: value'" : "it is empty");
  // Series keep this text in an attribute, which must be UTF-8.
  if (!settings.empty() || !detail::is_utf8(state.text)) state.text = detail::to_yaml(state.root);
  detail::merge_includes(state);
}

Input::Input(std::unique_ptr<detail::InputState> state) : state_(std::move(state)) {}

Input::Input(Input&&) noexcept = default;
Input& Input::operator=(Input&&) noexcept = default;
Input::~Input() = default;

Entry Input::root() const { return {state_.get(), &state_->root, state_->path, "", ""}; }

Options Input::options() const {
  Options options;
  if (const Entry backend = root()["backend"]) {
    options.backend = static_cast<Backend>(backend.choice({"auto", "cpu", "cuda"}));
  }
  if (const Entry sums = root()["sums"]) {
    options.sums = static_cast<Sums>(sums.choice({"reproducible", "fast"}));
  }
  return options;
}

void Input::use_grid(const Grid& grid, const Geometry& geometry) {
  state_->grid = grid;
  state_->geometry = geometry;
  state_->constants.reset();
}

std::string Input::file_to_read(const Entry& entry) {
  use_file(*state_, entry, entry.text(), false, true);
  return entry.text();
}

std::string Input::file_to_write(const Entry& entry) {
  use_file(*state_, entry, entry.text(), true, true);
  return entry.text();
}

void Input::omit_field(const std::string& name) {
  if (root()["fields"][name]) detail::apply_setting(state_->root, "fields." + name + "=null");
}

std::vector<Entry> Input::definitions(const Service& service, const char* section) const {
  std::vector<Entry> entries = root()[section].members();
  std::erase_if(entries, [&](const Entry& entry) {
    return state_->included.contains(entry.key()) && service.defines(entry.key());
  });
  return entries;
}

void Input::define(Service& service) const {
  for (const std::string& set : state_->sets) detail::add_set(service, set);
  const std::map<std::string, Expression> functions = detail::functions_of(root());
  for (const Entry& entry : definitions(service, "functions"))
    service.add_function(entry.key(), functions.at(entry.key()));
  for (const Entry& entry : definitions(service, "constants"))
    service.add_constant(entry.key(), entry.expression());
  for (const Entry& entry : definitions(service, "fields"))
    service.add_derived_field(entry.key(), entry.expression());
  if (state_->host_keys.contains("points")) return;
  for (const Entry& entry : root()["points"].members())
    service.add_points(entry.key(), detail::points_of(entry));
}

void Input::follow_edits() {
  const Entry reload = root()["reload"];
  state_->follows_edits = reload && reload.flag();
}

void Input::configure(Service& service) {
  const auto editable =
      state_->follows_edits ? std::make_shared<detail::EditedInput>(state_) : nullptr;
  state_->editable = editable;
  const detail::FromEditableInput from_here(service, editable);
  use_grid(service.grid(), service.geometry());
  define(service);
  for (const Entry& entry : definitions(service, "diagnostics")) add_diagnostic(service, entry);
  const std::vector<Entry> outputs = root()["output"].items();
  if (outputs.size() > max_outputs) {
    root()["output"].fail(fmt::format("there are more than {} outputs", max_outputs));
  }
  for (const Entry& output : outputs) {
    output.allow_only({"file", "every", "interval", "times", "when", "sample", "diagnostics"});
    const Entry file = output["file"];
    const std::string path = file ? file.text() : fs::path(state_->path).stem().string() + ".h5";
    use_file(*state_, file, path, true);
    std::vector<Expression> names;
    if (const Entry list = output["diagnostics"]) {
      for (const Entry& name : list.items()) names.push_back(name.expression());
      if (names.empty())
        list.fail("the list is empty; leave it out to take all that no other output lists");
    }
    if (const std::optional<Schedule> samples = detail::samples_of(output)) {
      service.add_output(hdf5_series(path, state_->text), detail::schedule_of(output), names,
                         *samples);
    } else {
      service.add_output(hdf5_series(path, state_->text), detail::schedule_of(output), names);
    }
  }
  if (const Entry stop = root()["stop"]) service.set_stop(stop.expression());
}

void Input::add_snapshots(Service& service) {
  const detail::FromEditableInput from_here(service, state_->editable.lock());
  state_->has_added_snapshots = true;
  if (!root()["snapshots"]) return;
  const std::vector<Entry> items = root()["snapshots"].items();
  if (items.size() > max_outputs)
    root()["snapshots"].fail(fmt::format("there are more than {} sets", max_outputs));
  for (const Entry& entry : items) {
    const detail::SnapshotsItem item = detail::snapshots_item(entry);
    use_snapshot_files(*state_, entry["file"]);
    onepass::add_snapshots(service, item.file, item.schedule, item.fields, item.type, item.samples);
  }
}

void load(Service& service, const std::string& path, const std::vector<std::string>& host_keys) {
  Input input(service.communicator(), path);
  load(service, input, host_keys);
}

void load(Service& service, Input& input, const std::vector<std::string>& host_keys) {
  std::vector<std::string> keys(detail::keys_of_the_service.begin(),
                                detail::keys_of_the_service.end());
  keys.insert(keys.end(), host_keys.begin(), host_keys.end());
  input.root().allow_only(keys);
  const auto& own = input.state_->host_keys = {host_keys.begin(), host_keys.end()};
  if (!own.contains("reload")) input.follow_edits();
  input.configure(service);
  if (!own.contains("snapshots")) input.add_snapshots(service);
}

void add_points(Service& service, const std::string& name, const std::string& yaml) {
  auto state = std::make_unique<detail::InputState>();
  detail::YamlNode set = detail::parse_yaml(yaml, "points");
  set.key = name;
  forget_origins(set);
  state->root = {.kind = detail::YamlNode::Kind::mapping, .children = {set}};
  const Input input(std::move(state));
  service.add_points(name, detail::points_of(input.root()[name]));
}

std::string include(Service& service, const std::vector<std::string>& names) {
  using Kind = detail::YamlNode::Kind;
  detail::YamlNode list{.kind = Kind::list, .key = "include"};
  for (const std::string& name : names)
    list.children.push_back({.kind = Kind::scalar, .text = name});
  auto state = std::make_unique<detail::InputState>();
  state->comm = service.communicator();
  state->root = {.kind = Kind::mapping, .children = {list}};
  state->text = detail::to_yaml(state->root);
  detail::merge_includes(*state);
  Input input(std::move(state));
  input.define(service);
  for (const Entry& entry : input.definitions(service, "diagnostics"))
    add_diagnostic(service, entry);
  return input.state_->text;
}

}  // namespace onepass
