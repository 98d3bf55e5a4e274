// Picks the overloads of a generic function that fit each call, by unifying types with an occurs check.
// Usage: overload_resolver CALLS SEED

#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

constexpr int OVERLOADS = 120;
constexpr int VARIABLES = 3;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

struct Type {
    enum Kind { Basic, Variable, List, Pair, Function } kind;
    int id;
    std::unique_ptr<Type> first, second;
};
using TypePtr = std::unique_ptr<Type>;

TypePtr make(Type type) { return std::make_unique<Type>(std::move(type)); }
TypePtr random_signature(Rng& rng, int depth, int first);

// Calls and overloads number their variables from different starts, so that they never clash.
TypePtr random_type(Rng& rng, int depth, int first) {
    switch (depth == 0 ? rng.below(3) : 1 + rng.below(7)) {
    case 0: return make({Type::Basic, int(rng.below(3)), nullptr, nullptr});
    case 1: case 2: return make({Type::Variable, first + int(rng.below(VARIABLES)), nullptr, nullptr});
    case 3: return make({Type::List, 0, random_type(rng, depth - 1, first), nullptr});
    case 4: case 5: case 6:
        return make({Type::Pair, 0, random_type(rng, depth - 1, first), random_type(rng, depth - 1, first)});
    default: return random_signature(rng, depth - 1, first);
    }
}

TypePtr random_signature(Rng& rng, int depth, int first) {
    return make({Type::Function, 0, random_type(rng, depth, first), random_type(rng, depth, first)});
}

struct Solver {
    std::array<const Type*, 2 * VARIABLES> bound{};

    void reset() { bound.fill(nullptr); }

    const Type& resolve(const Type& t) const {
        return t.kind == Type::Variable && bound[t.id] ? resolve(*bound[t.id]) : t;
    }

    bool occurs(int v, const Type& type) const {
        const Type& t = resolve(type);
        switch (t.kind) {
        case Type::Basic: return false;
        case Type::Variable: return t.id == v;
        case Type::List: return occurs(v, *t.first);
        default: return occurs(v, *t.first) || occurs(v, *t.second);
        }
    }

    bool bind(int v, const Type& t) {
        if (t.kind == Type::Variable && t.id == v) return true;
        if (occurs(v, t)) return false;
        bound[v] = &t;
        return true;
    }

    bool unify(const Type& left, const Type& right) {
        const Type& a = resolve(left);
        const Type& b = resolve(right);
        if (b.kind == Type::Variable) return bind(b.id, a);
        if (a.kind == Type::Variable) return bind(a.id, b);
        if (a.kind != b.kind) return false;
        switch (a.kind) {
        case Type::Basic: return a.id == b.id;
        case Type::List: return unify(*a.first, *b.first);
        default: return unify(*a.first, *b.first) && unify(*a.second, *b.second);
        }
    }

    // The overload that pins down the most of the call's type wins.
    int64_t detail(const Type& type) const {
        const Type& t = resolve(type);
        switch (t.kind) {
        case Type::Basic: return 2;
        case Type::Variable: return 0;
        case Type::List: return 1 + detail(*t.first);
        default: return 1 + detail(*t.first) + detail(*t.second);
        }
    }
};

int main(int argc, char** argv) {
    const int64_t calls = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    std::vector<TypePtr> overloads(OVERLOADS);
    for (auto& overload : overloads) overload = random_signature(rng, 3, 0);
    Solver solver;
    int64_t viable = 0, unresolved = 0;
    uint64_t checksum = 0;
    for (int64_t n = 0; n < calls; n++) {
        TypePtr call = random_signature(rng, 3, VARIABLES);
        int64_t best = -1, best_detail = -1;
        for (size_t i = 0; i < overloads.size(); i++) {
            solver.reset();
            if (!solver.unify(*call, *overloads[i])) continue;
            viable++;
            int64_t detail = solver.detail(*call);
            if (detail > best_detail) {
                best = i;
                best_detail = detail;
            }
        }
        if (best < 0) unresolved++;
        checksum = checksum * 31 + best * 1000 + best_detail;
    }
    std::printf("viable %" PRId64 ", unresolved %" PRId64 "\n", viable, unresolved);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
