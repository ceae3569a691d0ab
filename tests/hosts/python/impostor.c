/* Exports what CPython does, with a version of your choice, and works for a while. */
#include <time.h>

#ifndef PYTHON_VERSION
#define PYTHON_VERSION 0
#endif

const unsigned long Py_Version = PYTHON_VERSION;
char _PyRuntime[4096] = {1}, PyCode_Type[512] = {1};

__attribute__((noinline)) void PyEval_EvalCode(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        continue;
}

int main(void) {
    PyEval_EvalCode();
    return 0;
}
