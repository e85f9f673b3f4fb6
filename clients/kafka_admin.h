#pragma once

#include <map>
#include <optional>
#include <string>

#include "clients/kafka_client.h"

namespace binwake::clients {

struct TopicSpec {
  int partitions = -1;  // -1 takes the broker's default
  int replication = -1;
  std::map<std::string, std::string> settings;
};

// Nothing if there is no such topic.
std::optional<int> partition_count(const KafkaClient& client, const std::string& topic);

// Returns the partition count once the topic can be used, whoever created it.
int create_topic(const KafkaClient& client, const std::string& topic, const TopicSpec& spec);

// Empty if the account may not read them.
std::map<std::string, std::string> topic_settings(const KafkaClient& client, const std::string& topic);

}  // namespace binwake::clients
