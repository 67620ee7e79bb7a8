// The HDF5 series as an output: batches rows, and carries a file over when a run is resumed.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "io/series/file.hpp"
#include "io/series/origin.hpp"
#include "io/series/time_bounds.hpp"
#include "onepass/error.hpp"
#include "onepass/series.hpp"
#include "onepass/version.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/base/text.hpp"
#include "reductions/base/trace.hpp"

namespace onepass {
namespace {

using detail::quote;
using Steady = std::chrono::steady_clock;

/// How long rows may wait in memory. A flush for each row would cost more than its kernel.
constexpr std::chrono::milliseconds longest_wait(500);
/// With thousands of columns they wait longer: this many times as long as the last write took.
constexpr int waits_for_a_write = 5;

template <class Item>
std::map<std::string, Item> by_name(const std::vector<Item>& items) {
  std::map<std::string, Item> found;
  for (const Item& item : items) found.emplace(item.name, item);
  return found;
}

/// Whether two scales of one length have the same values, but for round-off.
bool same_values(const Scale& a, const Scale& b) {
  double tolerance = 0;
  for (const double value : a.values) tolerance = std::max(tolerance, 1e-9 * std::abs(value));
  return std::ranges::equal(a.values, b.values,
                            [&](double x, double y) { return !(std::abs(x - y) > tolerance); });
}

/// Adds to a layout what only the existing file has. Throws InputError if they disagree.
void merge(Layout& layout, const Layout& existing) {
  const auto redefined = [](const std::string& name) {
    return InputError(quote(name) +
                      " is not defined as it was for the rows already there, in itself or through "
                      "a constant, field or function; give it a new name");
  };
  const std::map<std::string, Column> columns = by_name(layout.columns);
  const std::map<std::string, Scale> scales = by_name(layout.scales);
  std::set<std::string> other_lengths;
  for (const Scale& old : existing.scales) {
    const auto same = scales.find(old.name);
    if (same != scales.end() && same->second.values.size() != old.values.size()) {
      other_lengths.insert(old.name);
    }
  }
  for (const Column& old : existing.columns) {
    if (scales.contains(old.name)) throw redefined(old.name);
    const auto same = columns.find(old.name);
    if (same == columns.end()) {
      layout.columns.push_back(old);
      if (detail::is_time_bounds(old)) layout.time_bounds.clear();
    } else if (detail::attribute(same->second, "definition") !=
                   detail::attribute(old, "definition") ||
               encoding_of(same->second.attributes) != encoding_of(old.attributes) ||
               same->second.width != old.width || same->second.dimensions != old.dimensions) {
      throw redefined(old.name);
    }
    for (const std::string& name : old.dimensions) {
      if (!other_lengths.contains(name)) continue;
      throw InputError(
          fmt::format("the rows of {} already there have another length along {}; "
                      "give the output a new file",
                      quote(old.name), quote(name)));
    }
  }
  for (const Scale& old : existing.scales) {
    if (columns.contains(old.name) || other_lengths.contains(old.name)) throw redefined(old.name);
    const auto same = scales.find(old.name);
    if (same == scales.end()) {
      layout.scales.push_back(old);
    } else if (!same_values(old, same->second)) {
      throw InputError("the rows already there are of another grid, with other values of " +
                       quote(old.name) + "; give the output a new file");
    }
  }
}

class SeriesSink final : public Sink {
 public:
  SeriesSink(std::string path, std::string input)
      : path_(std::move(path)), input_(std::move(input)) {}

  [[nodiscard]] std::string name() const override { return path_; }

  const Bookmark* find_bookmark(std::span<const Bookmark> saved) override {
    run_id_ = detail::new_run_id();
    bookmark_.reset();
    const std::string there = saved.empty() ? "" : run_id_there();
    auto found = there.empty() ? saved.end() : std::ranges::find(saved, there, &Bookmark::identity);
    if (found == saved.end()) {
      found = std::ranges::find_if(
          saved, [&](const Bookmark& mark) { return detail::same_file(mark.name, path_); });
    }
    resumed_ = !saved.empty();
    if (found == saved.end()) return nullptr;
    bookmark_ = *found;
    return &*found;
  }

  [[nodiscard]] std::string identity() const override { return run_id_; }

