// Works out the payment dates and interest of bonds under different holiday, rolling and day-count rules.
// Usage: coupon_dates BONDS SEED

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

bool is_leap(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

int month_length(int year, int month) {
    switch (month) {
    case 2: return is_leap(year) ? 29 : 28;
    case 4: case 6: case 9: case 11: return 30;
    default: return 31;
    }
}

struct Date {
    int year, month, day;

    // Counting years from March puts the leap day last.
    int serial() const {
        int y = month <= 2 ? year - 1 : year;
        return 365 * y + y / 4 - y / 100 + y / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day;
    }

    // Monday is 0.
    int weekday() const { return (serial() + 1) % 7; }

    Date add_months(int count) const {
        int months = year * 12 + month - 1 + count;
        int y = months / 12, m = months % 12 + 1;
        return {y, m, std::min(day, month_length(y, m))};
    }

    Date step(int direction) const {
        int d = day + direction;
        if (d >= 1 && d <= month_length(year, month)) return {year, month, d};
        Date near = add_months(direction);
        return {near.year, near.month, direction > 0 ? 1 : month_length(near.year, near.month)};
    }
};

struct Holiday {
    enum Kind { Fixed, NthWeekday, LastWeekday } kind;
    int month, day = 0, weekday = 0, n = 0;
};
enum class Roll { Following, Preceding, ModifiedFollowing };
enum class Basis { Actual360, Actual365, Thirty360 };

bool falls_on(const Holiday& h, Date date) {
    switch (h.kind) {
    case Holiday::Fixed: return date.month == h.month && date.day == h.day;
    case Holiday::NthWeekday: return date.month == h.month && (date.day + 6) / 7 == h.n && date.weekday() == h.weekday;
    case Holiday::LastWeekday:
        return date.month == h.month && date.day + 7 > month_length(date.year, h.month) && date.weekday() == h.weekday;
    }
    return false;
}

struct Market {
    std::vector<Holiday> holidays;

    bool is_open(Date date) const {
        if (date.weekday() >= 5) return false;
        for (const Holiday& holiday : holidays)
            if (falls_on(holiday, date)) return false;
        return true;
    }

    Date seek(Date date, int direction) const { return is_open(date) ? date : seek(date.step(direction), direction); }

    Date adjust(Date date, Roll roll) const {
        switch (roll) {
        case Roll::Following: return seek(date, 1);
        case Roll::Preceding: return seek(date, -1);
        case Roll::ModifiedFollowing: {
            Date later = seek(date, 1);
            return later.month == date.month ? later : seek(date, -1);
        }
        }
        return date;
    }
};

int64_t interest(int64_t yearly, Date from, Date to, Basis basis) {
    switch (basis) {
    case Basis::Actual360: return yearly * (to.serial() - from.serial()) / 360;
    case Basis::Actual365: return yearly * (to.serial() - from.serial()) / 365;
    case Basis::Thirty360: {
        int months = 12 * (to.year - from.year) + to.month - from.month;
        return yearly * (30 * months + std::min(to.day, 30) - std::min(from.day, 30)) / 360;
    }
    }
    return 0;
}

Holiday random_holiday(Rng& rng) {
    int month = 1 + rng.below(12);
    switch (rng.below(4)) {
    case 0:
        return {.kind = Holiday::NthWeekday, .month = month, .weekday = int(rng.below(5)), .n = int(1 + rng.below(4))};
    case 1: return {.kind = Holiday::LastWeekday, .month = month, .weekday = int(rng.below(5))};
    default: return {.kind = Holiday::Fixed, .month = month, .day = int(1 + rng.below(28))};
    }
}

constexpr int PERIODS[] = {1, 3, 6, 12};

int main(int argc, char** argv) {
    const int64_t bonds = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    std::vector<Market> markets(5);
    for (Market& market : markets)
        for (int64_t n = 8 + rng.below(6); n > 0; n--) market.holidays.push_back(random_holiday(rng));
    int64_t paid = 0;
    uint64_t checksum = 0;
    for (int64_t bond = 0; bond < bonds; bond++) {
        const Market& market = markets[rng.below(markets.size())];
        Roll roll = Roll(rng.below(3));
        Basis basis = Basis(rng.below(3));
        int period = PERIODS[rng.below(4)];
        Date issued = Date{1990, 1, int(1 + rng.below(31))}.add_months(rng.below(480));
        int64_t yearly = 10'000 + rng.below(70'000);
        int term = 12 * (1 + rng.below(30));
        Date previous = issued;
        for (int months = period; months <= term; months += period) {
            Date due = market.adjust(issued.add_months(months), roll);
            paid += interest(yearly, previous, due, basis);
            checksum = checksum * 31 + due.serial();
            previous = due;
        }
    }
    std::printf("interest %" PRId64 "\nchecksum %" PRId64 "\n", paid, int64_t(checksum));
}
