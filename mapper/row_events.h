#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mapper/projection.h"
#include "mapper/record.h"
#include "mapper/stamp.h"

namespace binwake::mapper {

// How one [[rows]] block prints one table. The rule and the table must outlive it.
struct RowPlan {
  RowPlan(const Rules& rules, const RowsRule& rule, const binlog::TableMap& table);

  const RowsRule* rule;
  Projection projection;
  std::vector<Projection::Field> key;
  bool shares_topic;       // with other tables, by the rule's design
  std::string key_suffix;  // names the table where their keys may collide
  std::string topic;
  std::string source_head;  // the source object, as far as it is the same for every row
  EventIds ids;
};

class RowEvents {
 public:
  explicit RowEvents(const Stamp& stamp) : stamp_(stamp) {}

  // An image that the change does not have is empty. `index` counts the transaction's changes.
  struct Change {
    binlog::Row before;
    binlog::Row after;
    uint64_t ordinal = 0;
    uint64_t index = 0;
  };

  // Returns how many indexes it has used: a change of key takes two.
  uint64_t add_change(RowPlan& plan, const Change& change, RecordSink& sink);
  void add_existing(RowPlan& plan, const Change& change, RecordSink& sink);
  void add_truncate(RowPlan& plan, RecordSink& sink);

 private:
  void encode_key(const RowPlan& plan, binlog::Row row, binlog::Row fallback);
  void emit(RowPlan& plan, char op, const Change& change, RecordSink& sink);
  void append_image(const RowPlan& plan, binlog::Row row);
  void prepare_transaction_text();

  const Stamp& stamp_;
  uint64_t serial_ = 0;
  Buffer time_;
  Buffer before_index_;
  Buffer after_index_;
  Buffer key_;
  Buffer value_;
};

// For [[rows]] and [[event]], whose topics depend on the table alone.
std::string fixed_topic(const Rules& rules, const TopicTemplate& topic, const RuleColumns& columns,
                        const TableSet& tables);

}  // namespace binwake::mapper
