#pragma once

#include <memory>

namespace binwake::clients {

template <auto destroy>
struct Calls {
  template <typename Object>
  void operator()(Object* object) const {
    destroy(object);
  }
};

// An object of a C library, and the function that frees it.
template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, Calls<destroy>>;

}  // namespace binwake::clients
