// Applies random edits to a document held as an immutable rope, with a history for undo.
// Usage: rope_editor SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <utility>
#include <vector>

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

constexpr int64_t SOURCE_BYTES = 4096, EDITS = 300;

// A null rope is empty. A node without children is a span of the source text.
struct Node;
using Rope = std::shared_ptr<const Node>;
struct Node {
    int64_t start, length;
    Rope left, right;
};

int64_t length(const Rope& rope) { return rope ? rope->length : 0; }

Rope span(int64_t start, int64_t n) { return std::make_shared<Node>(start, n, nullptr, nullptr); }

Rope concat(Rope left, Rope right) {
    if (length(left) == 0) return right;
    if (length(right) == 0) return left;
    int64_t total = left->length + right->length;
    return std::make_shared<Node>(0, total, std::move(left), std::move(right));
}

std::pair<Rope, Rope> split(const Rope& rope, int64_t at) {
    if (at <= 0) return {nullptr, rope};
    if (at >= length(rope)) return {rope, nullptr};
    if (!rope->left) return {span(rope->start, at), span(rope->start + at, rope->length - at)};
    if (at < rope->left->length) {
        auto [before, after] = split(rope->left, at);
        return {std::move(before), concat(std::move(after), rope->right)};
    }
    auto [before, after] = split(rope->right, at - rope->left->length);
    return {concat(rope->left, std::move(before)), std::move(after)};
}

Rope replace(const Rope& rope, int64_t at, int64_t removed, Rope inserted) {
    auto [before, rest] = split(rope, at);
    return concat(concat(std::move(before), std::move(inserted)), split(rest, removed).second);
}

uint8_t byte_at(const Node& node, int64_t at, const std::vector<uint8_t>& source) {
    if (!node.left) return source[node.start + at];
    if (at < node.left->length) return byte_at(*node.left, at, source);
    return byte_at(*node.right, at - node.left->length, source);
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<uint8_t> source(SOURCE_BYTES);
    for (auto& b : source) b = uint8_t(32 + rng.below(95));
    int64_t written = 0;
    uint64_t checksum = 0;
    for (int64_t session = 0; session < size; session++) {
        Rope text = span(0, SOURCE_BYTES);
        std::vector<Rope> history;
        for (int64_t edit = 0; edit < EDITS; edit++) {
            if (rng.below(8) == 0 && !history.empty()) {
                text = std::move(history.back());
                history.pop_back();
                continue;
            }
            history.push_back(text);
            int64_t at = rng.below(length(text));
            int64_t removed = rng.below(12);
            int64_t start = rng.below(SOURCE_BYTES - 32);
            text = replace(text, at, removed, span(start, 1 + rng.below(24)));
            // The editor redraws the text around the cursor.
            for (int64_t i = std::max<int64_t>(0, at - 4), end = std::min(length(text), at + 4); i < end; i++)
                checksum = checksum * 31 + byte_at(*text, i, source);
        }
        written += length(text);
    }
    std::cout << "bytes " << written << "\nchecksum " << int64_t(checksum) << "\n";
}
