// Counts the ranked ballots of a council's wards by the single transferable vote.
// Usage: transferable_vote SIZE SEED
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

constexpr std::array<std::string_view, 6> PARTIES = {"Harbour", "Commons", "Orchard", "Reform", "Uplands", "Independent"};
constexpr int64_t WHOLE_VOTE = 100000;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

enum class Status { Hopeful, Elected, Excluded };

struct Ballot {
    std::vector<int64_t> ranking;
    size_t at = 0;
    int64_t weight = WHOLE_VOTE;
};

struct Candidate {
    std::string_view party;
    int64_t appeal;
    Status status;
    int64_t votes;
    std::vector<Ballot> pile;
};

Ballot fill_in(Rng& rng, const std::vector<Candidate>& candidates) {
    std::string_view favourite = PARTIES[rng.below(PARTIES.size())];
    std::vector<std::pair<int64_t, int64_t>> likings;
    for (size_t i = 0; i < candidates.size(); i++) {
        if (rng.below(3) == 0) continue;
        int64_t loyalty = candidates[i].party == favourite ? 60 : 0;
        likings.emplace_back(candidates[i].appeal + loyalty + rng.below(80), i);
    }
    std::stable_sort(likings.begin(), likings.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    Ballot ballot;
    size_t marks = std::min<size_t>(likings.size(), 2 + rng.below(6));
    for (size_t i = 0; i < marks; i++) ballot.ranking.push_back(likings[i].second);
    return ballot;
}

struct Ward {
    std::vector<Candidate> candidates;
    size_t seats = 0;
    int64_t exhausted = 0, rounds = 0;

    // Gives a ballot to its highest choice that is still in the race.
    void deliver(Ballot ballot) {
        for (; ballot.at < ballot.ranking.size(); ballot.at++) {
            Candidate& choice = candidates[ballot.ranking[ballot.at]];
            if (choice.status == Status::Hopeful) {
                choice.votes += ballot.weight;
                choice.pile.push_back(std::move(ballot));
                return;
            }
        }
        exhausted += ballot.weight;
    }

    void transfer(Candidate& from, int64_t amount) {
        for (Ballot& ballot : from.pile) {
            ballot.weight = ballot.weight * amount / std::max<int64_t>(from.votes, 1);
            if (ballot.weight > 0) deliver(std::move(ballot));
        }
        from.pile.clear();
    }

    std::vector<Candidate*> elect(int64_t quota) {
        std::vector<Candidate*> winners;
        while (winners.size() < seats) {
            rounds++;
            std::vector<Candidate*> hopefuls;
            for (Candidate& candidate : candidates)
                if (candidate.status == Status::Hopeful) hopefuls.push_back(&candidate);
            std::stable_sort(hopefuls.begin(), hopefuls.end(), [](Candidate* a, Candidate* b) { return a->votes > b->votes; });
            Candidate& leader = *hopefuls.front();
            if (leader.votes >= quota || winners.size() + hopefuls.size() <= seats) {
                leader.status = Status::Elected;
                winners.push_back(&leader);
                transfer(leader, std::max<int64_t>(0, leader.votes - quota));
            } else {
                Candidate& last = *hopefuls.back();
                last.status = Status::Excluded;
                transfer(last, last.votes);
            }
        }
        return winners;
    }
};

int main(int, char** argv) {
    int64_t wards = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::unordered_map<std::string_view, int64_t> seats;
    int64_t rounds = 0, checksum = 0;
    for (int64_t w = 0; w < wards; w++) {
        Ward ward;
        ward.seats = 3 + rng.below(3);
        int64_t standing = 8 + rng.below(10);
        for (int64_t i = 0; i < standing; i++) {
            std::string_view party = PARTIES[rng.below(PARTIES.size())];
            ward.candidates.push_back({party, rng.below(40), Status::Hopeful, 0, {}});
        }
        int64_t voters = 600 + rng.below(1800);
        for (int64_t i = 0; i < voters; i++) ward.deliver(fill_in(rng, ward.candidates));
        for (const Candidate* winner : ward.elect(voters * WHOLE_VOTE / (ward.seats + 1) + 1)) {
            seats[winner->party]++;
            checksum = (checksum * 131 + winner->votes) % 1000000007;
        }
        checksum = (checksum + ward.exhausted) % 1000000007;
        rounds += ward.rounds;
    }
    std::vector<std::pair<std::string_view, int64_t>> table(seats.begin(), seats.end());
    std::stable_sort(table.begin(), table.end(), [](const auto& a, const auto& b) {
        return a.second > b.second || (a.second == b.second && a.first < b.first);
    });
    std::cout << "largest party " << table[0].first << " with " << table[0].second << "\n";
    std::cout << "rounds " << rounds << "\nchecksum " << checksum << "\n";
}
