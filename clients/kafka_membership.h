#pragma once

#include <string>
#include <vector>

#include "clients/kafka_client.h"

struct rd_kafka_queue_s;

// What the members of consumer groups share. They get rebalances as events, and commit nothing by themselves.
namespace binwake::clients {

KafkaProperties for_membership(KafkaProperties properties, const std::string& group);
void subscribe(const KafkaClient& client, const std::vector<std::string>& topics);
// A courtesy, which spares the others the wait for the session's timeout. It is given up after a moment.
void leave_group(const KafkaClient& client, rd_kafka_queue_s* events);

}  // namespace binwake::clients
