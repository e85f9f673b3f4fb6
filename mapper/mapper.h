#pragma once

#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "binlog/row_reader.h"
#include "binlog/transaction.h"
#include "mapper/cascaded_changes.h"
#include "mapper/domain_events.h"
#include "mapper/generated_columns.h"
#include "mapper/key_owners.h"
#include "mapper/rules.h"
#include "mapper/table_plan.h"
#include "model/record_sink.h"

namespace binwake::mapper {

// Turns transactions into records. The same transaction and rules always give the same bytes.
// The rules must outlive it.
class Mapper {
 public:
  // The lineage is the pipeline's, as far as it is known.
  Mapper(const Rules& rules, Lineage lineage, GeneratedColumns::AskSource ask_source = {});

  // For planning existing rows, and for the checkpoint.
  ColumnTracker& hiding() { return hiding_; }

  // Row and outbox records in the order written, then domain events. Throws Failure, with the position, at what it
  // cannot publish rightly; the sink may have some of the transaction's records by then.
  // `fetched` has what scout() has named for it; without it, includes of all rows cannot be known.
  void map(const binlog::Transaction& transaction, RecordSink& sink, RelatedRows* fetched = nullptr,
           CascadedChanges* cascaded = nullptr);
  // Names what map() will need from outside the transaction. A mapper does only one of the two.
  void scout(const binlog::Transaction& transaction, Wants& wants);
  void explain_silence_of(std::string key) { domain_events_.explain_silence_of(std::move(key)); }

  // Someone else makes up for the statements that log no rows, so they need no warning.
  void trust_repairs() { is_repaired_ = true; }
  // For the ids and `seq` of what is mapped from now on. It begins as the rules' epoch.
  void set_epoch(uint32_t epoch) { stamp_.epoch = epoch; }

  // Rows as a SELECT has read them. They fire no domain events.
  struct ExistingRows {
    std::string transaction_id;
    const binlog::Position* position;  // of the stream, whose sequence number they take
    int64_t time_ms;
    uint32_t server_id;
    const TableMap* table;
    Row cells;  // row after row
    uint64_t first_ordinal;
    std::string_view cause = "";
  };
  void map_existing(const ExistingRows& rows, std::vector<RowPlan>& row_plans, const std::vector<OutboxPlan>& outboxes,
                    RecordSink& sink);
  // Deletes of rows by their published keys. It takes no notice of the cells.
  void map_gone(const ExistingRows& rows, RowPlan& plan, std::span<const formats::GoneRow> gone, RecordSink& sink);

 private:
  // Counts a table's changes in the current transaction, whichever table maps describe it.
  struct Ordinals {
    uint64_t serial = 0;
    uint64_t next = 0;
    const TableMap* latest = nullptr;  // only compared
  };
  struct Table {
    TablePlan plan;
    Ordinals* ordinals;
    bool is_selected;  // or else it is only read for its cascades
    GeneratedColumns generated;
  };

  struct CascadePlans {
    std::shared_ptr<const TableMap> table;
    uint64_t hiding_version = 0;
    std::vector<RowPlan> rows;
  };

  void begin(const binlog::Transaction& transaction);
  void begin(const ExistingRows& rows);
  void end_rows(RecordSink& sink);
  void map_cascades(ChangePlace up_to, RecordSink& sink);
  void map_changes(const binlog::Transaction& transaction, RecordSink& sink, RelatedRows* fetched);
  void plan_tables(const binlog::Changes& changes, RecordSink& sink);
  void track_columns(const binlog::Transaction& transaction, const RelatedRows* fetched, RecordSink& sink);
  formats::RowChange concealed(const RowPlan& plan, formats::RowChange change);
  Table& plan_table(const std::shared_ptr<const TableMap>& map, RecordSink& sink);
  void read_context(const binlog::Changes& changes);
  void read_seata_tables(const binlog::Transaction& transaction, RecordSink& sink);
  void map_rows(Table& table, const binlog::Change& change, uint32_t change_number, RecordSink& sink);
  void map_statement(const TableMap& table, const binlog::Change& change, RecordSink& sink);
  void warn_once(std::string message, RecordSink& sink);

  const Rules& rules_;
  GeneratedColumns::AskSource ask_source_;
  ColumnTracker hiding_;
  uint64_t planned_version_ = 0;                // of `hiding_`
  std::optional<uint64_t> tracked_generation_;  // of the fetched rows
  Projection::Room before_room_;
  Projection::Room after_room_;
  formats::Stamp stamp_;
  formats::Scratch scratch_;
  OutboxEvents outbox_events_;
  DomainEvents domain_events_;
  SeataBranch seata_;
  binlog::RowReader row_reader_;

  std::unordered_map<const TableMap*, Table> plans_;  // each keeps its table map alive
  std::unordered_map<std::string, Ordinals> ordinals_;
  KeyOwners key_owners_{rules_};
  std::set<std::string> warned_;
  size_t plan_limit_;

  std::vector<Table*> tables_;  // of the current transaction; null for a table known only by name
  uint64_t index_ = 0;
  CascadedChanges* cascaded_ = nullptr;  // of the current transaction
  std::unordered_map<const TableMap*, CascadePlans> cascade_plans_;
  bool is_repaired_ = false;
};

}  // namespace binwake::mapper
