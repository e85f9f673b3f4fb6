#pragma once

#include "app/setting.h"
#include "mapper/rules.h"

namespace binwake::app {

// Adds the file's [[rows]], [[outbox]], [[event]] and [[context]] blocks, with its [tables] groups filled in.
void read_rules(mapper::Rules& rules, const Setting& root);

}  // namespace binwake::app
