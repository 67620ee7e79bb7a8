#pragma once

#include "onepass/trends.hpp"

namespace onepass::detail {

/// Trends of a sequence in device memory that has been validated and is not empty.
class DeviceTrends {
 public:
  DeviceTrends() = default;
  DeviceTrends(const DeviceTrends&) = delete;
  DeviceTrends& operator=(const DeviceTrends&) = delete;
  virtual ~DeviceTrends() = default;

  virtual std::size_t find(const Sequence& series, double threshold, std::span<Trend> out,
                           void* stream) = 0;
  virtual std::vector<Trend> fetch(const Sequence& series, double threshold, void* stream) = 0;
};

/// Each GPU thread searches `run` values, a multiple of 32. With 0, it is chosen to fill the GPU.
std::unique_ptr<DeviceTrends> make_device_trends(int run = 0);

}  // namespace onepass::detail
