// A C host's outputs: series, sinks made of its own functions, snapshots and saved states.

#include <algorithm>
#include <list>

#include "bindings/c/handle.hpp"
#include "onepass/series.hpp"
#include "onepass/snapshots.hpp"
#include "onepass/state_file.hpp"

namespace onepass::detail::c {
namespace {

/// A copy of a layout, and the C structs that point into it.
class LayoutForC {
 public:
  explicit LayoutForC(Layout layout) : layout_(std::move(layout)) {
    for (const Column& column : layout_.columns) {
      onepass_column& entry = columns_.emplace_back(describe(column, column.width));
      for (const std::string& name : column.dimensions) add_dimension(entry, name);
    }
    for (const Scale& scale : layout_.scales) {
      onepass_column& entry = scales_.emplace_back(describe(scale, scale.values.size()));
      add_dimension(entry, scale.dimension.empty() ? scale.name : scale.dimension);
      entry.values = scale.values.data();
    }
    whole_ = {.columns = columns_.data(),
              .column_count = static_cast<int>(columns_.size()),
              .scales = scales_.data(),
              .scale_count = static_cast<int>(scales_.size()),
              .backend = layout_.backend.c_str(),
              .ranks = layout_.ranks,
              .resumed = layout_.resume_after ? 1 : 0,
              .resume_after = layout_.resume_after.value_or(0)};
  }
  LayoutForC(const LayoutForC&) = delete;
  LayoutForC& operator=(const LayoutForC&) = delete;

  [[nodiscard]] const onepass_layout* get() const { return &whole_; }

  /// Points each column at its values in a row. A null row clears the pointers.
  void point_into(const double* row) {
    for (onepass_column& column : columns_) {
      column.values = row;
      if (row != nullptr) row += column.size;
    }
  }

 private:
  template <class Dataset>
  onepass_column describe(const Dataset& dataset, std::size_t size) {
    std::vector<onepass_attribute>& attributes = attributes_.emplace_back();
    for (const auto& [name, text] : dataset.attributes) {
      attributes.push_back({name.c_str(), text.c_str()});
    }
    return {.name = dataset.name.c_str(),
            .size = static_cast<std::int64_t>(size),
            .integer = dataset.integer ? 1 : 0,
            .attributes = attributes.data(),
            .attribute_count = static_cast<int>(attributes.size())};
  }

  void add_dimension(onepass_column& entry, const std::string& name) const {
    const auto scale = std::ranges::find(layout_.scales, name, &Scale::name);
    entry.dimensions[entry.rank] = scale->name.c_str();
    entry.shape[entry.rank++] = std::ssize(scale->values);
  }

  Layout layout_;
  std::list<std::vector<onepass_attribute>> attributes_;
  std::vector<onepass_column> columns_;
  std::vector<onepass_column> scales_;
  onepass_layout whole_{};
};

class CallbackSink final : public Sink {
 public:
  CallbackSink(std::string name, const onepass_sink& calls, bool& in_sink)
      : name_(std::move(name)), calls_(calls), in_sink_(&in_sink) {}

  [[nodiscard]] std::string name() const override { return name_; }
  void claim(const Layout& layout) override { call(calls_.claim, LayoutForC(layout).get()); }
  void open(const Layout& layout) override { call(calls_.open, opened_.emplace(layout).get()); }

  void append(const Row& row) override {
    opened_->point_into(row.values.data());
    call(calls_.append, opened_->get(), row.step, row.time);
    opened_->point_into(nullptr);
  }

  void poll() override { call(calls_.poll); }
  void flush(bool durable) override { call(calls_.flush, durable ? 1 : 0); }
  void close() override { call(calls_.close); }

  const Bookmark* find_bookmark(std::span<const Bookmark> saved) override {
    std::vector<onepass_bookmark> marks;
    for (const Bookmark& mark : saved) {
      marks.push_back({mark.name.c_str(), mark.identity.c_str(), mark.step, mark.time});
    }
    int found = -1;
    call(calls_.find_bookmark, marks.data(), static_cast<int>(marks.size()), &found);
    if (found < -1 || found >= std::ssize(saved)) fail("it chose a bookmark that is not there");
    return found == -1 ? nullptr : &saved[found];
  }

  [[nodiscard]] std::string identity() const override {
    const char* text = nullptr;
    call(calls_.identity, &text);
    return or_empty(text);
  }

 private:
  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) const {
    if (function == nullptr) return;
    const auto leave = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(leave)> inside(&(*in_sink_ = true));
    if (const char* fault = function(calls_.context, arguments...)) fail(fault);
  }

  [[noreturn]] void fail(const char* cause) const { throw Error(name_ + ": " + cause); }

