#pragma once

#include "clients/kafka_client.h"
#include "config/setting.h"

namespace binwake::config {

// Adds what the [kafka] block's `properties` and `token_command` set.
void read_kafka_properties(clients::KafkaProperties& properties, const Setting& kafka);

}  // namespace binwake::config
