/* Numbers: to text, from text, and libm. src/ir/interp/numbers.rs must give the same results. */
#include "text.h"

#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

enum { MAX_FIXED_DIGITS = 100 };

/* A host program may have chosen a decimal comma. Gives the locale to go back to. */
static locale_t use_c_locale(void) {
    static locale_t c_locale;
    require_stack();
    if (!c_locale && !(c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0))) kelvin_out_of_memory();
    return uselocale(c_locale);
}

static void write_string(int64_t sink, const char *text) { kelvin_write_bytes(sink, (const uint8_t *)text, strlen(text)); }

/* significand * 2^-shift */
struct binary {
    uint64_t significand;
    int shift;
};

#define HIDDEN_BIT ((uint64_t)1 << (DBL_MANT_DIG - 1))

/* Without the sign. Zero, and what is below the normal range or not finite, have a shift beyond 900 either way. */
static struct binary binary_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (struct binary){bits % HIDDEN_BIT | HIDDEN_BIT, 1075 - (int)(bits / HIDDEN_BIT % 2048)};
}

/* Rounds a quotient to the nearest, and to even on a tie. */
static __uint128_t rounded(__uint128_t quotient, __uint128_t remainder, __uint128_t divisor) {
    return quotient + (2 * remainder + quotient % 2 > divisor);
}

/* Everyday values, whose digits can be worked out exactly in 128 bits. Says whether it is one. */
static bool write_short_fixed(int64_t sink, double value, size_t precision) {
    enum { MAX_PRECISION = 19, MAX_SHIFT = 120 };
    struct binary binary = binary_of(value);
    if (precision > MAX_PRECISION || binary.shift < 0) return false;
    /* A value that is shifted further rounds to 0 all the same. */
    int shift = binary.shift < MAX_SHIFT ? binary.shift : MAX_SHIFT;
    uint64_t scale = kelvin_powers_of_ten[precision];
    __uint128_t scaled = (__uint128_t)binary.significand * scale, one = (__uint128_t)1 << shift;
    __uint128_t digits = rounded(scaled >> shift, scaled & (one - 1), one);
    if (digits > UINT64_MAX) return false;
    uint64_t whole = (uint64_t)digits / scale;
    uint8_t text[48] = "-";
    size_t sign = signbit(value) != 0, point = sign + digit_count(whole);
    put_digits(text + sign, whole, point - sign);
    text[point] = '.';
    if (precision) put_digits(text + point + 1, (uint64_t)digits % scale, precision);
    kelvin_write_bytes(sink, text, precision ? point + 1 + precision : point);
    return true;
}

void kelvin_write_fixed(int64_t sink, double value, int64_t digits) {
    char text[DBL_MAX_10_EXP + MAX_FIXED_DIGITS + sizeof "-1."];
    int precision = digits < 0 ? 0 : digits > MAX_FIXED_DIGITS ? MAX_FIXED_DIGITS : (int)digits;
    if (write_short_fixed(sink, value, (size_t)precision)) return;
    locale_t previous = use_c_locale();
    snprintf(text, sizeof text, "%.*f", precision, value);
    uselocale(previous);
    write_string(sink, isnan(value) ? "nan" : text);
}

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

/* Up to the 19th. */
static uint64_t power_of_five(int exponent) { return kelvin_powers_of_ten[exponent] >> exponent; }

/* Finds values from about 10^-10 to 2^53. It scales the interval of numbers that read back the same, and drops digits while
 * that still holds an integer (Adams, "Ryū: Fast Float-to-String Conversion"). In this range 128 bits are exact. */
static bool find_everyday_decimal(double value, struct decimal *decimal) {
    enum { MAX_SHIFT = 86 };
    struct binary binary = binary_of(value);
    if (binary.shift < 0 || binary.shift > MAX_SHIFT) return false;
    /* 10^places makes the gap between two doubles 10 to 100. Its twos come off the shift, and we count in quarter gaps. */
    int places = (binary.shift * 1233 >> 12) + 2, shift = binary.shift + 2 - places;
    uint64_t fives = power_of_five(places / 2) * power_of_five(places - places / 2);
    __uint128_t middle = (__uint128_t)(4 * binary.significand) * fives, one = (__uint128_t)1 << shift;
    /* The gap below a power of two is half as wide. An end reads back as the neighbour whose significand is even. */
    uint64_t below = binary.significand == HIDDEN_BIT ? fives : 2 * fives, is_odd = binary.significand % 2;
    uint64_t low = (uint64_t)((middle - below + is_odd + one - 1) >> shift);
    uint64_t high = (uint64_t)((middle + 2 * fives - is_odd) >> shift);
    int dropped = 0;
    for (; (low + 9999) / 10000 <= high / 10000; dropped += 4) low = (low + 9999) / 10000, high /= 10000;
    for (; (low + 9) / 10 <= high / 10; dropped++) low = (low + 9) / 10, high /= 10;
    uint64_t unit = kelvin_powers_of_ten[dropped], quotient = (uint64_t)(middle >> shift) / unit;
    uint64_t nearest = (uint64_t)rounded(quotient, middle - (__uint128_t)(quotient * unit) * one, unit * one);
    *decimal = (struct decimal){nearest < low ? low : nearest > high ? high : nearest, dropped - places};
    return true;
}

