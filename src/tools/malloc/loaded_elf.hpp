// The dynamic tables of a loaded module. Nothing here allocates or takes a lock.
#pragma once

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <span>
#include <string_view>

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class LoadedElf {
 public:
  using Segment = ElfW(Phdr);
  using Entry = ElfW(Sym);

  LoadedElf(std::uintptr_t bias, std::span<const Segment> segments) noexcept
      : bias_(bias), segments_(segments) {}
  /// A shared library, whose header lies at its bias.
  explicit LoadedElf(std::uintptr_t bias) noexcept
      : LoadedElf(bias, {Pointer<const Segment>(bias + Pointer<ElfW(Ehdr)>(bias)->e_phoff),
                         Pointer<ElfW(Ehdr)>(bias)->e_phnum}) {}

  [[nodiscard]] std::uintptr_t Bias() const noexcept { return bias_; }
  [[nodiscard]] bool Holds(std::uintptr_t address) const noexcept {
    return SegmentAt(address, PT_LOAD) != nullptr;
  }

  /// Its default definition of a function that is not chosen at run time, or null.
  [[nodiscard]] Entry* Export(std::string_view name) const noexcept {
    const auto* table = Table<std::uint32_t>(DT_GNU_HASH);
    if (table == nullptr) return nullptr;
    std::uint32_t hash = 5381;
    for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
    const std::uint32_t* buckets = table + 4 + table[2] * (sizeof(void*) / 4);
    for (std::uint32_t i = buckets[hash % table[0]]; i != 0;
         i = (buckets[table[0] + i - table[1]] & 1) != 0 ? 0 : i + 1) {
      Entry& entry = Table<Entry>(DT_SYMTAB)[i];
      const bool is_older_version =
          Table<std::uint16_t>(DT_VERSYM) != nullptr && Table<std::uint16_t>(DT_VERSYM)[i] >= 0x8000;
      if (NameOf(entry) == name && !is_older_version && ELF64_ST_TYPE(entry.st_info) == STT_FUNC)
        return &entry;
    }
    return nullptr;
  }

  /// Visits each word through which it calls another module's function, with that function's name.
  template <std::invocable<std::string_view, std::uintptr_t&> F>
  void VisitImports(F visit) const noexcept {
    const bool has_addends = Value(DT_RELA) != 0 || Value(DT_PLTREL) == DT_RELA;
    const std::size_t stride = has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    for (const bool calls : {true, false}) {
      const std::uintptr_t first = Address(Table<char>(calls ? DT_JMPREL : has_addends ? DT_RELA : DT_REL));
      const std::size_t bytes = Value(calls ? DT_PLTRELSZ : has_addends ? DT_RELASZ : DT_RELSZ);
      const Entry* entries = Table<Entry>(DT_SYMTAB);
      for (std::uintptr_t at = first; at != first + bytes; at += stride) {
        const auto& relocation = *Pointer<ElfW(Rel)>(at);
        const Entry& entry = entries[relocation.r_info >> (sizeof(void*) == 8 ? 32 : 8)];
        if (entry.st_name != 0 && entry.st_shndx == SHN_UNDEF &&
            (calls || ELF64_ST_TYPE(entry.st_info) == STT_FUNC))
          visit(NameOf(entry), *Pointer<std::uintptr_t>(bias_ + relocation.r_offset));
      }
    }
  }

  /// Stores to a word of its own, even where that is read-only.
  void Store(std::uintptr_t& word, std::uintptr_t value) const noexcept {
    const Segment* segment = SegmentAt(Address(&word), PT_LOAD);
    const Segment* sealed = SegmentAt(Address(&word), PT_GNU_RELRO);
    const std::size_t page = getauxval(AT_PAGESZ);
    const std::uintptr_t start = AlignDown(Address(&word), page);
    const bool is_sealed = sealed != nullptr && start + page <= bias_ + sealed->p_vaddr + sealed->p_memsz;
    const int access = PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0) |
                       ((segment->p_flags & PF_W) != 0 && !is_sealed ? PROT_WRITE : 0);
    if (syscall(SYS_mprotect, start, page, access | PROT_WRITE) != 0) return;
    word = value;
    syscall(SYS_mprotect, start, page, access);
  }

 private:
  [[nodiscard]] const Segment* SegmentAt(std::uintptr_t address, std::uint32_t type) const noexcept {
    for (const Segment& segment : segments_) {
      if (segment.p_type == type && address - bias_ - segment.p_vaddr < segment.p_memsz) return &segment;
    }
    return nullptr;
  }
  [[nodiscard]] std::uintptr_t Value(long tag) const noexcept {
    for (const Segment& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = Pointer<ElfW(Dyn)>(bias_ + segment.p_vaddr); entry->d_tag != DT_NULL;
           ++entry) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
      }
    }
    return 0;
  }
  // The loader has added the bias to some of these.
  template <class T>
  [[nodiscard]] T* Table(long tag) const noexcept {
    const std::uintptr_t value = Value(tag);
    return Pointer<T>(value != 0 && value < bias_ ? value + bias_ : value);
  }
  [[nodiscard]] std::string_view NameOf(const Entry& entry) const noexcept {
    return Table<char>(DT_STRTAB) + entry.st_name;
  }

  std::uintptr_t bias_;
  std::span<const Segment> segments_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
