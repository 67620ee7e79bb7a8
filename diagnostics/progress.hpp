#pragma once
// All that a service carries from one sample to the next, and its saved form.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "diagnostics/cadence.hpp"
#include "diagnostics/history.hpp"

namespace onepass::detail {

struct Progress {
  std::map<std::string, Cadence> outputs;         ///< By the name of the sink.
  std::map<std::string, std::string> identities;  ///< Likewise, of the sinks that have one.
  std::map<std::uint64_t, History> histories;
  std::set<std::uint64_t> lapsed;  ///< Histories that began, and were then left out of a part.
  std::optional<std::uint64_t> stopped_by;  ///< The signature of the condition that held.
};

/// Lines of text, with doubles as the hexadecimal of their bits and a checksum last. Checkpoints
/// keep this, so every later release must read version 1.
std::string serialise(const Progress& progress);
/// Throws InputError if the text is damaged or of a later version.
Progress deserialise(std::string_view text);

}  // namespace onepass::detail
