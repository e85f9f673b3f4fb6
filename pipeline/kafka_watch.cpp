#include "pipeline/kafka_watch.h"

#include "base/backoff.h"
#include "base/log.h"
#include "base/time.h"
#include "clients/kafka_admin.h"
#include "deliver/dead_letters.h"

namespace binwake::pipeline {
namespace {

constexpr std::chrono::milliseconds kInterval{2000};
constexpr size_t kMaxSightings = 64;
// A survey of many partitions is slow, and may take only a part of the time.
constexpr int64_t kPausePerSurveyTime = 5;
constexpr int64_t kLongestPauseMs = 20'000;

}  // namespace

int64_t UnreadAges::note(const deliver::Backlog::Ranges& unread, int64_t now_ms) {
  std::erase_if(partitions_, [&](const auto& it) { return !unread.contains(it.first); });
  int64_t oldest_ms = now_ms;
  for (const auto& [partition, range] : unread) {
    std::deque<Sighting>& seen = partitions_[partition];
    while (!seen.empty() && seen.front().end <= range.first) seen.pop_front();
    if (seen.empty() || seen.back().end < range.end) seen.push_back({range.end, now_ms});
    if (seen.size() > kMaxSightings) {
      // The sighting that follows its neighbour soonest joins it.
      size_t nearest = 1;
      const auto gap = [&](size_t at) { return seen[at + 1].time_ms - seen[at - 1].time_ms; };
      for (size_t at = 2; at + 1 < seen.size(); ++at) nearest = gap(at) < gap(nearest) ? at : nearest;
      seen[nearest - 1].end = seen[nearest].end;
      seen.erase(seen.begin() + static_cast<ptrdiff_t>(nearest));
    }
    oldest_ms = std::min(oldest_ms, seen.front().time_ms);
  }
  return oldest_ms;
}

// The clients of one stretch in which Kafka answers. A count that fails leaves its figures unknown, and returns false.
class KafkaWatch::Survey {
 public:
  explicit Survey(const deliver::Context& context)
      : context_(context),
        reader_(context.kafka, clients::KafkaReader::Isolation::committed, context.stop),
        letters_(context) {}

  bool has_dead_letter_topic() const {
    return clients::partition_count(reader_.client(), letters_.topic()).has_value();
  }

  bool count_unread(const deliver::Block& block, UnreadAges& ages, Figures& figures) try {
    const deliver::Backlog& backlog = backlogs_.try_emplace(block.name, block, context_).first->second;
    const deliver::Backlog::Ranges unread = backlog.pending(backlog.written());
    figures.unread_since_ms = ages.note(unread, now_ms());
    int64_t records = 0;
    for (const auto& [partition, range] : unread) records += range.end - range.first;
    figures.unread = records;
    return true;
  } catch (const Error& error) {
    log::warning("the status cannot show what block {} has yet to read: {}", block.name, error.what());
    backlogs_.erase(block.name);
    figures.unread.reset();
    return false;
  }

  // The topic is read again only when it has grown.
  bool count_dead_letters(const std::vector<const deliver::Block*>& blocks,
                          std::map<std::string, Figures>& figures) try {
    const int64_t end = has_dead_letter_topic() ? reader_.range(letters_.topic(), 0).end : 0;
    if (end == letters_end_) return true;
    for (const deliver::Block* block : blocks) figures[block->name].dead_letters = 0;
    const auto count = [&](const deliver::DeadLetter& letter) {
      const auto found = figures.find(letter.block);
      if (found == figures.end() || !letter.is_open()) return;
      Figures& each = found->second;
      each.dead_letters = each.dead_letters.value_or(0) + 1;
      if (each.dead_letters == 1U || letter.first_failure_ms < each.oldest_dead_letter_ms)
        each.oldest_dead_letter_ms = letter.first_failure_ms;
    };
    if (end > 0) letters_.for_each(count);
    letters_end_ = end;
    return true;
  } catch (const Error& error) {
    log::warning("the status cannot count the dead letters: {}", error.what());
    letters_end_.reset();
    for (auto& [block, each] : figures) each.dead_letters.reset();
    return false;
  }

