#include "mapper/mapper.h"

#include <algorithm>

#include "base/errors.h"
#include "mapper/formats/json_encoding.h"
#include "model/misspelling.h"

namespace binwake::mapper {
namespace {

using binlog::Change;

constexpr size_t kPlansBeforeSweep = 1024;
constexpr size_t kCascadePlansKept = 64;

template <typename Work>
void naming_position(const binlog::Transaction& transaction, const Work& work) try {
  work();
} catch (const DecodeError& error) {
  throw DecodeError("{}: {}. Inspect it with: mysqlbinlog -vv --start-position={} {}", transaction.description(),
                    error.what(), transaction.start, transaction.log->name);
} catch (const Failure& failure) {
  throw Failure("{}: {}", transaction.description(), failure.what());
}

}  // namespace

Mapper::Mapper(const Rules& rules, Lineage lineage, GeneratedColumns::AskSource ask_source)
    : rules_(rules),
      ask_source_(std::move(ask_source)),
      hiding_(rules.hiding(std::move(lineage))),
      stamp_{.pipeline = rules.pipeline, .epoch = rules.epoch},
      domain_events_(rules, hiding_, stamp_),
      seata_(rules.seata, stamp_),
      plan_limit_(kPlansBeforeSweep) {}

void Mapper::map(const binlog::Transaction& transaction, RecordSink& sink, RelatedRows* fetched,
                 CascadedChanges* cascaded) {
  cascaded_ = cascaded;
  if (hiding_.hides_anything()) track_columns(transaction, fetched, sink);
  // A column can become generated with no change to its table map.
  if (std::ranges::any_of(transaction.redefinitions, [](const Redefinition& it) { return !it.generated.empty(); })) {
    for (auto& [map, table] : plans_) table.generated = {};
  }
  if (transaction.changes.empty()) return;
  begin(transaction);
  naming_position(transaction, [&] { map_changes(transaction, sink, fetched); });
}

void Mapper::scout(const binlog::Transaction& transaction, Wants& wants) {
  NoSink nowhere;
  if (hiding_.hides_anything()) track_columns(transaction, nullptr, nowhere);
  naming_position(transaction, [&] {
    plan_tables(transaction.changes, nowhere);
    const auto has_includes = [](const RootPlan& root) { return !root.part.includes.empty(); };
    const auto may_want = [&](const Table* it) {
      return it != nullptr && std::ranges::any_of(it->plan.events.roots, has_includes);
    };
    if (std::ranges::none_of(tables_, may_want)) return;
    domain_events_.begin();
    binlog::Changes::Cursor cursor(transaction.changes);
    for (Change change; cursor.next(change);) {
      if (change.kind != Change::Kind::rows || !tables_[change.table]->plan.events.gathers()) continue;
      TablePlan& plan = tables_[change.table]->plan;
      for (row_reader_.reset(*plan.map, change.rows_kind, change.bytes); row_reader_.next();)
        domain_events_.add_change(plan.events, row_reader_.before(), row_reader_.after(), 0);
    }
    domain_events_.scout(transaction.counter, wants);
  });
}

void Mapper::begin(const ExistingRows& rows) {
  begin(binlog::Transaction{.log = std::make_shared<binlog::LogFile>(rows.position->log),
                            .start = rows.position->offset,
                            .counter = rows.position->counter,
                            .commit_time_ms = rows.time_ms,
                            .server_id = rows.server_id});
  stamp_.transaction_id = rows.transaction_id;
}

void Mapper::map_gone(const ExistingRows& rows, RowPlan& plan, std::span<const formats::GoneRow> gone,
                      RecordSink& sink) {
  begin(rows);
  uint64_t ordinal = rows.first_ordinal;
  for (const formats::GoneRow& row : gone) {
    plan.writer->add_gone(plan, row, {.ordinal = ordinal, .index = ordinal, .cause = {rows.cause, true}},
                          {stamp_, scratch_, sink});
    ++ordinal;
  }
  end_rows(sink);
}

void Mapper::end_rows(RecordSink& sink) {
  for (const formats::RowFormat* format : formats::row_formats()) format->end_transaction({stamp_, scratch_, sink});
}

void Mapper::map_existing(const ExistingRows& rows, std::vector<RowPlan>& row_plans,
                          const std::vector<OutboxPlan>& outboxes, RecordSink& sink) {
  begin(rows);
  const formats::Output output{stamp_, scratch_, sink};
  for (const RowPlan& plan : row_plans) key_owners_.claim(plan);
  const size_t width = rows.table->columns.size();
  uint64_t ordinal = rows.first_ordinal;
  for (size_t at = 0; at < rows.cells.size(); at += width, ++ordinal) {
    const Row row = rows.cells.subspan(at, width);
    for (RowPlan& plan : row_plans)
      plan.writer->add_existing(
          plan, concealed(plan, {.after = row, .ordinal = ordinal, .index = ordinal, .cause = {rows.cause}}), output);
    for (const OutboxPlan& plan : outboxes) outbox_events_.add_row(plan, row, std::nullopt, output);
  }
}

void Mapper::begin(const binlog::Transaction& transaction) {
  ++stamp_.serial;
  stamp_.transaction_id = transaction.id();
  stamp_.gtid = transaction.gtid.exists() ? std::string_view(stamp_.transaction_id) : "";
  stamp_.file = transaction.log->name;
  stamp_.offset = transaction.start;
  stamp_.server_id = transaction.server_id;
  stamp_.thread_id = transaction.thread_id;
  stamp_.counter = transaction.counter;
  stamp_.commit_number = transaction.commit_number;
  stamp_.time_ms = transaction.commit_time_ms;
  stamp_.microseconds = transaction.commit_microseconds;
  stamp_.sequence = sequence_text(stamp_.epoch, transaction.counter);
  stamp_.xid = transaction.xid;
  stamp_.context.clear();
  stamp_.context_types.clear();
}

void Mapper::map_changes(const binlog::Transaction& transaction, RecordSink& sink, RelatedRows* fetched) {
  const binlog::Changes& changes = transaction.changes;
  index_ = 0;
  domain_events_.begin();
  plan_tables(changes, sink);
  read_context(changes);
  read_seata_tables(transaction, sink);
  if (!stamp_.context.empty()) formats::close_object(stamp_.context, 0);
  binlog::Changes::Cursor cursor(changes);
  uint32_t number = 0;
  for (Change change; cursor.next(change); ++number) {
    const TableMap& table = *changes.tables()[change.table];
    if (change.kind != Change::Kind::rows) {
      map_statement(table, change, sink);
      continue;
    }
    try {
      if (tables_[change.table]->is_selected) map_rows(*tables_[change.table], change, number, sink);
    } catch (const DecodeError& error) {
      throw DecodeError("a row of {} cannot be read: {}", table.name.dotted(), error.what());
    }
    if (cascaded_ != nullptr) map_cascades({number, UINT32_MAX}, sink);
  }
  end_rows(sink);
  domain_events_.finish(transaction.counter, fetched, sink);
  seata_.announce_rollback(sink);
}

void Mapper::track_columns(const binlog::Transaction& transaction, const RelatedRows* fetched, RecordSink& sink) {
  for (const Redefinition& change : transaction.redefinitions) hiding_.follow(change, transaction.counter);
  for (const auto& map : transaction.changes.tables()) {
    const auto known = plans_.find(map.get());
    if (known != plans_.end() && std::exchange(known->second.ordinals->latest, map.get()) == map.get()) continue;
    hiding_.observe(*map);
  }
  if (fetched != nullptr && !fetched->shapes().empty() &&
      std::exchange(tracked_generation_, fetched->generation()) != fetched->generation()) {
    for (const auto& shape : fetched->shapes()) hiding_.foresee(*shape);
  }
  if (std::exchange(planned_version_, hiding_.version()) == hiding_.version()) return;
  if (hiding_.lineage().links.empty()) return;  // only links make a plan hide more
  plans_.clear();
  for (std::string& column : hiding_.unnamed_columns()) warn_once(std::move(column), sink);
}

formats::RowChange Mapper::concealed(const RowPlan& plan, formats::RowChange change) {
  change.before = plan.projection.conceal(change.before, before_room_);
  change.after = plan.projection.conceal(change.after, after_room_);
  return change;
}

void Mapper::plan_tables(const binlog::Changes& changes, RecordSink& sink) {
  if (plans_.size() > plan_limit_) {
    // Only a plan itself holds a table map that the reader has forgotten.
    std::erase_if(plans_, [](const auto& entry) { return entry.second.plan.map.use_count() == 1; });
    plan_limit_ = 2 * plans_.size() + kPlansBeforeSweep;
  }
  tables_.clear();
  for (const auto& map : changes.tables()) tables_.push_back(map->columns.empty() ? nullptr : &plan_table(map, sink));
}

Mapper::Table& Mapper::plan_table(const std::shared_ptr<const TableMap>& map, RecordSink& sink) {
  if (const auto known = plans_.find(map.get()); known != plans_.end()) return known->second;
  const TableName& name = map->name;
  const bool is_selected = rules_.selects(name);
  if (is_selected) refuse_misspelling(hiding_, *map);
  Table& table =
      plans_.emplace(map.get(), Table{{rules_, hiding_, map}, &ordinals_[name.db + '\0' + name.table], is_selected})
          .first->second;
  table.ordinals->latest = map.get();
  for (std::string& doubt : table.plan.doubts()) warn_once(std::move(doubt), sink);
  for (const RowPlan& rows : table.plan.rows) key_owners_.claim(rows);
  return table;
}

// The context row may be written last, and every record carries it: hence a pass of its own.
void Mapper::read_context(const binlog::Changes& changes) {
  const auto gives_context = [](const Table* table) { return table != nullptr && !table->plan.contexts.empty(); };
  if (std::none_of(tables_.begin(), tables_.end(), gives_context)) return;
  std::vector<Buffer> members(rules_.contexts.size());
  binlog::Changes::Cursor cursor(changes);
  for (Change change; cursor.next(change);) {
    if (!gives_context(tables_[change.table]) || change.rows_kind != binlog::RowsKind::insert) continue;
    const TablePlan& plan = tables_[change.table]->plan;
    row_reader_.reset(*plan.map, change.rows_kind, change.bytes);
    if (!row_reader_.next()) continue;
    for (const ContextPlan& context : plan.contexts) {
      if (!members[context.rule].empty()) continue;
      formats::append_all_members(members[context.rule], context.projection, row_reader_.after());
      stamp_.context_types.append(context.types);
    }
  }
  for (const Buffer& part : members) stamp_.context.append(part.view());
  if (!stamp_.context_types.empty()) formats::close_object(stamp_.context_types, 0);
}

void Mapper::read_seata_tables(const binlog::Transaction& transaction, RecordSink& sink) {
  const auto is_undo_log = [](const Table* table) { return table != nullptr && table->plan.seata; };
  const auto is_seatas = [&](const Table* table) {
    return is_undo_log(table) || (table != nullptr && table->plan.coordinator);
  };
  seata_.begin();
  if (std::ranges::none_of(tables_, is_seatas)) return;
  binlog::Changes::Cursor cursor(transaction.changes);
  for (Change change; cursor.next(change);) {
    if (!is_seatas(tables_[change.table])) continue;
    const TablePlan& plan = tables_[change.table]->plan;
    for (row_reader_.reset(*plan.map, change.rows_kind, change.bytes); row_reader_.next();) {
      const Row before = row_reader_.before();
      const Row after = row_reader_.after();
      if (plan.seata && before.empty() != after.empty())
        seata_.note(*plan.seata, after.empty() ? before : after, after.empty());
      if (plan.coordinator && !after.empty()) seata_.note_status(*plan.coordinator, before, after);
    }
  }
  sink.note_branches(
      seata_.conclude(transaction.writes_unselected || !std::ranges::all_of(tables_, is_undo_log), stamp_.context));
}

void Mapper::map_rows(Table& table, const Change& change, uint32_t change_number, RecordSink& sink) {
  TablePlan& plan = table.plan;
  Ordinals& ordinals = *table.ordinals;
  if (ordinals.serial != stamp_.serial) ordinals = {stamp_.serial, 0, ordinals.latest};
  const formats::Output output{stamp_, scratch_, sink};
  row_reader_.reset(*plan.map, change.rows_kind, change.bytes);
  for (uint32_t number = 0; row_reader_.next(); ++number) {
    formats::RowChange row{row_reader_.before(), row_reader_.after(),           ordinals.next++, index_,
                           change.offset,        RowPlace{change.event, number}};
    for (RowPlan& rows : plan.rows) {
      table.generated.require_in_update(rows, row.before, row.after, ask_source_);
      row.changes_key = rows.changes_key(row.before, row.after);
      rows.writer->add_change(rows, concealed(rows, row), output);
      index_ = std::max(index_, row.index + (row.changes_key ? 2 : 1));
    }
    if (row.before.empty()) {
      for (const OutboxPlan& outbox : plan.outboxes) outbox_events_.add_row(outbox, row.after, row.place, output);
    }
    if (plan.events.gathers()) domain_events_.add_change(plan.events, row.before, row.after, row.ordinal);
    if (cascaded_ != nullptr) map_cascades({change_number, number}, sink);
  }
}

// They take no index of their own, so that logged rows have the same ones in a replay.
void Mapper::map_cascades(ChangePlace up_to, RecordSink& sink) {
  while (const CascadedChange* change = cascaded_->next_up_to(up_to)) {
    if (cascade_plans_.size() > kCascadePlansKept) cascade_plans_.clear();
    CascadePlans& plans = cascade_plans_[change->table.get()];
    if (!plans.table || plans.hiding_version != hiding_.version()) {
      if (!change->table->is_excerpt) refuse_misspelling(hiding_, *change->table);
      plans = {change->table, hiding_.version(), plan_rows(rules_, hiding_, *change->table)};
    }
    formats::RowChange row{change->before, change->after, change->ordinal, std::max<uint64_t>(index_, 1) - 1};
    row.cause = {"cascade", change->table->is_excerpt, change->variant};
    for (RowPlan& rows : plans.rows) {
      if (!rows.rule->repair) continue;
      row.changes_key = rows.changes_key(row.before, row.after);
      rows.writer->add_change(rows, concealed(rows, row), {stamp_, scratch_, sink});
    }
  }
}

void Mapper::map_statement(const TableMap& table, const Change& change, RecordSink& sink) {
  // Seata's coordinator, or a table that is read for its cascades.
  if (!rules_.publishes_from(table.name)) return;
  const std::string subject = table.name.table.empty() ? "database " + table.name.db : table.name.dotted();
  const std::string place = fmt::format("{}:{}", stamp_.file, stamp_.offset);
  if (change.kind == Change::Kind::truncate) {
    for (RowPlan& rows : plan_topics(rules_, table)) {
      const bool is_pruned = is_repaired_ && rows.rule->repair && !rows.rule->format->publishes_truncates(rules_);
      if (!is_pruned) rows.writer->add_truncate(rows, {stamp_, scratch_, sink});
    }
    const auto roots_here = [&](const EventRule& rule) {
      return rule.on_delete && rule.root.tables.contains(table.name);
    };
    if (std::any_of(rules_.events.begin(), rules_.events.end(), roots_here)) {
      sink.warn(fmt::format("{}: TRUNCATE of {} logs no rows, so no [[event]] rule fires for them", place, subject));
    }
  } else if (change.kind == Change::Kind::unlogged_removal) {
    if (is_repaired_ && rules_.repairs(table.name)) return;
    sink.warn(fmt::format("{}: {} removes or moves rows of {} with no row events, so consumers do not learn of it",
                          place, change.bytes, subject));
  } else if (rules_.warn_of_statement_writes) {
    sink.warn(fmt::format("{}: {} on {} was logged as a statement and is not published; set binlog_format = 'ROW'",
                          place, change.bytes, subject));
  } else {
    throw Failure(
        "{} on {} was logged as a statement, so its rows are not in the binlog. Set binlog_format = 'ROW' for every "
        "session. To go on without these changes, set errors.statement_writes = \"warn\"",
        change.bytes, subject);
  }
}

void Mapper::warn_once(std::string message, RecordSink& sink) {
  const auto [warning, is_new] = warned_.insert(std::move(message));
  if (is_new) sink.warn(*warning);
}

}  // namespace binwake::mapper