static struct decimal nearest_decimal(double value, int length) {
    char text[40], *next = text;
    snprintf(text, sizeof text, "%.*e", length - 1, value);
    uint64_t digits = 0;
    for (; *next != 'e'; next++) {
        if (*next >= '0' && *next <= '9') digits = 10 * digits + (uint64_t)(*next - '0');
    }
    return (struct decimal){digits, atoi(next + 1) - (length - 1)};
}

static bool reads_back(struct decimal decimal, double value) {
    char text[40];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
    return strtod(text, NULL) == value;
}

/* For a finite value that is not negative. The digits may end in zeros. */
static struct decimal shortest_decimal(double value) {
    struct decimal decimal;
    if (find_everyday_decimal(value, &decimal)) return decimal;
    int power;
    bool is_power_of_two = frexp(value, &power) == 0.5;
    /* Any 15 digits survive a normal double, so a shorter form would show up as these with zeros at the end. */
    for (int length = value < DBL_MIN ? 1 : DBL_DIG; length < DBL_DECIMAL_DIG; length++) {
        decimal = nearest_decimal(value, length);
        if (reads_back(decimal, value)) return decimal;
        /* The gap above a power of two is twice that below, so a decimal further away may fit there. */
        decimal.digits++;
        if (is_power_of_two && reads_back(decimal, value)) return decimal;
    }
    return nearest_decimal(value, DBL_DECIMAL_DIG);
}

/* Lays the digits out as Python's `repr` does. */
void kelvin_write_float(int64_t sink, double value) {
    if (!isfinite(value)) {
        write_string(sink, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    require_stack();
    struct decimal decimal = value == 0 ? (struct decimal){0, 0} : shortest_decimal(fabs(value));
    for (; decimal.digits >= 10 && decimal.digits % 10 == 0; decimal.digits /= 10) decimal.exponent++;
    char digits[20];
    int length = (int)digit_count(decimal.digits), power = length - 1 + decimal.exponent;
    put_digits((uint8_t *)digits, decimal.digits, (size_t)length);

    char text[48], *next = text;
    if (signbit(value)) *next++ = '-';
    if (power < -4 || power >= 16) {
        sprintf(next, "%c%s%.*se%+03d", digits[0], length > 1 ? "." : "", length - 1, digits + 1, power);
    } else {
        for (int place = power > 0 ? power : 0; place >= -1 || place >= decimal.exponent; place--) {
            if (place == -1) *next++ = '.';
            *next++ = place <= power && place >= decimal.exponent ? digits[power - place] : '0';
        }
        *next = '\0';
    }
    write_string(sink, text);
}

/* The part of a string that is yet to be parsed. */
struct rest {
    const uint8_t *next, *end;
};

static bool is_space(uint8_t byte) { return byte <= ' ' && (byte == ' ' || (byte >= '\t' && byte <= '\r')); }

static inline struct rest trimmed(const uint8_t *bytes, int64_t length) {
    struct rest rest = {bytes, bytes + length};
    while (rest.next < rest.end && is_space(*rest.next)) rest.next++;
    while (rest.next < rest.end && is_space(rest.end[-1])) rest.end--;
    return rest;
}

static bool skip(struct rest *rest, uint8_t byte) {
    if (rest->next == rest->end || *rest->next != byte) return false;
    rest->next++;
    return true;
}

/* Says whether it was a minus. */
static bool skip_sign(struct rest *rest) { return !skip(rest, '+') && skip(rest, '-'); }

static bool skip_digits(struct rest *rest) {
    const uint8_t *start = rest->next;
    while (rest->next < rest->end && *rest->next >= '0' && *rest->next <= '9') rest->next++;
    return rest->next > start;
}

static const struct kelvin_parsed invalid = {0, 0};

SLOW_PATH struct kelvin_parsed parse_any_int(const uint8_t *bytes, int64_t length) {
    struct rest rest = trimmed(bytes, length);
    int sign = skip_sign(&rest) ? -1 : 1;
    const uint8_t *digit = rest.next;
    if (!skip_digits(&rest) || rest.next != rest.end) return invalid;
    int64_t value = 0;
    for (; digit < rest.end; digit++) {
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, sign * (*digit - '0'), &value))
            return invalid;
    }
    return (struct kelvin_parsed){1, value};
}

/* Reads digits onto the end of a number, which wraps if there are too many. Gives how many. */
static inline size_t read_digits(struct rest *rest, uint64_t *number) {
    const uint8_t *start = rest->next;
    for (uint64_t digit; rest->next < rest->end && (digit = *rest->next - (uint64_t)'0') < 10; rest->next++)
        *number = 10 * *number + digit;
    return (size_t)(rest->next - start);
}

