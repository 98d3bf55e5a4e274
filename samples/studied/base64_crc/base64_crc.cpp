// Encodes attachments as Base64 in lines of 76 characters, decodes them again, and compares their CRC-32s.
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

using Bytes = std::vector<std::uint8_t>;

constexpr std::string_view ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr i64 BYTES_PER_LINE = 57;

static std::vector<i64> crc_table() {
    std::vector<i64> table(256);
    for (i64 i = 0; i < 256; ++i) {
        i64 crc = i;
        for (i64 bit = 0; bit < 8; ++bit) crc = crc & 1 ? (crc >> 1) ^ 0xedb88320 : crc >> 1;
        table[i] = crc;
    }
    return table;
}

static i64 crc32(const Bytes& data, const std::vector<i64>& table) {
    i64 crc = 0xffffffff;
    for (std::uint8_t b : data) crc = table[(crc ^ b) & 0xff] ^ (crc >> 8);
    return crc ^ 0xffffffff;
}

static Bytes encode(const Bytes& data) {
    Bytes text;
    text.reserve(data.size() * 3 / 2 + 4);
    for (i64 i = 0; i < std::ssize(data); i += 3) {
        const i64 left = std::ssize(data) - i;
        i64 group = i64(data[i]) << 16;
        if (left > 1) group |= i64(data[i + 1]) << 8;
        if (left > 2) group |= data[i + 2];
        text.push_back(ALPHABET[group >> 18]);
        text.push_back(ALPHABET[group >> 12 & 63]);
        text.push_back(left > 1 ? ALPHABET[group >> 6 & 63] : '=');
        text.push_back(left > 2 ? ALPHABET[group & 63] : '=');
        if ((i + 3) % BYTES_PER_LINE == 0) text.push_back('\n');
    }
    return text;
}

static Bytes decode(const Bytes& text, const std::vector<i64>& digits) {
    Bytes data;
    data.reserve(text.size() * 3 / 4);
    i64 pending = 0, bits = 0;
    for (std::uint8_t c : text) {
        const i64 digit = digits[c];
        if (digit < 0) continue;
        pending = (pending << 6 | digit) & 0xffff;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            data.push_back(std::uint8_t(pending >> bits));
        }
    }
    return data;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    const auto table = crc_table();
    std::vector<i64> digits(256, -1);
    for (i64 i = 0; i < std::ssize(ALPHABET); ++i) digits[ALPHABET[i]] = i;
    i64 intact = 0, characters = 0, checksum = 0;
    for (i64 n = 0; n < count; ++n) {
        Bytes data(1000 + rng.below(8000));
        for (auto& b : data) b = std::uint8_t(rng.below(256));
        const Bytes text = encode(data);
        const i64 crc = crc32(decode(text, digits), table);
        if (crc == crc32(data, table)) ++intact;
        characters += std::ssize(text);
        checksum ^= crc;
    }
    std::cout << "intact " << intact << ", characters " << characters << "\n";
    std::cout << "checksum " << checksum << "\n";
}
