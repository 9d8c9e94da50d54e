// A treap: a search tree by key, and a heap by a hash of the key, which keeps its depth logarithmic.
#include "support/tree.h"

#include <stdbool.h>
#include <stddef.h>

// Addresses come at even steps, which one multiplication would not scatter.
static uint64_t priority(const zli_tree_node *node) {
    uint64_t bits = node->key;
    for (int round = 0; round < 3; round++) bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return bits;
}

// Nodes with one key are in the order of their addresses.
static bool is_before(const zli_tree_node *a, const zli_tree_node *b) {
    return a->key != b->key ? a->key < b->key : (uintptr_t)a < (uintptr_t)b;
}

static zli_tree_node **toward(zli_tree_node *from, const zli_tree_node *node) {
    return is_before(node, from) ? &from->below : &from->above;
}

// The subtree whose place the node takes is split at its key.
void zli_tree_insert(zli_tree *tree, zli_tree_node *node, uint64_t key) {
    node->key = key;
    uint64_t own = priority(node);
    zli_tree_node **place = &tree->root, **below = &node->below, **above = &node->above;
    while (*place && priority(*place) > own) place = toward(*place, node);
    for (zli_tree_node *rest = *place; rest; rest = *toward(rest, node)) {
        if (is_before(rest, node)) {
            *below = rest;
            below = &rest->above;
        } else {
            *above = rest;
            above = &rest->below;
        }
    }
    *below = *above = NULL;
    *place = node;
}

// The node's two subtrees are merged in its place.
void zli_tree_remove(zli_tree *tree, const zli_tree_node *node) {
    zli_tree_node **place = &tree->root, *below = node->below, *above = node->above;
    while (*place != node) place = toward(*place, node);
    while (below && above) {
        zli_tree_node **higher = priority(below) > priority(above) ? &below : &above;
        *place = *higher;
        place = toward(*higher, node);
        *higher = *place;
    }
    *place = below ? below : above;
}

zli_tree_node *zli_tree_at_most(const zli_tree *tree, uint64_t key) {
    zli_tree_node *best = NULL;
    for (zli_tree_node *node = tree->root; node; node = key < node->key ? node->below : node->above)
        if (node->key <= key) best = node;
    return best;
}

zli_tree_node *zli_tree_after(const zli_tree *tree, uint64_t key) {
    zli_tree_node *best = NULL;
    for (zli_tree_node *node = tree->root; node; node = key < node->key ? node->below : node->above)
        if (node->key > key) best = node;
    return best;
}
