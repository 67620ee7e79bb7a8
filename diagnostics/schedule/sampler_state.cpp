#include "diagnostics/schedule/sampler_state.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <iomanip>
#include <sstream>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

constexpr std::string_view header = "onepass-state 2\n";
constexpr std::string_view header_of_version_1 = "onepass-state 1\n";

/// It stands in place of the length of a list that is shared out.
constexpr Bits shared_mark = ~Bits{0};

using BatchNumbers = std::array<double, sizeof(Batches) / sizeof(double)>;

std::string checksum_line(std::string_view body) {
  return fmt::format("checksum {:016x}\n", hash_of(body));
}

/// Writes lines that begin with their kind, and go on with words in hexadecimal and quoted names.
class StateWriter {
 public:
  StateWriter() {
    out_.imbue(std::locale::classic());
    out_ << header << std::hex;
  }

  void line(const char* kind, const auto&... items) {
    out_ << kind;
    (put(items), ...);
    out_ << '\n';
  }

  [[nodiscard]] std::string text() const { return out_.str(); }

 private:
  void put(std::integral auto word) { out_ << ' ' << static_cast<Bits>(word); }
  void put(double number) { put(bits_of(number)); }
  void put(const std::string& name) { out_ << ' ' << std::quoted(name); }

  void put(const Instant& instant) {
    put(instant.step);
    put(instant.time);
    put(instant.dt);
    put(static_cast<int>(instant.precision));
  }

  void put(const History::Entry& entry) {
    put(static_cast<bool>(entry.has_value));
    for (const double number : {entry.value, entry.extra, entry.total.rounded, entry.total.error,
                                entry.duration.rounded, entry.duration.error}) {
      put(number);
    }
  }

  void put(const Batches& batches) {
    for (const double number : std::bit_cast<BatchNumbers>(batches)) put(number);
  }

  template <class Item>
  void put(const std::vector<Item>& items) {
    put(items.size());
    for (const Item& item : items) put(item);
  }

  template <class Item>
  void put(const EntryList<Item>& list) {
    if (!list.share) return put(static_cast<const std::vector<Item>&>(list));
    put(shared_mark);
    put(list.share.entries);
    put(list.share.each);
  }

  std::ostringstream out_;
};

/// Reads what a StateWriter wrote, or a release that wrote version 1.
class StateReader {
 public:
  explicit StateReader(std::string_view body)
      : version_1_(body.starts_with(header_of_version_1)),
        in_(std::string(body.substr(header.size()))) {
    in_.imbue(std::locale::classic());
    in_ >> std::hex;
  }

  bool next_line(std::string& kind) { return static_cast<bool>(in_ >> kind); }

  Bits word() {
    Bits bits = 0;
    in_ >> bits;
    return bits;
  }

  std::int64_t step() { return static_cast<std::int64_t>(word()); }
  double number() { return from_bits(word()); }

  std::string name() {
    std::string text;
    in_ >> std::quoted(text);
    return text;
  }

  /// Reads a list of this length, with `item` reading each of its items.
  template <class Read>
  EntryList<std::invoke_result_t<Read>> list(Bits length, const Read& item) {
    if (length == shared_mark) return {{}, {step(), step()}};
    EntryList<std::invoke_result_t<Read>> all;
    for (; length > 0 && in_; --length) all.push_back(item());
    return all;
  }

  EntryList<double> numbers() {
    return list(word(), [&] { return number(); });
  }

  Instant instant() {
    return {{step(), number(), number()},
            version_1_ ? Precision::unknown : static_cast<Precision>(word())};
  }

  History history() {
    Bits width = version_1_ ? word() : 0;
    History made{true, number(), number()};
    if (!version_1_) width = word();
    made.entries = list(width, [&] {
      // In version 1 every sample counted, and the sums were plain.
      return version_1_
                 ? History::Entry{true,
                                  number(),
                                  made.time,
                                  {number()},
                                  {made.time - made.first_time}}
                 : History::Entry{
                       word() != 0, number(), number(), {number(), number()}, {number(), number()}};
    });
    return made;
  }

  EntryList<Batches> batches() {
    return list(word(), [&] {
      BatchNumbers numbers{};
      for (double& each : numbers) each = number();
      return std::bit_cast<Batches>(numbers);
    });
  }

 private:
  bool version_1_;
  std::istringstream in_;
};

}  // namespace