 private:
  const deliver::Context& context_;
  clients::KafkaReader reader_;
  deliver::DeadLetterStore letters_;
  std::optional<int64_t> letters_end_;
  std::map<std::string, deliver::Backlog> backlogs_;
};

KafkaWatch::KafkaWatch(std::vector<const deliver::Block*> blocks, deliver::Context context)
    : blocks_(std::move(blocks)),
      answered_ms_(now_ms()),
      thread_(std::bind_front(&KafkaWatch::watch, this), std::move(context)) {}

void KafkaWatch::watch(const std::stop_token& stop, deliver::Context context) try {
  context.stop = stop;
  const std::string probed_topic = context.internal_name("checkpoints");
  const clients::KafkaClient client(clients::KafkaClient::Role::producer, context.kafka, stop);
  const auto answers = [&] {
    try {
      clients::partition_count(client, probed_topic);
    } catch (const Transient&) {
      return false;
    } catch (const Failure&) {
      // A refusal is an answer. Whoever needs what was refused reports it.
    }
    return true;
  };
  std::optional<Survey> survey;
  std::map<std::string, UnreadAges> ages;
  std::map<std::string, Figures> figures;
  for (int64_t next_survey_ms = 0;; sleep_for(kInterval, stop)) {
    const bool has_answered = answers();
    const int64_t began_ms = now_ms();
    {
      const std::lock_guard lock(mutex_);
      answers_ = has_answered;
      if (has_answered) answered_ms_ = began_ms;
    }
    if (!has_answered) {
      survey.reset();
      figures.clear();
    } else if (!blocks_.empty() && began_ms >= next_survey_ms) {
      if (!survey) survey.emplace(context);
      bool is_whole = survey->count_dead_letters(blocks_, figures);
      for (const deliver::Block* block : blocks_)
        is_whole = survey->count_unread(*block, ages[block->name], figures[block->name]) && is_whole;
      const int64_t pause_ms = is_whole ? kPausePerSurveyTime * (now_ms() - began_ms) : kLongestPauseMs;
      next_survey_ms = now_ms() + std::min(kLongestPauseMs, pause_ms);
    }
    const std::lock_guard lock(mutex_);
    figures_ = figures;
  }
} catch (const Stopped&) {
  return;
} catch (const std::exception& error) {
  log::warning("the status cannot show whether Kafka answers: {}", error.what());
}

void KafkaWatch::add_to(monitor::Report& report) const {
  using monitor::gauge;
  const int64_t now = now_ms();
  const std::lock_guard lock(mutex_);
  report.process.facts.push_back(gauge("kafka_up", "1 if Kafka has answered when it was last asked.", answers_));
  if (answers_ == false) report.kafka_silent_seconds = seconds_between(answered_ms_, now);
  for (const deliver::Block* block : blocks_) {
    const auto found = figures_.find(block->name);
    static const Figures unknown;
    const Figures& figures = found == figures_.end() ? unknown : found->second;
    const auto age = [&](const auto& count, int64_t time_ms) -> std::optional<double> {
      if (!count) return std::nullopt;
      return *count > 0 ? seconds_between(time_ms, now) : 0;
    };
    report.targets.push_back(
        {.name = block->name,
         .facts = {
             gauge("unread_records", "Offsets in Kafka that the block has not committed.", figures.unread),
             gauge("unread_seconds", "How long the oldest of them has been seen waiting.",
                   age(figures.unread, figures.unread_since_ms)),
             gauge("open_dead_letters", "Dead letters that are neither retried nor discarded.", figures.dead_letters),
             gauge("oldest_dead_letter_seconds", "Since the oldest of them first failed.",
                   age(figures.dead_letters, figures.oldest_dead_letter_ms))}});
  }
}

}  // namespace binwake::pipeline
