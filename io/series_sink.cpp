// The HDF5 series as an output: batches rows, and carries a file over when a run is resumed.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "io/series_file.hpp"
#include "onepass/error.hpp"
#include "onepass/series.hpp"
#include "onepass/version.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/trace.hpp"

namespace onepass {
namespace {

using detail::quote;
using Steady = std::chrono::steady_clock;

/// How long rows may wait in memory. A flush for each row would cost more than its kernel.
constexpr std::chrono::milliseconds patience(500);

std::string definition_of(const Column& column) {
  const auto found = column.attributes.find("definition");
  return found == column.attributes.end() ? "" : found->second;
}

class SeriesSink final : public Sink {
 public:
  SeriesSink(std::string path, std::string input)
      : path_(std::move(path)), input_(std::move(input)) {}

  [[nodiscard]] std::string name() const override { return path_; }

  void claim(const Layout& layout) override {
    if (!claim_) claim_ = std::make_unique<detail::Claim>(path_);
    layout_ = layout;
    if (!layout.resume_after || !std::filesystem::exists(claim_->path())) return;
    guard("resume", [&] { take_over(*layout.resume_after); });
  }

  void open(const Layout& layout) override {
    if (!claim_) claim(layout);
    recorded_ = layout.columns.size();
    guard("write", [&] {
      writer_ = std::make_unique<detail::SeriesWriter>(*claim_, layout_, properties());
      if (earlier_) {
        writer_->copy(*earlier_, kept_rows_);
      } else {
        claim_->set_aside();
      }
      earlier_.reset();
      claim_->publish_draft();
    });
    capacity_ = detail::rows_in_a_batch(layout_.columns);
    batch_.steps.reserve(capacity_);
    batch_.times.reserve(capacity_);
    for (const Column& column : layout_.columns) {
      batch_.columns.emplace_back().reserve(capacity_ * column.width);
    }
  }

  void append(const Row& row) override {
    batch_.steps.push_back(row.step);
    batch_.times.push_back(row.time);
    const double* next = row.values.data();
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      const Column& column = layout_.columns[i];
      std::vector<double>& values = batch_.columns[i];
      if (i < recorded_) {
        values.insert(values.end(), next, next + column.width);
        next += column.width;
      } else {
        values.insert(values.end(), column.width, detail::missing_value(column));
      }
    }
    if (batch_.steps.size() == capacity_) flush(false);
  }

  void poll() override {
    if (!batch_.steps.empty() && Steady::now() - last_write_ >= patience) flush(false);
  }

  void flush(bool durable) override {
    const detail::Trace trace("onepass: write");
    guard("write", [&] {
      writer_->append(batch_);
      if (durable) writer_->sync();
    });
    batch_.clear();
    last_write_ = Steady::now();
  }

  void close() override {
    flush(false);
    guard("write", [&] { writer_->close(); });
    writer_.reset();
    claim_.reset();
  }

 private:
  /// Names the file in any error.
  template <class Work>
  void guard(const char* verb, const Work& work) const {
    try {
      work();
    } catch (const InputError& error) {
      throw InputError(fmt::format("cannot {} {}: {}", verb, quote(path_), error.what()));
    } catch (const std::exception& error) {
      throw Error(fmt::format("cannot {} {}: {}", verb, quote(path_), error.what()));
    }
  }

  /// Adds to the layout what only the existing file has. A file without the row that the run
  /// stopped after is some other run's, and is set aside whole.
  void take_over(std::int64_t last_step) {
    auto file = std::make_unique<detail::SeriesReader>(claim_->path());
    kept_rows_ = file->rows_through(last_step);
    if (kept_rows_ == 0 || file->read(kept_rows_ - 1, 1, {}).steps[0] != last_step) return;
    if (!file->foreign().empty()) {
      throw InputError(quote(file->foreign()[0]) +
                       " in it is not part of the series, and would be lost; move it elsewhere");
    }
    const auto redefined = [](const std::string& name) {
      return InputError(
          quote(name) +
          " is not defined as it was for the rows already there, in itself or through "
          "a constant or field; give it a new name");
    };
    auto& columns = layout_.columns;
    auto& scales = layout_.scales;
    for (const Column& old : file->layout().columns) {
      const auto same = std::ranges::find(columns, old.name, &Column::name);
      if (std::ranges::find(scales, old.name, &Scale::name) != scales.end())
        throw redefined(old.name);
      if (same == columns.end()) {
        columns.push_back(old);
      } else if (definition_of(*same) != definition_of(old) || same->width != old.width) {
        throw redefined(old.name);
      }
    }
    for (const Scale& old : file->layout().scales) {
      const auto same = std::ranges::find(scales, old.name, &Scale::name);
      if (std::ranges::find(columns, old.name, &Column::name) != columns.end())
        throw redefined(old.name);
      if (same == scales.end()) {
        scales.push_back(old);
      } else if (same->values.size() != old.values.size()) {
        throw redefined(old.name);
      }
    }
    earlier_ = std::move(file);
  }

  /// The root's attributes describe this part of the run; those of earlier parts get a prefix.
  [[nodiscard]] detail::hdf5::Properties properties() const {
    detail::hdf5::Properties all = earlier_ ? earlier_->properties() : detail::hdf5::Properties{};
    const auto* parts = std::get_if<std::int64_t>(&all["parts"]);
    const std::int64_t before = parts == nullptr ? 0 : *parts;
    const detail::hdf5::Properties now{{"input", input_},
                                       {"version", std::string(version)},
                                       {"backend", layout_.backend},
                                       {"ranks", std::int64_t{layout_.ranks}}};
    for (const auto& [name, value] : now) {
      if (earlier_) all[fmt::format("part_{}_{}", before, name)] = all[name];
      all[name] = value;
    }
    if (earlier_) all[fmt::format("part_{}_last_step", before)] = layout_.resume_after.value_or(0);
    all["parts"] = before + 1;
    all["format_version"] = detail::series_format_version;
    return all;
  }

  std::string path_;
  std::string input_;
  std::unique_ptr<detail::Claim> claim_;
  std::unique_ptr<detail::SeriesReader> earlier_;
  std::unique_ptr<detail::SeriesWriter> writer_;
  Layout layout_;
  std::size_t recorded_ = 0;  ///< The columns that this run fills come first.
  std::size_t kept_rows_ = 0;
  detail::Rows batch_;
  std::size_t capacity_ = 1;
  Steady::time_point last_write_;
};

}  // namespace

std::unique_ptr<Sink> hdf5_series(const std::string& path, const std::string& input) {
  if (path.empty()) throw InputError("a series needs a file name");
  return std::make_unique<SeriesSink>(path, input);
}

}  // namespace onepass
