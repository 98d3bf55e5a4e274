// Scores mail against a list of random filter rules, each a tree of closures built from small combinators.
#include <algorithm>
#include <cstdint>
#include <functional>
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

constexpr i64 RULES = 40;

struct Mail { i64 sender, size, links, hour, flags; };

using Measure = std::function<i64(const Mail&)>;
using Test = std::function<bool(const Mail&)>;

struct Rule { Test test; i64 weight, hits; };

static Test between(Measure measure, i64 low, i64 high) {
    return [=](const Mail& mail) {
        const i64 amount = measure(mail);
        return amount >= low && amount <= high;
    };
}

static Test has_flag(i64 bit) {
    return [=](const Mail& mail) { return (mail.flags >> bit & 1) == 1; };
}

static Test sent_by(std::vector<i64> senders) {
    return [=](const Mail& mail) { return std::find(senders.begin(), senders.end(), mail.sender) != senders.end(); };
}

static Test negate(Test test) {
    return [=](const Mail& mail) { return !test(mail); };
}

static Test both(Test a, Test b) {
    return [=](const Mail& mail) { return a(mail) && b(mail); };
}

static Test either(Test a, Test b) {
    return [=](const Mail& mail) { return a(mail) || b(mail); };
}

static Test random_leaf(Rng& rng) {
    const i64 n = rng.below(12);
    switch (rng.below(5)) {
    case 0: return between([](const Mail& mail) { return mail.size; }, n * 500, n * 500 + 3000);
    case 1: return between([](const Mail& mail) { return mail.hour; }, n, n + 6);
    case 2: return between([](const Mail& mail) { return mail.links * 1000 / mail.size; }, n, 1000);
    case 3: return has_flag(n);
    default:
        std::vector<i64> senders(1 + n / 2);
        for (i64& sender : senders) sender = rng.below(50);
        return sent_by(std::move(senders));
    }
}

static Test random_test(Rng& rng, i64 depth) {
    if (depth == 0) return random_leaf(rng);
    const i64 kind = rng.below(6);
    const Test first = random_test(rng, depth - 1);
    if (kind == 0) return negate(first);
    const Test second = random_test(rng, rng.below(depth));
    return kind <= 3 ? both(first, second) : either(first, second);
}

static Mail random_mail(Rng& rng) {
    return {
        .sender = rng.below(50),
        .size = 200 + rng.below(10'000),
        .links = rng.below(20),
        .hour = rng.below(24),
        .flags = rng.below(4096) & rng.below(4096),
    };
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    std::vector<Rule> rules;
    for (i64 i = 0; i < RULES; ++i) rules.push_back({random_test(rng, 3), rng.below(20) - 5, 0});
    i64 spam = 0, total = 0;
    for (i64 i = 0; i < count; ++i) {
        const Mail mail = random_mail(rng);
        i64 score = 0;
        for (Rule& rule : rules) {
            if (rule.test(mail)) {
                score += rule.weight;
                ++rule.hits;
            }
        }
        if (score >= 60) ++spam;
        total += score;
    }
    i64 checksum = 0;
    for (const Rule& rule : rules) checksum = (checksum * 31 + rule.hits) % 1'000'000'007;
    std::cout << "spam " << spam << ", total score " << total << "\n";
    std::cout << "hits " << checksum << "\n";
}
