/* Constant tables for text. The shortest strings point into them, and so take no memory. */
#include "text.h"

#define FOUR(n) n, n + 1, n + 2, n + 3
#define SIXTEEN(n) FOUR(n), FOUR(n + 4), FOUR(n + 8), FOUR(n + 12)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN(n + 16), SIXTEEN(n + 32), SIXTEEN(n + 48)

const uint8_t kelvin_every_byte[256 + CHUNK] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128), SIXTY_FOUR(192)};

#define TEN(s) s "0" s "1" s "2" s "3" s "4" s "5" s "6" s "7" s "8" s "9"
#define HUNDRED(s) \
    TEN(s "0") TEN(s "1") TEN(s "2") TEN(s "3") TEN(s "4") TEN(s "5") TEN(s "6") TEN(s "7") TEN(s "8") TEN(s "9")

const uint8_t kelvin_three_digits[3000 + CHUNK] = HUNDRED("0") HUNDRED("1") HUNDRED("2") HUNDRED("3") HUNDRED("4")
    HUNDRED("5") HUNDRED("6") HUNDRED("7") HUNDRED("8") HUNDRED("9");

#define FIVE_POWERS(n) n, 10 * n, 100 * n, 1000 * n, 10000 * n

const uint64_t kelvin_powers_of_ten[20] = {FIVE_POWERS(UINT64_C(1)), FIVE_POWERS(UINT64_C(100000)),
                                           FIVE_POWERS(UINT64_C(10000000000)), FIVE_POWERS(UINT64_C(1000000000000000))};
