#include "binlog/transaction.h"

#include <fmt/core.h>

namespace binwake::binlog {

void advance(Position& position, const Step& step) {
  if (const auto* transaction = std::get_if<Transaction>(&step)) {
    position.advance(*transaction);
  } else {
    position = std::get<Position>(step);
  }
}

std::string Transaction::id() const {
  return gtid.exists() ? gtid.text() : FileOffset{log->name, start}.text();
}

std::string Transaction::description() const {
  const std::string place = FileOffset{log->name, start}.text();
  return gtid.exists() ? fmt::format("{} (GTID {})", place, gtid.text()) : place;
}

}  // namespace binwake::binlog