  void claim(const Layout& layout) override {
    if (!claim_) claim_ = std::make_unique<detail::Claim>(path_);
    layout_ = layout;
    detail::add_time_bounds(layout_);
    earlier_.reset();
    if (layout.resume_after) guard("resume", [&] { take_over(*layout.resume_after); });
  }

  void open(const Layout& layout) override {
    if (!claim_) claim(layout);
    recorded_ = layout.columns.size();
    if (!earlier_ && (resumed_ || layout.resume_after)) {
      detail::notice(fmt::format("{} {}, so a new series begins there", quote(path_), obstacle_));
    }
    guard("write", [&] {
      writer_.reset();
      writer_ = std::make_unique<detail::SeriesWriter>(*claim_, layout_, properties());
      if (earlier_) copy_earlier_rows();
      earlier_.reset();
      writer_->sync();
      claim_->publish_draft();
    });
    // Where one row would fill a batch, its large columns are written from where they are.
    has_large_ = detail::rows_in_a_batch(layout_.columns) == 1;
    std::vector<Column> batched;
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      if (!is_large(i)) batched.push_back(layout_.columns[i]);
    }
    has_large_ = batched.size() < layout_.columns.size();
    capacity_ = detail::rows_in_a_batch(batched);
    large_.assign(layout_.columns.size(), nullptr);
    batch_.steps.reserve(capacity_);
    batch_.times.reserve(capacity_);
    for (std::size_t i = 0; i < layout_.columns.size(); ++i)
      batch_.columns.emplace_back().reserve(is_large(i) ? 0 : capacity_ * layout_.columns[i].width);
  }

  void append(const Row& row) override {
    batch_.steps.push_back(row.step);
    batch_.times.push_back(row.time);
    const double* next = row.values.data();
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      const Column& column = layout_.columns[i];
      std::vector<double>& values = batch_.columns[i];
      if (i >= recorded_ && i - recorded_ < std::min(layout_.periods.size(), row.starts.size())) {
        values.insert(values.end(), {row.starts[i - recorded_], row.time});
      } else if (i >= recorded_) {
        values.insert(values.end(), column.width, column.missing_value());
      } else if (is_large(i)) {
        large_[i] = std::exchange(next, next + column.width);
      } else {
        values.insert(values.end(), next, next + column.width);
        next += column.width;
      }
    }
    guard("write", [&] {
      if (has_large_) {
        const detail::Trace trace("onepass: write");
        writer_->write_ahead(batch_.steps.size(), large_);
      }
      if (batch_.steps.size() == capacity_) write_batch();
    });
  }

  void poll() override {
    const bool waiting = !batch_.steps.empty() || writer_->has_uncommitted();
    guard("write", [&] {
      writer_->check();
      if (waiting && !writer_->busy() && Steady::now() >= next_write_) commit();
    });
  }

  void flush(bool durable) override {
    guard("write", [&] {
      commit();
      writer_->wait();
      if (durable) writer_->sync();
    });
  }

  void close() override {
    guard("write", [&] {
      commit();
      writer_->close();
    });
    writer_.reset();
    claim_.reset();
  }

  [[nodiscard]] bool can_change() const override { return true; }

  void check_change(const Layout& layout) const override {
    Layout merged = layout;
    detail::add_time_bounds(merged);
    guard("change", [&] { merge(merged, layout_); });
  }

  void change(const Layout& layout, const std::string& input) override {
    guard("change", [&] {
      commit();
      writer_->close();
      writer_.reset();
      earlier_ = std::make_unique<detail::SeriesReader>(claim_->path(), true);
      kept_rows_ = earlier_->rows();
      layout_ = layout;
      detail::add_time_bounds(layout_);
      merge(layout_, earlier_->layout());
    });
    input_ = input;
    batch_ = {};
    open(layout);
  }

 private:
  void copy_earlier_rows() {
    std::optional<double> before;
    writer_->copy(*earlier_, kept_rows_, [&](detail::Rows& rows) {
      detail::complete_time_bounds(layout_, recorded_, before, rows);
      before = rows.times.back();
    });
  }

  [[nodiscard]] bool is_large(std::size_t column) const {
    return has_large_ && column < recorded_ && detail::chunk_rows(layout_.columns[column]) == 1;
  }

