#pragma once

namespace onepass {

/// `automatic` follows the fields: CUDA for device memory, the CPU for host memory.
enum class Backend { automatic, cpu, cuda };

/// Reproducible sums have the same bits on any decomposition. Fast ones repeat from run to run.
enum class Sums { reproducible, fast };

struct Options {
  Backend backend = Backend::automatic;
  Sums sums = Sums::reproducible;
};

}  // namespace onepass
