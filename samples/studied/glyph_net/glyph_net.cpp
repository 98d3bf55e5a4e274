// Trains a neural network with one hidden layer to recognize noisy glyphs.
// Usage: glyph_net SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <vector>

constexpr size_t PIXELS = 64;
constexpr size_t HIDDEN = 40;
constexpr size_t CLASSES = 10;
constexpr int EPOCHS = 4;
constexpr double RATE = 0.01;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }

    double fraction() { return double(below(1000000)) / 1000000.0; }
};

using Row = std::vector<double>;

struct Sample {
    Row pixels;
    size_t label;
};

struct Layer {
    std::vector<Row> weights;
    Row bias, output, error;

    Layer(Rng& rng, size_t inputs, size_t units)
        : weights(units, Row(inputs)), bias(units), output(units), error(units) {
        for (Row& row : weights) {
            for (double& weight : row) weight = (rng.fraction() - 0.5) * 0.3;
        }
    }

    // The small slope below zero keeps a unit from dying.
    void forward(const Row& input) {
        for (size_t unit = 0; unit < weights.size(); unit++) {
            const Row& row = weights[unit];
            double total = bias[unit];
            for (size_t i = 0; i < input.size(); i++) total += row[i] * input[i];
            output[unit] = total > 0.0 ? total : 0.1 * total;
        }
    }

    double slope(size_t unit) const { return output[unit] > 0.0 ? 1.0 : 0.1; }

    void pass_back(Layer& earlier) const {
        for (size_t i = 0; i < earlier.error.size(); i++) {
            double total = 0.0;
            for (size_t unit = 0; unit < weights.size(); unit++) total += weights[unit][i] * error[unit];
            earlier.error[i] = total * earlier.slope(i);
        }
    }

    void learn(const Row& input) {
        for (size_t unit = 0; unit < weights.size(); unit++) {
            Row& row = weights[unit];
            double step = RATE * error[unit];
            for (size_t i = 0; i < input.size(); i++) row[i] -= step * input[i];
            bias[unit] -= step;
        }
    }
};

static std::vector<Sample> make_samples(Rng& rng, int64_t count) {
    std::vector<Row> glyphs(CLASSES, Row(PIXELS));
    for (Row& glyph : glyphs) {
        for (double& pixel : glyph) pixel = double(rng.below(2)) - 0.5;
    }
    std::vector<Sample> samples;
    for (int64_t n = 0; n < count; n++) {
        size_t label = rng.below(CLASSES);
        Row pixels(PIXELS);
        for (size_t i = 0; i < PIXELS; i++) pixels[i] = 0.4 * glyphs[label][i] + 1.6 * (rng.fraction() - 0.5);
        samples.push_back({std::move(pixels), label});
    }
    return samples;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    const auto samples = make_samples(rng, size);
    Layer hidden(rng, PIXELS, HIDDEN);
    Layer top(rng, HIDDEN, CLASSES);
    std::cout << std::fixed << std::setprecision(3);
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        double loss = 0.0;
        int64_t correct = 0;
        for (const Sample& sample : samples) {
            hidden.forward(sample.pixels);
            top.forward(hidden.output);
            size_t guess = 0;
            for (size_t c = 0; c < CLASSES; c++) {
                double miss = top.output[c] - (c == sample.label ? 1.0 : 0.0);
                loss += miss * miss;
                top.error[c] = miss * top.slope(c);
                if (top.output[c] > top.output[guess]) guess = c;
            }
            if (guess == sample.label) correct++;
            top.pass_back(hidden);
            top.learn(hidden.output);
            hidden.learn(sample.pixels);
        }
        std::cout << "epoch " << epoch << ": " << correct << " correct, loss " << loss << "\n";
    }
    uint64_t checksum = 0;
    for (const Row& row : hidden.weights) {
        for (double weight : row) checksum = checksum * 31 + uint64_t(int64_t(weight * 1e6));
    }
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
