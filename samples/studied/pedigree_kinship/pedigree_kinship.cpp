// Breeds a herd, choosing for each mating the sire least related to the dam.
// Usage: pedigree_kinship SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <utility>
#include <vector>

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

constexpr int64_t HERD = 24, GENERATIONS = 5, CANDIDATES = 3;

// Identifiers rise with the date of birth. Founders have no known parents.
struct Animal {
    int64_t id;
    const Animal* sire;
    const Animal* dam;
    double inbreeding;
};
using Herd = std::vector<const Animal*>;

// The chance that a gene drawn from each of the two is a copy of the same ancestral gene.
double kinship(const Animal* a, const Animal* b) {
    if (!a || !b) return 0.0;
    if (a == b) return (1.0 + a->inbreeding) / 2.0;
    // The younger cannot be an ancestor of the older, so it is the one to replace by its parents.
    if (a->id < b->id) return (kinship(a, b->sire) + kinship(a, b->dam)) / 2.0;
    return (kinship(a->sire, b) + kinship(a->dam, b)) / 2.0;
}

template <class Visit> void visit_founders(const Animal& animal, double share, const Visit& visit) {
    if (!animal.sire) {
        visit(animal, share);
        return;
    }
    visit_founders(*animal.sire, share / 2.0, visit);
    visit_founders(*animal.dam, share / 2.0, visit);
}

// Males stand in the first half of a generation and females in the second.
Animal breed(const Herd& parents, int64_t id, Rng& rng) {
    const Animal* dam = parents[HERD / 2 + rng.below(HERD / 2)];
    const Animal* best = nullptr;
    double lowest = 2.0;
    for (int64_t i = 0; i < CANDIDATES; i++) {
        const Animal* sire = parents[rng.below(HERD / 2)];
        double related = kinship(sire, dam);
        if (related < lowest) {
            lowest = related;
            best = sire;
        }
    }
    return {id, best, dam, lowest};
}

// How many equally represented founders would give the same diversity.
double effective_founders(const Herd& herd) {
    std::vector<double> shares(HERD);
    for (const Animal* animal : herd)
        visit_founders(*animal, 1.0 / HERD, [&](const Animal& founder, double share) { shares[founder.id] += share; });
    double squares = 0;
    for (double share : shares) squares += share * share;
    return 1.0 / squares;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    double worst = 0;
    uint64_t checksum = 0;
    for (int64_t trial = 0; trial < size; trial++) {
        std::deque<Animal> studbook;
        Herd herd;
        for (int64_t id = 0; id < HERD; id++) herd.push_back(&studbook.emplace_back(Animal{id, nullptr, nullptr, 0.0}));
        for (int64_t generation = 1; generation <= GENERATIONS; generation++) {
            Herd young;
            for (int64_t i = 0; i < HERD; i++)
                young.push_back(&studbook.emplace_back(breed(herd, generation * HERD + i, rng)));
            herd = std::move(young);
        }
        for (const Animal* animal : herd) worst = std::max(worst, animal->inbreeding);
        checksum = checksum * 31 + int64_t(effective_founders(herd) * 1e6);
    }
    std::cout << "worst inbreeding ppm " << int64_t(worst * 1e6) << "\nchecksum " << int64_t(checksum) << "\n";
}
