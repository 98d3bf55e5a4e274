// Sends SLIP-framed packets over a noisy serial line, then decodes them and checks their Fletcher sums.
#include <array>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include "../generator.hpp"

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

using Byte = std::uint8_t;
using Bytes = std::vector<Byte>;

constexpr Byte END = 0xc0, ESC = 0xdb, ESC_END = 0xdc, ESC_ESC = 0xdd;

static i64 fletcher(const Bytes& data, i64 length) {
    i64 low = 0, high = 0;
    for (i64 i = 0; i < length; ++i) {
        low = (low + data[i]) % 255;
        high = (high + low) % 255;
    }
    return high << 8 | low;
}

static Generator<Bytes> packets(Rng& rng, i64 count) {
    for (i64 n = 0; n < count; ++n) {
        Bytes packet;
        const i64 length = 8 + rng.below(56);
        for (i64 i = 0; i < length; ++i) packet.push_back(Byte(rng.below(256)));
        const i64 sum = fletcher(packet, length);
        packet.push_back(Byte(sum >> 8));
        packet.push_back(Byte(sum));
        co_yield packet;
    }
}

static Generator<Byte> encode(Generator<Bytes> source) {
    for (const Bytes& packet : source) {
        for (Byte b : packet) {
            if (b == END || b == ESC) {
                co_yield ESC;
                co_yield b == END ? ESC_END : ESC_ESC;
            } else {
                co_yield b;
            }
        }
        co_yield END;
    }
}

static Generator<Byte> noisy_line(Generator<Byte> source, Rng& rng) {
    i64 quiet = rng.below(2000);
    for (Byte b : source) {
        if (quiet > 0) {
            --quiet;
            co_yield b;
        } else {
            quiet = rng.below(2000);
            co_yield Byte(b ^ (1 << rng.below(8)));
        }
    }
}

// Each frame is valid until the next step.
static Generator<Bytes> decode(Generator<Byte> line) {
    Bytes frame;
    while (line.next()) {
        const Byte b = line.value();
        if (b == END) {
            co_yield frame;
            frame.clear();
        } else if (b == ESC) {
            if (!line.next()) co_return;
            frame.push_back(line.value() == ESC_END ? END : ESC);
        } else {
            frame.push_back(b);
        }
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    i64 good = 0, bad = 0;
    std::array<i64, 4> bytes_by_port{};
    for (const Bytes& frame : decode(noisy_line(encode(packets(rng, count)), rng))) {
        const i64 length = std::ssize(frame) - 2;
        if (length > 0 && fletcher(frame, length) == (frame[length] << 8 | frame[length + 1])) {
            ++good;
            bytes_by_port[frame[0] % 4] += length;
        } else {
            ++bad;
        }
    }
    std::cout << "good " << good << ", bad " << bad << "\n";
    for (i64 port = 0; port < 4; ++port) std::cout << "port " << port << ": " << bytes_by_port[port] << "\n";
}
