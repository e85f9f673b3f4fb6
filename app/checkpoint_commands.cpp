#include "app/commands.h"
#include "app/config.h"
#include "base/text.h"
#include "base/time.h"
#include "checkpoints/file_store.h"
#include "checkpoints/kafka_store.h"

namespace binwake::app {
namespace {

using checkpoints::Checkpoint;

void print_checkpoint(const Checkpoint& checkpoint) {
  const binlog::Position& position = checkpoint.position;
  const auto line = [](std::string_view name, const std::string& value) {
    fmt::print("{:<13}{}\n", name, printable(value));
  };
  line("pipeline", checkpoint.pipeline);
  line("epoch", std::to_string(checkpoint.epoch));
  if (!position.log.name.empty()) line("position", binlog::FileOffset{position.log.name, position.offset}.text());
  if (position.tracking == binlog::Tracking::by_gtid) line("gtids", position.gtids.text());
  line("seq", binlog::sequence_text(checkpoint.epoch, position.counter));
  if (position.commit_time_ms != 0) line("last commit", format_time(position.commit_time_ms));
  line("stored", format_time(checkpoint.written_ms));
  for (const auto& [xid, prepared] : position.prepared) line("open XA", xid + " prepared at " + prepared.at.text());
}

}  // namespace

int checkpoint_show(const Arguments& arguments, const std::stop_token& stop) {
  std::optional<Checkpoint> checkpoint;
  if (!arguments.checkpoint_file.empty()) {
    checkpoint = checkpoints::FileStore::load_file(arguments.checkpoint_file);
    if (!checkpoint)
      throw Failure("there is no checkpoint file {}. `binwake tail` writes it", arguments.checkpoint_file);
  } else {
    const Config config = Config::read(arguments.config_path);
    checkpoint = checkpoints::KafkaStore(config.kafka().properties, config.name(), stop).peek();
    if (!checkpoint)
      throw Failure("pipeline \"{}\" has no checkpoint yet. `binwake run` stores the first", config.name());
  }
  if (arguments.json) {
    fmt::print("{}\n", checkpoint->encode());
  } else {
    print_checkpoint(*checkpoint);
  }
  return 0;
}

}  // namespace binwake::app
