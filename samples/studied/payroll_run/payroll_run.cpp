// Works out weekly payslips from contracts, overtime, deductions and tax bands.
// Usage: payroll_run SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <utility>
#include <variant>
#include <vector>

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

constexpr int64_t STAFF = 500;
// The top of each band in cents a week, and its rate in percent.
constexpr std::pair<int64_t, int64_t> BANDS[] = {{24'000, 0}, {96'000, 20}, {240'000, 40}, {1'000'000'000, 45}};

struct Salaried { int64_t yearly; };
struct Hourly { int64_t rate; };
struct Commission { int64_t base, rate; };
struct Piecework { int64_t each, floor_rate; };
using Contract = std::variant<Salaried, Hourly, Commission, Piecework>;

struct Pension { int64_t rate; };
struct Dues { int64_t amount; };
struct Loan { int64_t threshold, rate; };
using Deduction = std::variant<Pension, Dues, Loan>;

struct Employee { Contract contract; std::vector<Deduction> deductions; int64_t paid; };
struct Timesheet { int64_t hours, sales, pieces; };

template <class... Fs> struct Overloaded : Fs... { using Fs::operator()...; };

int64_t percent(int64_t amount, int64_t rate) { return (amount * rate + 50) / 100; }

int64_t above(int64_t amount, int64_t threshold) { return std::max<int64_t>(0, amount - threshold); }

int64_t gross_pay(const Contract& contract, const Timesheet& sheet) {
    return std::visit(Overloaded{
        [&](Salaried c) { return c.yearly / 52; },
        [&](Hourly c) { return c.rate * sheet.hours + percent(c.rate * above(sheet.hours, 40), 50); },
        [&](Commission c) { return c.base + percent(sheet.sales, c.rate); },
        [&](Piecework c) { return std::max(c.each * sheet.pieces, c.floor_rate * sheet.hours); },
    }, contract);
}

int64_t withheld(const Deduction& deduction, int64_t gross) {
    return std::visit(Overloaded{
        [&](Pension d) { return percent(gross, d.rate); },
        [&](Dues d) { return std::min(d.amount, percent(gross, 2)); },
        [&](Loan d) { return percent(above(gross, d.threshold), d.rate); },
    }, deduction);
}

bool is_before_tax(const Deduction& deduction) { return std::holds_alternative<Pension>(deduction); }

template <class Test> int64_t total_withheld(const Employee& employee, int64_t gross, Test applies) {
    int64_t total = 0;
    for (const Deduction& deduction : employee.deductions)
        if (applies(deduction)) total += withheld(deduction, gross);
    return total;
}

int64_t income_tax(int64_t taxable) {
    int64_t tax = 0, bottom = 0;
    for (auto [top, rate] : BANDS) {
        tax += percent(above(std::min(taxable, top), bottom), rate);
        bottom = top;
    }
    return tax;
}

Contract random_contract(Rng& rng) {
    switch (rng.below(4)) {
    case 0: return Salaried{2'500'000 + rng.below(12'000'000)};
    case 1: return Hourly{1200 + rng.below(3000)};
    case 2: return Commission{30'000 + rng.below(20'000), 2 + rng.below(8)};
    default: return Piecework{80 + rng.below(200), 1150};
    }
}

Employee hire(Rng& rng) {
    std::vector<Deduction> deductions;
    if (rng.below(4) > 0) deductions.push_back(Pension{3 + rng.below(6)});
    if (rng.below(3) == 0) deductions.push_back(Dues{300 + rng.below(900)});
    if (rng.below(3) == 0) deductions.push_back(Loan{40'000 + rng.below(15'000), 9});
    return {random_contract(rng), std::move(deductions), 0};
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<Employee> staff;
    for (int64_t i = 0; i < STAFF; i++) staff.push_back(hire(rng));
    int64_t taxes = 0;
    for (int64_t week = 0; week < size; week++) {
        for (Employee& employee : staff) {
            Timesheet sheet{20 + rng.below(35), rng.below(2'000'000), rng.below(600)};
            int64_t gross = gross_pay(employee.contract, sheet);
            int64_t taxable = gross - total_withheld(employee, gross, is_before_tax);
            int64_t tax = income_tax(taxable);
            int64_t after_tax = total_withheld(employee, gross, [](const Deduction& d) { return !is_before_tax(d); });
            employee.paid += taxable - tax - after_tax;
            taxes += tax;
        }
    }
    uint64_t checksum = 0;
    for (const Employee& employee : staff) checksum = checksum * 31 + employee.paid;
    std::cout << "tax " << taxes << "\nchecksum " << int64_t(checksum) << "\n";
}
