// The one rule behind every verdict on communication.

#include "testbenches/analysis/verdict/resources.h"

#include <algorithm>
#include <map>

#include "models/base/containers.h"

namespace inflight {
namespace {

constexpr double kTie = 0.98;

double rank_of(const Resource& resource, double share, double busiest_cable) {
  if (resource.kind == Resource::Kind::Holder) share *= kTie * kTie;
  if (resource.should_keep_line_rate) share += std::max(share - busiest_cable, 0.0);
  return resource.is_last_on_its_way ? share / kTie : share;
}

double own_share(const Resource& resource, bool passes_on) {
  const double most =
      passes_on ? resource.need.value_or(0) : resource.burstiness * resource.need.value_or(1);
  return std::min(resource.taken, most);
}

}  // namespace

int Resources::add(Resource resource) {
  resources_.push_back(std::move(resource));
  return static_cast<int>(resources_.size()) - 1;
}

int Resources::most_taken(std::optional<Resource::Kind> kind) const {
  const auto taken = [&](const Resource& each) {
    return kind && each.kind != kind ? -1 : each.taken;
  };
  return static_cast<int>(max_by(resources_, taken) - resources_.begin());
}

void Resources::scale(double factor) {
  for (Resource& resource : resources_) resource.taken *= factor;
}

std::optional<int> Resources::passes_to(int number, const std::vector<int>& way) const {
  std::optional<int> found;
  double most = resources_[number].explained_from * resources_[number].taken;
  for (const int next : resources_[number].next) {
    if (resources_[next].taken <= most || is_among(next, way)) continue;
    found = next;
    most = resources_[next].taken;
  }
  return found;
}

std::vector<int> Resources::way_from(int number) const {
  std::vector<int> way{number};
  while (const std::optional<int> next = passes_to(way.back(), way)) way.push_back(*next);
  return way;
}

std::vector<Limit> Resources::limits(double busiest_cable) const {
  struct Leader {
    int number = 0;
    double share = 0;
    double claim = 0;
    std::optional<double> need;
  };
  std::map<std::string_view, Leader> leaders;
  // By source, the longest of the ways that lead there. It shows best how far the pressure reached.
  std::map<int, std::vector<int>> trails;
  std::vector<bool> is_source(resources_.size());
  for (int number = 0; number < static_cast<int>(resources_.size()); ++number) {
    std::vector<int> way = way_from(number);
    const int source = way.back();
    is_source[source] = resources_[source].was_waited_for;
    way.pop_back();
    erase_if(way, [&](int each) { return !resources_[each].symptom; });
    if (!way.empty() && way.size() > trails[source].size()) trails[source] = way;
  }
  for (int number = 0; number < static_cast<int>(resources_.size()); ++number) {
    const Resource& resource = resources_[number];
    const double share = own_share(resource, !is_source[number]);
    if (share == 0) continue;
    // Of equally full cables, the one that held senders up is where their flows meet.
    const double claim =
        rank_of(resource, share, busiest_cable) / (trails.count(number) > 0 ? kTie : 1);
    Leader& leader = leaders[resource.part];
    leader.need = std::max(leader.need, resource.need);
    if (claim > leader.claim) leader = {number, share, claim, leader.need};
  }

  std::vector<Limit> limits;
  for (const auto& [part, leader] : leaders) {
    const Resource& resource = resources_[leader.number];
    Finding finding = resource.describe();
    finding.share = leader.share;
    const std::vector<std::string> trail =
        transformed(trails[leader.number], [&](int each) { return resources_[each].symptom(); });
    finding.evidence.insert(finding.evidence.begin(), trail.begin(), trail.end());
    limits.push_back({part, resource.kind, rank_of(resource, leader.share, busiest_cable),
                      leader.need, std::move(finding), is_source[leader.number],
                      resource.is_part_of_latency && leader.share < kMostOfTheTime});
  }
  sort_limits(limits);
  return limits;
}

void sort_limits(std::vector<Limit>& limits) {
  stable_sort_by(limits, [](const Limit& limit) { return -limit.rank; });
  const auto first = find_if(limits, std::mem_fn(&Limit::is_source));
  if (first != limits.end()) std::rotate(limits.begin(), first, first + 1);
}

}  // namespace inflight
