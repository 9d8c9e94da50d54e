/* The fast path of a launch from Python, where a loop over the arguments or a call through ctypes costs
 * several times as much as the launch. It packs the usual arguments itself and has the package convert the
 * rest. It uses only CPython's stable ABI, found at run time, so zl needs no Python to build or to run. */
#include "exec/program/program.h"

#include "os/library.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

typedef struct python_object object;

typedef struct method { // PyMethodDef
    const char *name;
    object *(*function)(object *self, object *const *arguments, ptrdiff_t count);
    int flags;
    const char *documentation;
} method;

enum { METH_FASTCALL = 0x80 };

#define PYTHON_FUNCTIONS(X)                                                                                  \
    X(object *, PyBool_FromLong, long)                                                                       \
    X(char *, PyBytes_AsString, object *)                                                                    \
    X(object *, PyCFunction_NewEx, const method *, object *, object *)                                       \
    X(void, PyEval_RestoreThread, void *)                                                                    \
    X(void *, PyEval_SaveThread, void)                                                                       \
    X(double, PyFloat_AsDouble, object *)                                                                    \
    X(long long, PyLong_AsLongLongAndOverflow, object *, int *)                                              \
    X(void *, PyLong_AsVoidPtr, object *)                                                                    \
    X(object *, PyObject_CallFunction, object *, const char *, ...)                                          \
    X(object *, PyObject_GetAttr, object *, object *)                                                        \
    X(object *, PyObject_Type, object *)                                                                     \
    X(int, PySet_Contains, object *, object *)                                                               \
    X(object *, PyTuple_GetItem, object *, ptrdiff_t)                                                        \
    X(ptrdiff_t, PyTuple_Size, object *)                                                                     \
    X(void, Py_DecRef, object *)

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
PYTHON_FUNCTIONS(DECLARE)

// The items of the tuples that zl_python_launcher describes.
enum {
    PLAN_KERNEL,
    PLAN_DEVICE,
    PLAN_ARRAY_TYPE,
    PLAN_FLOAT_TYPE,
    PLAN_ATTRIBUTE,
    PLAN_CONVERT,
    PLAN_PARAMETERS
};
enum { PARAMETER_TYPE, PARAMETER_DTYPES };
enum { ARRAY_DEVICE, ARRAY_DTYPE, ARRAY_ADDRESS };

typedef enum outcome { PACKED, UNUSUAL, RAISED } outcome;

static outcome pack_array(object *plan, object *dtypes, object *array, char *to) {
    object *facts = PyObject_GetAttr(array, PyTuple_GetItem(plan, PLAN_ATTRIBUTE));
    if (!facts) return RAISED;
    bool is_here = PyTuple_GetItem(facts, ARRAY_DEVICE) == PyTuple_GetItem(plan, PLAN_DEVICE);
    int suits = is_here ? PySet_Contains(dtypes, PyTuple_GetItem(facts, ARRAY_DTYPE)) : 0;
    if (suits > 0) {
        void *address = PyLong_AsVoidPtr(PyTuple_GetItem(facts, ARRAY_ADDRESS));
        memcpy(to, (void *)&address, sizeof address);
    }
    Py_DecRef(facts);
    if (suits < 0) return RAISED;
    return suits ? PACKED : UNUSUAL;
}

static outcome pack_float(const zl_parameter_info *parameter, double value, char *to) {
    float single = (float)value;
    if (parameter->bytes == sizeof value)
        memcpy(to, &value, sizeof value);
    else if (parameter->bytes == sizeof single && isfinite(single))
        memcpy(to, &single, sizeof single);
    else
        return UNUSUAL;
    return PACKED;
}

// It takes the numbers that fit whether the parameter has a sign or not, and negative ones if it is known to.
static outcome pack_integer(const zl_parameter_info *parameter, object *integer, char *to) {
    int overflow = 0;
    long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    long long most = INT64_MAX >> (64 - 8 * parameter->bytes);
    bool is_signed = parameter->element_kind == ZL_ELEMENT_SIGNED && !parameter->is_pointer;
    if (overflow || value > most || value < (is_signed ? -most - 1 : 0)) return UNUSUAL;
    memcpy(to, &value, parameter->bytes); // Every host is little-endian.
    return PACKED;
}

static outcome pack_usual(object *plan, uint32_t index, const zl_parameter_info *parameter, object *arg,
                          char *to) {
    object *usual = PyTuple_GetItem(PyTuple_GetItem(plan, PLAN_PARAMETERS), index);
    object *type = PyObject_Type(arg);
    Py_DecRef(type); // `arg` keeps it alive.
    if (type == PyTuple_GetItem(plan, PLAN_ARRAY_TYPE))
        return pack_array(plan, PyTuple_GetItem(usual, PARAMETER_DTYPES), arg, to);
    if (type != PyTuple_GetItem(usual, PARAMETER_TYPE)) return UNUSUAL;
    if (type == PyTuple_GetItem(plan, PLAN_FLOAT_TYPE))
        return pack_float(parameter, PyFloat_AsDouble(arg), to);
    return pack_integer(parameter, arg, to);
}

static outcome pack_converted(object *plan, uint32_t index, const zl_parameter_info *parameter, object *arg,
                              char *to) {
    object *bytes = PyObject_CallFunction(PyTuple_GetItem(plan, PLAN_CONVERT), "IO", index, arg);
    if (!bytes) return RAISED;
    memcpy(to, PyBytes_AsString(bytes), parameter->bytes);
    Py_DecRef(bytes);
    return PACKED;
}

static object *launch(object *plan, object *const *arguments, ptrdiff_t count) {
    const zl_kernel *kernel = PyLong_AsVoidPtr(PyTuple_GetItem(plan, PLAN_KERNEL));
    if (count != 2 || PyTuple_Size(arguments[1]) != kernel->info.parameter_count)
        return PyBool_FromLong(false);
    char packed[ZLI_LARGEST_PARAMETER_BYTES];
    memset(packed, 0, kernel->info.parameter_bytes);
    for (uint32_t i = 0; i < kernel->info.parameter_count; i++) {
        const zl_parameter_info *parameter = &kernel->parameters[i];
        object *arg = PyTuple_GetItem(arguments[1], i);
        outcome result = pack_usual(plan, i, parameter, arg, packed + parameter->offset);
        if (result == UNUSUAL) result = pack_converted(plan, i, parameter, arg, packed + parameter->offset);
        if (result == RAISED) return NULL;
    }
    const zl_launch_options *options = (const void *)PyBytes_AsString(arguments[0]);
    void *thread = PyEval_SaveThread(); // The launch may wait for room, behind a host function in Python.
    zl_status status = zl_launch_packed(kernel, options, packed, kernel->info.parameter_bytes, NULL);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(status == ZL_OK);
}

static bool find_python(void *library) {
    bool has_all = true;
#define FIND(result, name, ...)                                                                              \
    *(void **)&(name) = zli_library_symbol(library, #name);                                                  \
    has_all = has_all && (name);
    PYTHON_FUNCTIONS(FIND)
    return has_all;
}

void *zl_python_launcher(void *python_library, void *plan) {
    static const method definition = {"launch", launch, METH_FASTCALL};
    static bool is_found; // The interpreter's lock guards it.
    if (!python_library || !plan) return NULL;
    if (!is_found) is_found = find_python(python_library);
    return is_found ? PyCFunction_NewEx(&definition, plan, NULL) : NULL;
}
