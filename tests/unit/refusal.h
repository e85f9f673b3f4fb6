#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace binwake {

// Whether `action` throws this kind of error, with `part` in its message.
template <typename Kind, typename Action>
testing::AssertionResult refuses(const Action& action, std::string_view part) {
  try {
    action();
  } catch (const Kind& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << '"' << error.what() << "\" lacks \"" << part << '"';
  }
  return testing::AssertionFailure() << "nothing was thrown; expected \"" << part << '"';
}

}  // namespace binwake
