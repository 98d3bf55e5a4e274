// Stretches the contrast of a colour picture, then reduces it to a small palette with Floyd-Steinberg dithering.
// Usage: palette_dither SIDE SEED

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

constexpr int CHANNELS = 3;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

struct Colour { int red, green, blue; };
struct Picture { int width, height; std::vector<uint8_t> samples; };

// Dull gradients with some grain, like an underexposed photograph.
Picture photograph(Rng& rng, int width, int height) {
    std::vector<uint8_t> samples;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            samples.push_back(40 + 100 * x / width + rng.below(16));
            samples.push_back(30 + 120 * y / height + rng.below(16));
            samples.push_back(50 + std::abs((x + 2 * y) % 160 - 80) + rng.below(16));
        }
    }
    return {width, height, std::move(samples)};
}

// Maps each level to its rank, so that the levels end up evenly used.
void equalize(Picture& picture, int channel) {
    auto& samples = picture.samples;
    std::array<int64_t, 256> counts{};
    for (size_t i = channel; i < samples.size(); i += CHANNELS) counts[samples[i]]++;
    int64_t pixels = std::max(1, picture.width * picture.height), seen = 0;
    std::array<uint8_t, 256> levels;
    for (int level = 0; level < 256; level++) {
        seen += counts[level];
        levels[level] = 255 * seen / pixels;
    }
    for (size_t i = channel; i < samples.size(); i += CHANNELS) samples[i] = levels[samples[i]];
}

// The weights follow the eye, which is keenest for green.
int nearest(const std::vector<Colour>& palette, int red, int green, int blue) {
    int best = 0, best_distance = 1 << 30;
    for (size_t i = 0; i < palette.size(); i++) {
        int r = palette[i].red - red, g = palette[i].green - green, b = palette[i].blue - blue;
        int distance = 3 * r * r + 4 * g * g + 2 * b * b;
        if (distance < best_distance) {
            best = i;
            best_distance = distance;
        }
    }
    return best;
}

// Errors are kept in sixteenths, in rows with a spare pixel at each end so that the edges need no tests.
std::vector<uint8_t> dither(const Picture& picture, const std::vector<Colour>& palette) {
    std::vector<uint8_t> indices(picture.width * picture.height);
    std::vector<int> current((picture.width + 2) * CHANNELS), below(current.size());
    for (int y = 0; y < picture.height; y++) {
        for (int x = 0; x < picture.width; x++) {
            int pixel = y * picture.width + x, slot = (x + 1) * CHANNELS;
            int wanted[CHANNELS];
            for (int c = 0; c < CHANNELS; c++)
                wanted[c] = std::clamp(picture.samples[pixel * CHANNELS + c] + current[slot + c] / 16, 0, 255);
            int index = nearest(palette, wanted[0], wanted[1], wanted[2]);
            indices[pixel] = index;
            Colour chosen = palette[index];
            int errors[] = {wanted[0] - chosen.red, wanted[1] - chosen.green, wanted[2] - chosen.blue};
            for (int c = 0; c < CHANNELS; c++) {
                current[slot + CHANNELS + c] += 7 * errors[c];
                below[slot - CHANNELS + c] += 3 * errors[c];
                below[slot + c] += 5 * errors[c];
                below[slot + CHANNELS + c] += errors[c];
            }
        }
        std::swap(current, below);
        std::fill(below.begin(), below.end(), 0);
    }
    return indices;
}

int main(int argc, char** argv) {
    const int64_t side = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    Picture picture = photograph(rng, side, side);
    for (int channel = 0; channel < CHANNELS; channel++) equalize(picture, channel);
    uint64_t checksum = 0;
    for (int colours : {8, 16, 40}) {
        std::vector<Colour> palette(colours);
        for (Colour& colour : palette) colour = {int(rng.below(256)), int(rng.below(256)), int(rng.below(256))};
        std::vector<int> uses(colours);
        for (uint8_t index : dither(picture, palette)) {
            uses[index]++;
            checksum = checksum * 31 + index;
        }
        std::printf("%d colours, top %d\n", colours, std::ranges::max(uses));
    }
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
