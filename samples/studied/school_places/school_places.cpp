// Gives pupils places at schools by deferred acceptance, year after year, and draws up the waiting lists.
// Usage: school_places PUPILS SEED

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

constexpr int YEARS = 5, CHOICES = 6, TOWN = 1000;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

struct Pupil {
    int id, x, y, grade;
    std::vector<int> choices;
    size_t tried = 0;
    std::optional<int> place;
};

struct Claim {
    int64_t strength;
    Pupil* pupil;
    bool operator<(const Claim& other) const { return strength > other.strength; }
};

// The weakest claim is at the top of `held`, ready to be displaced.
struct School {
    int x, y;
    size_t seats;
    bool selective;
    std::priority_queue<Claim> held;
    std::vector<Pupil*> refused;

    // The pupil's number breaks ties, so no two claims are equal.
    int64_t claim(const Pupil& pupil) const {
        int64_t nearness = 2 * TOWN - std::abs(x - pupil.x) - std::abs(y - pupil.y);
        int64_t points = selective ? nearness + 20 * pupil.grade : nearness;
        return points << 32 | pupil.id;
    }
};

School random_school(Rng& rng) {
    return {int(rng.below(TOWN)), int(rng.below(TOWN)), size_t(40 + rng.below(100)), rng.below(3) == 0, {}, {}};
}

Pupil random_pupil(Rng& rng, int id, int schools) {
    std::vector<int> choices;
    choices.reserve(CHOICES);
    while (choices.size() < CHOICES) {
        int school = rng.below(1 + rng.below(schools));
        if (std::find(choices.begin(), choices.end(), school) == choices.end()) choices.push_back(school);
    }
    return {id, int(rng.below(TOWN)), int(rng.below(TOWN)), int(rng.below(100)), std::move(choices), 0, {}};
}

void allocate(std::vector<Pupil>& intake, std::vector<School>& schools) {
    std::queue<Pupil*> waiting;
    for (Pupil& pupil : intake) waiting.push(&pupil);
    while (!waiting.empty()) {
        Pupil* pupil = waiting.front();
        waiting.pop();
        if (pupil->tried == pupil->choices.size()) continue;
        int choice = pupil->choices[pupil->tried++];
        School& school = schools[choice];
        pupil->place = choice;
        school.held.push({school.claim(*pupil), pupil});
        if (school.held.size() > school.seats) {
            Pupil* displaced = school.held.top().pupil;
            school.held.pop();
            displaced->place.reset();
            school.refused.push_back(displaced);
            waiting.push(displaced);
        }
    }
}

int main(int argc, char** argv) {
    const int64_t pupils = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    int64_t first_choices = 0, unplaced = 0;
    uint64_t checksum = 0;
    for (int year = 0; year < YEARS; year++) {
        std::vector<School> schools(2 * CHOICES + pupils / 90);
        for (School& school : schools) school = random_school(rng);
        std::vector<Pupil> intake;
        for (int id = 0; id < pupils; id++) intake.push_back(random_pupil(rng, id, schools.size()));
        allocate(intake, schools);
        for (const Pupil& pupil : intake) {
            if (!pupil.place) unplaced++;
            else if (pupil.tried == 1) first_choices++;
            checksum = checksum * 31 + pupil.place.value_or(-1);
        }
        for (School& school : schools) {
            std::sort(school.refused.begin(), school.refused.end(),
                      [&](const Pupil* a, const Pupil* b) { return school.claim(*a) > school.claim(*b); });
            for (const Pupil* pupil : school.refused) checksum = checksum * 31 + pupil->id;
        }
    }
    std::printf("first choices %" PRId64 ", unplaced %" PRId64 "\n", first_choices, unplaced);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
