// Finds regular-expression motifs in a strand of DNA, by backtracking with closures as continuations.
// Usage: motif_matcher MOTIFS SEED

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

constexpr char BASES[] = "ACGT";
constexpr int STRAND = 400;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

struct Pattern {
    enum Kind { Base, Except, Then, Either, Repeat } kind;
    char base = 0;
    int least = 0, most = 0;
    std::unique_ptr<Pattern> first, second;
};
using PatternPtr = std::unique_ptr<Pattern>;
using End = std::optional<int>;

// A borrowed callable. A continuation never outlives the call that it is passed to, so it need not be copied.
class Continuation {
    const void* callable;
    End (*call)(const void*, int);

public:
    template <class F> Continuation(const F& f)
        : callable(&f), call([](const void* p, int at) -> End { return (*static_cast<const F*>(p))(at); }) {}
    End operator()(int at) const { return call(callable, at); }
};

PatternPtr make(Pattern pattern) { return std::make_unique<Pattern>(std::move(pattern)); }

// Every pattern takes at least one base, so a repeat always moves on.
PatternPtr random_pattern(Rng& rng, int depth) {
    int64_t kind = depth == 0 ? rng.below(3) : 2 + rng.below(8);
    if (kind <= 2) return make({.kind = kind == 2 ? Pattern::Except : Pattern::Base, .base = BASES[rng.below(4)]});
    if (kind == 5) {
        PatternPtr body = random_pattern(rng, depth / 2);
        return make({.kind = Pattern::Repeat, .least = 1, .most = int(2 + rng.below(2)), .first = std::move(body)});
    }
    return make({.kind = kind <= 4 ? Pattern::Either : Pattern::Then,
                 .first = random_pattern(rng, depth - 1),
                 .second = random_pattern(rng, depth - 1)});
}

End repeat(const Pattern& body, int least, int most, std::string_view text, int at, Continuation rest);

// `rest` is given the end of each way to match in turn, until it accepts one and gives the end of the whole match.
End attempt(const Pattern& pattern, std::string_view text, int at, Continuation rest) {
    switch (pattern.kind) {
    case Pattern::Base: return at < int(text.size()) && text[at] == pattern.base ? rest(at + 1) : std::nullopt;
    case Pattern::Except: return at < int(text.size()) && text[at] != pattern.base ? rest(at + 1) : std::nullopt;
    case Pattern::Then:
        return attempt(*pattern.first, text, at, [&](int next) { return attempt(*pattern.second, text, next, rest); });
    case Pattern::Either:
        if (End end = attempt(*pattern.first, text, at, rest)) return end;
        return attempt(*pattern.second, text, at, rest);
    case Pattern::Repeat: return repeat(*pattern.first, pattern.least, pattern.most, text, at, rest);
    }
    return std::nullopt;
}

// Greedy: one more round is tried before stopping.
End repeat(const Pattern& body, int least, int most, std::string_view text, int at, Continuation rest) {
    if (most > 0) {
        auto again = [&](int next) { return repeat(body, least - 1, most - 1, text, next, rest); };
        if (End end = attempt(body, text, at, again)) return end;
    }
    return least <= 0 ? rest(at) : std::nullopt;
}

End match_at(const Pattern& pattern, std::string_view text, int at) {
    return attempt(pattern, text, at, [](int end) { return End(end); });
}

int main(int argc, char** argv) {
    const int64_t motifs = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    std::string strand(STRAND, ' ');
    for (char& base : strand) base = BASES[rng.below(4)];
    int64_t found = 0;
    int longest = 0;
    uint64_t checksum = 0;
    for (int64_t i = 0; i < motifs; i++) {
        Pattern pattern{.kind = Pattern::Then, .first = random_pattern(rng, 3), .second = random_pattern(rng, 4)};
        for (int at = 0; at < int(strand.size());) {
            if (End end = match_at(pattern, strand, at)) {
                found++;
                longest = std::max(longest, *end - at);
                checksum = checksum * 31 + at * STRAND + *end;
                at = *end;
            } else {
                at++;
            }
        }
    }
    std::printf("matches %" PRId64 ", longest %d\n", found, longest);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
