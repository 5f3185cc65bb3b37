// The snapshot heap.
#include "strata/base/compiler.hpp"

#include "../snapshots/snapshot_engine.cpp"
#include "../snapshots/snapshot_heap.cpp"
#include "../snapshots/snapshot_store.cpp"
#if STRATA_DETAIL_DEBUG
#include "../snapshots/tracked/closed_bytes.cpp"
#include "../snapshots/tracked/differences.cpp"
#include "../snapshots/tracked/inward_globals.cpp"
#include "../snapshots/tracked/ledger_rollback.cpp"
#include "../snapshots/tracked/outward_pointers.cpp"
#endif