  void write_batch() {
    const detail::Trace trace("onepass: write");
    writer_->append(batch_);
    batch_.clear();
  }

  void commit() {
    const Steady::time_point start = Steady::now();
    write_batch();
    writer_->commit();
    const Steady::time_point end = Steady::now();
    next_write_ = end + std::max<Steady::duration>(longest_wait, waits_for_a_write * (end - start));
    if (!claim_->is_in_place()) save_again();
  }

  void save_again() {
    const std::string event = "was removed, moved or replaced during the run";
    try {
      writer_->move_to_draft(*claim_);
      claim_->publish_draft();
    } catch (const std::exception& error) {
      throw Error(fmt::format("it {}, and cannot be saved again: {}", event, error.what()));
    }
    detail::notice(fmt::format("{} {}; all its rows are saved there again", quote(path_), event));
  }

  [[nodiscard]] std::string run_id_there() const {
    try {
      return detail::run_id_of(detail::series_properties(path_));
    } catch (const Error&) {
      return "";  // claim() reports a bad file, if that matters.
    }
  }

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

  /// Opens the existing file to continue it, or else notes why not.
  void take_over(std::int64_t last_step) {
    obstacle_ = "is missing";
    if (!std::filesystem::exists(claim_->path())) return;
    auto file = std::make_unique<detail::SeriesReader>(claim_->path(), true);
    obstacle_ = "belongs to another run";
    if (bookmark_ && !detail::is_own_series(*file, *bookmark_, input_)) return;
    obstacle_ = fmt::format("lacks this run's row of step {}", last_step);
    kept_rows_ = 0;
    if (!bookmark_ || bookmark_->has_row) {
      kept_rows_ = file->rows_through(last_step);
      if (kept_rows_ == 0) return;
      const detail::Rows last = file->read(kept_rows_ - 1, 1, {});
      if (last.steps[0] != last_step || (bookmark_ && last.times[0] != bookmark_->time)) return;
    }
    if (!file->foreign().empty()) {
      throw InputError(quote(file->foreign()[0]) +
                       " in it is not part of the series, and would be lost; move it elsewhere");
    }
    merge(layout_, file->layout());
    if (const std::string id = detail::run_id_of(file->properties()); !id.empty()) run_id_ = id;
    // A kill leaves rows after the checkpoint, and an orderly end leaves one at most. If a closed
    // file has more, an older checkpoint is being resumed, and the file is renamed to keep them.
    if (!file->is_sound() || file->rows() <= kept_rows_ + 1) claim_->adopt();
    earlier_ = std::move(file);
  }

  /// The root's attributes describe this part of the run; those of earlier parts get a prefix.
  [[nodiscard]] detail::hdf5::Properties properties() const {
    detail::hdf5::Properties all = earlier_ ? earlier_->properties() : detail::hdf5::Properties{};
    const auto* parts = std::get_if<std::int64_t>(&all["parts"]);
    const std::int64_t before = parts == nullptr ? 0 : *parts;
    const detail::hdf5::Properties now{{"input", input_},
                                       {"run_id", run_id_},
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
  /// Stays empty under a sink that wraps this one and does not pass find_bookmark() on.
  std::string run_id_;
  std::optional<Bookmark> bookmark_;
  bool resumed_ = false;
  /// Why the existing file cannot be continued.
  std::string obstacle_ = "has not been an output of this run";
  std::unique_ptr<detail::Claim> claim_;
  std::unique_ptr<detail::SeriesReader> earlier_;
  std::unique_ptr<detail::SeriesWriter> writer_;
  Layout layout_;
  std::size_t recorded_ = 0;  ///< The columns that this run fills come first, then their bounds.
  std::size_t kept_rows_ = 0;
  detail::Rows batch_;
  std::size_t capacity_ = 1;
  bool has_large_ = false;
  std::vector<const double*> large_;  ///< Where the current row has each large column.
  Steady::time_point next_write_;
};

}  // namespace

std::unique_ptr<Sink> hdf5_series(const std::string& path, const std::string& input) {
  if (path.empty()) throw InputError("a series needs a file name");
  return std::make_unique<SeriesSink>(path, input);
}

}  // namespace onepass
