// The limits on what the parser takes. docs/stability.md states them.
#ifndef ZLI_BOUNDS_H
#define ZLI_BOUNDS_H

enum {
    MAX_TEXT_BYTES = 1 << 30,
    MAX_NESTING = 256, // Of scopes, and of the operators in a constant.
    MAX_DIMENSIONS = 16,
    MAX_VARIABLE_BITS = 48, // A variable has at most 2^48 bytes.
    MAX_ALIGNMENT = 1 << 28,
    MAX_PARAMETER_BYTES = 1 << 16,
    MAX_PARAMETERS = 8192,
    MAX_NAME_BYTES = 1 << 16, // Of a declared name, and of a .file.
    MAX_ADDRESSES = 1 << 18,  // In the initialisers of a module.
    MAX_OPERANDS = 32,
    MAX_LIST_LENGTH = 1024,
    MAX_MODIFIERS = 24,
    MAX_EDGES = 1 << 24, // The targets of all the branches in a control-flow graph.
    // These two bound what a few characters can stand for, in a whole module.
    MAX_EXPANDED_NAMES = 1 << 18,
    MAX_GAP_BYTES = 1 << 26,
    // Each call keeps its own list of targets, or the end of its prototype. Once those of a module have this
    // many functions and bytes, later calls keep a plain prototype, which means the same.
    MAX_REPEATED = 1 << 22,
};

#endif
