// Recovers the hidden states of a Markov model from noisy symbols, by Viterbi's method and by forward filtering.
// Usage: hidden_markov STEPS SEED

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int STATES = 20, SYMBOLS = 24, RECORDINGS = 10;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
    double uniform(double low, double high) { return low + (high - low) * (double(below(1 << 30)) / (1 << 30)); }
};

template <size_t N> using Weights = std::array<double, N>;
template <size_t N> using Rows = std::array<Weights<N>, STATES>;
struct Model { Rows<STATES> transition; Rows<SYMBOLS> emission; };

template <size_t N> void normalize(Weights<N>& weights) {
    double total = 0;
    for (double w : weights) total += w;
    for (double& w : weights) w /= total;
}

// Each row favours its own index, so states persist and have a typical symbol.
template <size_t N> Rows<N> random_rows(Rng& rng, double bias) {
    Rows<N> rows;
    for (int i = 0; i < STATES; i++) {
        for (double& w : rows[i]) w = rng.uniform(0.1, 1.0);
        rows[i][i] += bias;
        normalize(rows[i]);
    }
    return rows;
}

template <size_t N> int draw(Rng& rng, const Weights<N>& chances) {
    double left = rng.uniform(0.0, 1.0);
    for (size_t i = 0; i < N; i++) {
        left -= chances[i];
        if (left < 0) return i;
    }
    return N - 1;
}

int likeliest(const Weights<STATES>& weights) { return std::ranges::max_element(weights) - weights.begin(); }

// The scores are rescaled at each step, or they would underflow.
std::vector<int> viterbi(const Model& model, const std::vector<int>& seen) {
    std::vector<int> came_from(seen.size() * STATES);
    Weights<STATES> score, next;
    score.fill(1.0);
    for (size_t t = 0; t < seen.size(); t++) {
        for (int to = 0; to < STATES; to++) {
            double best = 0;
            int best_from = 0;
            for (int from = 0; from < STATES; from++) {
                double candidate = score[from] * model.transition[from][to];
                if (candidate > best) {
                    best = candidate;
                    best_from = from;
                }
            }
            next[to] = best * model.emission[to][seen[t]];
            came_from[t * STATES + to] = best_from;
        }
        normalize(next);
        score = next;
    }
    std::vector<int> path(seen.size());
    int state = likeliest(score);
    for (size_t t = seen.size(); t-- > 0;) {
        path[t] = state;
        state = came_from[t * STATES + state];
    }
    return path;
}

// The best guess at each step that uses only the symbols so far.
std::vector<int> track(const Model& model, const std::vector<int>& seen) {
    std::vector<int> guesses;
    Weights<STATES> belief;
    belief.fill(1.0);
    for (int symbol : seen) {
        Weights<STATES> next{};
        for (int from = 0; from < STATES; from++)
            for (int to = 0; to < STATES; to++) next[to] += belief[from] * model.transition[from][to];
        for (int to = 0; to < STATES; to++) next[to] *= model.emission[to][symbol];
        normalize(next);
        belief = next;
        guesses.push_back(likeliest(belief));
    }
    return guesses;
}

int main(int argc, char** argv) {
    const int64_t steps = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    const Model model{random_rows<STATES>(rng, 40.0), random_rows<SYMBOLS>(rng, 12.0)};
    int64_t decoded = 0, tracked = 0;
    uint64_t checksum = 0;
    for (int recording = 0; recording < RECORDINGS; recording++) {
        std::vector<int> truth(steps), seen(steps);
        int state = 0;
        for (int64_t t = 0; t < steps; t++) {
            truth[t] = state = draw(rng, model.transition[state]);
            seen[t] = draw(rng, model.emission[state]);
        }
        std::vector<int> path = viterbi(model, seen), guesses = track(model, seen);
        for (int64_t t = 0; t < steps; t++) {
            if (path[t] == truth[t]) decoded++;
            if (guesses[t] == truth[t]) tracked++;
            checksum = checksum * 31 + path[t] * STATES + guesses[t];
        }
    }
    std::printf("right by Viterbi %" PRId64 ", by filtering %" PRId64 "\n", decoded, tracked);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
