// Plays a season of Swiss-system chess tournaments, with pairings, tie-breaks, ratings and a table of clubs.
// Usage: swiss_pairing SIZE SEED
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

constexpr std::array<const char*, 8> TOWNS = {"Ashby", "Brill", "Corfe", "Deal", "Ely", "Frome", "Goole", "Hythe"};
constexpr int ROUNDS = 7;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Player {
    std::string name, club;
    int64_t strength, rating;
};

struct Entry;

struct Game {
    const Entry* opponent;
    int64_t points;
};

// Points are doubled, so a win is 2 and a draw is 1.
struct Entry {
    Player* player;
    int64_t points = 0, colour_balance = 0;
    std::vector<Game> games{};
    std::pair<int64_t, int64_t> tie_break{};

    bool has_met(const Entry* other) const {
        return std::any_of(games.begin(), games.end(), [&](const Game& game) { return game.opponent == other; });
    }

    void record(const Entry* opponent, int64_t won, int64_t colour) {
        games.push_back({opponent, won});
        points += won;
        colour_balance += colour;
    }
};

constexpr auto ahead = [](const Entry* a, const Entry* b) {
    if (a->points != b->points) return a->points > b->points;
    if (a->tie_break != b->tie_break) return a->tie_break > b->tie_break;
    if (a->player->rating != b->player->rating) return a->player->rating > b->player->rating;
    return a->player->name < b->player->name;
};

// Pairs each player with the next one who is a new opponent from another club. White comes first.
std::vector<std::pair<Entry*, Entry*>> pair_up(const std::vector<Entry*>& standings) {
    std::vector<std::pair<Entry*, Entry*>> boards;
    std::vector<char> seated(standings.size(), false);
    for (size_t i = 0; i < standings.size(); i++) {
        if (seated[i]) continue;
        Entry* a = standings[i];
        for (size_t j = i + 1; j < standings.size(); j++) {
            Entry* b = standings[j];
            if (seated[j] || a->player->club == b->player->club || a->has_met(b)) continue;
            seated[i] = seated[j] = true;
            boards.push_back(a->colour_balance <= b->colour_balance ? std::pair(a, b) : std::pair(b, a));
            break;
        }
        if (!seated[i]) a->points += 2;
    }
    return boards;
}

void play(Rng& rng, std::vector<Entry*>& field) {
    for (int round = 0; round < ROUNDS; round++) {
        std::stable_sort(field.begin(), field.end(), ahead);
        for (auto [white, black] : pair_up(field)) {
            int64_t edge = white->player->strength - black->player->strength + 30 + rng.below(801) - 400;
            int64_t points = edge > 80 ? 2 : edge < -80 ? 0 : 1;
            white->record(black, points, 1);
            black->record(white, 2 - points, -1);
        }
    }
    for (Entry* entry : field) {
        int64_t faced = 0, beaten = 0;
        for (const Game& game : entry->games) {
            faced += game.opponent->points;
            beaten += game.points * game.opponent->points;
        }
        entry->tie_break = {faced, beaten};
    }
    std::stable_sort(field.begin(), field.end(), ahead);
}

void update_ratings(const std::vector<Entry*>& field) {
    std::vector<int64_t> changes;
    for (const Entry* entry : field) {
        int64_t surprise = 0;
        for (const Game& game : entry->games) {
            int64_t gap = std::clamp<int64_t>(entry->player->rating - game.opponent->player->rating, -400, 400);
            surprise += game.points * 500 - (500 + gap);
        }
        changes.push_back(surprise / 50);
    }
    for (size_t i = 0; i < field.size(); i++) field[i]->player->rating += changes[i];
}

int main(int, char** argv) {
    int64_t events = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<Player> players;
    for (int64_t n = 0; n < 200 + events; n++) {
        std::string town = TOWNS[rng.below(TOWNS.size())];
        std::string club = town + " " + std::to_string(1 + rng.below(4));
        players.push_back({"player " + std::to_string(n), club, 1100 + rng.below(1200), 1500});
    }
    std::unordered_map<std::string, int64_t> club_points;
    int64_t checksum = 0;
    for (int64_t event = 0; event < events; event++) {
        std::vector<Entry> entries;
        std::unordered_set<int64_t> entered;
        int64_t applicants = 40 + rng.below(120);
        for (int64_t i = 0; i < applicants; i++) {
            int64_t n = rng.below(players.size());
            if (entered.insert(n).second) entries.push_back({&players[n]});
        }
        std::vector<Entry*> field;
        for (Entry& entry : entries) field.push_back(&entry);
        play(rng, field);
        update_ratings(field);
        for (int place = 0; place < 10; place++) club_points[field[place]->player->club] += 10 - place;
        for (const Entry* entry : field)
            checksum = (checksum * 33 + entry->player->strength + entry->tie_break.second) % 1000000007;
    }
    std::pair<std::string, int64_t> best;
    for (const auto& [club, points] : club_points)
        if (points > best.second || (points == best.second && club < best.first)) best = {club, points};
    std::stable_sort(players.begin(), players.end(), [](const Player& a, const Player& b) { return a.rating > b.rating; });
    std::cout << "best club " << best.first << " with " << best.second << "\n";
    std::cout << "top rating " << players[0].rating << " for " << players[0].name << "\nchecksum " << checksum << "\n";
}
