// A borrowed callable, so that loops over internal state can be compiled in the library.
#pragma once

#include <concepts>
#include <utility>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

template <class Signature>
class FunctionRef;

template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <std::invocable<Args...> F>
  FunctionRef(const F& function) noexcept
      : function_(&function), call_([](const void* f, Args... args) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(function_, std::forward<Args>(args)...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

/// Gets a block and its usable size.
using BlockVisitor = FunctionRef<void(void*, std::size_t)>;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
