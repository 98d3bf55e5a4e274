// Plucks tunes on a simulated string, resamples them, packs them as 4-bit ADPCM blocks and measures what is lost.
// Usage: adpcm_tracks SIZE SEED
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <vector>

constexpr int64_t STEPS[] = {
    7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 21, 23, 25, 28, 31, 34, 37, 41, 45, 50, 55, 60, 66, 73, 80, 88, 97, 107, 118,
    130, 143, 157, 173, 190, 209, 230, 253, 279, 307, 337, 371, 408, 449, 494, 544, 598, 658, 724, 796, 876, 963, 1060,
    1166, 1282, 1411, 1552, 1707, 1878, 2066, 2272, 2499, 2749, 3024, 3327, 3660, 4026, 4428, 4871, 5358, 5894, 6484, 7132,
    7845, 8630, 9493, 10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
};
constexpr int64_t INDEX_CHANGE[] = {-1, -1, -1, -1, 2, 4, 6, 8};
constexpr int64_t PERIODS[] = {200, 178, 159, 150, 133, 119, 106, 100};
constexpr size_t BLOCK = 256;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

using Samples = std::vector<int64_t>;

struct Predictor {
    int64_t level, index;

    int64_t apply(int64_t code) {
        int64_t step = STEPS[index];
        int64_t change = step >> 3;
        if (code & 4) change += step;
        if (code & 2) change += step >> 1;
        if (code & 1) change += step >> 2;
        level = std::clamp<int64_t>(code & 8 ? level - change : level + change, -32768, 32767);
        index = std::clamp<int64_t>(index + INDEX_CHANGE[code & 7], 0, std::ssize(STEPS) - 1);
        return level;
    }

    int64_t choose(int64_t sample) {
        int64_t gap = sample - level;
        int64_t code = std::min<int64_t>(7, std::abs(gap) * 4 / STEPS[index]) | (gap < 0 ? 8 : 0);
        apply(code);
        return code;
    }
};

// Each note is a burst of noise that circles in a delay line and fades.
Samples pluck_tune(Rng& rng, int64_t length) {
    Samples mix(length);
    for (int64_t start = 0; start < length; start += 1000 * (1 + rng.below(4))) {
        Samples string(PERIODS[rng.below(std::ssize(PERIODS))]);
        for (int64_t& x : string) x = rng.below(16001) - 8000;
        size_t at = 0;
        for (int64_t t = start; t < std::min(length, start + 5000); t++) {
            size_t next = (at + 1) % string.size();
            mix[t] += string[at];
            string[at] = (string[at] + string[next]) * 509 / 1024;
            at = next;
        }
    }
    return mix;
}

Samples resample(const Samples& samples, int64_t from_rate, int64_t to_rate) {
    Samples out;
    int64_t stride = (from_rate << 16) / to_rate;
    int64_t end = (std::ssize(samples) - 1) << 16;
    for (int64_t position = 0; position < end; position += stride) {
        int64_t i = position >> 16;
        out.push_back(samples[i] + ((samples[i + 1] - samples[i]) * (position & 0xffff) >> 16));
    }
    return out;
}

void normalize(Samples& samples) {
    int64_t peak = 1;
    for (int64_t sample : samples) peak = std::max(peak, std::abs(sample));
    for (int64_t& sample : samples) sample = sample * 30000 / peak;
    while (samples.size() % BLOCK != 0) samples.push_back(0);
}

// A block is the predictor's level and index in three bytes, and then two samples in each byte.
std::vector<uint8_t> encode(const Samples& samples) {
    std::vector<uint8_t> packed;
    Predictor predictor{0, 0};
    for (size_t block = 0; block < samples.size(); block += BLOCK) {
        packed.insert(packed.end(), {uint8_t(predictor.level), uint8_t(predictor.level >> 8), uint8_t(predictor.index)});
        for (size_t i = block; i < block + BLOCK; i += 2) {
            int64_t low = predictor.choose(samples[i]);
            int64_t high = predictor.choose(samples[i + 1]);
            packed.push_back(uint8_t(high << 4 | low));
        }
    }
    return packed;
}

Samples decode(const std::vector<uint8_t>& packed) {
    Samples samples;
    for (size_t block = 0; block < packed.size(); block += 3 + BLOCK / 2) {
        Predictor predictor{int16_t(packed[block] | packed[block + 1] << 8), packed[block + 2]};
        for (size_t i = 0; i < BLOCK / 2; i++) {
            int64_t pair = packed[block + 3 + i];
            samples.push_back(predictor.apply(pair & 15));
            samples.push_back(predictor.apply(pair >> 4));
        }
    }
    return samples;
}

int main(int, char** argv) {
    int64_t tracks = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    long long bytes = 0, signal = 0, noise = 0, a = 1, b = 0;
    for (int64_t track = 0; track < tracks; track++) {
        Samples tune = pluck_tune(rng, 8000 + rng.below(24000));
        Samples samples = resample(tune, 44100, rng.below(2) == 0 ? 32000 : 22050);
        normalize(samples);
        std::vector<uint8_t> packed = encode(samples);
        Samples heard = decode(packed);
        for (size_t i = 0; i < samples.size(); i++) {
            int64_t error = samples[i] - heard[i];
            signal += samples[i] * samples[i];
            noise += error * error;
        }
        for (uint8_t x : packed) {
            a = (a + x) % 65521;
            b = (b + a) % 65521;
        }
        bytes += packed.size();
    }
    std::printf("bytes %lld\nsignal to noise %.3f\nchecksum %lld\n", bytes, double(signal) / double(noise), b << 16 | a);
}
