// Keeps a changing set of keys in an AVL tree with subtree sizes, and asks for the ranks of keys.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <memory>
#include <string>
#include <utility>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 KEYS = 20'000;

struct Node;
using Tree = std::unique_ptr<Node>;

struct Node {
    i64 key, height = 1, size = 1;
    Tree left, right;
    explicit Node(i64 key) : key(key) {}
};

static i64 height(const Tree& tree) { return tree ? tree->height : 0; }

static i64 size(const Tree& tree) { return tree ? tree->size : 0; }

static void update(Node& node) {
    node.height = 1 + std::max(height(node.left), height(node.right));
    node.size = 1 + size(node.left) + size(node.right);
}

static i64 tilt(const Node& node) { return height(node.left) - height(node.right); }

static void rotate_right(Tree& tree) {
    Tree top = std::move(tree->left);
    tree->left = std::move(top->right);
    update(*tree);
    top->right = std::move(tree);
    update(*top);
    tree = std::move(top);
}

static void rotate_left(Tree& tree) {
    Tree top = std::move(tree->right);
    tree->right = std::move(top->left);
    update(*tree);
    top->left = std::move(tree);
    update(*top);
    tree = std::move(top);
}

static void balance(Tree& tree) {
    const i64 lean = tilt(*tree);
    if (lean > 1) {
        if (tilt(*tree->left) < 0) rotate_left(tree->left);
        rotate_right(tree);
    } else if (lean < -1) {
        if (tilt(*tree->right) > 0) rotate_right(tree->right);
        rotate_left(tree);
    } else {
        update(*tree);
    }
}

static void insert(Tree& tree, i64 key) {
    if (!tree) {
        tree = std::make_unique<Node>(key);
    } else if (key != tree->key) {
        insert(key < tree->key ? tree->left : tree->right, key);
        balance(tree);
    }
}

static i64 smallest(const Node& node) { return node.left ? smallest(*node.left) : node.key; }

static void remove(Tree& tree, i64 key) {
    if (!tree) return;
    if (key < tree->key) {
        remove(tree->left, key);
    } else if (key > tree->key) {
        remove(tree->right, key);
    } else if (!tree->right) {
        tree = std::move(tree->left);
        return;
    } else {
        tree->key = smallest(*tree->right);
        remove(tree->right, tree->key);
    }
    balance(tree);
}

// How many keys are less than `key`.
static i64 rank(const Tree& tree, i64 key) {
    if (!tree) return 0;
    if (key <= tree->key) return rank(tree->left, key);
    return size(tree->left) + 1 + rank(tree->right, key);
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 operations = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Tree root;
    i64 ranks = 0;
    for (i64 i = 0; i < operations; ++i) {
        const i64 key = rng.below(KEYS);
        switch (rng.below(5)) {
        case 0:
        case 1: insert(root, key); break;
        case 2: remove(root, key); break;
        default: ranks += rank(root, key);
        }
    }
    std::cout << "size " << size(root) << ", height " << height(root) << "\n";
    std::cout << "ranks " << ranks << "\n";
}
