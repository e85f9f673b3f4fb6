#include "app/start.h"

#include "base/log.h"
#include "base/time.h"
#include "binlog/history.h"
#include "binlog/server_settings.h"

namespace binwake::app {
namespace {

using binlog::Position;
using checkpoints::Checkpoint;

// The stored position under a raised epoch, if the source still has it.
std::optional<Position> carry_over(binlog::Server& server, const Position& stored) {
  try {
    binlog::verify_position(server, stored);
  } catch (const binlog::PositionLost& lost) {
    log::warning("{}. The epoch was raised, so the pipeline begins again at its start position", lost.what());
    return std::nullopt;
  }
  if (stored.tracking == binlog::Tracking::by_gtid) return stored;
  // A new epoch is the one moment at which sequence numbers may change from counting bytes to counting GTIDs.
  Position position = binlog::locate(server, binlog::FileOffset{stored.log.name, stored.offset});
  position.prepared = stored.prepared;
  return position;
}

}  // namespace

binlog::Server connect_source(const Config& config, const std::stop_token& stop) {
  binlog::Server server(config.source(), stop);
  binlog::require_settings(server);
  return server;
}

Position find_position(const Config& /*config*/, binlog::Server& server, const binlog::Place& place,
                       const std::stop_token& /*stop*/, bool by_file) {
  return binlog::locate(server, place, by_file);
}

Checkpoint starting_point(const Config& config, binlog::Server& server, const std::optional<Checkpoint>& stored,
                          const std::function<Position()>& start) {
  const uint32_t epoch = config.rules.epoch;
  if (stored && stored->pipeline != config.name()) {
    throw Failure("the checkpoint belongs to pipeline \"{}\", and this is \"{}\". Give each its own", stored->pipeline,
                  config.name());
  }
  if (stored && stored->epoch > epoch) {
    throw UsageError("{}: source.epoch is {} and the checkpoint has {}. An epoch never goes down: set it to {}",
                     config.path, epoch, stored->epoch, stored->epoch);
  }
  Checkpoint checkpoint = stored.value_or(Checkpoint{config.name()});
  checkpoint.epoch = epoch;
  checkpoint.written_ms = now_ms();
  if (stored && stored->epoch == epoch) {
    binlog::verify_position(server, stored->position);
    return checkpoint;
  }
  const std::optional<Position> kept = stored ? carry_over(server, stored->position) : std::nullopt;
  checkpoint.position = kept ? *kept : start();
  return checkpoint;
}

void explain_lost_position(const Config& config) {
  try {
    throw;
  } catch (const binlog::PositionPurged& purged) {
    throw Failure(
        "{}. The changes in between cannot be published from this server. Read from a replica that still has them, or "
        "go "
        "on without them: set source.start = \"earliest\" and raise source.epoch to {}. Keep logs for longer than any "
        "outage (binlog_expire_logs_seconds)",
        purged.what(), config.rules.epoch + 1);
  } catch (const binlog::PositionLost& lost) {
    throw Failure(
        "{}. Check source.url. If the source was restored, reset or replaced on purpose, set source.start to where it "
        "should be read from and raise source.epoch to {}",
        lost.what(), config.rules.epoch + 1);
  }
}

binlog::ReaderOptions reader_options(const Config& config) {
  binlog::ReaderOptions options = config.reading;
  options.assembly.selects = [&config](const binlog::TableName& name) { return config.rules.selects(name); };
  return options;
}

ReadAhead::OpenReader follow_source(const Config& config, const binlog::Server& server, const Position& start) {
  binlog::ReaderOptions options = reader_options(config);
  options.assembly.lower_case_names = server.setting("lower_case_table_names") == "1";
  return [&config, options, start](const std::stop_token& stop) {
    return binlog::read_server(config.source(), options, start, stop);
  };
}

}  // namespace binwake::app
