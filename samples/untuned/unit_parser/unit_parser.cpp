// Reads physical units such as kg*(m/s)^2 with parser combinators, and reduces them to base dimensions.
// Usage: unit_parser SIZE SEED
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

struct Unit { double scale; int64_t mass, length, time; };

// A parser takes a text and a position, and gives a value and the position after it.
template <class T> using Parsed = std::optional<std::pair<T, size_t>>;
template <class T> using Parser = std::function<Parsed<T>(std::string_view, size_t)>;

// A symbol comes before those that are prefixes of it.
constexpr std::pair<std::string_view, Unit> UNITS[] = {
    {"kg", {1.0, 1, 0, 0}}, {"km", {1000.0, 0, 1, 0}}, {"min", {60.0, 0, 0, 1}}, {"mm", {0.001, 0, 1, 0}},
    {"m", {1.0, 0, 1, 0}}, {"s", {1.0, 0, 0, 1}}, {"h", {3600.0, 0, 0, 1}}, {"g", {0.001, 1, 0, 0}},
    {"N", {1.0, 1, 1, -2}}, {"J", {1.0, 1, 2, -2}}, {"W", {1.0, 1, 2, -3}}, {"Pa", {1.0, 1, -1, -2}},
    {"bar", {1e5, 1, -1, -2}}, {"L", {0.001, 0, 3, 0}}};

template <class T>
Parser<T> token(std::string_view word, T meaning) {
    return [=](std::string_view text, size_t at) -> Parsed<T> {
        size_t end = at + word.size();
        if (end > text.size() || text.substr(at, word.size()) != word) return std::nullopt;
        return std::pair{meaning, end};
    };
}

template <class T>
Parser<T> one_of(std::vector<Parser<T>> choices) {
    return [=](std::string_view text, size_t at) -> Parsed<T> {
        for (const auto& choice : choices) {
            if (auto found = choice(text, at)) return found;
        }
        return std::nullopt;
    };
}

template <class A, class B, class F, class C = std::invoke_result_t<F, A, B>>
Parser<C> both(Parser<A> first, Parser<B> second, F combine) {
    return [=](std::string_view text, size_t at) -> Parsed<C> {
        auto a = first(text, at);
        if (!a) return std::nullopt;
        auto b = second(text, a->second);
        if (!b) return std::nullopt;
        return std::pair{combine(a->first, b->first), b->second};
    };
}

template <class T>
Parser<T> or_else(Parser<T> parser, T fallback) {
    return [=](std::string_view text, size_t at) -> Parsed<T> { return parser(text, at).value_or(std::pair{fallback, at}); };
}

template <class T, class F>
Parser<T> repeated(Parser<T> head, Parser<T> tail, F combine) {
    return [=](std::string_view text, size_t at) -> Parsed<T> {
        auto start = head(text, at);
        if (!start) return std::nullopt;
        auto [total, end] = *start;
        while (auto item = tail(text, end)) {
            total = combine(total, item->first);
            end = item->second;
        }
        return std::pair{total, end};
    };
}

Parsed<int> digit(std::string_view text, size_t at) {
    if (at >= text.size() || text[at] < '0' || text[at] > '9') return std::nullopt;
    return std::pair{text[at] - '0', at + 1};
}

Unit times(Unit a, Unit b) { return {a.scale * b.scale, a.mass + b.mass, a.length + b.length, a.time + b.time}; }

Unit raised(Unit u, int power) {
    double scale = 1.0;
    for (int i = 0; i < std::abs(power); i++) scale *= u.scale;
    return {power < 0 ? 1.0 / scale : scale, u.mass * power, u.length * power, u.time * power};
}

// The grammar refers to itself through `whole`.
void define_grammar(Parser<Unit>& whole) {
    Parser<Unit> nested = [&whole](std::string_view text, size_t at) { return whole(text, at); };
    auto opened = both(token("(", 0), nested, [](int, Unit u) { return u; });
    std::vector<Parser<Unit>> atoms{both(opened, token(")", 0), [](Unit u, int) { return u; })};
    for (const auto& [symbol, unit] : UNITS) atoms.push_back(token(symbol, unit));
    auto exponent = both(one_of<int>({token("^-", -1), token("^", 1)}), Parser<int>(digit), [](int sign, int n) { return sign * n; });
    auto factor = both(one_of(atoms), or_else(exponent, 1), raised);
    auto further = both(one_of<int>({token("*", 1), token("/", -1)}), factor, [](int sign, Unit u) { return raised(u, sign); });
    whole = repeated(factor, further, times);
}

void write_unit(Random& rng, int64_t depth, std::string& out) {
    int64_t factors = rng.between(1, 3);
    for (int64_t i = 0; i < factors; i++) {
        if (i > 0) out += rng.chance(0.6) ? '*' : '/';
        if (depth > 0 && rng.chance(0.3)) {
            out += '(';
            write_unit(rng, depth - 1, out);
            out += ')';
        } else {
            out += rng.chance(0.01) ? "ft" : UNITS[rng.below(std::size(UNITS))].first;
        }
        if (rng.chance(0.25)) {
            out += rng.chance(0.3) ? "^-" : "^";
            out += char('0' + rng.between(1, 3));
        }
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    Parser<Unit> parser;
    define_grammar(parser);
    int64_t accepted = 0, large = 0, checksum = 0;
    for (int64_t i = 0; i < size; i++) {
        std::string text;
        write_unit(rng, 3, text);
        auto parsed = parser(text, 0);
        if (!parsed || parsed->second < text.size()) continue;
        const Unit& unit = parsed->first;
        accepted++;
        if (unit.scale > 2.0) large++;
        checksum = (checksum * 31 + std::abs(unit.mass * 10'000 + unit.length * 100 + unit.time)) % 1'000'000'007;
    }
    std::cout << "accepted " << accepted << " large " << large << "\nchecksum " << checksum << "\n";
}