  std::string name_;
  onepass_sink calls_;
  bool* in_sink_;
  std::optional<LayoutForC> opened_;
};

Schedule regular_schedule(std::int64_t steps, double time, const std::string& prefix) {
  if ((steps == 0) == (time == 0)) {
    throw InputError("give either " + prefix + "every or " + prefix + "interval");
  }
  return steps != 0 ? every(steps) : interval(time);
}

Schedule schedule_of_rows(std::int64_t steps, double time, std::span<const double> times,
                          const char* when) {
  if (!times.empty() && (steps != 0 || time != 0))
    throw InputError("give only one of every, interval and times");
  const Schedule all =
      times.empty() ? regular_schedule(steps, time, "") : at_times({times.begin(), times.end()});
  return or_empty(when).empty() ? all : all.when(when);
}

/// Nothing stands for every step.
std::optional<Schedule> schedule_of_samples(std::int64_t steps, double time) {
  if (steps == 0 && time == 0) return std::nullopt;
  return steps == ONEPASS_ROWS && time == 0 ? rows() : regular_schedule(steps, time, "sample_");
}

void add_output(Service& service, std::unique_ptr<Sink> sink, const Schedule& schedule,
                const char* diagnostics, std::int64_t sample_steps, double sample_time) {
  const std::vector<std::string> words = words_of(diagnostics);
  const std::vector<Expression> names(words.begin(), words.end());
  const std::optional<Schedule> samples = schedule_of_samples(sample_steps, sample_time);
  if (!samples) return service.add_output(std::move(sink), schedule, names);
  service.add_output(std::move(sink), schedule, names, *samples);
}

std::vector<SnapshotField> snapshot_fields(const char* names) {
  const std::vector<std::string> words = words_of(names);
  return {words.begin(), words.end()};
}

Type snapshot_type(int type) {
  if (type != ONEPASS_FLOAT64 && type != ONEPASS_FLOAT32)
    throw InputError("a snapshot's type must be ONEPASS_FLOAT64 or ONEPASS_FLOAT32");
  return static_cast<Type>(type);
}

}  // namespace
}  // namespace onepass::detail::c

using namespace onepass::detail::c;

int onepass_set_series_input(onepass_service* service, const char* text) {
  return with(service,
              [&](onepass::Service& /*s*/) { service->input_text = given(text, "the text"); });
}

int onepass_add_output(onepass_service* service, const char* path, int64_t every, double interval,
                       const char* diagnostics) {
  return onepass_add_sampled_output(service, path, every, interval, diagnostics, 0, 0);
}

int onepass_add_sampled_output(onepass_service* service, const char* path, int64_t every,
                               double interval, const char* diagnostics, int64_t sample_every,
                               double sample_interval) {
  return onepass_add_selective_output(service, path, every, interval, diagnostics, sample_every,
                                      sample_interval, nullptr, 0, nullptr);
}

int onepass_add_selective_output(onepass_service* service, const char* path, int64_t every,
                                 double interval, const char* diagnostics, int64_t sample_every,
                                 double sample_interval, const double* times, int time_count,
                                 const char* when) {
  return with(service, [&](onepass::Service& s) {
    const auto schedule = schedule_of_rows(every, interval, list(times, time_count), when);
    add_output(s, onepass::hdf5_series(given(path, "the path"), service->input_text), schedule,
               diagnostics, sample_every, sample_interval);
  });
}

int onepass_add_sink(onepass_service* service, const char* name, const onepass_sink* sink,
                     int64_t every, double interval, const char* diagnostics, int64_t sample_every,
                     double sample_interval) {
  return onepass_add_selective_sink(service, name, sink, every, interval, diagnostics, sample_every,
                                    sample_interval, nullptr, 0, nullptr);
}

int onepass_add_selective_sink(onepass_service* service, const char* name, const onepass_sink* sink,
                               int64_t every, double interval, const char* diagnostics,
                               int64_t sample_every, double sample_interval, const double* times,
                               int time_count, const char* when) {
  return with(service, [&](onepass::Service& s) {
    if (*given(name, "the name") == '\0') throw onepass::InputError("a sink needs a name");
    given(given(sink, "the sink")->append, "the sink's append");
    add_output(s, std::make_unique<CallbackSink>(name, *sink, service->in_sink),
               schedule_of_rows(every, interval, list(times, time_count), when), diagnostics,
               sample_every, sample_interval);
  });
}

int onepass_add_snapshots(onepass_service* service, const char* path, int64_t every,
                          double interval, const char* fields, int type, int64_t sample_every,
                          double sample_interval, const double* times, int time_count,
                          const char* when) {
  return with(service, [&](onepass::Service& s) {
    onepass::add_snapshots(s, given(path, "the path"),
                           schedule_of_rows(every, interval, list(times, time_count), when),
                           snapshot_fields(fields), snapshot_type(type),
                           schedule_of_samples(sample_every, sample_interval));
  });
}

int onepass_write_snapshot(onepass_service* service, const char* path, const char* fields, int type,
                           int64_t step, double time, double dt, void* stream) {
  return with(service, [&](onepass::Service& s) {
    onepass::write_snapshot(s, given(path, "the path"), {step, time, dt}, snapshot_fields(fields),
                            snapshot_type(type), stream);
  });
}

int onepass_save_state_file(onepass_service* service, const char* path) {
  return with(service,
              [&](onepass::Service& s) { onepass::save_state(s, given(path, "the path")); });
}

int onepass_restore_state_file(onepass_service* service, const char* path) {
  return with(service,
              [&](onepass::Service& s) { onepass::restore_state(s, given(path, "the path")); });
}
