#include "diagnostics/progress.hpp"

#include <fmt/core.h>

#include <iomanip>
#include <sstream>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

constexpr std::string_view header = "onepass-state 1\n";

std::string checksum_line(std::string_view body) {
  return fmt::format("checksum {:016x}\n", hash_of(body));
}

}  // namespace

std::string serialise(const Progress& progress) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << header << std::hex;
  const auto put = [&](double value) { out << ' ' << bits_of(value); };
  const auto put_clock = [&](const char* kind, const std::string& name, const Clock& clock) {
    out << kind << ' ' << std::quoted(name) << ' ' << static_cast<Bits>(clock.step);
    put(clock.time);
    put(clock.dt);
    out << '\n';
  };
  for (const auto& [name, cadence] : progress.outputs) {
    if (!cadence.last_scheduled) continue;
    put_clock("output", name, *cadence.last_scheduled);
    if (cadence.last_sample && cadence.last_sample->step != cadence.last_scheduled->step) {
      put_clock("sample", name, *cadence.last_sample);
    }
  }
  for (const auto& [name, identity] : progress.identities) {
    out << "identity " << std::quoted(name) << ' ' << std::quoted(identity) << '\n';
  }
  for (const std::uint64_t key : progress.lapsed) out << "lapsed " << key << '\n';
  for (const auto& [key, history] : progress.histories) {
    if (!history.started) continue;
    out << "history " << key << ' ' << history.values.size();
    put(history.first_time);
    put(history.time);
    for (std::size_t i = 0; i < history.values.size(); ++i) {
      put(history.values[i]);
      put(history.totals[i]);
    }
    out << '\n';
    if (history.step) out << "step " << key << ' ' << static_cast<Bits>(*history.step) << '\n';
  }
  if (progress.stopped_by) out << "stopped " << *progress.stopped_by << '\n';
  std::string text = out.str();
  text += checksum_line(text);
  return text;
}

Progress deserialise(std::string_view text) {
  const std::string_view body = text.substr(0, text.rfind("checksum "));
  if (!text.starts_with(header) || text.substr(body.size()) != checksum_line(body)) {
    throw InputError("the saved state of the diagnostics is damaged, or is from a later release");
  }
  std::istringstream in{std::string(body.substr(header.size()))};
  in.imbue(std::locale::classic());
  in >> std::hex;
  const auto word = [&] {
    Bits bits = 0;
    in >> bits;
    return bits;
  };
  Progress progress;
  for (std::string kind; in >> kind;) {
    if (kind == "output" || kind == "sample") {
      std::string name;
      in >> std::quoted(name);
      const Clock clock{static_cast<std::int64_t>(word()), from_bits(word()), from_bits(word())};
      if (kind == "output") progress.outputs[name].record(Due::scheduled, clock);
      progress.outputs[name].last_sample = clock;
    } else if (kind == "identity") {
      std::string name;
      in >> std::quoted(name);
      in >> std::quoted(progress.identities[name]);
    } else if (kind == "lapsed") {
      progress.lapsed.insert(word());
    } else if (kind == "history") {
      History& history = progress.histories[word()];
      const Bits width = word();
      history = {true, from_bits(word()), from_bits(word()), {}, {}};
      for (Bits i = 0; i < width && in; ++i) {
        history.values.push_back(from_bits(word()));
        history.totals.push_back(from_bits(word()));
      }
    } else if (kind == "step") {
      History& history = progress.histories[word()];
      history.step = static_cast<std::int64_t>(word());
    } else if (kind == "stopped") {
      progress.stopped_by = word();
    }
  }
  return progress;
}

}  // namespace onepass::detail
