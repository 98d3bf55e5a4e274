// Compares daily listings of a disk to plan incremental backups, spotting moved files and totalling each folder.
// Usage: backup_planner FILES SEED

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

constexpr int DAYS = 8;
constexpr std::array FOLDERS = {"home", "projects", "photos", "archive", "src", "notes", "shared", "drafts"};
constexpr std::array ENDINGS = {".txt", ".jpeg", ".c", ".tmp", ".pdf"};

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

struct File { std::string path; int64_t size, content; };
struct Details { int64_t size, content; };
using Manifest = std::unordered_map<std::string, Details>;
using Entry = const Manifest::value_type*;
struct Plan { std::vector<Entry> uploads; int64_t moved = 0, deleted = 0; };

// The serial number keeps paths distinct.
std::string random_path(Rng& rng, int64_t serial) {
    std::string path;
    for (int64_t n = 1 + rng.below(4); n > 0; n--) path.append(FOLDERS[rng.below(FOLDERS.size())]).append("/");
    path.append("file").append(std::to_string(serial)).append(ENDINGS[rng.below(ENDINGS.size())]);
    return path;
}

File random_file(Rng& rng, int64_t serial) {
    return {random_path(rng, serial), 1 + rng.below(100'000), rng.below(1 << 30)};
}

void use_for_a_day(std::vector<File>& disk, Rng& rng) {
    for (size_t i = 0; i < disk.size(); i++) {
        switch (rng.below(20)) {
        case 0: disk[i] = random_file(rng, i); break;
        case 1: disk[i].path = random_path(rng, i); break;
        case 2: case 3: disk[i].content = rng.below(1 << 30); break;
        }
    }
}

Manifest manifest(const std::vector<File>& disk) {
    Manifest listed;
    for (const File& file : disk)
        if (!file.path.ends_with(".tmp")) listed.emplace(file.path, Details{file.size, file.content});
    return listed;
}

// Content that the last backup holds under any name need not be sent again.
Plan compare(const Manifest& old, const Manifest& current) {
    Plan plan;
    std::unordered_set<int64_t> stored;
    for (const auto& [path, file] : old) {
        stored.insert(file.content);
        if (!current.contains(path)) plan.deleted++;
    }
    for (const auto& entry : current) {
        const auto& [path, file] = entry;
        auto before = old.find(path);
        if (before != old.end() && before->second.content == file.content) continue;
        if (stored.contains(file.content)) plan.moved++;
        else plan.uploads.push_back(&entry);
    }
    std::sort(plan.uploads.begin(), plan.uploads.end(), [](Entry a, Entry b) { return a->first < b->first; });
    return plan;
}

// A file counts towards every folder above it. The largest totals come first.
std::vector<std::pair<std::string_view, int64_t>> folder_totals(const std::vector<Entry>& uploads) {
    std::unordered_map<std::string_view, int64_t> totals;
    for (Entry entry : uploads) {
        std::string_view path = entry->first;
        for (size_t slash = path.find('/'); slash != path.npos; slash = path.find('/', slash + 1))
            totals[path.substr(0, slash)] += entry->second.size;
    }
    std::vector<std::pair<std::string_view, int64_t>> ranked(totals.begin(), totals.end());
    std::sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) {
        return a.second != b.second ? a.second > b.second : a.first < b.first;
    });
    return ranked;
}

int main(int argc, char** argv) {
    const int64_t files = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    std::vector<File> disk;
    for (int64_t i = 0; i < files; i++) disk.push_back(random_file(rng, i));
    Manifest last;
    int64_t uploaded = 0, moved = 0, deleted = 0;
    uint64_t checksum = 0;
    for (int day = 0; day < DAYS; day++) {
        use_for_a_day(disk, rng);
        Manifest today = manifest(disk);
        Plan plan = compare(last, today);
        uploaded += plan.uploads.size();
        moved += plan.moved;
        deleted += plan.deleted;
        for (Entry entry : plan.uploads) checksum = checksum * 31 + entry->second.content;
        for (const auto& [folder, size] : folder_totals(plan.uploads)) checksum = checksum * 31 + folder.size() + size;
        last = std::move(today);
    }
    std::printf("uploaded %" PRId64 ", moved %" PRId64 ", deleted %" PRId64 "\n", uploaded, moved, deleted);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
