// Parses a stream of subtitle lines, converts the frame rate, joins short cues and writes them out again.
// Usage: subtitle_shift SIZE SEED
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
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

const std::vector<std::string> PHRASES = {"Where were you?", "I told you already.", "No.",
    "We leave at dawn, with or without him.", "Wait!", "It was not my idea", "[door closes]", "[music]",
    "Then who has the key?", "Thank you.", "Listen to me"};

struct Cue { int64_t start, end; std::vector<std::string> text; };
struct Report { int64_t damaged = 0, joined = 0; };

std::optional<std::pair<std::string_view, std::string_view>> split_once(std::string_view text, std::string_view separator) {
    size_t at = text.find(separator);
    if (at == text.npos) return std::nullopt;
    return std::pair{text.substr(0, at), text.substr(at + separator.size())};
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
    std::vector<std::string_view> parts;
    while (auto halves = split_once(text, separator)) {
        parts.push_back(halves->first);
        text = halves->second;
    }
    parts.push_back(text);
    return parts;
}

std::optional<int64_t> parse_int(std::string_view text) {
    int64_t number = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return number;
}

std::string two_digits(int64_t n) { return n < 10 ? "0" + std::to_string(n) : std::to_string(n); }

std::string stamp(int64_t ms) {
    return two_digits(ms / 3'600'000) + ":" + two_digits(ms / 60'000 % 60) + ":" + two_digits(ms / 1000 % 60) + "." +
           two_digits(ms / 10 % 100);
}

std::optional<int64_t> parse_stamp(std::string_view text) {
    int64_t seconds = 0;
    auto halves = split_once(text, ".");
    if (!halves) return std::nullopt;
    for (std::string_view part : split(halves->first, ":")) {
        auto number = parse_int(part);
        if (!number) return std::nullopt;
        seconds = seconds * 60 + *number;
    }
    auto hundredths = parse_int(halves->second);
    if (!hundredths) return std::nullopt;
    return seconds * 1000 + *hundredths * 10;
}

Generator<std::string> source_lines(Random& rng, int64_t count) {
    int64_t time = 0;
    for (int64_t number = 1; number <= count; number++) {
        int64_t start = time + rng.below(900);
        time = start + rng.between(400, 3000);
        co_yield std::to_string(number);
        co_yield stamp(start) + " --> " + (rng.chance(0.02) ? "??" : stamp(time));
        for (int64_t left = rng.between(1, 2); left > 0; left--) co_yield PHRASES[rng.below(PHRASES.size())];
        co_yield "";
    }
}

std::optional<std::pair<int64_t, int64_t>> parse_timing(std::string_view line) {
    auto halves = split_once(line, " --> ");
    if (!halves) return std::nullopt;
    auto start = parse_stamp(halves->first);
    if (!start) return std::nullopt;
    auto end = parse_stamp(halves->second);
    if (!end) return std::nullopt;
    return std::pair{*start, *end};
}

Generator<Cue> parse_cues(Generator<std::string> input, Report& report) {
    while (input.next()) {
        if (!input.next()) co_return;
        auto span = parse_timing(input.value());
        std::vector<std::string> text;
        for (const std::string& line : input) {
            if (line.empty()) break;
            text.push_back(line);
        }
        if (span) co_yield Cue{span->first, span->second, std::move(text)};
        else report.damaged++;
    }
}

Generator<Cue> speech_only(Generator<Cue> cues) {
    for (const Cue& cue : cues) {
        std::vector<std::string> spoken;
        for (const std::string& line : cue.text) {
            if (!line.starts_with("[")) spoken.push_back(line);
        }
        if (!spoken.empty()) co_yield Cue{cue.start, cue.end, std::move(spoken)};
    }
}

Generator<Cue> retimed(Generator<Cue> cues, int64_t old_rate, int64_t new_rate, int64_t delay) {
    for (Cue cue : cues) {
        cue.start = cue.start * old_rate / new_rate + delay;
        cue.end = cue.end * old_rate / new_rate + delay;
        co_yield cue;
    }
}

Generator<Cue> join_short(Generator<Cue> cues, Report& report) {
    if (!cues.next()) co_return;
    Cue held = cues.value();
    for (const Cue& cue : cues) {
        if (held.end - held.start < 1500 && cue.start - held.end < 500 && held.text.size() + cue.text.size() <= 3) {
            held.text.insert(held.text.end(), cue.text.begin(), cue.text.end());
            held.end = cue.end;
            report.joined++;
        } else {
            co_yield held;
            held = cue;
        }
    }
    co_yield held;
}

Generator<std::string> render(Generator<Cue> cues) {
    int64_t number = 0;
    for (const Cue& cue : cues) {
        co_yield std::to_string(++number);
        co_yield stamp(cue.start) + " --> " + stamp(cue.end);
        for (const std::string& line : cue.text) co_yield line;
        co_yield "";
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    Report report;
    auto cues = speech_only(parse_cues(source_lines(rng, size), report));
    int64_t written = 0, checksum = 0;
    for (const std::string& line : render(join_short(retimed(std::move(cues), 24, 25, 1200), report))) {
        written++;
        for (unsigned char c : line) checksum = (checksum * 33 + c) & 0xffffffff;
    }
    std::cout << "lines " << written << "\ndamaged " << report.damaged << " joined " << report.joined << "\n";
    std::cout << "checksum " << checksum << "\n";
}
