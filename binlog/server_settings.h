#pragma once

#include <string>
#include <vector>

#include "binlog/server.h"

namespace binwake::binlog {

// Each with its remedy.
struct SettingsReview {
  std::vector<std::string> failures;
  std::vector<std::string> warnings;
};

SettingsReview review_settings(Server& server);

// Throws Failure with all that review_settings() would list as failures.
void require_settings(const Server& server);

}  // namespace binwake::binlog
