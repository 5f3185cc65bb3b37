// The C API for memory that Strata only counts.

#include "../pages/bookkeeping.hpp"
#include "c_api.hpp"
#include "strata/allocators/external_memory.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// Null after an error.
ExternalMemory* ExternalOf(strata_external* external, const char* function, Site site = {}) {
  return IsGiven(external, "strata_external", function, site) ? reinterpret_cast<ExternalMemory*>(external)
                                                              : nullptr;
}

}  // namespace

extern "C" {

strata_external* strata_create_external(const char* name, size_t budget) {
  return reinterpret_cast<strata_external*>(NewBookkeeping<ExternalMemory>(Options{TextOf(name), budget}));
}

void strata_destroy_external(strata_external* external) {
  DeleteBookkeeping(reinterpret_cast<ExternalMemory*>(external));
}

void strata_external_add(strata_external* external, uint64_t id, size_t bytes, const char* file, int line) {
  if (ExternalMemory* memory = ExternalOf(external, __func__, {file, line}))
    memory->Add(id, bytes, {file, line});
}

int strata_external_try_add(strata_external* external, uint64_t id, size_t bytes, const char* file,
                            int line) {
  ExternalMemory* memory = ExternalOf(external, __func__, {file, line});
  return memory != nullptr && memory->TryAdd(id, bytes, {file, line}) ? 1 : 0;
}

void strata_external_remove(strata_external* external, uint64_t id, const char* file, int line) {
  if (ExternalMemory* memory = ExternalOf(external, __func__, {file, line})) memory->Remove(id, {file, line});
}

const char* strata_external_name(strata_external* external) {
  const ExternalMemory* memory = ExternalOf(external, __func__);
  return memory != nullptr ? memory->Name().data() : "";
}

strata_stats strata_external_stats(strata_external* external) {
  const ExternalMemory* memory = ExternalOf(external, __func__);
  return ToC(memory != nullptr ? memory->GetStats() : Stats());
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
