#pragma once

#include <bit>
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

/// A double cannot hold every id of 64 bits as a number, so it holds the bits of the integer.
/// std::bit_cast gives that back.
enum class Encoding { number, int64, uint64 };

/// A column or a scale of such ids has the attribute `id_type`, which is "int64" or "uint64".
inline Encoding encoding_of(const Attributes& attributes) {
  const auto type = attributes.find("id_type");
  if (type == attributes.end()) return Encoding::number;
  return type->second == "uint64" ? Encoding::uint64 : Encoding::int64;
}

/// Values that do not change from row to row, such as a profile's coordinates.
struct Scale {
  std::string name;
  std::string dimension;  ///< The Scale that it runs along, or empty if it is a dimension itself.
  bool integer = false;
  std::vector<double> values;
  Attributes attributes;
};

/// A quantity that has a value, or an array of values, in each row.
struct Column {
  std::string name;
  /// The name of the Scale of each dimension. The last varies fastest. A single
  /// value has none.
  std::vector<std::string> dimensions;
  bool integer = false;
  std::size_t width = 1;  ///< The number of values in a row.
  Attributes attributes;

  /// The value in a row for which the column was not computed.
  [[nodiscard]] double missing_value() const {
    if (encoding_of(attributes) != Encoding::number) return std::bit_cast<double>(std::int64_t{-1});
    return integer ? -1 : std::numeric_limits<double>::quiet_NaN();
  }
};

/// Says that a column is a statistic over a period of time, such as a mean. The period ends at the
/// row's time, and the row says where it starts.
struct Period {
  std::size_t column = 0;  ///< Its position in the layout.
  bool resets = false;     ///< Each row's period starts where the one before ended.
  double start = 0;        ///< No row's period starts earlier.
};

/// Describes an output's rows. A sink gets it before the first row.
struct Layout {
  std::vector<Column> columns;
  std::vector<Scale> scales;
  std::string backend;
  int ranks = 1;
  /// When a run is resumed: keep the rows up to this step, and drop the later ones.
  std::optional<std::int64_t> resume_after;
  std::vector<Period> periods = {};
  /// In a series file: the column with the ends of each row's period, if all periods are alike.
  std::string time_bounds = {};
};

struct Row {
  std::int64_t step = 0;
  double time = 0;
  /// Each column's values in turn. Integers are exact.
  std::span<const double> values;
  std::span<const double> starts = {};  ///< Of each of the layout's periods.
};

/// An output's last scheduled row when a state was saved.
struct Bookmark {
  std::string name;      ///< Sink::name() at that time.
  std::string identity;  ///< Sink::identity() at that time.
  std::int64_t step = 0;
  double time = 0;
  bool has_row = true;  ///< False if a selective schedule had not let any row through.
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

  /// Called before claim() with the bookmarks of a restored state, or with none. A sink that
  /// recognises its own bookmark, perhaps under an old name, returns it. Otherwise names are
  /// matched.
  virtual const Bookmark* find_bookmark(std::span<const Bookmark> /*saved*/) { return nullptr; }
  /// Called after open(). An id that tells this run's rows from another run's. A saved state keeps
  /// it.
  [[nodiscard]] virtual std::string identity() const { return {}; }

  /// Whether it can take other columns after open(), when the input is reloaded. A sink that cannot
  /// keeps the diagnostics that it has, and the other two methods are never called.
  [[nodiscard]] virtual bool can_change() const { return false; }
  /// Throws if change() would be refused, and changes nothing.
  virtual void check_change(const Layout& /*layout*/) const {}
  /// Keeps all rows so far. `input` is the text of the edited input.
  virtual void change(const Layout& /*layout*/, const std::string& /*input*/) {}
};

}  // namespace onepass