std::string serialise(const SamplerState& state) {
  StateWriter out;
  for (const auto& [name, numbers] : state.grid) out.line("grid", name, numbers);
  for (const auto& [name, output] : state.outputs) {
    if (output.last_scheduled) out.line("output", name, *output.last_scheduled);
    if (output.last_scheduled && output.last_sample->step != output.last_scheduled->step)
      out.line("sample", name, *output.last_sample);
    const std::optional<Clock>& written = output.last_written;
    if (output.last_scheduled && !written) out.line("empty", name);
    if (written && written->step != output.last_scheduled->step)
      out.line("written", name, written->step, written->time);
    if (!output.identity.empty()) out.line("identity", name, output.identity);
    const UnwrittenRow& row = output.unwritten;
    if (!row.clock) continue;
    out.line("unwritten", name, row.clock->step, row.clock->time);
    for (const auto& [key, values] : row.values) out.line("values", name, key, values);
  }
  if (state.clock) out.line("clock", *state.clock);
  for (const std::uint64_t key : state.lapsed) out.line("lapsed", key);
  for (const auto& [key, history] : state.histories) {
    if (!history.started) continue;
    out.line("history", key, history.first_time, history.time, history.entries);
    if (history.step) out.line("step", key, *history.step);
    if (history.batches.share || !history.batches.empty())
      out.line("batches", key, history.batches);
  }
  for (const auto& [key, own] : state.field_histories) {
    if (!own.started) continue;
    out.line("field", key, own.first_time, own.time, own.step, own.duration.rounded,
             own.duration.error, own.is_first, own.must_restart, own.has_last_sample);
  }
  if (!state.refinement.empty()) out.line("refinement", state.refinement);
  if (state.stopped_by) out.line("stopped", *state.stopped_by);
  if (!state.snapshot_id.empty()) out.line("snapshots", state.snapshot_id);
  std::string text = out.text();
  text += checksum_line(text);
  return text;
}

SamplerState deserialise(std::string_view text) {
  const std::string_view body = text.substr(0, text.rfind("checksum "));
  if (!(text.starts_with(header) || text.starts_with(header_of_version_1)) ||
      text.substr(body.size()) != checksum_line(body)) {
    throw InputError("the saved state of the diagnostics is damaged, or is from a later release");
  }
  StateReader in(body);
  SamplerState state;
  for (std::string kind; in.next_line(kind);) {
    if (kind == "grid") {
      std::vector<double>& numbers = state.grid[in.name()];
      numbers = in.numbers();
    } else if (kind == "output" || kind == "sample") {
      OutputState& output = state.outputs[in.name()];
      const Instant instant = in.instant();
      if (kind == "output") {
        output.record(Due::scheduled, instant);
        output.last_written = instant;
      }
      output.last_sample = instant;
      // Version 1 has no clock of its own, so the latest sample stands for it.
      if (!state.clock || instant.step > state.clock->step) state.clock = instant;
    } else if (kind == "empty") {
      state.outputs[in.name()].last_written.reset();
    } else if (kind == "written") {
      OutputState& output = state.outputs[in.name()];
      output.last_written = Clock{in.step(), in.number()};
    } else if (kind == "clock") {
      state.clock = in.instant();
    } else if (kind == "unwritten") {
      UnwrittenRow& row = state.outputs[in.name()].unwritten;
      row.clock = Clock{in.step(), in.number()};
    } else if (kind == "values") {
      UnwrittenRow& row = state.outputs[in.name()].unwritten;
      EntryList<double>& values = row.values[in.word()];
      values = in.numbers();
    } else if (kind == "identity") {
      std::string& identity = state.outputs[in.name()].identity;
      identity = in.name();
    } else if (kind == "lapsed") {
      state.lapsed.insert(in.word());
    } else if (kind == "history") {
      History& history = state.histories[in.word()];
      history = in.history();
    } else if (kind == "step") {
      History& history = state.histories[in.word()];
      history.step = in.step();
    } else if (kind == "batches") {
      History& history = state.histories[in.word()];
      history.batches = in.batches();
    } else if (kind == "field") {
      FieldHistory& history = state.field_histories[in.word()];
      history = {
          true,           in.number(),    in.number(),   in.step(), {in.number(), in.number()},
          in.word() != 0, in.word() != 0, in.word() != 0};
    } else if (kind == "refinement") {
      state.refinement = in.numbers();
    } else if (kind == "stopped") {
      state.stopped_by = in.word();
    } else if (kind == "snapshots") {
      state.snapshot_id = in.name();
    }
  }
  return state;
}

}  // namespace onepass::detail
