#pragma once
// Service::plan(): what a sample would do, and how much memory it would take.

#include "diagnostics/service/diagnostic_set.hpp"
#include "diagnostics/service/stores.hpp"
#include "onepass/service.hpp"

namespace onepass::detail {

/// It is not collective, and needs no views. So it takes the ranks to have equal blocks.
PlanSummary summarise(const Communicator& comm, const Graph& graph, const DiagnosticSet& set,
                      const Fields& fields, Backend wanted);

/// Adds the ghost cells and the memory that the fields of snapshots need.
void add_snapshot_stores(PlanSummary& summary, const Communicator& comm,
                         std::span<const PlannedStore> stores, const Fields& fields,
                         Backend wanted);

}  // namespace onepass::detail
