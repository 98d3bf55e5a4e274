// Finds the dictionary words that can be traced through grids of letters, and scores each grid.
// Usage: letter_grid SIZE SEED
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "../generator.hpp"

// SplitMix64, as in Kelvin's std/random.
struct Random {
    uint64_t state;

    explicit Random(uint64_t seed) : state(seed) {}
    uint64_t bits() {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }
    int64_t below(uint32_t bound) {
        uint64_t wide = (bits() >> 32) * bound;
        while (uint32_t(wide) < bound && uint32_t(wide) < -bound % bound) wide = (bits() >> 32) * bound;
        return int64_t(wide >> 32);
    }
    int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
    double fraction() { return double(bits() >> 11) * 0x1p-53; }
    bool chance(double probability) { return fraction() < probability; }
};

constexpr int64_t SIDE = 5;
constexpr std::string_view VOWELS = "aaeeeiioou";
constexpr std::string_view CONSONANTS = "bcddfghhkllmnnnprrrsssttttvwy";
constexpr int64_t SCORES[] = {0, 0, 0, 1, 1, 2, 3, 5, 11};

struct Node {
    std::array<std::unique_ptr<Node>, 26> children;
    int64_t word = -1;
};
struct Board {
    std::array<char, SIDE * SIDE> letters{};
    std::array<bool, SIDE * SIDE> used{};
};
struct Find { int64_t word, length, last_cell; };

char random_letter(Random& rng, bool vowel) {
    std::string_view pool = vowel ? VOWELS : CONSONANTS;
    return pool[rng.below(pool.size())];
}

Generator<std::string> invent_words(Random& rng, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        std::string letters;
        bool vowel = rng.chance(0.3);
        for (int64_t left = rng.between(3, 8); left > 0; left--) {
            letters.push_back(random_letter(rng, vowel));
            if (rng.chance(0.85)) vowel = !vowel;
        }
        co_yield letters;
    }
}

// Returns whether the word is new.
bool insert(Node& root, const std::string& word, int64_t id) {
    Node* node = &root;
    for (char letter : word) {
        auto& child = node->children[letter - 'a'];
        if (!child) child = std::make_unique<Node>();
        node = child.get();
    }
    if (node->word >= 0) return false;
    node->word = id;
    return true;
}

Generator<int64_t> neighbours(int64_t cell) {
    int64_t row = cell / SIDE, column = cell % SIDE;
    for (int64_t r = std::max<int64_t>(row - 1, 0); r <= std::min(row + 1, SIDE - 1); r++) {
        for (int64_t c = std::max<int64_t>(column - 1, 0); c <= std::min(column + 1, SIDE - 1); c++) {
            if (r != row || c != column) co_yield r * SIDE + c;
        }
    }
}

Task<Find> trace(Board& board, int64_t cell, const Node& prefix, int64_t length) {
    const Node* node = prefix.children[board.letters[cell] - 'a'].get();
    if (!node) co_return;
    if (node->word >= 0) co_yield Find{node->word, length, cell};
    board.used[cell] = true;
    for (int64_t next : neighbours(cell)) {
        if (!board.used[next]) co_await trace(board, next, *node, length + 1);
    }
    board.used[cell] = false;
}

Task<Find> all_finds(Board& board, const Node& root) {
    for (int64_t cell = 0; cell < SIDE * SIDE; cell++) co_await trace(board, cell, root, 1);
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    Node root;
    int64_t known = 0;
    for (const std::string& word : invent_words(rng, std::min<int64_t>(300 + size * 20, 6000))) {
        if (insert(root, word, known)) known++;
    }
    std::vector<int64_t> last_seen(known, -1);
    int64_t found = 0, best = 0, checksum = 0;
    for (int64_t round = 0; round < size; round++) {
        Board board;
        for (char& letter : board.letters) letter = random_letter(rng, rng.chance(0.4));
        int64_t score = 0;
        for (const Find& find : all_finds(board, root)) {
            if (last_seen[find.word] == round) continue;
            last_seen[find.word] = round;
            found++;
            score += SCORES[find.length];
            checksum = (checksum * 31 + find.word + find.last_cell) % 1'000'000'007;
        }
        best = std::max(best, score);
    }
    std::cout << "dictionary " << known << "\nfound " << found << " best score " << best << "\n";
    std::cout << "checksum " << checksum << "\n";
}
