/* Numbers: to text, from text, and libm. src/ir/interp/numbers.rs must give the same results. */
#include "internal.h"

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

/* Writes the digits so that they stop at `end`, and gives the first. */
static char *digits_before(char *end, uint64_t value) {
    do *--end = (char)('0' + value % 10);
    while (value /= 10);
    return end;
}

static void write_string(int64_t sink, const char *text) {
    kelvin_write_text(sink, (const uint8_t *)text, (int64_t)strlen(text));
}

void kelvin_write_int(int64_t sink, int64_t value) {
    char buffer[20], *end = buffer + sizeof buffer;
    char *start = digits_before(end, value < 0 ? -(uint64_t)value : (uint64_t)value);
    if (value < 0) *--start = '-';
    kelvin_write_text(sink, (const uint8_t *)start, end - start);
}

void kelvin_write_fixed(int64_t sink, double value, int64_t digits) {
    char text[DBL_MAX_10_EXP + MAX_FIXED_DIGITS + sizeof "-1."];
    int precision = digits < 0 ? 0 : digits > MAX_FIXED_DIGITS ? MAX_FIXED_DIGITS : (int)digits;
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

/* Finds everyday values of up to 15 digits. Both sides of the division are exact, so it rounds as reading would. */
static bool find_short_decimal(double value, struct decimal *decimal) {
    if (value >= 1e15) return false;
    double scale = 1;
    for (decimal->exponent = 0; scale < 1e22 && value * scale < 1e14; decimal->exponent--) scale *= 10;
    decimal->digits = (uint64_t)(value * scale + 0.5);
    return (double)decimal->digits / scale == value;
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
    if (find_short_decimal(value, &decimal)) return decimal;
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
    char buffer[20], *end = buffer + sizeof buffer, *digits = digits_before(end, decimal.digits);
    int length = (int)(end - digits), power = length - 1 + decimal.exponent;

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

struct kelvin_parsed kelvin_parse_int(const uint8_t *bytes, int64_t length) {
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
