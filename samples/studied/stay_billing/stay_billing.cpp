// Joins hotel stays to their guests, refuses double bookings and ranks the guests by what they owe.
// Usage: stay_billing SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

constexpr std::string_view SURNAMES[] = {
    "Abbott", "Bianchi", "Castillo", "Dubois", "Eriksen", "Fujita", "Gupta", "Horvath", "Ibrahim"};
constexpr std::string_view DOMAINS[] = {"example.com", "example.org", "mail.example.net"};

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Guest {
    std::string email;
    bool member;
    int64_t nights, owed;
};

struct Stay {
    std::string email, room;
    int64_t arrival, nights, rate;
};

static std::string email_of(int64_t id) {
    std::string email = std::string(SURNAMES[id % std::size(SURNAMES)]) + "." + std::to_string(id) + "@";
    email += DOMAINS[id % std::size(DOMAINS)];
    return email;
}

// Some stays name a guest who never registered.
static Stay random_stay(Rng& rng, int64_t guests, int64_t floors) {
    std::string email = email_of(rng.below(guests + guests / 20));
    int64_t level = rng.below(floors);
    std::string room = "F" + std::to_string(level) + "-" + std::to_string(rng.below(20));
    return {std::move(email), std::move(room), rng.below(365), 1 + rng.below(7), 60 + rng.below(90)};
}

static int64_t price(const Stay& stay, bool member) {
    int64_t total = 0;
    for (int64_t day = stay.arrival; day < stay.arrival + stay.nights; day++) {
        total += day % 7 >= 5 ? stay.rate * 5 / 4 : stay.rate;
    }
    return member ? total * 9 / 10 : total;
}

// The earlier arrival keeps the room, and of two on one day, the earlier booking.
static std::vector<const Stay*> honoured(std::vector<Stay>& stays) {
    std::stable_sort(stays.begin(), stays.end(), [](const Stay& a, const Stay& b) { return a.arrival < b.arrival; });
    std::vector<const Stay*> kept;
    int64_t free_from = 0;
    for (const Stay& stay : stays) {
        if (stay.arrival >= free_from) {
            kept.push_back(&stay);
            free_from = stay.arrival + stay.nights;
        }
    }
    return kept;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    const int64_t guest_count = size / 4 + 1;
    std::unordered_map<std::string, Guest> guests;
    for (int64_t id = 0; id < guest_count; id++) {
        std::string email = email_of(id);
        guests.emplace(email, Guest{email, rng.below(3) == 0, 0, 0});
    }

    std::unordered_map<std::string, std::vector<Stay>> by_room;
    for (int64_t i = 0; i < size; i++) {
        Stay stay = random_stay(rng, guest_count, size / 800 + 1);
        auto& stays = by_room[stay.room];
        stays.push_back(std::move(stay));
    }

    size_t refused = 0, unknown = 0;
    for (auto& [room, stays] : by_room) {
        auto kept = honoured(stays);
        refused += stays.size() - kept.size();
        for (const Stay* stay : kept) {
            if (auto found = guests.find(stay->email); found != guests.end()) {
                Guest& guest = found->second;
                guest.nights += stay->nights;
                guest.owed += price(*stay, guest.member);
            } else {
                unknown++;
            }
        }
    }

    std::vector<const Guest*> ranked;
    for (const auto& [email, guest] : guests) {
        if (guest.owed > 0) ranked.push_back(&guest);
    }
    std::stable_sort(ranked.begin(), ranked.end(), [](const Guest* a, const Guest* b) {
        return a->owed != b->owed ? a->owed > b->owed : a->email < b->email;
    });
    uint64_t checksum = 0;
    for (const Guest* guest : ranked) checksum = checksum * 31 + guest->owed * guest->nights + guest->email.size();
    std::cout << "rooms " << by_room.size() << ", refused " << refused << ", unknown guests " << unknown << "\n";
    for (size_t i = 0; i < std::min<size_t>(ranked.size(), 2); i++) {
        std::cout << ranked[i]->email << " owes " << ranked[i]->owed << "\n";
    }
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
