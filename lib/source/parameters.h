// What the files that find the names and types of kernels' parameters share.
#ifndef ZLI_PARAMETERS_H
#define ZLI_PARAMETERS_H

#include "source/source.h"
#include "support/map.h"

/// Every name in a probe starts with this, and so does the file name in the compiler's messages about one.
#define ZLI_PROBE "zl_probe_"

/// What may be a kernel or a variable. The text only suggests it, since no macro is expanded and no #if is
/// decided.
typedef struct zli_candidate {
    const char *scope;           // "", or such as "outer::inner::".
    const char *name;            // Without the scope.
    const char *parameter_names; // Each is followed by a comma. "" if they are not known.
    bool is_in_unnamed_namespace, is_variable;
    bool is_ambiguous;  // The name stands for several functions, or for none.
    const char *answer; // The compiler's, for zli_probe_next_parameter. NULL if there is none.
} zli_candidate;

typedef struct zli_candidates {
    ZLI_VECTOR(zli_candidate) list;
    zli_map index; // By the name with its scope.
} zli_candidates;

typedef struct zli_span {
    size_t start, end;
} zli_span;
typedef ZLI_VECTOR(zli_span) zli_spans;

// ---- candidates.c

/// Finds the declarations in the namespaces of `source` that look like host code.
void zli_find_host_declarations(zli_request *request, const char *source, zli_spans *found);
/// Looks for definitions of kernels and variables in the source and in the "quoted" headers that it names.
void zli_candidates_find(zli_request *request, zli_candidates *found);
void zli_candidates_add(zli_request *request, zli_candidates *to, zli_candidate added);
void zli_candidates_free(zli_candidates *candidates);

// ---- probe.c

/// The request's text, followed by a question about each candidate. The kernels are compiled as without it.
const char *zli_probe_by_lookup(zli_request *request, const zli_candidates *candidates);
/// The request's text, changed so that each candidate answers where it is declared, in whatever namespace. No
/// code is generated for them. It fails to compile if a candidate shares its name with another function.
const char *zli_probe_by_macro(zli_request *request, const zli_candidates *candidates);
/// Gives the candidates their answers, and takes the probes' variables out of the PTX.
void zli_probe_take_answers(zli_request *request, zli_text *ptx, zli_candidates *candidates);
/// Steps through an answer. `layout` is what follows the type in a note (support/note.h). False at the end.
bool zli_probe_next_parameter(zli_request *request, const char **answer, const char **type,
                              const char **layout);

#endif
