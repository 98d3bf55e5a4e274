// Deals hands of Texas hold'em to a table of players, ranks them, and counts which kinds of hand win.
// Usage: poker_showdown DEALS SEED

#include <algorithm>
#include <array>
#include <bit>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

constexpr int PLAYERS = 6;
constexpr int RANKS = 13;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

enum class Suit { Clubs, Diamonds, Hearts, Spades };
enum class Kind { HighCard, Pair, TwoPair, Trips, Straight, Flush, FullHouse, Quads, StraightFlush };
constexpr Suit SUITS[] = {Suit::Clubs, Suit::Diamonds, Suit::Hearts, Suit::Spades};

struct Card { int rank; Suit suit; };
using Cards = std::array<Card, 7>;

// Sets of ranks are bit masks, so of two sets of one size the better is the larger number.
struct Hand {
    Kind kind;
    unsigned main, kickers;
    uint64_t strength() const { return (uint64_t(kind) << RANKS | main) << RANKS | kickers; }
};

unsigned highest(unsigned ranks, int count) {
    return std::popcount(ranks) <= count ? ranks : highest(ranks & (ranks - 1), count);
}

template <class F> unsigned ranks_where(const Cards& cards, F test) {
    unsigned ranks = 0;
    for (Card card : cards)
        if (test(card)) ranks |= 1u << card.rank;
    return ranks;
}

// An ace also counts below the two.
std::optional<unsigned> straight(unsigned ranks) {
    unsigned all = ranks << 1 | ranks >> (RANKS - 1);
    unsigned runs = all & all >> 1 & all >> 2 & all >> 3 & all >> 4;
    if (runs == 0) return std::nullopt;
    return highest(runs, 1);
}

std::optional<unsigned> flush_ranks(const Cards& cards) {
    for (Suit suit : SUITS) {
        unsigned ranks = ranks_where(cards, [suit](Card card) { return card.suit == suit; });
        if (std::popcount(ranks) >= 5) return ranks;
    }
    return std::nullopt;
}

Hand hand(Kind kind, unsigned main, unsigned others, int kickers) {
    return {kind, main, highest(others & ~main, kickers)};
}

Hand evaluate(const Cards& cards) {
    // Seven cards that hold a flush cannot also hold a full house or quads.
    if (auto suited = flush_ranks(cards)) {
        if (auto top = straight(*suited)) return hand(Kind::StraightFlush, *top, 0, 0);
        return hand(Kind::Flush, highest(*suited, 5), 0, 0);
    }
    std::array<int, RANKS> counts{};
    for (Card card : cards) counts[card.rank]++;
    auto held = [&](int times) { return ranks_where(cards, [&](Card card) { return counts[card.rank] >= times; }); };
    unsigned all = held(1), pairs = held(2), trips = held(3), quads = held(4);
    if (quads != 0) return hand(Kind::Quads, quads, all, 1);
    if (trips != 0 && std::popcount(pairs) >= 2) return hand(Kind::FullHouse, highest(trips, 1), pairs, 1);
    if (auto top = straight(all)) return hand(Kind::Straight, *top, 0, 0);
    if (trips != 0) return hand(Kind::Trips, trips, all, 2);
    switch (std::popcount(pairs)) {
    case 0: return hand(Kind::HighCard, 0, all, 5);
    case 1: return hand(Kind::Pair, pairs, all, 3);
    default: return hand(Kind::TwoPair, highest(pairs, 2), all, 1);
    }
}

// Only the cards that will be dealt need shuffling.
void shuffle_top(std::vector<Card>& deck, size_t count, Rng& rng) {
    for (size_t i = 0; i < count; i++) std::swap(deck[i], deck[i + rng.below(deck.size() - i)]);
}

int main(int argc, char** argv) {
    const int64_t deals = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    std::vector<Card> deck;
    for (Suit suit : SUITS)
        for (int rank = 0; rank < RANKS; rank++) deck.push_back({rank, suit});
    std::array<int64_t, int(Kind::StraightFlush) + 1> wins{};
    uint64_t checksum = 0;
    for (int64_t deal = 0; deal < deals; deal++) {
        shuffle_top(deck, 5 + 2 * PLAYERS, rng);
        Cards cards;
        std::copy(deck.begin(), deck.begin() + 7, cards.begin());
        Hand best{Kind::HighCard, 0, 0};
        for (int player = 0; player < PLAYERS; player++) {
            cards[5] = deck[5 + 2 * player];
            cards[6] = deck[6 + 2 * player];
            Hand shown = evaluate(cards);
            if (shown.strength() > best.strength()) best = shown;
            checksum = checksum * 31 + shown.strength();
        }
        wins[int(best.kind)]++;
    }
    std::printf("wins by kind [");
    for (size_t i = 0; i < wins.size(); i++) std::printf("%s%" PRId64, i ? ", " : "", wins[i]);
    std::printf("]\nchecksum %" PRId64 "\n", int64_t(checksum));
}
