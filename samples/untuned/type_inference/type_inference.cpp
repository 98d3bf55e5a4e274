// Infers the types of random expressions in a small functional language, by unification.
// Usage: type_inference SIZE SEED
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <memory>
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

struct Term {
    enum Kind { Number, Truth, Name, Lambda, Apply, Let, If, Pair } kind;
    int64_t distance = 0;
    std::unique_ptr<Term> a, b, c;
};
using TermPtr = std::unique_ptr<Term>;

struct Type {
    enum Kind { Int, Bool, Unknown, Arrow, Product } kind;
    int64_t id = 0;
    const Type* a = nullptr;
    const Type* b = nullptr;
};
constexpr Type INT{Type::Int}, BOOL{Type::Bool};

// A name is the number of bindings between it and its own.
struct Scope { const Type* bound; const Scope* outer; };

TermPtr make(Term term) { return std::make_unique<Term>(std::move(term)); }

TermPtr random_term(Random& rng, int64_t depth, int64_t names) {
    if (depth == 0 || rng.chance(0.1)) {
        if (names > 0 && rng.chance(0.8)) return make({Term::Name, rng.below(names)});
        return make({rng.chance(0.6) ? Term::Number : Term::Truth});
    }
    int64_t d = depth - 1;
    switch (rng.below(10)) {
    case 0: case 1: case 2: return make({Term::Lambda, 0, random_term(rng, d, names + 1)});
    case 3: return make({Term::Apply, 0, random_term(rng, d / 2, names), random_term(rng, d, names)});
    case 4: return make({Term::Apply, 0, make({Term::Lambda, 0, random_term(rng, d, names + 1)}), random_term(rng, d, names)});
    case 5: case 6: return make({Term::Let, 0, random_term(rng, d, names), random_term(rng, d, names + 1)});
    case 7: return make({Term::If, 0, random_term(rng, 0, names), random_term(rng, d, names), random_term(rng, d, names)});
    default: return make({Term::Pair, 0, random_term(rng, d, names), random_term(rng, d, names)});
    }
}

const Type* look_up(const Scope* scope, int64_t distance) {
    return distance == 0 ? scope->bound : look_up(scope->outer, distance - 1);
}

struct Solver {
    std::deque<Type> types;
    std::vector<const Type*> solutions;
    int64_t errors = 0;

    const Type* keep(Type t) { return &types.emplace_back(t); }

    const Type* fresh() {
        solutions.push_back(nullptr);
        return keep({Type::Unknown, int64_t(solutions.size()) - 1});
    }

    const Type* resolve(const Type* t) const {
        if (t->kind == Type::Unknown && solutions[t->id]) return resolve(solutions[t->id]);
        return t;
    }

    bool occurs(int64_t id, const Type* t) const {
        t = resolve(t);
        switch (t->kind) {
        case Type::Unknown: return t->id == id;
        case Type::Arrow: case Type::Product: return occurs(id, t->a) || occurs(id, t->b);
        default: return false;
        }
    }

    bool bind(int64_t id, const Type* t) {
        if (t->kind == Type::Unknown && t->id == id) return true;
        if (occurs(id, t)) return false;
        solutions[id] = t;
        return true;
    }

    bool unify(const Type* one, const Type* other) {
        const Type* left = resolve(one);
        const Type* right = resolve(other);
        if (right->kind == Type::Unknown) return bind(right->id, left);
        switch (left->kind) {
        case Type::Unknown: return bind(left->id, right);
        case Type::Int: case Type::Bool: return right->kind == left->kind;
        default: return right->kind == left->kind && unify(left->a, right->a) && unify(left->b, right->b);
        }
    }

    void expect(const Type* found, const Type* wanted) {
        if (!unify(found, wanted)) errors++;
    }

    const Type* infer(const Term& term, const Scope* scope) {
        switch (term.kind) {
        case Term::Number: return &INT;
        case Term::Truth: return &BOOL;
        case Term::Name: return look_up(scope, term.distance);
        case Term::Lambda: {
            Scope inner{fresh(), scope};
            return keep({Type::Arrow, 0, inner.bound, infer(*term.a, &inner)});
        }
        case Term::Apply: {
            const Type* result = fresh();
            const Type* found = infer(*term.a, scope);
            expect(found, keep({Type::Arrow, 0, infer(*term.b, scope), result}));
            return result;
        }
        case Term::Let: {
            Scope inner{infer(*term.a, scope), scope};
            return infer(*term.b, &inner);
        }
        case Term::If: {
            expect(infer(*term.a, scope), &BOOL);
            const Type* result = infer(*term.b, scope);
            expect(infer(*term.c, scope), result);
            return result;
        }
        case Term::Pair: return keep({Type::Product, 0, infer(*term.a, scope), infer(*term.b, scope)});
        }
        std::abort();
    }

    int64_t fingerprint(const Type* t) const {
        t = resolve(t);
        switch (t->kind) {
        case Type::Int: return 1;
        case Type::Bool: return 2;
        case Type::Unknown: return 3 + t->id;
        case Type::Arrow: return (fingerprint(t->a) * 37 + fingerprint(t->b) * 11 + 5) % 1'000'003;
        case Type::Product: return (fingerprint(t->a) * 41 + fingerprint(t->b) * 13 + 7) % 1'000'003;
        }
        std::abort();
    }
};

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    int64_t well_typed = 0, errors = 0, checksum = 0;
    for (int64_t i = 0; i < size; i++) {
        TermPtr term = random_term(rng, rng.between(3, 8), 0);
        Solver solver;
        const Type* inferred = solver.infer(*term, nullptr);
        if (solver.errors == 0) well_typed++;
        errors += solver.errors;
        checksum = (checksum * 31 + solver.fingerprint(inferred)) % 1'000'000'007;
    }
    std::cout << "well typed " << well_typed << " errors " << errors << "\nchecksum " << checksum << "\n";
}
