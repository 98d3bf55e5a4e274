// Differentiates random formulas twice, simplifying as it goes, and evaluates the results modulo a prime.
#include <cstdint>
#include <iostream>
#include <memory>
#include <string>
#include <utility>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 PRIME = 1'000'003;

enum class Kind { Number, X, Sum, Product, Power };

struct Node;
using Formula = std::shared_ptr<const Node>;

struct Node {
    Kind kind;
    i64 n;  // a number's value, or a power's exponent
    Formula a, b;
};

static Formula make(Kind kind, i64 n, Formula a = nullptr, Formula b = nullptr) {
    return std::make_shared<const Node>(Node{kind, n, std::move(a), std::move(b)});
}

static Formula number(i64 n) { return make(Kind::Number, n); }

static bool is_number(const Formula& f, i64 wanted) { return f->kind == Kind::Number && f->n == wanted; }

static Formula sum(Formula a, Formula b) {
    if (is_number(a, 0)) return b;
    if (is_number(b, 0)) return a;
    if (a->kind == Kind::Number && b->kind == Kind::Number) return number((a->n + b->n) % PRIME);
    return make(Kind::Sum, 0, std::move(a), std::move(b));
}

static Formula product(Formula a, Formula b) {
    if (is_number(a, 0) || is_number(b, 1)) return a;
    if (is_number(b, 0) || is_number(a, 1)) return b;
    if (a->kind == Kind::Number && b->kind == Kind::Number) return number(a->n * b->n % PRIME);
    return make(Kind::Product, 0, std::move(a), std::move(b));
}

static Formula power(Formula base, i64 exponent) {
    if (exponent == 1) return base;
    return make(Kind::Power, exponent, std::move(base));
}

static Formula random_formula(Rng& rng, i64 depth) {
    if (depth == 0) return rng.below(2) == 0 ? make(Kind::X, 0) : number(rng.below(10));
    const i64 kind = rng.below(5);
    Formula first = random_formula(rng, depth - 1);
    if (kind == 0) return power(std::move(first), 2 + rng.below(3));
    Formula second = random_formula(rng, depth - 1);
    return kind <= 2 ? sum(std::move(first), std::move(second)) : product(std::move(first), std::move(second));
}

static Formula derive(const Formula& f) {
    switch (f->kind) {
    case Kind::Number: return number(0);
    case Kind::X: return number(1);
    case Kind::Sum: return sum(derive(f->a), derive(f->b));
    case Kind::Product: return sum(product(derive(f->a), f->b), product(f->a, derive(f->b)));
    case Kind::Power: break;
    }
    return product(product(number(f->n), power(f->a, f->n - 1)), derive(f->a));
}

static i64 evaluate(const Node& f, i64 x) {
    switch (f.kind) {
    case Kind::Number: return f.n;
    case Kind::X: return x;
    case Kind::Sum: return (evaluate(*f.a, x) + evaluate(*f.b, x)) % PRIME;
    case Kind::Product: return evaluate(*f.a, x) * evaluate(*f.b, x) % PRIME;
    case Kind::Power: break;
    }
    const i64 factor = evaluate(*f.a, x);
    i64 result = 1;
    for (i64 i = 0; i < f.n; ++i) result = result * factor % PRIME;
    return result;
}

static i64 terms(const Node& f) {
    switch (f.kind) {
    case Kind::Sum:
    case Kind::Product: return 1 + terms(*f.a) + terms(*f.b);
    case Kind::Power: return 1 + terms(*f.a);
    default: return 1;
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    i64 total_terms = 0, checksum = 0;
    for (i64 i = 0; i < count; ++i) {
        const Formula second = derive(derive(random_formula(rng, 6)));
        total_terms += terms(*second);
        checksum = (checksum * 31 + evaluate(*second, rng.below(PRIME))) % 1'000'000'007;
    }
    std::cout << "terms " << total_terms << "\n";
    std::cout << "checksum " << checksum << "\n";
}
