// An ordered set of numbers. Its nodes lie in the caller's records, so it never allocates. A node that comes
// first in its record has the record's address.
#ifndef ZLI_TREE_H
#define ZLI_TREE_H

#include <stdint.h>

typedef struct zli_tree_node {
    struct zli_tree_node *below, *above;
    uint64_t key;
} zli_tree_node;

typedef struct zli_tree { // All zero is an empty tree.
    zli_tree_node *root;
} zli_tree;

/// Nodes may share a key.
void zli_tree_insert(zli_tree *tree, zli_tree_node *node, uint64_t key);
void zli_tree_remove(zli_tree *tree, const zli_tree_node *node);
/// The node with the largest key that is at most `key`, or NULL.
zli_tree_node *zli_tree_at_most(const zli_tree *tree, uint64_t key);
/// The node with the smallest key that is larger than `key`, or NULL.
zli_tree_node *zli_tree_after(const zli_tree *tree, uint64_t key);

#endif
