// The ceiling of the benchmarks: librdkafka alone, sending records that are ready in memory, with no transaction.
// Usage: bare_producer BROKERS FILE. The file has a line each for a record's topic, key and value. Prints the seconds.
#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <span>

#include "base/errors.h"
#include "base/file.h"
#include "base/text.h"
#include "clients/owned.h"

namespace {

using namespace binwake;

double send_all(const char* brokers, std::span<const std::string_view> lines) {
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  for (const auto& [name, value] : {std::pair{"bootstrap.servers", brokers},
                                    {"enable.idempotence", "true"},
                                    {"compression.type", "lz4"},
                                    {"partitioner", "murmur2_random"},
                                    {"queue.buffering.max.kbytes", "8192"},
                                    {"socket.nagle.disable", "true"}}) {
    rd_kafka_conf_set(conf, name, value, nullptr, 0);
  }
  const auto began = std::chrono::steady_clock::now();
  std::array<char, 512> problem{};
  const clients::Owned<rd_kafka_t, rd_kafka_destroy> producer(
      rd_kafka_new(RD_KAFKA_PRODUCER, conf, problem.data(), problem.size()));
  if (!producer) throw Failure("{}", problem.data());
  TextMap<clients::Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics;
  for (; lines.size() >= 3; lines = lines.subspan(3)) {
    auto topic = topics.find(lines[0]);
    if (topic == topics.end()) {
      const std::string name(lines[0]);
      topic = topics.emplace(name, rd_kafka_topic_new(producer.get(), name.c_str(), nullptr)).first;
      // Otherwise the topic's first record waits for up to a second.
      const rd_kafka_metadata_t* metadata = nullptr;
      if (rd_kafka_metadata(producer.get(), 0, topic->second.get(), &metadata, 60'000) == 0)
        rd_kafka_metadata_destroy(metadata);
    }
    while (rd_kafka_produce(topic->second.get(), RD_KAFKA_PARTITION_UA, 0, const_cast<char*>(lines[2].data()),
                            lines[2].size(), lines[1].data(), lines[1].size(), nullptr) != 0) {
      if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL)
        throw Failure("{}", rd_kafka_err2str(rd_kafka_last_error()));
      rd_kafka_poll(producer.get(), 1);
    }
  }
  rd_kafka_flush(producer.get(), -1);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::optional<std::string> records =
      argc == 3 ? read_file(argv[2], std::filesystem::file_size(argv[2])) : std::nullopt;
  if (!records) throw Failure("usage: bare_producer BROKERS FILE");
  fmt::print("{}\n", send_all(argv[1], split(*records, '\n')));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
