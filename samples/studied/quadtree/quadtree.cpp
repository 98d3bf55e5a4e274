// Indexes places in a quadtree, and answers window queries by calling a visitor for each place in the window.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 WORLD = 65'536, BUCKET = 8;

struct Place { i64 x, y, people; };

struct Square {
    i64 x, y, side;

    bool contains(const Place& place) const {
        return place.x >= x && place.x < x + side && place.y >= y && place.y < y + side;
    }

    bool overlaps(const Square& other) const {
        return x < other.x + other.side && other.x < x + side && y < other.y + other.side && other.y < y + side;
    }

    Square quarter(i64 index) const {
        const i64 half = side / 2;
        return {x + index % 2 * half, y + index / 2 * half, half};
    }
};

struct Quad {
    Square bounds;
    std::vector<Place> places;
    std::vector<Quad> children;

    explicit Quad(Square bounds) : bounds(bounds) {}

    void insert(const Place& place) {
        for (Quad& child : children) {
            if (child.bounds.contains(place)) {
                child.insert(place);
                return;
            }
        }
        places.push_back(place);
        if (std::ssize(places) > BUCKET && bounds.side > 1) split();
    }

    void split() {
        for (i64 i = 0; i < 4; ++i) children.emplace_back(bounds.quarter(i));
        for (const Place& place : std::exchange(places, {})) insert(place);
    }

    template <class Visitor>
    void visit(const Square& window, const Visitor& visitor) const {
        if (!bounds.overlaps(window)) return;
        for (const Place& place : places)
            if (window.contains(place)) visitor(place);
        for (const Quad& child : children) child.visit(window, visitor);
    }

    i64 depth() const {
        i64 deepest = 0;
        for (const Quad& child : children) deepest = std::max(deepest, child.depth());
        return deepest + 1;
    }
};

struct Tally { i64 people = 0, largest = 0; };

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Quad root({0, 0, WORLD});
    for (i64 i = 0; i < count; ++i) {
        const i64 x = rng.below(WORLD / 2) + rng.below(WORLD / 2);
        const i64 y = rng.below(WORLD / 2) + rng.below(WORLD / 2);
        root.insert({x, y, 1 + rng.below(5000)});
    }
    i64 people = 0, largest = 0;
    for (i64 query = 0; query < count * 4; ++query) {
        const Square window{rng.below(WORLD), rng.below(WORLD), 200 + rng.below(2000)};
        Tally tally;
        if (query % 4 == 0) {
            root.visit(window, [&](const Place& place) { tally.largest = std::max(tally.largest, place.people); });
        } else {
            root.visit(window, [&](const Place& place) { tally.people += place.people; });
        }
        people += tally.people;
        largest += tally.largest;
    }
    std::cout << "depth " << root.depth() << "\n";
    std::cout << "people " << people << ", largest " << largest << "\n";
}
