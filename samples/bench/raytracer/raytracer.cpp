// The C++ twin of raytracer.kel.
//
// Usage: raytracer [side] [seed]

#include <cmath>
#include <optional>
#include <vector>

#include "../support.hpp"

namespace {

constexpr int SPHERES = 24;
constexpr int BOUNCES = 3;
constexpr double NEAR = 1e-6;

struct Vector {
    double x, y, z;

    Vector plus(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
    Vector minus(Vector other) const { return {x - other.x, y - other.y, z - other.z}; }
    Vector times(double factor) const { return {x * factor, y * factor, z * factor}; }
    double dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
    Vector unit() const { return times(1.0 / std::sqrt(dot(*this))); }
};

struct Sphere {
    Vector centre;
    double radius, shine;
};

struct Hit {
    const Sphere* sphere;
    double distance;
};

// How far along the ray the sphere's near side is.
std::optional<double> distance_to(const Sphere& sphere, Vector origin, Vector direction) {
    Vector offset = sphere.centre.minus(origin);
    double along = offset.dot(direction);
    double gap = along * along - offset.dot(offset) + sphere.radius * sphere.radius;
    if (gap < 0.0) return std::nullopt;
    double distance = along - std::sqrt(gap);
    return distance > NEAR ? std::optional(distance) : std::nullopt;
}

std::optional<Hit> first_hit(const std::vector<Sphere>& scene, Vector origin, Vector direction) {
    std::optional<Hit> nearest;
    for (const Sphere& sphere : scene) {
        auto distance = distance_to(sphere, origin, direction);
        if (distance && (!nearest || *distance < nearest->distance)) nearest = Hit{&sphere, *distance};
    }
    return nearest;
}

double brightness(const std::vector<Sphere>& scene, Vector sun, Vector origin, Vector direction, int bounces) {
    auto hit = first_hit(scene, origin, direction);
    if (!hit) return 0.1;
    Vector point = origin.plus(direction.times(hit->distance));
    Vector normal = point.minus(hit->sphere->centre).unit();
    double light = 0.0, shine = hit->sphere->shine;
    if (normal.dot(sun) > 0.0 && !first_hit(scene, point, sun)) light = normal.dot(sun);
    if (bounces == 0) return light;
    Vector reflected = direction.minus(normal.times(2.0 * direction.dot(normal)));
    return light * (1.0 - shine) + shine * brightness(scene, sun, point, reflected, bounces - 1);
}

Sphere random_sphere(Rng& rng) {
    Vector centre{double(rng.below(160) - 80), double(rng.below(160) - 80), double(100 + rng.below(100))};
    return {centre, double(8 + rng.below(14)), double(rng.below(10)) / 10.0};
}

}  // namespace

int main(int argc, char** argv) {
    int64_t side = int_arg(argc, argv, 0, 100);
    Rng rng{uint64_t(int_arg(argc, argv, 1, 1))};
    std::vector<Sphere> scene(SPHERES);
    for (Sphere& sphere : scene) sphere = random_sphere(rng);
    Vector eye{0.0, 0.0, 0.0}, sun = Vector{1.0, 2.0, -2.0}.unit();
    int64_t checksum = 0;
    for (int64_t row = 0; row < side; row++) {
        for (int64_t column = 0; column < side; column++) {
            Vector direction = Vector{double(column - side / 2), double(row - side / 2), double(side)}.unit();
            checksum = mix(checksum, int64_t(255.0 * brightness(scene, sun, eye, direction, BOUNCES)));
        }
    }
    std::printf("checksum %" PRId64 "\n", checksum);
}
