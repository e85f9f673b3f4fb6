#pragma once

#include "app/setting.h"
#include "mapper/rules.h"

namespace binwake::app {

mapper::DebeziumOptions read_debezium(const Setting& block);

}  // namespace binwake::app