/* The everyday case is apart: no spaces, and too few digits to overflow. */
struct kelvin_parsed kelvin_parse_int(const uint8_t *bytes, int64_t length) {
    enum { SAFE_DIGITS = 18 };
    struct rest rest = {bytes, bytes + length};
    bool is_negative = skip(&rest, '-');
    uint64_t magnitude = 0;
    if (length > SAFE_DIGITS || !read_digits(&rest, &magnitude) || rest.next != rest.end)
        return parse_any_int(bytes, length);
    return (struct kelvin_parsed){1, is_negative ? -(int64_t)magnitude : (int64_t)magnitude};
}

/* digits * 10^exponent, as 5^exponent in 128-bit integers and 2^exponent in the float. Only the conversion rounds. */
static double scale_exactly(uint64_t digits, int exponent) {
    uint64_t power = 1;
    for (int i = abs(exponent); i > 0; i--) power *= 5;
    if (exponent >= 0 || digits == 0) return ldexp((double)((__uint128_t)digits * power), exponent);
    int shift = 64 + __builtin_clzll(digits);
    __uint128_t dividend = (__uint128_t)digits << shift, quotient = dividend / power;
    /* The quotient has bits to spare, so its lowest can stand for the remainder. */
    return ldexp((double)(quotient | (quotient * power != dividend)), exponent - shift);
}

static double parse_by_library(struct rest rest) {
    locale_t previous = use_c_locale();
    char *terminated = strndup((const char *)rest.next, (size_t)(rest.end - rest.next));
    if (!terminated) kelvin_out_of_memory();
    double value = strtod(terminated, NULL);
    free(terminated);
    uselocale(previous);
    return value;
}

static inline struct kelvin_parsed parsed_float(bool is_negative, double magnitude) {
    struct kelvin_parsed parsed = {1, 0};
    memcpy(&parsed.value, &(double){is_negative ? -magnitude : magnitude}, sizeof magnitude);
    return parsed;
}

/* The powers of ten that a double holds exactly. */
static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                      1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Reads digits, and perhaps a point and more. Gives how many there are in all, or 0 if they are malformed. */
static inline size_t read_significand(struct rest *rest, uint64_t *digits, size_t *fraction) {
    size_t whole = read_digits(rest, digits);
    if (!whole || (skip(rest, '.') && !(*fraction = read_digits(rest, digits)))) return 0;
    return whole + *fraction;
}

__attribute__((noinline)) static struct kelvin_parsed parse_any_float(const uint8_t *bytes, int64_t length) {
    enum { DIGITS_IN_WORD = 19, FIVES_IN_WORD = 27, MAX_EXACT_POWER = 22 };
    struct rest rest = trimmed(bytes, length);
    bool is_negative = skip_sign(&rest);
    struct rest number = rest;
    uint64_t digits = 0, written_exponent = 0;
    size_t fraction = 0, count = read_significand(&rest, &digits, &fraction);
    if (!count) return invalid;
    bool fits = count <= DIGITS_IN_WORD;
    if (skip(&rest, 'e') || skip(&rest, 'E')) {
        bool divides = skip_sign(&rest);
        if (!(count = read_digits(&rest, &written_exponent))) return invalid;
        fits = fits && count < DIGITS_IN_WORD;
        if (divides) written_exponent = -written_exponent;
    }
    if (rest.next != rest.end) return invalid;
    int64_t exponent = (int64_t)(written_exponent - fraction);
    if (!fits || llabs(exponent) > FIVES_IN_WORD) return parsed_float(is_negative, parse_by_library(number));
    if (digits > (uint64_t)1 << DBL_MANT_DIG || llabs(exponent) > MAX_EXACT_POWER)
        return parsed_float(is_negative, scale_exactly(digits, (int)exponent));
    /* Both operands are exact, so the one operation rounds correctly (Clinger, 1990). */
    double exact = (double)(int64_t)digits, power = exact_powers[llabs(exponent)];
    return parsed_float(is_negative, exponent < 0 ? exact / power : exact * power);
}

/* The everyday case is apart, where it saves no registers: no spaces, no exponent, and digits that are exact. */
struct kelvin_parsed kelvin_parse_float(const uint8_t *bytes, int64_t length) {
    struct rest rest = {bytes, bytes + length};
    bool is_negative = skip(&rest, '-');
    uint64_t digits = 0;
    size_t fraction = 0;
    if (length > DBL_DIG || !read_significand(&rest, &digits, &fraction) || rest.next != rest.end)
        return parse_any_float(bytes, length);
    return parsed_float(is_negative, (double)(int64_t)digits / exact_powers[fraction]);
}

double kelvin_sin(double x) { return sin(x); }
double kelvin_cos(double x) { return cos(x); }
double kelvin_exp(double x) { return exp(x); }
double kelvin_log(double x) { return log(x); }
double kelvin_pow(double x, double y) { return pow(x, y); }
