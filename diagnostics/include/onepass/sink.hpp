#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "onepass/detail/needs_cxx20.hpp"

namespace onepass {

using Attributes = std::map<std::string, std::string>;

/// Values that do not change from row to row, such as a profile's coordinates.
struct Scale {
  std::string name;
  std::string dimension;  ///< The scale that labels it, or empty if it labels itself.
  bool integer = false;
  std::vector<double> values;
  Attributes attributes;
};

/// A quantity with a value, a list of values, or an array of them in each row.
struct Column {
  std::string name;
  std::string dimension;  ///< The scale that labels the list, or empty for a single value.
  bool integer = false;
  std::size_t width = 1;  ///< Of all its dimensions together.
  Attributes attributes;
  /// Of an array: the scales of up to three more dimensions. The last varies fastest.
  std::vector<std::string> inner_dimensions = {};

  /// What it holds in a row for which it was not computed.
  [[nodiscard]] double missing_value() const {
    return integer ? -1 : std::numeric_limits<double>::quiet_NaN();
  }
};

struct Layout {
  std::vector<Column> columns;
  std::vector<Scale> scales;
  std::string backend;
  int ranks = 1;
  /// When a run is resumed: keep the rows up to this step, and drop the later ones.
  std::optional<std::int64_t> resume_after;
};

struct Row {
  std::int64_t step = 0;
  double time = 0;
  /// Each column's values in turn. Integers are exact.
  std::span<const double> values;
};

/// An output's last scheduled row when a state was saved.
struct Bookmark {
  std::string name;  ///< These two are what its sink gave then.
  std::string identity;
  std::int64_t step = 0;
  double time = 0;
};

/// Where an output's rows go. Only rank 0's sink is called, from within calls to the service, and
/// what it throws is thrown on every rank. A sink that has thrown is not called again, and the
/// other outputs go on.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// Identifies the output in messages and in saved state.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Throws if open() would be refused, and changes nothing. All sinks are asked before any opens.
  virtual void claim(const Layout& /*layout*/) {}
  virtual void open(const Layout& layout) = 0;
  virtual void append(const Row& row) = 0;
  /// Called at every sample, so that a sink that batches rows can write them in good time.
  virtual void poll() {}
  /// Makes the rows visible to readers and, if `durable`, safe from a loss of power.
  virtual void flush(bool /*durable*/) {}
  virtual void close() {}

  /// Called before claim(), with what a restored state holds, or with nothing. A sink that can tell
  /// its own bookmark, whatever the name on it, returns that. Otherwise its name decides.
  virtual const Bookmark* find_bookmark(std::span<const Bookmark> /*saved*/) { return nullptr; }
  /// Called after open(). Tells this run's rows from another's; the saved state keeps it.
  [[nodiscard]] virtual std::string identity() const { return {}; }
};

}  // namespace onepass
